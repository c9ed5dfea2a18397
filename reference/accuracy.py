"""The accuracy promise, measured against 200-digit arithmetic.

An error is counted in roundings. One rounding is what a value or gradient moves by, to first order
and in norm, when the result and every input element are rounded once with the worst signs. The
curvature and the incoming gradient are inputs too.
"""

from collections.abc import Callable, Sequence
from functools import cache
from itertools import combinations_with_replacement
from math import prod

import mpmath
import numpy as np
import torch
from torch import Tensor

from reference.table import Formula, Function

ALLOWED_ROUNDINGS = 32

_DIGITS = 200
_STEP = 2.0**-140
_NEARLY_FLAT = 2.0**-200  # stands in for c = 0, by which the textbook formulas divide
_DIFFERENCING_NOISE = 1e-32

Shapes = tuple[tuple[int, ...], ...]


def margin(dtype: torch.dtype) -> float:
    """The least 1 − c‖x‖² of a point in this dtype."""
    return (2 if dtype.itemsize == 2 else 32) * torch.finfo(dtype).eps


def exact(formula: Formula, args: Sequence[Tensor], c: float) -> Tensor:
    """The formula's value at one set of unbatched arguments, flattened and rounded to float64."""
    point = (*(x for arg in args for x in arg.flatten().tolist()), c)
    shapes = tuple(tuple(arg.shape) for arg in args)
    return _derivatives(formula.function, shapes, point, order=0)[0]


def roundings(
    formula: Formula, op: Callable[..., Tensor], args: Sequence[Tensor], c: Tensor
) -> dict[str, Tensor]:
    """The errors of `op(*args, c=c)` in roundings, under "value", "grad 0", ... and "grad c".

    Each input holds one case a row, or has no batch axis and is shared by all. An entry has one
    error a row, or a single one for the gradient of a shared input. NaN counts as infinite.
    """
    inputs = [x.detach().clone().requires_grad_() for x in (*args, c)]
    shared = [x.ndim == rank for x, rank in zip(args, formula.ranks, strict=False)] + [c.ndim == 0]
    out = op(*inputs[:-1], c=inputs[-1])
    rows = len(out)
    out = out.reshape(rows, -1)

    batched = [x.expand(rows, *x.shape) if s else x for x, s in zip(inputs, shared, strict=True)]
    shapes = tuple(tuple(x.shape[1:]) for x in batched[:-1])
    flat = [x.detach().cpu().double().reshape(rows, -1) for x in batched]
    point = torch.cat(flat, dim=1)
    nudge = torch.cat([_rounding(f, x.dtype) for f, x in zip(flat, inputs, strict=True)], dim=1)
    value, jacobian, hessian = _per_row(formula.function, shapes, point, order=2)

    judged = torch.ones(rows, 1, dtype=torch.bool)
    if formula.returns_point:
        judged = 1 - flat[-1] * value.square().sum(1, keepdim=True) > 2 * margin(out.dtype)
    weight = judged * torch.tensor([1.0, -0.5, 0.75]).double()[torch.arange(out.shape[1]) % 3]
    value_unit = _rounding(value, out.dtype) + torch.einsum("rmi,ri->rm", jacobian.abs(), nudge)

    smooth = weight * (value != 0) if formula.kink_at_zero else weight
    if formula.kink_at_zero_of:
        smooth = weight * (_per_row(formula.kink_at_zero_of, shapes, point, order=0)[0] != 0)
    grad = torch.einsum("rm,rmi->ri", smooth, jacobian)
    curving = torch.einsum("rm,rmij->rij", smooth, hessian)
    grad_unit = torch.einsum("rij,rj->ri", curving.abs(), nudge)
    grad_unit += torch.einsum("rm,rmi->ri", _rounding(smooth, out.dtype), jacobian.abs())
    if formula.also_rounded:
        extra, extra_grad = _per_row(formula.also_rounded, shapes, point, order=1)
        value_unit += _rounding(extra, out.dtype)
        grad_unit += _rounding(extra_grad[:, 0], out.dtype)

    errors = {"value": _in_units(out, value, value_unit, out.dtype).where(judged[:, 0], 0.0)}
    names = [*(f"grad {i}" for i in range(len(args))), "grad c"]
    widths = [f.shape[1] for f in flat]
    computed = torch.autograd.grad(out, inputs, weight.to(out), materialize_grads=True)
    parts = zip(grad.split(widths, 1), grad_unit.split(widths, 1), strict=True)
    for name, got, is_shared, (want, unit) in zip(names, computed, shared, parts, strict=True):
        unit = unit + _rounding(want, got.dtype)
        if is_shared:
            want, unit = want.sum(0, keepdim=True), unit.sum(0, keepdim=True)
        errors[name] = _in_units(got, want, unit, got.dtype)
    return errors


def _rounding(x: Tensor, dtype: torch.dtype) -> Tensor:
    return x.abs() * (torch.finfo(dtype).eps / 2)


def _in_units(got: Tensor, want: Tensor, unit: Tensor, dtype: torch.dtype) -> Tensor:
    underflow = torch.finfo(dtype).smallest_normal * torch.finfo(dtype).eps / 2
    got = got.detach().cpu().double().reshape(want.shape)
    rightly_infinite = got.isinf() & (got == want.to(dtype))  # the answer overflows its dtype
    error = (got - want).masked_fill(rightly_infinite, 0).norm(dim=1)
    ratio = error / (unit.norm(dim=1) + underflow + _DIFFERENCING_NOISE)
    return ratio.nan_to_num(nan=torch.inf, posinf=torch.inf)


def _per_row(function: Function, shapes: Shapes, points: Tensor, order: int) -> list[Tensor]:
    answers = [_derivatives(function, shapes, tuple(row), order) for row in points.tolist()]
    return [torch.stack(part) for part in zip(*answers, strict=True)]


@cache
def _derivatives(
    function: Function, shapes: Shapes, point: tuple[float, ...], order: int
) -> tuple[Tensor, ...]:
    """Value [m], Jacobian [m, n] and Hessian [m, n, n], up to `order`, by forward differences."""
    ends = np.cumsum([prod(shape) for shape in shapes])
    n = len(point)
    with mpmath.workdps(_DIGITS):
        start = np.array([mpmath.mpf(x) for x in (*point[:-1], point[-1] or _NEARLY_FLAT)])
        step = mpmath.mpf(_STEP)

        def stepped(*axes: int) -> np.ndarray:
            moved = start.copy()
            for axis in axes:
                moved[axis] += step
            args = map(np.reshape, np.split(moved, ends), shapes)
            return np.atleast_1d(function(*args, moved[-1]))

        value = stepped()
        found = [value]
        if order > 0:
            rises = [stepped(i) - value for i in range(n)]
            found.append(np.stack(rises, axis=1) / step)
        if order > 1:
            bends = np.empty((len(value), n, n), dtype=object)
            for i, j in combinations_with_replacement(range(n), 2):
                bends[:, i, j] = bends[:, j, i] = stepped(i, j) - rises[i] - rises[j] - value
            found.append(bends / step**2)
    return tuple(torch.from_numpy(part.astype(np.float64)) for part in found)
