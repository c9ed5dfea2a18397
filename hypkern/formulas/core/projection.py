"""The parts of a row y along and across a row x, also where the two are nearly parallel."""

from typing import NamedTuple

from torch import Tensor

from hypkern.formulas.core.primitives import (
    by_precision,
    detach,
    dot,
    known_derivative,
    sqrt,
    where,
)


class Projection(NamedTuple):
    """y = along · x̂ + across."""

    norm: Tensor  # ‖x‖
    along: Tensor  # ⟨y, x̂⟩
    beyond: Tensor  # along − ‖x‖, without cancellation
    across: Tensor  # a row
    across2: Tensor  # its squared norm
    is_narrow: Tensor  # whether y lies within 45° of the line of x


def has_direction(norm2: Tensor) -> Tensor:
    """Whether a row is long enough for the gradient of its direction to be finite, or is NaN."""
    return ~(norm2 < by_precision(norm2, 1e-30, 1e-290))


def project_onto(x: Tensor, y: Tensor, wanted: Tensor) -> Projection:
    """Split y about x. Where not `wanted`, `norm` is 1, `across` is y and the other parts are 0.

    A wide angle needs only the three dot products. A narrow one takes two more passes, which
    subtract the part along x twice, as Gram-Schmidt with reorthogonalisation does.
    """
    xx, xy, yy = where(wanted, dot(x, x), 1.0), where(wanted, dot(x, y), 0.0), dot(y, y)
    norm, ratio = sqrt(xx), xy / xx
    rough = xy / norm
    is_narrow = rough * rough > 0.5 * yy
    # y − x is exact for a close pair.
    multiple = where(is_narrow, detach(where(abs(ratio - 1) < 2**-6, 1.0, ratio)), ratio)
    rest = y - multiple * x
    unit = x / norm  # a true division, so that a row on a coordinate axis gives exactly ±1
    missed = where(is_narrow, dot(rest, unit, is_narrow), 0.0)
    across = rest - missed * unit

    # A kernel differentiates the textbook forms, which take no further pass. The ratio minimises
    # ‖y − ratio · x‖, so that norm has no slope in it.
    least = known_derivative(across, y - detach(ratio) * x, 1.0)
    across2 = where(is_narrow, dot(least, least, is_narrow), yy - rough * rough)
    return Projection(
        norm,
        known_derivative(multiple * norm + missed, rough, 1.0),
        where(wanted, known_derivative((multiple - 1) * norm + missed, rough - norm, 1.0), 0.0),
        known_derivative(across, y - ratio * x, 1.0),
        where(wanted, across2, 0.0),
        is_narrow,
    )
