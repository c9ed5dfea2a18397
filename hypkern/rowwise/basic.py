"""The basic row ops. `dist` describes how they all broadcast and take `c`."""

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
    """x ⊕ y = ((1 + 2c⟨x, y⟩ + c‖y‖²) x + (1 − c‖x‖²) y) / (1 + 2c⟨x, y⟩ + c²‖x‖²‖y‖²).

    Takes points `x` and `y` `[..., d]` and gives a point `[..., d]`. `c` is as in `dist`.

    Examples:
        >>> x = torch.tensor([0.5, 0.0])
        >>> hypkern.mobius_add(x, x)
        tensor([0.8000, 0.0000])
    """
    return apply(_MOBIUS_ADD, x, y, c)


def expmap(x: Tensor, u: Tensor, *, c: Tensor | float = 1.0) -> Tensor:
    """The end of the geodesic that leaves x with velocity u: x ⊕ expmap0(u / (1 − c‖x‖²)).

    Takes a point `x` and a vector `u` `[..., d]` and gives a point `[..., d]`. `c` is as in `dist`.

    Examples:
        >>> hypkern.expmap(torch.tensor([0.5, 0.0]), torch.tensor([0.412, 0.0]))
        tensor([0.8000, 0.0000])
    """
    return apply(_EXPMAP, x, u, c)


def logmap(x: Tensor, y: Tensor, *, c: Tensor | float = 1.0) -> Tensor:
    """The velocity at x of the geodesic that ends at y: (1 − c‖x‖²) logmap0(−x ⊕ y).

    Takes points `x` and `y` `[..., d]` and gives a vector `[..., d]`. `c` is as in `dist`.

    Examples:
        >>> hypkern.logmap(torch.tensor([0.5, 0.0]), torch.tensor([0.8, 0.0]))
        tensor([0.4120, 0.0000])
    """
    return apply(_LOGMAP, x, y, c)


def expmap0(u: Tensor, *, c: Tensor | float = 1.0) -> Tensor:
    """The point for a tangent vector at the origin: tanh(√c‖u‖) u / (√c‖u‖).

    Takes a vector `u` `[..., d]` and gives a point `[..., d]`. `c` is as in `dist`. The point lies
    at distance 2‖u‖ from the origin, where `lorentz.expmap0` reaches ‖u‖.

    Examples:
        >>> hypkern.expmap0(torch.tensor([0.5, 0.0]))
        tensor([0.4621, 0.0000])
    """
    return apply(_EXPMAP0, u, c)


def logmap0(y: Tensor, *, c: Tensor | float = 1.0) -> Tensor:
    """The tangent vector at the origin for a point: artanh(√c‖y‖) y / (√c‖y‖).

    Takes a point `y` `[..., d]` and gives a vector `[..., d]`. `c` is as in `dist`.

    Examples:
        >>> hypkern.logmap0(torch.tensor([0.5, 0.0]))
        tensor([0.5493, 0.0000])
    """
    return apply(_LOGMAP0, y, c)


def dist(x: Tensor, y: Tensor, *, c: Tensor | float = 1.0) -> Tensor:
    """The geodesic distance, 2 artanh(√c‖−x ⊕ y‖) / √c. Its gradient is 0 at x = y.

    Like every row op, it works on the last axis and broadcasts the others. It gives `[...]`.

    Args:
        x: Points `[..., d]`. One that lies outside the ball gives NaN; see `project`.
        y: Points `[..., d]`.
        c: The ball has curvature −c and radius 1/√c. A float, a one-element tensor, or a tensor
            `[..., 1]` with one value for each row; at least 0.

    Examples:
        >>> hypkern.dist(torch.tensor([0.5, 0.0]), torch.tensor([[0.0, 0.0], [-0.5, 0.0]]))
        tensor([1.0986, 2.1972])
    """
    return apply(_DIST, x, y, c)


def dist2(x: Tensor, y: Tensor, *, c: Tensor | float = 1.0) -> Tensor:
    """The squared geodesic distance, which is smooth at x = y.

    Takes points `x` and `y` `[..., d]` and gives `[...]`. `c` is as in `dist`.

    Examples:
        >>> x = torch.tensor([0.5, 0.0])
        >>> hypkern.dist2(x, -x)
        tensor(4.8278)
    """
    return apply(_DIST2, x, y, c)


def dist0(x: Tensor, *, c: Tensor | float = 1.0) -> Tensor:
    """The distance from the origin, 2 artanh(√c‖x‖) / √c.

    Takes a point `x` `[..., d]` and gives `[...]`. `c` is as in `dist`.

    Examples:
        >>> hypkern.dist0(torch.tensor([0.5, 0.0]))
        tensor(1.0986)
    """
    return apply(_DIST0, x, c)


def poincare_inner(u: Tensor, v: Tensor, *, c: Tensor | float = 1.0) -> Tensor:
    """The hyperbolic inner product D(u, v) = (dist0(u)² + dist0(v)² − dist(u, v)²) / 2.

    Takes points `u` and `v` `[..., d]` and gives `[...]`. `c` is as in `dist`.

    Examples:
        >>> x = torch.tensor([0.5, 0.0])
        >>> hypkern.poincare_inner(x, -x)
        tensor(-1.2069)
    """
    return apply(_INNER, u, v, c)


def project(x: Tensor, *, c: Tensor | float = 1.0) -> Tensor:
    """x, shortened where needed so that it lies inside the ball by its dtype's margin.

    Takes any vector `x` `[..., d]` and gives a point `[..., d]`. `c` is as in `dist`.

    Examples:
        >>> hypkern.project(torch.tensor([3.0, 4.0]))
        tensor([0.6000, 0.8000])
    """
    return apply(_PROJECT, x, c)
