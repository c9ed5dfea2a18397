"""What the layers do to each row. Here a row may hold one number for each hyperplane."""

from hypkern.formulas.gyro import from_origin
from hypkern.formulas.lorentz import from_lorentz
from hypkern.formulas.primitives import at_least, at_most, by_precision, dot, sqrt, where
from hypkern.formulas.rim import Point, settle, valid_curvature
from hypkern.formulas.rowop import Inside, Margin, Row, RowOp, Scalar, Setting
from hypkern.formulas.rows import log_factor
from hypkern.formulas.special import arsinh_ratio, root, sinh_ratio


@RowOp
def mobius_relu(x: Point, c: Scalar, c_out: Scalar, slope: Setting, margin: Margin) -> Row:
    c_out = valid_curvature(c_out)
    kept = where(x.row > 0, x.row, slope * x.row)
    return settle(from_origin(log_factor(x, c), kept, dot(kept, kept), c_out), c_out, margin)


@RowOp
def plane_terms(z: Row, r: Scalar, c: Scalar) -> tuple[Row, Scalar, Scalar]:
    """For the plane that is normal to z at expmap0(r ẑ): ẑ cosh 2√c r, sinh(2√c r)/√c and 2‖z‖."""
    length = root(dot(z, z))
    shift = 2 * r * sinh_ratio(4 * c * r * r)
    return sqrt(1 + c * shift * shift) / where(length > 0, length, 1.0) * z, shift, 2 * length


@RowOp
def plane_logits(product: Row, shift: Row, scale: Row, factor: Scalar, c: Scalar) -> Row:
    """From a point's conformal factor and its products with the normals of `plane_terms`."""
    q = factor * product - (factor - 1) * shift
    return scale * (q * arsinh_ratio(c * (q * q)))


@RowOp
def from_heights(v: Row, c: Scalar) -> Inside:
    """The point at the signed distances `v` from the coordinate hyperplanes."""
    # A point this far out lies on the margin anyway.
    cap = by_precision(c, 40.0, 300.0) / sqrt(at_least(c, by_precision(c, 1e-30, 1e-290)))
    v = at_least(at_most(v, cap), -cap)
    return from_lorentz(v * sinh_ratio(c * (v * v)), c)
