"""The metric on tangent vectors. The conformal factor is λₓ = 2/gₓ."""

from torch import Tensor

from hypkern.formulas.primitives import by_precision, dot, where
from hypkern.formulas.rim import Point
from hypkern.formulas.rowop import Row, RowOp, Scalar, Setting
from hypkern.formulas.special import length


def any_length(u: Tensor) -> Tensor:
    """‖u‖, also where its square underflows or overflows."""
    norm2 = dot(u, u)
    lost = (norm2 < by_precision(u, 1e-30, 1e-290)) | (norm2 > by_precision(u, 1e30, 1e290))
    return length(u, norm2, lost)


@RowOp
def lambda_x(x: Point, c: Scalar) -> Scalar:
    return 2 / x.gap


@RowOp
def inner(x: Point, u: Row, v: Row, c: Scalar) -> Scalar:
    return 4 * dot(u, v) / (x.gap * x.gap)


@RowOp
def norm(x: Point, u: Row, c: Scalar) -> Scalar:
    return 2 * any_length(u) / x.gap


@RowOp
def rescale(x: Point, v: Row, c: Scalar, power: Setting) -> Row:
    """v/gₓ, gₓ v or v/λₓ², for a power of −1, 1 or 2."""
    return where(power < 0, 1 / x.gap, where(power > 1, 0.25 * x.gap * x.gap, x.gap)) * v
