"""The score of one pair, from the difference of its rows.

It is exact for close pairs, and it is a row op, so it gives equal rows equal bits. The catalogue
ops use it for the pairs whose dot product cancels and for every score that decides an order.
"""

from collections.abc import Callable

from torch import Tensor

from hypkern.formulas.primitives import (
    at_least,
    at_most,
    by_precision,
    detach,
    dot,
    exp,
    log,
    sqrt,
    where,
)
from hypkern.formulas.radial import (
    HALF_RADIUS_CAP,
    KINDS,
    Radial,
    ball_radial,
    is_kind,
    lorentz_radial,
    tangent_radial,
)
from hypkern.formulas.rim import Point
from hypkern.formulas.rowop import Row, RowOp, Scalar, Setting
from hypkern.formulas.rows import distance, squared_distance
from hypkern.formulas.special import arsinh_ratio, root

Distances = Callable[[Tensor, Tensor, Radial, Radial, Tensor], tuple[Tensor, Tensor]]


def score(kind: str, u: Radial, v: Radial, product: Tensor, dist2: Tensor, dist: Tensor) -> Tensor:
    """A pair's score, given the dot product of its rows and its distance."""
    if kind == "projected":
        return u.factor * v.factor * product
    if kind == "inner":
        return 0.5 * u.radius2 + 0.5 * v.radius2 - 0.5 * dist2
    return -dist2 if kind == "neg_dist2" else -dist


def _ball_distances(u: Tensor, v: Tensor, a: Radial, b: Radial, c: Tensor) -> tuple[Tensor, Tensor]:
    difference, stretch = u - v, a.stretch * b.stretch
    p = dot(difference, difference) * stretch
    return squared_distance(p, c), distance(difference, stretch, c)


def _polar_distances(
    u: Tensor, v: Tensor, a: Radial, b: Radial, c: Tensor
) -> tuple[Tensor, Tensor]:
    """For tangent and Lorentz rows, whose points in the ball would lose their radii far out.

    There, sinh²(√c dist/2) = sinh²((α − β)/2) + sinh α sinh β ‖û − v̂‖²/4 for α, β = √c dist0.
    """
    outer = (a.stretch > 2) & (b.stretch > 2)

    def shrunk(row: Tensor, radial: Radial) -> Tensor:
        # A true division, so that rows along one axis have exactly the same direction.
        return row / where(outer, sqrt(where(outer, dot(row, row), 1.0)), 1 / radial.factor)

    difference = shrunk(u, a) - shrunk(v, b)
    spread = dot(difference, difference)
    safe_c = where(outer, c, 1.0)
    alpha, beta = (sqrt(where(outer, safe_c * each.radius2, 1.0)) for each in (a, b))
    half, mean = 0.5 * (alpha - beta), 0.5 * (alpha + beta)
    # Both terms are scaled by exp(−2 shift) to stay finite; the distance gets the shift back.
    apart = spread > 0
    size = at_least(abs(half), where(apart, mean + 0.5 * log(where(apart, spread, 1.0)), 0.0))
    shift = detach(at_least(size - by_precision(c, *HALF_RADIUS_CAP), 0.0))
    along = 0.5 * (exp(half - shift) - exp(-half - shift))
    growth = exp(at_most(2 * (mean - shift), by_precision(c, 75.0, 680.0)))
    across = growth * spread * (1 - exp(-2 * alpha)) * (1 - exp(-2 * beta)) / 16
    p = where(outer, (along * along + across) / safe_c, spread * a.stretch * b.stretch)
    extra = where(outer, 2 * shift / sqrt(safe_c), a.excess + b.excess)
    within = 2 * root(p) * arsinh_ratio(c * p)
    return squared_distance(p, c) + extra * (2 * within + extra), within + extra


def _logit(
    distances: Distances,
    rows: tuple[Tensor, Tensor],
    radials: tuple[Radial, Radial],
    c: Tensor,
    scale: Tensor,
    bias: Tensor,
    kind: Tensor,
) -> Tensor:
    found = (dot(*rows, is_kind(kind, "projected")), *distances(*rows, *radials, c))
    chosen = score(KINDS[0], *radials, *found)
    for name in KINDS[1:]:
        chosen = where(is_kind(kind, name), score(name, *radials, *found), chosen)
    return scale * chosen + bias


def _rescoring(name: str, distances: Distances) -> RowOp:
    """The op that scores two rows from the `Radial` scalars that a tile kernel already holds."""

    def rescore(
        u: Row,
        v: Row,
        u_factor: Scalar,
        u_norm2: Scalar,
        u_stretch: Scalar,
        u_radius2: Scalar,
        u_excess: Scalar,
        v_factor: Scalar,
        v_norm2: Scalar,
        v_stretch: Scalar,
        v_radius2: Scalar,
        v_excess: Scalar,
        c: Scalar,
        scale: Scalar,
        bias: Scalar,
        kind: Setting,
    ) -> Scalar:
        a = Radial(u_factor, u_norm2, u_stretch, u_radius2, u_excess)
        b = Radial(v_factor, v_norm2, v_stretch, v_radius2, v_excess)
        return _logit(distances, (u, v), (a, b), c, scale, bias, kind)

    rescore.__name__ = name
    return RowOp(rescore)


def _scoring(name: str, prologue: RowOp, distances: Distances) -> RowOp:
    """The op that scores two rows on their own."""

    def pair(u: Row, v: Row, c: Scalar, scale: Scalar, bias: Scalar, kind: Setting) -> Scalar:
        (x, *a), (y, *b) = prologue(u, c, kind), prologue(v, c, kind)
        return _logit(distances, (x, y), (Radial(*a), Radial(*b)), c, scale, bias, kind)

    pair.__name__ = name
    if prologue.points:
        pair.__annotations__.update(u=Point, v=Point)
    return RowOp(pair)


_polar_rescore = _rescoring("polar_rescore", _polar_distances)
RESCORE = {
    "ball": _rescoring("ball_rescore", _ball_distances),
    "tangent": _polar_rescore,
    "lorentz": _polar_rescore,
}
PAIR = {
    "ball": _scoring("ball_pair", ball_radial, _ball_distances),
    "tangent": _scoring("tangent_pair", tangent_radial, _polar_distances),
    "lorentz": _scoring("lorentz_pair", lorentz_radial, _polar_distances),
}
