"""More row ops, named as in geoopt. λₓ = 2/(1 − c‖x‖²) is the conformal factor."""

import torch
from torch import Tensor

from hypkern.dispatch import checks
from hypkern.dispatch.route import apply
from hypkern.formulas.ball import gyro, metric
from hypkern.formulas.lorentz import conversions
from hypkern.rowwise.op import RowwiseOp

_SUB = RowwiseOp(gyro.mobius_sub)
_SCALAR_MUL = RowwiseOp(gyro.mobius_scalar_mul)
_POINTWISE_MUL = RowwiseOp(gyro.mobius_pointwise_mul)
_GYRATION = RowwiseOp(gyro.gyration)
_GEODESIC = RowwiseOp(gyro.geodesic)
_DIST2PLANE = RowwiseOp(gyro.dist2plane)
_LAMBDA = RowwiseOp(metric.lambda_x)
_INNER = RowwiseOp(metric.inner)
_NORM = RowwiseOp(metric.norm)
_SCALE_TANGENT = RowwiseOp(metric.scale_tangent)
_TO_LORENTZ = RowwiseOp(conversions.to_lorentz)
_FROM_LORENTZ = RowwiseOp(conversions.from_lorentz)


def mobius_sub(x: Tensor, y: Tensor, *, c: Tensor | float = 1.0) -> Tensor:
    """x ⊖ y = x ⊕ (−y).

    Takes points `x` and `y` `[..., d]` and gives a point `[..., d]`. `c` is as in `dist`.

    Examples:
        >>> x = torch.tensor([0.5, 0.0])
        >>> hypkern.mobius_sub(x, -x)
        tensor([0.8000, 0.0000])
    """
    return apply(_SUB, x, y, c)


def mobius_scalar_mul(r: Tensor | float, x: Tensor, *, c: Tensor | float = 1.0) -> Tensor:
    """r ⊗ x = expmap0(r · logmap0(x)).

    Takes a float or tensor `r` `[..., 1]` and a point `x` `[..., d]`, and gives a point `[..., d]`.
    `c` is as in `dist`.

    Examples:
        >>> hypkern.mobius_scalar_mul(2.0, torch.tensor([0.5, 0.0]))
        tensor([0.8000, 0.0000])
    """
    return apply(_SCALAR_MUL, x, r, c)


def mobius_pointwise_mul(w: Tensor, x: Tensor, *, c: Tensor | float = 1.0) -> Tensor:
    """diag(w) ⊗ x = expmap0(w * logmap0(x)).

    Takes factors `w` and a point `x` `[..., d]` and gives a point `[..., d]`. `c` is as in `dist`.

    Examples:
        >>> hypkern.mobius_pointwise_mul(torch.tensor([2.0, 1.0]), torch.tensor([0.5, 0.0]))
        tensor([0.8000, 0.0000])
    """
    return apply(_POINTWISE_MUL, w, x, c)


def gyration(x: Tensor, y: Tensor, v: Tensor, *, c: Tensor | float = 1.0) -> Tensor:
    """gyr[x, y] v, the rotation for which x ⊕ (y ⊕ v) = (x ⊕ y) ⊕ gyr[x, y] v.

    Takes points `x` and `y` and a vector `v` `[..., d]` and gives a vector `[..., d]`. `c` is as in
    `dist`.

    Examples:
        >>> x, y = torch.tensor([0.5, 0.0]), torch.tensor([0.0, 0.5])
        >>> hypkern.gyration(x, y, torch.tensor([1.0, 0.0]))
        tensor([ 0.8824, -0.4706])
    """
    return apply(_GYRATION, x, y, v, c, gyro.GYRATE)


def parallel_transport(x: Tensor, y: Tensor, v: Tensor, *, c: Tensor | float = 1.0) -> Tensor:
    """The tangent vector v, carried along the geodesic from x to y: (λₓ/λ_y) gyr[y, −x] v.

    Takes points `x` and `y` and a vector `v` `[..., d]` and gives a vector `[..., d]`. `c` is as in
    `dist`.

    Examples:
        >>> x, y = torch.tensor([0.5, 0.0]), torch.tensor([0.0, 0.5])
        >>> hypkern.parallel_transport(x, y, torch.tensor([1.0, 0.0]))
        tensor([ 0.8824, -0.4706])
    """
    return apply(_GYRATION, x, y, v, c, gyro.TRANSPORT)


def parallel_transport0(x: Tensor, v: Tensor, *, c: Tensor | float = 1.0) -> Tensor:
    """The tangent vector v, carried from the origin to x: 2v/λₓ.

    Takes a point `x` and a vector `v` `[..., d]` and gives a vector `[..., d]`. `c` is as in
    `dist`.

    Examples:
        >>> x, v = torch.tensor([0.5, 0.0]), torch.tensor([1.0, 2.0])
        >>> hypkern.parallel_transport0(x, v)
        tensor([0.7500, 1.5000])
    """
    return apply(_SCALE_TANGENT, x, v, c, metric.FROM_ORIGIN)


def parallel_transport0back(x: Tensor, v: Tensor, *, c: Tensor | float = 1.0) -> Tensor:
    """The tangent vector v, carried from x to the origin: λₓ v/2.

    Takes a point `x` and a vector `v` `[..., d]` and gives a vector `[..., d]`. `c` is as in
    `dist`.

    Examples:
        >>> x, v = torch.tensor([0.5, 0.0]), torch.tensor([1.0, 2.0])
        >>> hypkern.parallel_transport0back(x, v)
        tensor([1.3333, 2.6667])
    """
    return apply(_SCALE_TANGENT, x, v, c, metric.TO_ORIGIN)


def egrad2rgrad(x: Tensor, v: Tensor, *, c: Tensor | float = 1.0) -> Tensor:
    """The Riemannian gradient at x for the Euclidean gradient v: v/λₓ².

    Takes a point `x` and a vector `v` `[..., d]` and gives a vector `[..., d]`. `c` is as in
    `dist`.

    Examples:
        >>> x, v = torch.tensor([0.5, 0.0]), torch.tensor([1.0, 2.0])
        >>> hypkern.egrad2rgrad(x, 4 * v)
        tensor([0.5625, 1.1250])
    """
    return apply(_SCALE_TANGENT, x, v, c, metric.TO_RIEMANNIAN)


def geodesic(t: Tensor | float, x: Tensor, y: Tensor, *, c: Tensor | float = 1.0) -> Tensor:
    """x ⊕ t ⊗ (−x ⊕ y): the geodesic that is at x for t = 0 and at y for t = 1.

    Takes a float or tensor `t` `[..., 1]` and points `x` and `y` `[..., d]`, and gives a point
    `[..., d]`. `c` is as in `dist`.

    Examples:
        >>> hypkern.geodesic(0.5, torch.zeros(2), torch.tensor([0.8, 0.0]))
        tensor([0.5000, 0.0000])
    """
    return apply(_GEODESIC, x, y, t, c)


def lambda_x(x: Tensor, *, c: Tensor | float = 1.0) -> Tensor:
    """The conformal factor λₓ = 2/(1 − c‖x‖²).

    Takes a point `x` `[..., d]` and gives `[...]`. `c` is as in `dist`.

    Examples:
        >>> hypkern.lambda_x(torch.tensor([0.5, 0.0]))
        tensor(2.6667)
    """
    return apply(_LAMBDA, x, c)


def inner(x: Tensor, u: Tensor, v: Tensor, *, c: Tensor | float = 1.0) -> Tensor:
    """The Riemannian inner product λₓ² ⟨u, v⟩ of tangent vectors at x. D is `poincare_inner`.

    Takes a point `x` and vectors `u` and `v` `[..., d]` and gives `[...]`. `c` is as in `dist`.

    Examples:
        >>> x, v = torch.tensor([0.5, 0.0]), torch.tensor([1.0, 2.0])
        >>> hypkern.inner(x, v, v)
        tensor(35.5556)
    """
    return apply(_INNER, x, u, v, c)


def norm(x: Tensor, u: Tensor, *, c: Tensor | float = 1.0) -> Tensor:
    """The Riemannian norm λₓ‖u‖ of a tangent vector at x. Its gradient is 0 at u = 0.

    Takes a point `x` and a vector `u` `[..., d]` and gives `[...]`. `c` is as in `dist`.

    Examples:
        >>> x, v = torch.tensor([0.5, 0.0]), torch.tensor([1.0, 2.0])
        >>> hypkern.norm(x, v)
        tensor(5.9628)
    """
    return apply(_NORM, x, u, c)


def dist2plane(
    x: Tensor,
    p: Tensor,
    a: Tensor,
    *,
    signed: bool = False,
    scaled: bool = False,
    c: Tensor | float = 1.0,
) -> Tensor:
    """The distance from x to the hyperplane through the point p with the normal a.

    With z = −p ⊕ x it is arsinh(√c λ_z |⟨z, a⟩|/‖a‖)/√c. `signed` makes it negative behind the
    plane, and `scaled` multiplies it by ‖a‖.

    Takes points `x` and `p` and a vector `a` `[..., d]` and gives `[...]`. `c` is as in `dist`.

    Examples:
        >>> x = torch.tensor([0.5, 0.0])
        >>> hypkern.dist2plane(-x, x, torch.tensor([1.0, 0.0]), signed=True)
        tensor(-2.1972)
    """
    return apply(_DIST2PLANE, x, p, a, c, 1.0 if signed else 0.0, 1.0 if scaled else 0.0)


def to_lorentz(x: Tensor, *, time: bool = False, c: Tensor | float = 1.0) -> Tensor:
    """The space part λₓ x of the point on the hyperboloid, as `coords="lorentz"` takes it.

    With `time`, the time part (λₓ − 1)/√c comes first, as in `geoopt.Lorentz(k=1/c)`.

    Takes a point `x` `[..., d]` and gives `[..., d]`, or `[..., 1 + d]`. `c` is as in `dist`.

    Examples:
        >>> hypkern.to_lorentz(torch.tensor([0.5, 0.0]), time=True)
        tensor([1.6667, 1.3333, 0.0000])
    """
    space = apply(_TO_LORENTZ, x, c)
    if not time:
        return space
    if not isinstance(c, Tensor) and c == 0:
        raise ValueError("c must be positive for a time part, got 0")
    first = (lambda_x(x, c=c)[..., None] - 1) / c**0.5
    return torch.cat([first.to(space.dtype), space], -1)


def from_lorentz(x: Tensor, *, time: bool = False, c: Tensor | float = 1.0) -> Tensor:
    """The point of the ball for a space part x: x/(1 + √(1 + c‖x‖²)).

    With `time`, x starts with a time part, which the space part determines and which is not read.

    Takes `x` `[..., d]`, or `[..., 1 + d]`, and gives a point `[..., d]`. `c` is as in `dist`.

    Examples:
        >>> hypkern.from_lorentz(torch.tensor([4 / 3, 0.0]))
        tensor([0.5000, 0.0000])
    """
    if time:
        checks.floats("x", x)
    return apply(_FROM_LORENTZ, x[..., 1:] if time else x, c)
