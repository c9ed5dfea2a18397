"""What the layers on the hyperboloid do to each row, before and after their matrix products."""

from hypkern.formulas.core.primitives import by_precision, detach, dot, sqrt, where
from hypkern.formulas.core.row_formula import Row, RowFormula, Scalar
from hypkern.formulas.core.special import safe_sqrt, sinh_ratio
from hypkern.formulas.lorentz.pairs import Fraction, height, separation


@RowFormula
def lorentz_heights(x: Row, c: Scalar) -> tuple[Row, Scalar, Scalar, Scalar]:
    """x, hₓ, 1/hₓ and (1 − hₓ)/c. The row is passed through, into a wider table."""
    h = height(x, c)
    return x, h, 1 / h, -dot(x, x) / (1 + h)


@RowFormula
def lorentz_plane_terms(z: Row, r: Scalar, c: Scalar) -> tuple[Row, Scalar, Scalar]:
    """For the plane that is normal to z at expmap0(r ẑ): ẑ cosh √c r, −sinh(√c r)/√c and ‖z‖.

    The product of the first two with (x, hₓ) is sinh(√c t)/√c for x's signed distance t.
    """
    length, shift = safe_sqrt(dot(z, z)), r * sinh_ratio(c * r * r)
    return sqrt(1 + c * shift * shift) / where(length > 0, length, 1.0) * z, -shift, length


@RowFormula
def sum_to_hyperboloid(space: Row, heights: Scalar, inverses: Scalar, c: Scalar) -> Row:
    """The point in the direction of a weighted sum, from Σ w x, Σ w hₓ and Σ w/hₓ.

    The sum's squared length is a difference that cancels by hₓ². It is at least the product of the
    last two sums, with equality for a single point, and that stands in where only noise is left.
    """
    square, least = heights * heights, heights * inverses
    length2 = square - c * dot(space, space)
    lost = (length2 - least < by_precision(c, 2**-21, 2**-50) * square) & (square > 16 * least)
    length2 = where(lost, least, length2)
    return (
        where(heights < 0, -1.0, 1 + 0 * length2) / sqrt(where(length2 <= 0, 1.0, length2)) * space
    )


@RowFormula
def centroid_of_two(x: Row, y: Row, a: Scalar, b: Scalar, c: Scalar) -> Row:
    """The squared length of a X + b Y is (a + b)² + 2 a b (cosh √c dist − 1)."""
    size = detach(abs(a) + abs(b))
    a, b = a / where(size > 0, size, 1.0), b / where(size > 0, size, 1.0)
    k = Fraction.at(x, c)
    apart = separation(x, y, k)
    length2 = (a + b) * (a + b) + 2 * a * b * (k.c * apart.radial + c * apart.angular)
    sign = where(a * height(x, c) + b * height(y, c) < 0, -1.0, 1 + 0 * size)
    return sign / sqrt(where(length2 <= 0, 1.0, length2)) * (a * x + b * y)
