"""Möbius linear maps: one matrix product between two row kernels."""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

from hypkern.backends.base import Backend
from hypkern.backends.dense import no_autocast
from hypkern.backends.plain import evaluate
from hypkern.formulas.kernel import KERNELS
from hypkern.formulas.linear import linear_end, linear_end_with_bias, linear_start
from hypkern.formulas.rim import MARGINS
from hypkern.formulas.rowop import compute_dtype
from hypkern.ops import checks
from hypkern.ops.dispatch import apply, is_learning
from hypkern.ops.op import Forward, Op, Spec, like_argument


class _Map:
    """One signature of the arguments x, m, bias and c, with x's leading axes taken as one."""

    def __init__(self, x: Tensor, m: Tensor, bias: Tensor | None, c: Any) -> None:
        self.dtype = torch.promote_types(x.dtype, m.dtype)
        self.end, self.margins = linear_end, []
        if bias is not None:
            self.dtype = torch.promote_types(self.dtype, bias.dtype)
            self.end, self.margins = linear_end_with_bias, [MARGINS[bias.dtype]]
        self.margins.append(MARGINS[self.dtype])
        self.wide, self.start_margin = compute_dtype(self.dtype), MARGINS[x.dtype]
        given = (x, c) if isinstance(c, Tensor) else (x,)
        self.leading = checks.broadcast(("x", "c")[: len(given)], given, (1, 1)[: len(given)])
        self.count, self.width = math.prod(self.leading), m.shape[0]
        self._runners: dict[Any, Any] = {}

    def flat(self, x: Tensor, c: Any) -> tuple[Tensor, Any]:
        """x as [n, in] in the dtype of the arithmetic, and c as a number or [n, 1]."""
        if x.ndim != 2 or x.shape[0] != self.count or len(self.leading) != 1:
            x = x.expand(*self.leading, x.shape[-1]).reshape(self.count, x.shape[-1])
        if isinstance(c, Tensor):
            c = c.to(x.device).expand(*self.leading, 1).reshape(self.count, 1)
        return self.widened(x), c

    def widened(self, x: Tensor) -> Tensor:
        return x if x.dtype == self.wide else x.to(self.wide)

    def end_inputs(self, product: Tensor, factor: Tensor, bias: Tensor | None, c: Any) -> tuple:
        return (product, factor, *(() if bias is None else (bias,)), c, *self.margins)

    def run(self, backend: Backend, name: str, operands: Sequence[Any]) -> None:
        """Launch a forward kernel, whose operands look the same on every call."""
        if name not in self._runners:
            self._runners[name] = backend.prepare(KERNELS[name, False], operands, (self.count,))
        self._runners[name](operands, None)


class Linear(Op):
    """Takes x, m, bias, c, and whether a backward pass may follow."""

    def check(self, *args: Any) -> None:
        x, m, bias, c, _ = args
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
        checks.curvature(c)
        _Map(*args[:4])

    def specs(self, backend: Backend, *args: Any) -> list[Spec]:
        call = _Map(*args[:4])
        saved = [((call.count, call.width), call.wide), ((call.count,), call.wide)]
        return [((*call.leading, call.width), call.dtype), *(saved if args[4] else ())]

    def plain(self, *args: Any) -> Sequence[Tensor]:
        call, (x, m, bias, c, _) = _Map(*args[:4]), args
        x, c = call.flat(x, c)
        factor = evaluate(linear_start, (x, c, call.start_margin))[1]
        with no_autocast(x.device):
            product = x @ m.to(call.wide).mT
        found = evaluate(call.end, call.end_inputs(product, factor[:, None], bias, c))[0]
        return [found.to(call.dtype).reshape(*call.leading, call.width)]

    def forward(self, backend: Backend, *args: Any) -> Sequence[Tensor]:
        return self.bind(backend, args)(*args)

    def bind(self, backend: Backend, args: Sequence[Any]) -> Forward:
        call, device, learning = _Map(*args[:4]), args[0].device, args[4]
        shape, flat_shape = (*call.leading, call.width), (call.count, call.width)
        in_place = not learning and call.dtype == call.wide

        def forward(x: Tensor, m: Tensor, bias: Tensor | None, c: Any, _: Any) -> Sequence[Tensor]:
            x, c = call.flat(x, c)
            factor = x.new_empty(call.count)
            call.run(backend, "linear_start", (x, c, call.start_margin, None, factor))
            out = backend.empty(shape, call.dtype, device)
            rows = out if len(shape) == 2 else out.view(flat_shape)
            product = rows if in_place else backend.empty(flat_shape, call.wide, device)
            backend.multiply(x, call.widened(m).t(), product)
            inputs = call.end_inputs(product, factor.unsqueeze(1), bias, c)
            call.run(backend, call.end.name, (*inputs, rows))
            return [out, product, factor] if learning else [out]

        return forward

    def backward(
        self, backend: Backend, args: Sequence[Any], *rest: Any
    ) -> Sequence[Tensor | None]:
        return self.bind_backward(backend, args)(args, *rest)

    def bind_backward(self, backend: Backend, args: Sequence[Any]) -> Callable[..., Any]:
        return functools.partial(self._backward, backend, _Map(*args[:4]))

    def _backward(
        self,
        backend: Backend,
        call: _Map,
        args: Sequence[Any],
        saved: Sequence[Tensor],
        grads: Sequence[Tensor],
        needs: Sequence[bool],
    ) -> Sequence[Tensor | None]:
        (x, m, bias, c, _), (product, factor) = args, saved
        (x, c), shape = call.flat(x, c), (call.count,)

        def buffer(wanted: bool, width: int) -> Any:
            return backend.empty((call.count, width), call.wide, x.device) if wanted else None

        d_product, d_factor = buffer(True, call.width), buffer(True, 1)
        d_bias, d_c = buffer(needs[2], call.width), buffer(needs[3], 1)
        inputs = call.end_inputs(product, factor.unsqueeze(1), bias, c)
        outputs = (d_product, d_factor, *(() if bias is None else (d_bias,)), d_c)
        incoming = grads[0] if grads[0].ndim == 2 else grads[0].reshape(product.shape)
        backend.launch(KERNELS[call.end.name, True], (*inputs, incoming, *outputs), shape)
        found: list[Tensor | None] = [None] * len(args)
        if needs[0] or needs[3]:
            d_x, d_c_start = buffer(True, x.shape[1]), buffer(needs[3], 1)
            backend.multiply(d_product, call.widened(m), d_x)
            operands = (x, c, call.start_margin, d_x, d_factor.squeeze(1), d_x, d_c_start)
            deciding = (*operands[:3], float(needs[3]))
            backend.launch(KERNELS["linear_start", True], operands, shape, deciding=deciding)
            if needs[0]:
                d_x = d_x if len(call.leading) == 1 else d_x.view(*call.leading, x.shape[1])
                found[0] = like_argument(d_x, args[0])
            if needs[3]:
                found[3] = like_argument((d_c + d_c_start).view(*call.leading, 1), args[3])
        if needs[1]:
            d_m = x.new_empty(*m.shape)
            backend.multiply(d_product.t(), x, d_m)
            found[1] = like_argument(d_m, m)
        if bias is not None and needs[2]:
            found[2] = like_argument(d_bias, bias)
        return found


_LINEAR = Linear("linear")


def mobius_linear(
    x: Tensor, weight: Tensor, bias: Tensor | None = None, *, c: Tensor | float = 1.0
) -> Tensor:
    """(weight ⊗ x) ⊕ bias, for `weight` `[out, in]` and a point `bias` `[out]`."""
    return apply(_LINEAR, x, weight, bias, c, is_learning(x, weight, bias, c))


def mobius_matvec(m: Tensor, x: Tensor, *, c: Tensor | float = 1.0) -> Tensor:
    """m ⊗ x = expmap0(m logmap0(x)), for `m` of shape `[out, in]`."""
    return mobius_linear(x, m, c=c)
