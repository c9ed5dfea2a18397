"""The scalars that stand for a row in a score, whatever its coordinates."""

from typing import NamedTuple

from torch import Tensor


class Radial(NamedTuple):
    """The *radial terms* of a row: all that a score needs of it besides dot products.

    They depend on the row's length alone. x is the row's point in the ball. A row that lies very
    far out is *cut*: it is moved in along its radius, and `excess` is added back to its distances.
    """

    factor: Tensor  # x = factor · row; dist0/‖row‖ for a score that uses no distance
    norm2: Tensor  # ‖x‖²
    inv_gap: Tensor  # 1/(1 − c‖x‖²), of the cut row
    radius2: Tensor  # dist0²
    excess: Tensor  # the distance that was cut off, or 0
