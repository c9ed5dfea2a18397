"""Entailment cones on the hyperboloid (Le et al., 2019)."""

from hypkern.formulas.ball.cones import aperture, cone_angle
from hypkern.formulas.core.primitives import dot, sqrt
from hypkern.formulas.core.projection import has_direction, project_onto
from hypkern.formulas.core.row_formula import Row, RowFormula, Scalar, Setting
from hypkern.formulas.core.special import safe_sqrt
from hypkern.formulas.lorentz.pairs import Fraction, outward_part


@RowFormula
def lorentz_exterior_angle(x: Row, y: Row, c: Scalar) -> Scalar:
    directed = has_direction(dot(x, x))
    parts = project_onto(x, y, directed)
    k = Fraction.at(x, c)
    outward, across = outward_part(x, y, parts, k), sqrt(k.one) * safe_sqrt(parts.across2)
    return cone_angle(directed, across, k.one * outward.radial + outward.angular)


@RowFormula
def lorentz_half_aperture(x: Row, c: Scalar, k: Setting) -> Scalar:
    return aperture(dot(x, x), c, k)
