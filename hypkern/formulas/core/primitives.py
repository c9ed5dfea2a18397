"""The operations that a formula may use besides `+ - * /`, comparisons, `& | ~` and `abs`.

A value is a row, `[..., d]`, or a scalar for each row, `[..., 1]`. Both branches of a `where` are
evaluated and differentiated, so each needs an argument at which it is finite.
"""

import functools
import math
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor


class Symbol:
    """A stand-in for a tensor that records the primitives applied to it."""

    def record(self, name: str, *args: Any, **kwargs: Any) -> Any:
        raise NotImplementedError


def primitive[**P, R](function: Callable[P, R]) -> Callable[P, R]:
    """Run `function` on tensors, and record its name on symbols."""

    @functools.wraps(function)
    def call(*args: P.args, **kwargs: P.kwargs) -> R:
        for arg in args:
            if isinstance(arg, Symbol):
                return arg.record(function.__name__, *args, **kwargs)
        return function(*args, **kwargs)

    return call


@primitive
def row_sum(row: Tensor, only_if: Tensor | None = None) -> Tensor:
    """The sum of a row. Where `only_if` is false a kernel may skip the work and give 0."""
    return row.sum(-1, keepdim=True)


@primitive
def row_max(row: Tensor, only_if: Tensor | None = None) -> Tensor:
    """The largest of 0 and a row's elements, with no gradient. `only_if` is as in `row_sum`."""
    return torch.nn.functional.pad(row.detach(), (0, 1)).amax(-1, keepdim=True)


def dot(a: Tensor, b: Tensor, only_if: Tensor | None = None) -> Tensor:
    return row_sum(a * b, only_if)


@primitive
def where(condition: Tensor, a: Tensor | float, b: Tensor | float) -> Tensor:
    """`a` where `condition` holds, else `b`. At most one of them may be a Python number."""
    return torch.where(condition, a, b)


def clamp_min(x: Tensor, floor: Tensor | float) -> Tensor:
    """max(x, floor); a NaN in `x` stays."""
    return where(x < floor, floor, x)


def clamp_max(x: Tensor, ceiling: Tensor | float) -> Tensor:
    """min(x, ceiling); a NaN in `x` stays."""
    return where(x > ceiling, ceiling, x)


@primitive
def sqrt(x: Tensor) -> Tensor:
    return x.sqrt()


@primitive
def exp(x: Tensor) -> Tensor:
    return x.exp()


@primitive
def log(x: Tensor) -> Tensor:
    return x.log()


@primitive
def log1p(x: Tensor) -> Tensor:
    return x.log1p()


@primitive
def fast_rsqrt(x: Tensor) -> Tensor:
    """1/√x to a few roundings, for a finite, normal, positive x or NaN."""
    return x.rsqrt()


@primitive
def fast_sqrt(x: Tensor, plus_square: bool = False) -> Tensor:
    """√x or √(x + x²), which a kernel takes from `fast_rsqrt` of the same argument."""
    # As two roots, because the derivative of the single one underflows for a large x.
    return x.sqrt() * (1 + x).sqrt() if plus_square else x.sqrt()


@primitive
def fast_log2p1(x: Tensor) -> Tensor:
    """log₂(1 + x) for a finite x ≥ 0 or NaN. On a GPU the error is absolute, not relative."""
    return x.log1p() / math.log(2)


@primitive
def polynomial(x: Tensor, single: tuple[float, ...], double: tuple[float, ...]) -> Tensor:
    """Σ kᵢ xⁱ, with the coefficients for float32 or for float64."""
    *rest, highest = double if x.dtype == torch.float64 else single
    result = torch.full_like(x, highest)
    for coefficient in rest[::-1]:
        result = result * x + coefficient
    return result


@primitive
def by_precision(like: Tensor, single: float, double: float) -> float:
    """A constant that depends on whether the arithmetic is in float32 or float64."""
    return double if like.dtype == torch.float64 else single


@primitive
def detach(x: Tensor) -> Tensor:
    return x.detach()


@primitive
def with_derivative(value: Tensor, x: Tensor, slope: Tensor | float = 1.0) -> Tensor:
    """`value`, differentiated as if it were `slope · x` with a constant slope."""
    if isinstance(slope, Tensor):
        slope = slope.detach()
    return value.detach() + slope * (x - x.detach())


@primitive
def known_derivative(value: Tensor, x: Tensor, slope: Tensor | float) -> Tensor:
    """`value`, a function of `x` alone, with a cheap form of its derivative for the kernels."""
    return value


@primitive
def derivative(value: Tensor, x: Tensor) -> Tensor:
    """∂value/∂x, element by element, for scalars. A tensor `x` must require a gradient."""
    return torch.autograd.grad(value.sum(), x, create_graph=True, materialize_grads=True)[0]
