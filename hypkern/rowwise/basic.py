"""The row ops. Each works on the last axis and broadcasts the others.

The ball has curvature −c and radius 1/√c. `c` is a float, a one-element tensor, or a tensor
`[..., 1]` with one value for each row.
"""

from torch import Tensor

from hypkern.dispatch.route import apply
from hypkern.formulas.ball import basic as formulas
from hypkern.rowwise.op import RowwiseOp

_MOBIUS_ADD = RowwiseOp(formulas.mobius_add)
_EXPMAP = RowwiseOp(formulas.expmap)
_LOGMAP = RowwiseOp(formulas.logmap)
_EXPMAP0 = RowwiseOp(formulas.expmap0)
_LOGMAP0 = RowwiseOp(formulas.logmap0)
_DIST = RowwiseOp(formulas.dist)
_DIST2 = RowwiseOp(formulas.dist2)
_DIST0 = RowwiseOp(formulas.dist0)
_INNER = RowwiseOp(formulas.poincare_inner)
_PROJECT = RowwiseOp(formulas.project)


def mobius_add(x: Tensor, y: Tensor, *, c: Tensor | float = 1.0) -> Tensor:
    """x ⊕ y = ((1 + 2c⟨x, y⟩ + c‖y‖²) x + (1 − c‖x‖²) y) / (1 + 2c⟨x, y⟩ + c²‖x‖²‖y‖²)."""
    return apply(_MOBIUS_ADD, x, y, c)


def expmap(x: Tensor, u: Tensor, *, c: Tensor | float = 1.0) -> Tensor:
    """The end of the geodesic that leaves x with velocity u: x ⊕ expmap0(u / (1 − c‖x‖²))."""
    return apply(_EXPMAP, x, u, c)


def logmap(x: Tensor, y: Tensor, *, c: Tensor | float = 1.0) -> Tensor:
    """The velocity at x of the geodesic that ends at y: (1 − c‖x‖²) logmap0(−x ⊕ y)."""
    return apply(_LOGMAP, x, y, c)


def expmap0(u: Tensor, *, c: Tensor | float = 1.0) -> Tensor:
    """The point for a tangent vector at the origin: tanh(√c‖u‖) u / (√c‖u‖)."""
    return apply(_EXPMAP0, u, c)


def logmap0(y: Tensor, *, c: Tensor | float = 1.0) -> Tensor:
    """The tangent vector at the origin for a point: artanh(√c‖y‖) y / (√c‖y‖)."""
    return apply(_LOGMAP0, y, c)


def dist(x: Tensor, y: Tensor, *, c: Tensor | float = 1.0) -> Tensor:
    """The geodesic distance, 2 artanh(√c‖−x ⊕ y‖) / √c. Its gradient is 0 at x = y."""
    return apply(_DIST, x, y, c)


def dist2(x: Tensor, y: Tensor, *, c: Tensor | float = 1.0) -> Tensor:
    """The squared geodesic distance, which is smooth at x = y."""
    return apply(_DIST2, x, y, c)


def dist0(x: Tensor, *, c: Tensor | float = 1.0) -> Tensor:
    """The distance from the origin, 2 artanh(√c‖x‖) / √c."""
    return apply(_DIST0, x, c)


def poincare_inner(u: Tensor, v: Tensor, *, c: Tensor | float = 1.0) -> Tensor:
    """The hyperbolic inner product D(u, v) = (dist0(u)² + dist0(v)² − dist(u, v)²) / 2."""
    return apply(_INNER, u, v, c)


def project(x: Tensor, *, c: Tensor | float = 1.0) -> Tensor:
    """x, shortened where needed so that it lies inside the ball by its dtype's margin."""
    return apply(_PROJECT, x, c)
