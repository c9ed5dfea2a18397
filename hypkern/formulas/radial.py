"""The prologue of the catalogue ops: each row becomes five scalars, whatever its coordinates."""

import math
from typing import NamedTuple

from torch import Tensor

from hypkern.formulas.primitives import by_precision, detach, dot, log, sqrt, where
from hypkern.formulas.rim import Point
from hypkern.formulas.rowop import Row, RowOp, Scalar, Setting
from hypkern.formulas.rows import log_factor
from hypkern.formulas.special import arsinh_ratio, root, tanh_ratio

# A formula takes its kind of score as the position in this tuple.
KINDS = ("inner", "projected", "neg_dist2", "neg_dist")

# The half radius, √c·dist0/2, at which a row is cut, in float32 and in float64. Beyond it a
# geodesic to any point that is not close runs along the radius, to within a rounding, and below
# it the square of a pair's cosh stays finite.
HALF_RADIUS_CAP = (10.0, 40.0)
_STRETCH_CAP = tuple(math.cosh(cap) ** 2 for cap in HALF_RADIUS_CAP)


class Radial(NamedTuple):
    """What a score needs of a row besides dot products. x is the row's point in the ball."""

    factor: Tensor  # x = factor · row; for the projected score, dist0/‖row‖
    norm2: Tensor  # ‖x‖²
    stretch: Tensor  # 1/(1 − c‖x‖²), of the row cut at the cap
    radius2: Tensor  # dist0²
    excess: Tensor  # the distance that was cut off


def is_kind(kind: Tensor, name: str) -> Tensor:
    return abs(kind - KINDS.index(name)) < 0.5


# The row is passed through, so that the backward kernel adds to the row's gradient in place.
Prologue = tuple[Row, Scalar, Scalar, Scalar, Scalar, Scalar]


@RowOp
def ball_radial(x: Point, c: Scalar, kind: Setting) -> Prologue:
    reach = 2 * log_factor(x, c)
    factor = where(is_kind(kind, "projected"), reach, 1.0)
    return x.row, factor, x.norm2, 1 / x.gap, reach * reach * x.norm2, 0 * detach(x.norm2)


@RowOp
def tangent_radial(x: Row, c: Scalar, kind: Setting) -> Prologue:
    norm2 = dot(x, x)
    norm = root(norm2)
    ratio, gap = tanh_ratio(c, norm2, norm)
    cap = by_precision(c, *HALF_RADIUS_CAP)
    cut = c * norm2 > cap * cap
    stretch = where(cut, by_precision(c, *_STRETCH_CAP), 1 / where(cut, 1.0, gap))
    excess = where(cut, 2 * (norm - cap / sqrt(where(cut, c, 1.0))), 0.0)
    factor = where(is_kind(kind, "projected"), 2 + 0 * detach(ratio), ratio)
    return x, factor, ratio * ratio * norm2, stretch, 4 * norm2, excess


@RowOp
def lorentz_radial(x: Row, c: Scalar, kind: Setting) -> Prologue:
    norm2 = dot(x, x)
    stretch = 0.5 + 0.5 * sqrt(1 + c * norm2)
    ratio, reach = 0.5 / stretch, arsinh_ratio(c * norm2)
    cap = by_precision(c, *_STRETCH_CAP)
    cut = stretch > cap
    excess = where(cut, log(stretch / cap) / sqrt(where(cut, c, 1.0)), 0.0)
    factor = where(is_kind(kind, "projected"), reach, ratio)
    ball_norm2 = ratio * norm2 * ratio
    return x, factor, ball_norm2, where(cut, cap, stretch), reach * norm2 * reach, excess


PROLOGUES = {"ball": ball_radial, "tangent": tangent_radial, "lorentz": lorentz_radial}
