"""The layers with a weight matrix, as functions of their inputs and weights."""

import torch
from torch import Tensor

from hypkern.dispatch import checks
from hypkern.dispatch.route import apply
from hypkern.formulas.ball.layers import plane_logits
from hypkern.formulas.core.row_formula import compute_dtype
from hypkern.formulas.lorentz.layers import lorentz_plane_terms
from hypkern.lorentz.precision import dtype_for_planes
from hypkern.lorentz.rows import time
from hypkern.lorentz.tables import HEIGHT, table_of
from hypkern.rowwise.matmul import matmul
from hypkern.rowwise.op import RowwiseOp

_TERMS = RowwiseOp(lorentz_plane_terms)
_LOGITS = RowwiseOp(plane_logits)


def _check(x: Tensor, weight: Tensor, name: str, bias: Tensor | None, c: Tensor | float) -> None:
    checks.floats("x", x)
    checks.floats("weight", weight, x.device)
    checks.scalar("c", c, x.device, per_row=False)
    if weight.ndim != 2:
        raise ValueError(f"weight must have two axes, got shape {tuple(weight.shape)}")
    if bias is not None:
        checks.floats(name, bias, x.device)
        if bias.shape != weight.shape[:1]:
            raise ValueError(f"{name} must have shape [{len(weight)}], got {tuple(bias.shape)}")


def _without_axes(c: Tensor | float) -> Tensor | float:
    return c.reshape(()) if isinstance(c, Tensor) and c.ndim else c


def linear(
    x: Tensor, weight: Tensor, bias: Tensor | None = None, *, c: Tensor | float = 1.0
) -> Tensor:
    """The point whose space part is `weight @ (x₀, x) + bias` (after Chen et al., 2022).

    Args:
        x: Points, `[..., in]`.
        weight: `[out, 1 + in]`. Its first column multiplies the time part.
        bias: `[out]`.
        c: One number above 0, as a float or a tensor.

    Returns:
        Points, `[..., out]`.

    Examples:
        >>> hypkern.lorentz.linear(torch.tensor([2.0, 2.0]), torch.eye(3))
        tensor([3., 2., 2.])
    """
    _check(x, weight, "bias", bias, c)
    if weight.shape[1] != x.shape[-1] + 1:
        raise ValueError(
            f"weight must have a column for the time part and one for each of x "
            f"{tuple(x.shape)}, got shape {tuple(weight.shape)}"
        )
    dtype = torch.promote_types(x.dtype, weight.dtype)
    x, weight = x.to(compute_dtype(dtype)), weight.to(compute_dtype(dtype))
    full = torch.cat([time(x, c=_without_axes(c)).unsqueeze(-1), x], -1)
    product = matmul(full, weight.mT)
    return (product if bias is None else product + bias).to(dtype)


def mlr(
    x: Tensor, weight: Tensor, offset: Tensor | None = None, *, c: Tensor | float = 1.0
) -> Tensor:
    """The logits of multinomial logistic regression on the hyperboloid (Bdeir et al., 2024).

    Class k has the hyperplane that is normal to z = weight[k] at expmap0(offset[k] · z/‖z‖). Its
    logit is ‖z‖ times the point's signed distance from that plane.

    Args:
        x: Points, `[..., in]`.
        weight: `[classes, in]`.
        offset: Each plane's signed distance from the origin, `[classes]`; by default 0.
        c: One number, as a float or a tensor.

    Returns:
        `[..., classes]`, in at least float32.

    Examples:
        >>> x = hypkern.lorentz.expmap0(torch.tensor([3.0, 0.0]))
        >>> hypkern.lorentz.mlr(x, torch.tensor([[2.0, 0.0]]), torch.tensor([1.0]))
        tensor([4.0000])
    """
    _check(x, weight, "offset", offset, c)
    checks.same_width(("x", "weight"), (x, weight))
    dtype = compute_dtype(torch.promote_types(x.dtype, weight.dtype))
    wide = dtype_for_planes(dtype, offset, c)
    c = _without_axes(c.to(wide) if isinstance(c, Tensor) else c)
    along = weight.new_zeros(len(weight), 1) if offset is None else offset.unsqueeze(1)
    normals, shift, scale = apply(_TERMS, weight.to(wide), along, c)
    planes = torch.cat([normals, shift.unsqueeze(1)], -1)
    products = matmul(table_of(x, c, HEIGHT, wide), planes.mT)
    # The ball's kernel takes the arsinh. It gets no shift, as the products already hold it.
    return apply(_LOGITS, products, torch.zeros_like(shift), scale, 1.0, c).to(dtype)
