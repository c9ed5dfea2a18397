"""How two points of the hyperboloid lie to each other, in terms that do not cancel.

The height of a point is hₓ = √(1 + c‖x‖²), which is √c times its time part and is finite at c = 0.
Products are ordered so that none exceeds the square of a norm.
"""

from typing import NamedTuple

from torch import Tensor

from hypkern.formulas.core.primitives import detach, dot, sqrt, where
from hypkern.formulas.core.projection import Projection, has_direction, project_onto


def height(x: Tensor, c: Tensor) -> Tensor:
    return sqrt(1 + c * dot(x, x))


def is_far(x: Tensor, c: Tensor) -> Tensor:
    """Whether the Minkowski product of tangent vectors at x can cancel."""
    return c * dot(x, x) > 1


class Fraction(NamedTuple):
    """The curvature as `c / one`, where the two have the values c and 1.

    Far out, many results hardly depend on c, and their gradient for it would be a difference of
    large terms. There `one` carries that gradient, as 1/c does in the time part.
    """

    c: Tensor
    one: Tensor

    @classmethod
    def at(cls, x: Tensor, c: Tensor) -> "Fraction":
        far = is_far(x, c)
        safe = where(far, c, 1.0)
        return cls(where(far, detach(c), c), detach(safe) / safe)

    def height(self, x: Tensor) -> Tensor:
        return sqrt(self.one + self.c * dot(x, x))


class Terms(NamedTuple):
    """A quantity `one · radial + angular`, for the `one` of a `Fraction`."""

    radial: Tensor
    angular: Tensor


def separation(x: Tensor, y: Tensor, k: Fraction) -> Terms:
    """(cosh(√c dist) − 1)/c, which is half the squared Minkowski norm of x − y."""
    xx, xy, yy = dot(x, x), dot(x, y), dot(y, y)
    heights = k.one + k.height(x) * k.height(y)
    times = xx / heights * k.one + yy / heights * (k.one + k.c * xx)  # x₀ y₀ − 1/c
    close = (xy > 0.5 * times) & has_direction(xx)

    # For a close pair, a term for the radii and one for the angle, both positive.
    parts, y_norm = project_onto(x, y, close), sqrt(where(close, yy, 1.0))
    sagitta = parts.across2 / (y_norm + parts.along)  # ‖y‖ − along
    rise = parts.beyond + sagitta  # ‖y‖ − ‖x‖
    radial = rise * (rise / (heights + k.c * parts.norm * y_norm))
    return Terms(radial, where(close, parts.norm * sagitta, times - xy))


def outward_part(x: Tensor, y: Tensor, parts: Projection, k: Fraction) -> Terms:
    """hₓ along − ‖x‖ h_y: the part of y along x̂, after the boost that takes x to the origin."""
    first, second = k.height(x) * parts.along, parts.norm * k.height(y)
    ahead = parts.along > 0
    total = where(ahead, first + second, 1.0)
    radial = where(ahead, parts.beyond, 0.0) * ((parts.along + parts.norm) / total)
    sideways = parts.norm * (parts.norm / total) * where(ahead, k.c * parts.across2, 0.0)
    return Terms(radial, where(ahead, -sideways, first - second))


def tangent_norm2(x: Tensor, u: Tensor, c: Tensor) -> Tensor:
    """The squared Minkowski norm of the tangent vector at x whose space part is u."""
    far, h = is_far(x, c), height(x, c)
    parts = project_onto(x, u, far)
    radial, mixed = parts.along / h, dot(x, u) / h
    return where(far, parts.across2 + radial * radial, dot(u, u) - c * mixed * mixed)
