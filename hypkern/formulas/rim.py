"""Points of the ball, and the rules at its rim."""

import math
from typing import NamedTuple

import torch
from torch import Tensor

from hypkern.formulas.primitives import dot, sqrt, where, with_slope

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
    gap: Tensor  # 1 − c‖x‖²


def admit(x: Tensor, c: Tensor, margin: Tensor) -> Point:
    """Measure an input: within a margin of the rim it lies on the margin; beyond, it is NaN."""
    norm2 = dot(x, x)
    gap = 1 - c * norm2
    held = where(gap < margin, where(gap < -margin, math.nan, margin), gap)
    # The gradient is that of a point on the margin, so such a point can still move inward.
    return Point(x, norm2, with_slope(held, gap))


def settle(x: Tensor | Point, c: Tensor, margin: Tensor) -> Tensor:
    """Bring a result inside the margin. That only repairs rounding, so the gradient ignores it."""
    row, norm2 = (x.row, x.norm2) if isinstance(x, Point) else (x, dot(x, x))
    limit, fill = 1 - margin, c * norm2
    return with_slope(sqrt(limit / where(fill < limit, limit, fill)) * row, row)


def valid_curvature(c: Tensor) -> Tensor:
    """c, or NaN where it is negative."""
    return with_slope(where(c < 0, math.nan, c), c)
