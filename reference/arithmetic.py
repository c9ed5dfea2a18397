"""Arithmetic with which one formula runs in both PyTorch and mpmath.

In PyTorch a row is a tensor `[..., d]`, and a number is a float or a tensor `[..., 1]`. In mpmath a
row is a NumPy array of mpmath numbers. Write `row * number`: mpmath is slow with `number * row`.
"""

from collections.abc import Callable
from typing import Any

import mpmath
import numpy as np
import torch
from torch import Tensor

Row = Any
Number = Any

_TINY = mpmath.mpf(2) ** -2000  # can be divided by, and still rounds to 0 in float64


def _in_both(on_tensor: Callable[[Tensor], Tensor], on_number: Callable) -> Callable:
    elementwise = np.frompyfunc(on_number, 1, 1)
    return lambda x: on_tensor(x) if isinstance(x, Tensor) else elementwise(x)


# On a CPU, compiled or not, these forms are over twice as fast as torch.asinh and torch.acosh.
def _fast_asinh(x: Tensor) -> Tensor:
    size = x.abs()
    return torch.log(size + torch.sqrt(size * size + 1)) * x.sign()


def _fast_acosh(x: Tensor) -> Tensor:
    x = x.clamp_min(1 + torch.finfo(x.dtype).eps)
    return torch.log(x + torch.sqrt(x * x - 1))


tanh, atanh = _in_both(torch.tanh, mpmath.tanh), _in_both(torch.atanh, mpmath.atanh)
asinh, acosh = _in_both(_fast_asinh, mpmath.asinh), _in_both(_fast_acosh, mpmath.acosh)
sinh = _in_both(lambda x: ((grown := x.exp()) - 1 / grown) / 2, mpmath.sinh)
relu = _in_both(torch.relu, lambda x: max(x, 0 * x))


def times(factor: Number, x: Any) -> Any:
    """factor · x, at no cost for the float 1, so that a benchmark's peer does not pay for c."""
    return x if isinstance(factor, float) and factor == 1 else x * factor


def dot(x: Row, y: Row) -> Number:
    return (x * y).sum(-1, keepdim=True) if isinstance(x, Tensor) else x @ y


def length(x: Row, c: Number = 1.0) -> Number:
    """√c‖x‖, never quite 0."""
    if isinstance(x, Tensor):
        return times(c**0.5, x.norm(dim=-1, keepdim=True).clamp_min(1e-15))
    return mpmath.sqrt(c * (x @ x)) or _TINY


def gap(x: Row, c: Number) -> Number:
    """1 − c‖x‖², which is 0 at the rim."""
    return 1 - times(c, dot(x, x))
