"""Points of the ball, and the rules at its rim."""

import math
from typing import NamedTuple

import torch
from torch import Tensor

from hypkern.formulas.core.primitives import dot, sqrt, where, with_derivative

# How far inside the rim returned points stay, in 1 − c‖x‖². It exceeds what measuring the norm
# and rounding the point to its dtype can add.
MARGINS = {
    torch.float64: 32 * torch.finfo(torch.float64).eps,
    torch.float32: 32 * torch.finfo(torch.float32).eps,
    torch.bfloat16: 2 * torch.finfo(torch.bfloat16).eps,
    torch.float16: 2 * torch.finfo(torch.float16).eps,
}


class Point(NamedTuple):
    """A point x, with the scalars that are passed on so that they are rounded only once."""

    row: Tensor
    norm2: Tensor
    gap: Tensor  # gₓ = 1 − c‖x‖², which is 1 at the origin and 0 at the rim


class Sum(NamedTuple):
    """A point computed from two others, which need not be measured if it is surely well inside."""

    row: Tensor
    gap: Tensor  # what its 1 − c‖x‖² would be without rounding
    terms: tuple[Point, Point]


def measure_point(x: Tensor, c: Tensor, margin: Tensor) -> Point:
    """Measure an input: within a margin of the rim it lies on the margin; beyond, it is NaN."""
    norm2 = dot(x, x)
    gap = 1 - c * norm2
    held = where(gap < margin, where(gap < -margin, math.nan, margin), gap)
    # The gradient is that of a point on the margin, so such a point can still move inward.
    return Point(x, norm2, with_derivative(held, gap))


def _norm2(x: Tensor | Point | Sum, c: Tensor, margin: Tensor) -> Tensor:
    """‖x‖², or any lower number if x is inside the margin."""
    if isinstance(x, Sum):
        inside = x.gap > 2 * margin
        for term in x.terms:
            # A term's rounding is divided by its gap, and one held on the margin may lie outside.
            held = term.gap - (1 - c * term.norm2) > 2**-16
            inside = inside & (x.gap * term.gap > 2**-13) & ~held
        return dot(x.row, x.row, ~inside)
    return x.norm2 if isinstance(x, Point) else dot(x, x)


def clamp_inside(x: Tensor | Point | Sum, c: Tensor, margin: Tensor) -> Tensor:
    """Bring a result inside the margin. That only repairs rounding, so the gradient ignores it."""
    row, norm2 = x.row if isinstance(x, Point | Sum) else x, _norm2(x, c, margin)
    limit, fill = 1 - margin, c * norm2
    return with_derivative(sqrt(limit / where(fill < limit, limit, fill)) * row, row)


def valid_curvature(c: Tensor) -> Tensor:
    """c, or NaN where it is negative."""
    return with_derivative(where(c < 0, math.nan, c), c)
