"""The metric on tangent vectors. The conformal factor is λₓ = 2/gₓ."""

from hypkern.formulas.core.primitives import dot, where
from hypkern.formulas.core.rim import Point
from hypkern.formulas.core.row_formula import Row, RowFormula, Scalar, Setting
from hypkern.formulas.core.special import safe_norm


@RowFormula
def lambda_x(x: Point, c: Scalar) -> Scalar:
    return 2 / x.gap


@RowFormula
def inner(x: Point, u: Row, v: Row, c: Scalar) -> Scalar:
    return 4 * dot(u, v) / (x.gap * x.gap)


@RowFormula
def norm(x: Point, u: Row, c: Scalar) -> Scalar:
    return 2 * safe_norm(u, dot(u, u)) / x.gap


# The modes of `scale_tangent`, which are the powers of gₓ in it.
TO_ORIGIN, FROM_ORIGIN, TO_RIEMANNIAN = -1.0, 1.0, 2.0


@RowFormula
def scale_tangent(x: Point, v: Row, c: Scalar, power: Setting) -> Row:
    """v/gₓ, gₓ v or v/λₓ²: transport to the origin, from it, and the Riemannian gradient."""
    return where(power < 0, 1 / x.gap, where(power > 1, 0.25 * x.gap * x.gap, x.gap)) * v
