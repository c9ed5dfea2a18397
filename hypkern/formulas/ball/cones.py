"""Entailment cones in the ball (Ganea et al., 2018)."""

import math

from torch import Tensor

from hypkern.formulas.core.primitives import sqrt, where
from hypkern.formulas.core.projection import has_direction, project_onto
from hypkern.formulas.core.rim import Point
from hypkern.formulas.core.row_formula import RowFormula, Scalar, Setting
from hypkern.formulas.core.special import atan2, safe_sqrt


def cone_angle(directed: Tensor, across: Tensor, outward: Tensor) -> Tensor:
    """The angle of a vector to a cone's axis. The origin has no axis, and gives π/2."""
    return where(directed, atan2(across, outward), math.pi / 2 + 0 * outward)


def aperture(norm2: Tensor, c: Tensor, k: Tensor) -> Tensor:
    """arcsin(2k/(√c‖s‖)), held at π/2, from ‖s‖² for a space part s on the hyperboloid."""
    held = c * norm2 <= 4 * k * k
    sine = where(held, 1.0, 2 * k / sqrt(where(held, 1.0, c)) / sqrt(where(held, 1.0, norm2)))
    return atan2(sine, safe_sqrt(1 - sine * sine))


@RowFormula
def exterior_angle(x: Point, y: Point, c: Scalar) -> Scalar:
    """The ball is conformal, so this is the Euclidean angle between x and logₓ y."""
    directed = has_direction(x.norm2)
    parts = project_onto(x.row, y.row, directed)
    apart2 = parts.beyond * parts.beyond + parts.across2
    outward = parts.beyond - c * apart2 * parts.norm / x.gap
    # The angle does not depend on g_y, which only makes it NaN for a y outside the ball.
    return cone_angle(directed, safe_sqrt(parts.across2), outward + 0 * y.gap)


@RowFormula
def half_aperture(x: Point, c: Scalar, k: Setting) -> Scalar:
    return aperture(4 * x.norm2 / (x.gap * x.gap), c, k)
