"""The row ops of the hyperboloid. Each works on the last axis and broadcasts the others."""

from torch import Tensor

from hypkern.dispatch.route import apply
from hypkern.formulas.lorentz import basic, cones
from hypkern.rowwise.cones import checked_aperture_constant
from hypkern.rowwise.op import RowwiseOp

_TIME = RowwiseOp(basic.lorentz_time)
_EXPMAP0 = RowwiseOp(basic.lorentz_expmap0)
_LOGMAP0 = RowwiseOp(basic.lorentz_logmap0)
_EXPMAP = RowwiseOp(basic.lorentz_expmap)
_LOGMAP = RowwiseOp(basic.lorentz_logmap)
_DIST = RowwiseOp(basic.lorentz_dist)
_DIST2 = RowwiseOp(basic.lorentz_dist2)
_DIST0 = RowwiseOp(basic.lorentz_dist0)
_TRANSPORT = RowwiseOp(basic.lorentz_parallel_transport)
_EXTERIOR_ANGLE = RowwiseOp(cones.lorentz_exterior_angle)
_HALF_APERTURE = RowwiseOp(cones.lorentz_half_aperture)


def time(x: Tensor, *, c: Tensor | float = 1.0) -> Tensor:
    """The time part x₀ = √(1/c + ‖x‖²).

    Args:
        x: Space parts, `[..., d]`.
        c: As in `dist`, but above 0.

    Returns:
        `[...]`.

    Examples:
        >>> hypkern.lorentz.time(torch.tensor([2.0, 2.0]))
        tensor(3.)
    """
    if not isinstance(c, Tensor) and c == 0:
        raise ValueError("c must be positive for a time part, got 0")
    return apply(_TIME, x, c)


def expmap0(u: Tensor, *, c: Tensor | float = 1.0) -> Tensor:
    """The point for a tangent vector at the origin: sinh(√c‖u‖) u / (√c‖u‖).

    It lies at distance ‖u‖ from the origin. The ball's `hypkern.expmap0`, and so
    `coords="tangent"`, reach 2‖u‖.

    Args:
        u: Tangent vectors at the origin, `[..., d]`.
        c: As in `dist`.

    Returns:
        Points, `[..., d]`.

    Examples:
        >>> hypkern.lorentz.expmap0(torch.tensor([1.0, 0.0]))
        tensor([1.1752, 0.0000])
    """
    return apply(_EXPMAP0, u, c)


def logmap0(x: Tensor, *, c: Tensor | float = 1.0) -> Tensor:
    """The tangent vector at the origin for a point: arsinh(√c‖x‖) x / (√c‖x‖).

    Args:
        x: Points, `[..., d]`.
        c: As in `dist`.

    Returns:
        Tangent vectors, `[..., d]`, whose norms are the points' distances from the origin.

    Examples:
        >>> hypkern.lorentz.logmap0(torch.tensor([1.1752, 0.0]))
        tensor([1.0000, 0.0000])
    """
    return apply(_LOGMAP0, x, c)


def expmap(x: Tensor, u: Tensor, *, c: Tensor | float = 1.0) -> Tensor:
    """The end of the geodesic that leaves x with velocity u: cosh(r) x + (sinh r/r) u.

    Here r is √c times the Minkowski norm of u.

    Args:
        x: Points, `[..., d]`.
        u: Tangent vectors at x, `[..., d]`.
        c: As in `dist`.

    Returns:
        Points, `[..., d]`.

    Examples:
        >>> hypkern.lorentz.expmap(torch.tensor([1.0, 0.0]), torch.tensor([0.0, 1.0]))
        tensor([1.5431, 1.1752])
    """
    return apply(_EXPMAP, x, u, c)


def logmap(x: Tensor, y: Tensor, *, c: Tensor | float = 1.0) -> Tensor:
    """The velocity at x of the geodesic that ends at y: (r/sinh r) (y − cosh(r) x), r = √c dist.

    Args:
        x: Points, `[..., d]`.
        y: Points, `[..., d]`.
        c: As in `dist`.

    Returns:
        Tangent vectors at x, `[..., d]`.

    Examples:
        >>> x, y = torch.tensor([[1.0, 0.0], [2.0, 3.0]])
        >>> hypkern.lorentz.expmap(x, hypkern.lorentz.logmap(x, y))
        tensor([2.0000, 3.0000])
    """
    return apply(_LOGMAP, x, y, c)


def dist(x: Tensor, y: Tensor, *, c: Tensor | float = 1.0) -> Tensor:
    """The geodesic distance, arcosh(c x₀ y₀ − c⟨x, y⟩) / √c. Its gradient is 0 at x = y.

    Args:
        x: Points, as their space parts, `[..., d]`.
        y: Points, `[..., d]`. The leading axes broadcast with those of x.
        c: The curvature is −c. A float, a one-element tensor, or a tensor `[..., 1]` with one
            value for each row. A tensor gets a gradient. At 0 the space is flat.

    Returns:
        `[...]`, in at least float32.

    Examples:
        >>> x, y = hypkern.lorentz.expmap0(torch.tensor([[30.0, 0.0], [31.5, 0.0]]))
        >>> hypkern.lorentz.dist(x, y)
        tensor(1.5000)
    """
    return apply(_DIST, x, y, c)


def dist2(x: Tensor, y: Tensor, *, c: Tensor | float = 1.0) -> Tensor:
    """The squared geodesic distance, which is smooth at x = y.

    Args:
        x: Points, `[..., d]`.
        y: Points, `[..., d]`.
        c: As in `dist`.

    Returns:
        `[...]`.

    Examples:
        >>> hypkern.lorentz.dist2(torch.tensor([3.0, 0.0]), torch.tensor([0.0, 4.0]), c=0.0)
        tensor(25.)
    """
    return apply(_DIST2, x, y, c)


def dist0(x: Tensor, *, c: Tensor | float = 1.0) -> Tensor:
    """The distance from the origin, arsinh(√c‖x‖) / √c.

    Args:
        x: Points, `[..., d]`.
        c: As in `dist`.

    Returns:
        `[...]`.

    Examples:
        >>> hypkern.lorentz.dist0(torch.tensor([3.0, 4.0]))
        tensor(2.3124)
    """
    return apply(_DIST0, x, c)


def parallel_transport(x: Tensor, y: Tensor, u: Tensor, *, c: Tensor | float = 1.0) -> Tensor:
    """The tangent vector u, carried along the geodesic from x to y.

    With the Minkowski product it is u + c⟨y, u⟩ (x + y) / (1 − c⟨x, y⟩).

    Args:
        x: Points, `[..., d]`.
        y: Points, `[..., d]`.
        u: Tangent vectors at x, `[..., d]`.
        c: As in `dist`.

    Returns:
        Tangent vectors at y, `[..., d]`.

    Examples:
        >>> origin, y = torch.tensor([[0.0, 0.0], [0.75, 0.0]])
        >>> hypkern.lorentz.parallel_transport(origin, y, torch.tensor([1.0, 1.0]))
        tensor([1.2500, 1.0000])
    """
    return apply(_TRANSPORT, x, y, u, c)


def exterior_angle(x: Tensor, y: Tensor, *, c: Tensor | float = 1.0) -> Tensor:
    """The angle at x between the ray from the origin through x, and the geodesic to y.

    y lies in the entailment cone of x if this is at most `half_aperture(x)`. The angle is 0 at
    y = x and π/2 with x at the origin. Its gradient is 0 there, and where it is 0 or π.

    Args:
        x: The cones' apexes, which are the more general concepts, `[..., d]`.
        y: Points, `[..., d]`.
        c: As in `dist`.

    Returns:
        Angles from 0 to π, `[...]`.

    Examples:
        >>> x, y = torch.tensor([1.0, 0.0]), torch.tensor([[2.0, 0.0], [2.0, 1.0], [0.5, 0.0]])
        >>> hypkern.lorentz.exterior_angle(x, y)
        tensor([0.0000, 1.2086, 3.1416])
    """
    return apply(_EXTERIOR_ANGLE, x, y, c)


def half_aperture(x: Tensor, k: float = 0.1, *, c: Tensor | float = 1.0) -> Tensor:
    """Half the opening angle of the entailment cone at x: arcsin(2k / (√c‖x‖)).

    Args:
        x: The cones' apexes, `[..., d]`.
        k: Above 0. Within √c‖x‖ ≤ 2k the result is held at π/2.
        c: As in `dist`.

    Returns:
        Angles from 0 to π/2, `[...]`.

    Examples:
        >>> hypkern.lorentz.half_aperture(torch.tensor([[0.0, 0.0], [0.4, 0.0]]))
        tensor([1.5708, 0.5236])
    """
    return apply(_HALF_APERTURE, x, c, checked_aperture_constant(k))
