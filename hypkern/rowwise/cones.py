"""Entailment cones in the ball. `hypkern.lorentz` has the same cones on the hyperboloid."""

import math
import numbers

from torch import Tensor

from hypkern.dispatch.route import apply
from hypkern.formulas.ball import cones
from hypkern.rowwise.op import RowwiseOp

_EXTERIOR_ANGLE = RowwiseOp(cones.exterior_angle)
_HALF_APERTURE = RowwiseOp(cones.half_aperture)


def checked_aperture_constant(k: float) -> float:
    if type(k) is not float and not isinstance(k, numbers.Real):
        raise TypeError(f"k must be a number, got {k!r}")
    if not 0 < k < math.inf:
        raise ValueError(f"k must be finite and above 0, got {k}")
    return float(k)


def exterior_angle(x: Tensor, y: Tensor, *, c: Tensor | float = 1.0) -> Tensor:
    """The angle at x between the ray from the origin through x, and the geodesic to y.

    y lies in the entailment cone of x if this is at most `half_aperture(x)`. The angle is 0 at
    y = x and π/2 with x at the origin. Its gradient is 0 there, and where it is 0 or π.

    Args:
        x: The cones' apexes, which are the more general concepts, `[..., d]`.
        y: Points of the ball, `[..., d]`.
        c: As in `dist`.

    Returns:
        Angles from 0 to π, `[...]`.

    Examples:
        >>> x, y = torch.tensor([0.5, 0.0]), torch.tensor([[0.8, 0.0], [0.2, 0.0]])
        >>> hypkern.exterior_angle(x, y)
        tensor([0.0000, 3.1416])
    """
    return apply(_EXTERIOR_ANGLE, x, y, c)


def half_aperture(x: Tensor, k: float = 0.1, *, c: Tensor | float = 1.0) -> Tensor:
    """Half the opening angle of the entailment cone at x: arcsin(k (1 − c‖x‖²) / (√c‖x‖)).

    Args:
        x: The cones' apexes in the ball, `[..., d]`.
        k: Above 0. Near the origin, where the sine would pass 1, the result is held at π/2.
        c: As in `dist`.

    Returns:
        Angles from 0 to π/2, `[...]`.

    Examples:
        >>> hypkern.half_aperture(torch.tensor([[0.0, 0.0], [0.5, 0.0]]))
        tensor([1.5708, 0.1506])
    """
    return apply(_HALF_APERTURE, x, c, checked_aperture_constant(k))
