"""Möbius linear maps: one matrix product between two row kernels."""

import math
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from hypkern.backends.base import Backend, Launch
from hypkern.backends.problem import Spec
from hypkern.backends.torch.plain import evaluate, no_autocast
from hypkern.dispatch import checks
from hypkern.dispatch.op import Backward, Op, Plan, like_argument
from hypkern.dispatch.route import apply, needs_grad
from hypkern.formulas.ball.linear import linear_end, linear_end_with_bias, linear_start
from hypkern.formulas.core.rim import MARGINS
from hypkern.formulas.core.row_formula import compute_dtype
from hypkern.rowwise.matmul import raw_matmul


def _leading_shape(x: Tensor, c: Any) -> Sequence[int]:
    if type(c) is float or not isinstance(c, Tensor) or c.ndim < 2:
        return x.shape[:-1]
    return checks.broadcast(("x", "c"), (x, c), (1, 1))


class _Setup:
    """The dtypes and kernels for one signature of x, m and bias."""

    def __init__(self, x: Tensor, m: Tensor, bias: Tensor | None) -> None:
        self.dtype = torch.promote_types(x.dtype, m.dtype)
        self.end, self.end_margins = linear_end, []
        if bias is not None:
            self.dtype = torch.promote_types(self.dtype, bias.dtype)
            self.end, self.end_margins = linear_end_with_bias, [MARGINS[bias.dtype]]
        self.end_margins.append(MARGINS[self.dtype])
        self.wide, self.start_margin = compute_dtype(self.dtype), MARGINS[x.dtype]

    def widened(self, x: Tensor) -> Tensor:
        return x if x.dtype == self.wide else x.to(self.wide)

    def start_inputs(self, x: Tensor, c: Any, leading: Sequence[int]) -> tuple[Tensor, Any, float]:
        """x as [n, in] in the dtype of the arithmetic, c as a number or [n, 1], and x's margin."""
        count = math.prod(leading)
        if x.ndim != 2 or x.shape[0] != count or len(leading) != 1:
            x = x.expand(*leading, x.shape[-1]).reshape(count, x.shape[-1])
        if type(c) is not float and isinstance(c, Tensor):
            c = c.to(x.device).expand(*leading, 1).reshape(count, 1)
        return self.widened(x), c, self.start_margin

    def end_inputs(self, product: Tensor, factor: Tensor, bias: Tensor | None, c: Any) -> tuple:
        return (
            product,
            factor.unsqueeze(1),
            *(() if bias is None else (bias,)),
            c,
            *self.end_margins,
        )


class Linear(Op):
    """(m ⊗ x) ⊕ bias. With `saves`, it keeps the product and each row's factor for `backward`."""

    def check(self, x: Tensor, m: Tensor, bias: Tensor | None, c: Any, saves: bool) -> None:
        checks.floats("x", x)
        checks.floats("m", m, x.device, axes=2)
        if m.ndim != 2:
            raise ValueError(f"m must have shape [out, in], got {tuple(m.shape)}")
        checks.same_width(("m", "x"), (m, x))
        if bias is not None:
            checks.floats("bias", bias, x.device)
            if bias.shape != m.shape[:1]:
                raise ValueError(f"bias must have shape [{len(m)}], got {tuple(bias.shape)}")
        checks.scalar("c", c, x.device, per_row=True)
        _leading_shape(x, c)

    def check_numbers(self, x: Tensor, m: Tensor, bias: Tensor | None, c: Any, saves: bool) -> None:
        checks.curvature(c)

    def specs(
        self, backend: Backend, x: Tensor, m: Tensor, bias: Tensor | None, c: Any, saves: bool
    ) -> list[Spec]:
        setup, leading = _Setup(x, m, bias), _leading_shape(x, c)
        count, width = math.prod(leading), m.shape[0]
        saved = [((count, width), setup.wide), ((count,), setup.wide)]
        return [((*leading, width), setup.dtype), *(saved if saves else ())]

    def plain(
        self, x: Tensor, m: Tensor, bias: Tensor | None, c: Any, saves: bool
    ) -> Sequence[Tensor]:
        setup, leading = _Setup(x, m, bias), _leading_shape(x, c)
        x, c, margin = setup.start_inputs(x, c, leading)
        factor = evaluate(linear_start, (x, c, margin))[1]
        with no_autocast(x.device):
            product = x @ m.to(setup.wide).mT
        found = evaluate(setup.end, setup.end_inputs(product, factor, bias, c))[0]
        return [found.to(setup.dtype).reshape(*leading, m.shape[0])]

    def plan(self, backend: Backend, args: Sequence[Any]) -> Plan:
        return _LinearPlan(self, backend, args)


class _LinearPlan(Plan):
    def __init__(self, op: Op, backend: Backend, args: Sequence[Any]) -> None:
        super().__init__(op, backend, args)
        x, m, bias, *_ = args
        self._setup = _Setup(x, m, bias)
        # The forward launches of the two kernels, for each width of the result.
        self._launches: dict[int, tuple[Launch, Launch]] = {}

    def forward(self, args: Sequence[Any]) -> Sequence[Tensor]:
        x, m, bias, c, saves = args
        checks.curvature(c)
        setup, backend, leading, width = self._setup, self.backend, _leading_shape(x, c), m.shape[0]
        x, c, margin = setup.start_inputs(x, c, leading)
        shape, device = (x.shape[0],), x.device
        factor, out = x.new_empty(*shape), backend.empty((*leading, width), setup.dtype, device)
        rows = out if len(leading) == 1 else out.view(*shape, width)
        in_place = not saves and setup.dtype == setup.wide
        product = rows if in_place else backend.empty(rows.shape, setup.wide, device)
        before = (x, c, margin, None, factor)
        after = (*setup.end_inputs(product, factor, bias, c), rows)
        if width not in self._launches:
            self._launches[width] = (
                backend.prepare(linear_start.forward, before, shape),
                backend.prepare(setup.end.forward, after, shape),
            )
        start, end = self._launches[width]
        start(before, shape, None)
        backend.matmul(x, setup.widened(m).t(), product)
        end(after, shape, None)
        return [out, product, factor] if saves else [out]

    def backward(self, call: Backward, args: Sequence[Any]) -> list[Tensor | None]:
        x, m, bias, c, _ = args
        setup, backend, leading = self._setup, self.backend, _leading_shape(x, c)
        (grad,), (product, factor), (needs_x, needs_m, needs_bias, needs_c, _) = call
        rows, row_c, margin = setup.start_inputs(x, c, leading)
        shape, width = factor.shape, m.shape[0]

        def buffer(wanted: bool, width: int) -> Any:
            return backend.empty((*shape, width), setup.wide, x.device) if wanted else None

        grad_product, grad_factor = buffer(True, width), buffer(True, 1)
        grad_bias, grad_c = buffer(needs_bias, width), buffer(needs_c, 1)
        inputs = setup.end_inputs(product, factor, bias, row_c)
        grad = grad if grad.ndim == 2 else grad.reshape(product.shape)
        outputs = (grad_product, grad_factor, *(() if bias is None else (grad_bias,)), grad_c)
        keyed_by = (*inputs, grad, needs_bias, needs_c)
        backend.launch(setup.end.backward, (*inputs, grad, *outputs), shape, keyed_by=keyed_by)
        if needs_x or needs_c:
            grad_x, more_c = raw_matmul(backend, grad_product, setup.widened(m)), buffer(needs_c, 1)
            operands = (rows, row_c, margin, grad_x, grad_factor.squeeze(1), grad_x, more_c)
            backend.launch(linear_start.backward, operands, shape, keyed_by=(rows, row_c, needs_c))
            grad_x = grad_x if len(leading) == 1 else grad_x.view(*leading, x.shape[-1])
        return [
            like_argument(grad_x, x) if needs_x else None,
            like_argument(raw_matmul(backend, grad_product.t(), rows), m) if needs_m else None,
            like_argument(grad_bias, bias) if bias is not None and needs_bias else None,
            like_argument((grad_c + more_c).view(*leading, 1), c) if needs_c else None,
            None,
        ]


_LINEAR = Linear("linear")


def mobius_linear(
    x: Tensor, weight: Tensor, bias: Tensor | None = None, *, c: Tensor | float = 1.0
) -> Tensor:
    """(weight ⊗ x) ⊕ bias, the layer of Ganea et al. (2018). `c` is as in `dist`.

    Takes points `x` `[..., in]`, `weight` `[out, in]` and a point `bias` `[out]`, and gives points
    `[..., out]`.

    Examples:
        >>> x = torch.tensor([0.5, 0.0])
        >>> hypkern.mobius_linear(x, torch.eye(2), bias=x)
        tensor([0.8000, 0.0000])
    """
    return apply(_LINEAR, x, weight, bias, c, needs_grad(x, weight, bias, c))


def mobius_matvec(m: Tensor, x: Tensor, *, c: Tensor | float = 1.0) -> Tensor:
    """m ⊗ x = expmap0(m logmap0(x)). `c` is as in `dist`.

    Takes a matrix `m` `[out, in]` and points `x` `[..., in]`, and gives points `[..., out]`.

    Examples:
        >>> hypkern.mobius_matvec(2 * torch.eye(2), torch.tensor([0.5, 0.0]))
        tensor([0.8000, 0.0000])
    """
    return mobius_linear(x, m, c=c)
