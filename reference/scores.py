"""The kinds of score and coordinates. To test and benchmark a new score, add it to `SCORES`."""

from collections.abc import Callable
from functools import cache, partial
from typing import NamedTuple

from reference import rows
from reference.arithmetic import Number, Row, dot
from reference.table import OPS, Formula, Function


class Pair(NamedTuple):
    """What a score can ask about a query and an item: mpmath numbers, or tensors that broadcast."""

    radii: Callable[[], tuple[Number, Number]]
    """The distances of the two from the origin."""
    distance: Callable[[], Number]
    projected: Callable[[], Number]
    """The product of the radii and the cosine of the angle between the two."""


def _squared_radii(pair: Pair) -> Number:
    of_query, of_item = pair.radii()
    return of_query**2 + of_item**2


SCORES = {
    "inner": Formula(
        lambda pair: (_squared_radii(pair) - pair.distance() ** 2) / 2, also_rounded=_squared_radii
    ),
    "projected": Formula(lambda pair: pair.projected()),
    "neg_dist2": Formula(lambda pair: -(pair.distance() ** 2)),
    "neg_dist": Formula(lambda pair: -pair.distance(), kink_at_zero=True),
}
"""Each kind of score, as a function of a `Pair`."""

COORDS = {"ball": None, "tangent": "expmap0", "lorentz": "from_lorentz"}
"""Each kind of coordinates, and the row op that takes it into the ball."""


@cache
def score_formula(score: str = "inner", coords: str = "ball") -> Formula:
    """One entry of `poincare_score` in mpmath, as a function of `u`, `v` and `c`."""
    kind, to_ball = SCORES[score], OPS[COORDS[coords] or "project"].formula
    assert to_ball

    def of_rows(function: Function, u: Row, v: Row, c: Number) -> Number:
        u, v = to_ball.function(u, c), to_ball.function(v, c)
        pair = Pair(
            lambda: (rows.dist0(u, c), rows.dist0(v, c)),
            lambda: rows.dist(u, v, c),
            lambda: 4 * dot(rows.logmap0(u, c), rows.logmap0(v, c)),
        )
        return function(pair)

    return Formula(
        partial(of_rows, kind.function),
        kink_at_zero=kind.kink_at_zero,
        also_rounded=partial(of_rows, kind.also_rounded) if kind.also_rounded else None,
    )
