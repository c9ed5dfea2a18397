"""The score of one pair, from the difference of its rows.

It is exact for close pairs, and it is a row formula, so it gives equal rows equal bits. The
catalogue ops use it for the pairs whose dot product cancels and for scores that decide an order.
"""

import functools
from collections.abc import Callable, Iterable
from typing import Any

from torch import Tensor

from hypkern.formulas.ball.basic import distance, squared_distance
from hypkern.formulas.catalogue.kinds import Pair, score_by_number, uses_product
from hypkern.formulas.catalogue.prologue import (
    HALF_RADIUS_CAP,
    ball_radial,
    lorentz_radial,
    tangent_radial,
)
from hypkern.formulas.catalogue.radial import Radial
from hypkern.formulas.core.primitives import (
    by_precision,
    clamp_max,
    clamp_min,
    detach,
    dot,
    exp,
    log,
    sqrt,
    where,
    with_derivative,
)
from hypkern.formulas.core.rim import Point
from hypkern.formulas.core.row_formula import Row, RowFormula, Scalar, Setting
from hypkern.formulas.core.special import arsinh_ratio, safe_sqrt

# The ‖x − y‖²/‖x‖² from which a rounded x tells the distance well enough, even far out.
POLAR_BELOW = 2.0**-11

Distances = Callable[[Tensor, Tensor, Radial, Radial, Tensor], tuple[Tensor, Tensor]]
MakePair = Callable[[Tensor, Tensor, Radial, Radial, Tensor, Tensor], Pair]


def _ball_distances(u: Tensor, v: Tensor, a: Radial, b: Radial, c: Tensor) -> tuple[Tensor, Tensor]:
    difference, inv_gap = u - v, a.inv_gap * b.inv_gap
    p = dot(difference, difference) * inv_gap
    return squared_distance(p, c), distance(difference, inv_gap, c)


def _polar_distances(
    u: Tensor, v: Tensor, a: Radial, b: Radial, c: Tensor, only_if_close: bool = False
) -> tuple[Tensor, Tensor]:
    """For tangent and Lorentz rows, whose points in the ball would lose their radii far out.

    There, sinh²(√c dist/2) = sinh²((α − β)/2) + sinh α sinh β ‖û − v̂‖²/4 for α, β = √c dist0.
    """
    outer = (a.inv_gap > 2) & (b.inv_gap > 2)
    if only_if_close:
        apart = a.factor * u - b.factor * v
        outer = outer & (dot(apart, apart) < 7 / 16 * POLAR_BELOW * (a.norm2 + b.norm2))

    # A compiler may round two equal sums differently, and far out that would part equal rows.
    norm2_u, norm2_v, same = dot(u, u), dot(v, v), dot(u - v, u - v) <= 0
    norm2_v = with_derivative(where(same, norm2_u, norm2_v), norm2_v)

    def shrunk(row: Tensor, norm2: Tensor, radial: Radial) -> Tensor:
        # A true division, so that rows along one axis have exactly the same direction.
        return row / where(outer, sqrt(where(outer, norm2, 1.0)), 1 / radial.factor)

    difference = shrunk(u, norm2_u, a) - shrunk(v, norm2_v, b)
    spread = dot(difference, difference)
    safe_c = where(outer, c, 1.0)
    alpha, beta = (sqrt(where(outer, safe_c * each.radius2, 1.0)) for each in (a, b))
    half, mean = 0.5 * (alpha - beta), 0.5 * (alpha + beta)
    # Both terms are scaled by exp(−2 shift) to stay finite; the distance gets the shift back.
    apart = spread > 0
    size = clamp_min(abs(half), where(apart, mean + 0.5 * log(where(apart, spread, 1.0)), 0.0))
    shift = detach(clamp_min(size - by_precision(c, *HALF_RADIUS_CAP), 0.0))
    along = 0.5 * (exp(half - shift) - exp(-half - shift))
    growth = exp(clamp_max(2 * (mean - shift), by_precision(c, 75.0, 680.0)))
    across = growth * spread * (1 - exp(-2 * alpha)) * (1 - exp(-2 * beta)) / 16
    p = where(outer, (along * along + across) / safe_c, spread * a.inv_gap * b.inv_gap)
    extra = where(outer, 2 * shift / sqrt(safe_c), a.excess + b.excess)
    within = 2 * safe_sqrt(p) * arsinh_ratio(c * p)
    return squared_distance(p, c) + extra * (2 * within + extra), within + extra


def _pair_by(distances: Distances) -> MakePair:
    def make(u: Tensor, v: Tensor, a: Radial, b: Radial, c: Tensor, kind: Tensor) -> Pair:
        return Pair(a, b, dot(u, v, uses_product(kind)), *distances(u, v, a, b, c))

    return make


def rescoring(name: str, make_pair: MakePair, registered: bool = True) -> RowFormula:
    """The formula that scores two rows from the `Radial` terms that a tile kernel holds."""

    def rescore(
        u: Row,
        v: Row,
        u_factor: Scalar,
        u_norm2: Scalar,
        u_inv_gap: Scalar,
        u_radius2: Scalar,
        u_excess: Scalar,
        v_factor: Scalar,
        v_norm2: Scalar,
        v_inv_gap: Scalar,
        v_radius2: Scalar,
        v_excess: Scalar,
        c: Scalar,
        scale: Scalar,
        bias: Scalar,
        kind: Setting,
    ) -> Scalar:
        a = Radial(u_factor, u_norm2, u_inv_gap, u_radius2, u_excess)
        b = Radial(v_factor, v_norm2, v_inv_gap, v_radius2, v_excess)
        return scale * score_by_number(kind, make_pair(u, v, a, b, c, kind)) + bias

    rescore.__name__ = name
    return RowFormula(rescore, registered=registered)


def rescore_inputs(
    u: Any,
    v: Any,
    u_radial: Iterable[Any],
    v_radial: Iterable[Any],
    *,
    c: Any,
    scale: Any,
    bias: Any,
    kind: Any,
) -> tuple[Any, ...]:
    """The arguments of a formula of `RESCORE`, in order."""
    return (u, v, *u_radial, *v_radial, c, scale, bias, kind)


def _scoring(name: str, prologue: RowFormula, distances: Distances) -> RowFormula:
    """The formula that scores two rows on their own."""

    def pair(u: Row, v: Row, c: Scalar, scale: Scalar, bias: Scalar, kind: Setting) -> Scalar:
        (x, *a), (y, *b) = prologue(u, c, kind), prologue(v, c, kind)
        found = _pair_by(distances)(x, y, Radial(*a), Radial(*b), c, kind)
        return scale * score_by_number(kind, found) + bias

    pair.__name__ = name
    if prologue.points:
        pair.__annotations__.update(u=Point, v=Point)
    return RowFormula(pair)


_polar_rescore = rescoring("polar_rescore", _pair_by(_polar_distances))
RESCORE = {
    "ball": rescoring("ball_rescore", _pair_by(_ball_distances)),
    "tangent": _polar_rescore,
    "lorentz": _polar_rescore,
}
# The polar form divides the gradient of c between c itself and the two rows' terms in another way
# than the epilogue does. Triton finds each side's part in a sweep of its own, and a pair may be
# close in one sweep alone. So it keeps the polar form for the pairs that are close in both.
_sparing_rescore = rescoring(
    "sparing_polar_rescore",
    _pair_by(functools.partial(_polar_distances, only_if_close=True)),
    False,
)
SPARING_RESCORE = RESCORE | dict.fromkeys(("tangent", "lorentz"), _sparing_rescore)
PAIR = {
    "ball": _scoring("ball_pair", ball_radial, _ball_distances),
    "tangent": _scoring("tangent_pair", tangent_radial, _polar_distances),
    "lorentz": _scoring("lorentz_pair", lorentz_radial, _polar_distances),
}
