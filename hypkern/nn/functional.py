"""The layers of `hypkern.nn` as functions. `c` is as in `hypkern.dist`."""

import torch
from torch import Tensor

from hypkern.dispatch import checks
from hypkern.dispatch.route import apply, apply_eagerly
from hypkern.formulas.ball import layers as formulas
from hypkern.formulas.core.rim import MARGINS
from hypkern.formulas.core.row_formula import compute_dtype
from hypkern.formulas.lorentz import conversions
from hypkern.lorentz.precision import dtype_for_planes
from hypkern.nn.attention import poincare_attention
from hypkern.rowwise.gyro import lambda_x
from hypkern.rowwise.linear import mobius_linear
from hypkern.rowwise.lookup import LOOKUP
from hypkern.rowwise.matmul import matmul
from hypkern.rowwise.op import RowwiseOp

__all__ = [
    "embedding",
    "mobius_linear",
    "mobius_relu",
    "poincare_attention",
    "poincare_linear",
    "poincare_mlr",
]

_RELU = RowwiseOp(formulas.mobius_relu)
_TERMS = RowwiseOp(formulas.plane_terms)
_LOGITS = RowwiseOp(formulas.plane_logits)
_COORDINATES = RowwiseOp(formulas.plane_coordinates)
_TO_HYPERBOLOID = RowwiseOp(conversions.to_hyperboloid)
_FROM_LORENTZ = {dtype: RowwiseOp(conversions.from_lorentz, dtype) for dtype in MARGINS}


def embedding(
    index: Tensor,
    weight: Tensor,
    padding_idx: int | None = None,
    *,
    sparse: bool = False,
    c: Tensor | float = 1.0,
) -> Tensor:
    """The rows of a table of points, projected into the ball, as `[..., d]`.

    Args:
        index: Row numbers `[...]`.
        weight: The table, `[N, d]`.
        padding_idx: A row that gets no gradient.
        sparse: Give `weight` a sparse gradient.
        c: A float or a one-element tensor.

    Examples:
        >>> hypkern.nn.functional.embedding(torch.tensor([0]), torch.tensor([[3.0, 4.0]]))
        tensor([[0.6000, 0.8000]])
    """
    if padding_idx is not None and not -len(weight) <= padding_idx < len(weight):
        raise ValueError(f"padding_idx must name one of {len(weight)} rows, got {padding_idx}")
    padding = -1 if padding_idx is None else padding_idx % weight.shape[0]
    return (apply_eagerly if sparse else apply)(LOOKUP, weight, c, index, padding, bool(sparse))


def mobius_relu(
    x: Tensor,
    negative_slope: float = 0.0,
    *,
    c: Tensor | float = 1.0,
    c_out: Tensor | float | None = None,
) -> Tensor:
    """expmap0(leaky_relu(logmap0(x))), from the ball `c` to the ball `c_out`, by default `c`.

    Takes points `x` `[..., d]` and gives the same shape. `negative_slope` is `leaky_relu`'s.

    Examples:
        >>> hypkern.nn.functional.mobius_relu(torch.tensor([0.5, -0.5]), negative_slope=0.5)
        tensor([ 0.5387, -0.2694])
    """
    c_out = c if c_out is None else c_out
    if isinstance(c_out, float | int):
        checks.curvature(c_out, "c_out")
    return apply(_RELU, x, c, c_out, negative_slope)


def _against_planes(
    x: Tensor, weight: Tensor, offset: Tensor | None, c: Tensor | float
) -> tuple[tuple[Tensor | float, ...], Tensor]:
    """The arguments of `formulas.plane_logits`, and each plane's reach."""
    checks.floats("x", x)
    checks.floats("weight", weight, x.device)
    checks.same_width(("x", "weight"), (x, weight))
    checks.scalar("c", c, x.device, per_row=False)
    if weight.ndim != 2:
        raise ValueError(f"weight must have shape [out, in], got {tuple(weight.shape)}")
    if offset is not None:
        checks.floats("offset", offset, x.device)
        if offset.shape != weight.shape[:1]:
            raise ValueError(f"offset must have shape [{len(weight)}], got {tuple(offset.shape)}")
    c = c.reshape(()) if isinstance(c, Tensor) and c.ndim else c
    usual = compute_dtype(torch.promote_types(x.dtype, weight.dtype))
    wide = dtype_for_planes(usual, offset, c, unit=2.0)
    rows = x.to(wide)
    if wide == usual:
        factor = lambda_x(x, c=c)
    else:  # the same in float64, with the margin of x's own dtype
        c = c.to(wide) if isinstance(c, Tensor) else c
        factor = 1 + apply(_TO_HYPERBOLOID, rows, c, MARGINS[x.dtype])[1]
    along = weight.new_zeros(len(weight), 1) if offset is None else offset.unsqueeze(1)
    normals, shift, scale, reach = apply(_TERMS, weight.to(wide), along, c)
    return (matmul(rows, normals.mT), shift, scale, factor.unsqueeze(-1), c), reach


def poincare_mlr(
    x: Tensor, weight: Tensor, offset: Tensor | None = None, *, c: Tensor | float = 1.0
) -> Tensor:
    """The logits `[..., classes]` of hyperbolic multinomial logistic regression (HNN++).

    Class k has the hyperplane that is normal to z = weight[k] at expmap0(offset[k] · z/‖z‖). Its
    logit is 2‖z‖ times the point's signed distance from that plane.

    Args:
        x: Points `[..., d]`.
        weight: `[classes, d]`.
        offset: `[classes]`, by default 0.
        c: A float or a one-element tensor.

    Examples:
        >>> hypkern.nn.functional.poincare_mlr(torch.tensor([0.5, 0.0]), torch.eye(2))
        tensor([2.1972, 0.0000])
    """
    logits = apply(_LOGITS, *_against_planes(x, weight, offset, c)[0])
    return logits.to(compute_dtype(torch.promote_types(x.dtype, weight.dtype)))


def poincare_linear(
    x: Tensor, weight: Tensor, offset: Tensor | None = None, *, c: Tensor | float = 1.0
) -> Tensor:
    """The fully connected layer of HNN++ (Shimizu et al., 2021), from `[..., d]` to `[..., out]`.

    The result's signed distances from the coordinate hyperplanes are the logits of `poincare_mlr`,
    whose `x`, `weight` `[out, d]`, `offset` and `c` it takes.

    Examples:
        >>> hypkern.nn.functional.poincare_linear(torch.tensor([0.5, 0.0]), torch.eye(2))
        tensor([0.8000, 0.0000])
    """
    arguments, reach = _against_planes(x, weight, offset, c)
    reach = reach.detach().amax() if len(weight) else reach.new_zeros(())
    to_ball = _FROM_LORENTZ[torch.promote_types(x.dtype, weight.dtype)]
    return apply(to_ball, apply(_COORDINATES, *arguments, reach), arguments[-1])
