"""The kinds of score. Backends read a kind's traits, and never its name."""

import functools
import operator
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import NamedTuple

from torch import Tensor

from hypkern.formulas.catalogue.radial import Radial
from hypkern.formulas.core.primitives import where, with_derivative


class Pair(NamedTuple):
    """What a score may be computed from. A kernel computes only the fields that are read."""

    u: Radial
    v: Radial
    product: Tensor  # of the two rows
    dist2: Tensor
    dist: Tensor


class DistanceLimit(NamedTuple):
    """A score solved for the distance, which lets top-k and rank filter pairs with no logarithm.

    score + offset ≥ needed must hold exactly when the distance, or with `squared` its square, is
    at most `of_query(u, needed) + of_item(v, offset)`.
    """

    squared: bool
    of_query: Callable[[Radial, Tensor], Tensor] = lambda u, needed: -needed
    of_item: Callable[[Radial, Tensor], Tensor] = lambda v, offset: offset


@dataclass(frozen=True)
class ScoreKind:
    """One value of the keyword `score`. It must be symmetric in the query and the item.

    Attributes:
        formula: The score of a pair.
        error: The score's error in roundings, given the distance's relative error in roundings.
        uses_distance: Whether the formula reads `dist` or `dist2`. If so, close pairs are scored
            again from their difference. If not, `Radial.factor` takes a row to the length dist0.
        limit: The filter of top-k and rank. Without one they score every pair.
        zero_at_origin: Whether a query at the origin scores 0 with every item. Its exact logits
            are then the biases to the last bit, so top-k and rank need not compute them.
        when_flat: The name of a cheaper kind that equals this one at c = 0.
    """

    name: str
    formula: Callable[[Pair], Tensor]
    error: Callable[[Pair, Tensor], Tensor]
    uses_distance: bool = True
    limit: DistanceLimit | None = None
    zero_at_origin: bool = False
    when_flat: str | None = None

    @functools.cached_property
    def number(self) -> int:
        """What stands for this kind among a kernel's arguments."""
        return list(KINDS).index(self.name)


_KINDS = (
    ScoreKind(
        "inner",
        formula=lambda x: 0.5 * x.u.radius2 + 0.5 * x.v.radius2 - 0.5 * x.dist2,
        error=lambda x, relative: relative * x.dist2 + (x.u.radius2 + x.v.radius2),
        limit=DistanceLimit(
            squared=True,
            of_query=lambda u, needed: u.radius2 - 2 * needed,
            of_item=lambda v, offset: v.radius2 + 2 * offset,
        ),
        zero_at_origin=True,
        when_flat="projected",
    ),
    ScoreKind(
        "projected",
        formula=lambda x: x.u.factor * x.v.factor * x.product,
        error=lambda x, relative: x.u.radius2 + x.v.radius2,
        uses_distance=False,
        zero_at_origin=True,
    ),
    ScoreKind(
        "neg_dist2",
        formula=lambda x: -x.dist2,
        error=lambda x, relative: relative * x.dist2,
        limit=DistanceLimit(squared=True),
    ),
    ScoreKind(
        "neg_dist",
        formula=lambda x: -x.dist,
        error=lambda x, relative: relative * x.dist,
        limit=DistanceLimit(squared=False),
    ),
)
KINDS = {kind.name: kind for kind in _KINDS}


def is_among(number: Tensor, kinds: Iterable[ScoreKind]) -> Tensor:
    """Whether a kernel's argument `number` stands for one of `kinds`."""
    return functools.reduce(operator.or_, (abs(number - kind.number) < 0.5 for kind in kinds))


def score_by_number(number: Tensor, pair: Pair) -> Tensor:
    """The pair's score of the kind that `number` stands for."""
    first, *others = KINDS.values()
    chosen = first.formula(pair)
    for each in others:
        chosen = where(is_among(number, [each]), each.formula(pair), chosen)
    # A product with the origin is 0 as it stands, while radii and a distance leave their roundings.
    cancelling = [kind for kind in KINDS.values() if kind.zero_at_origin and kind.uses_distance]
    is_zero = is_among(number, cancelling) & (pair.u.radius2 <= 0)
    return with_derivative(where(is_zero, 0 * chosen, chosen), chosen)


def uses_product(number: Tensor) -> Tensor:
    """Whether `number` stands for a kind that reads the dot product and not the distance."""
    return is_among(number, [kind for kind in KINDS.values() if not kind.uses_distance])
