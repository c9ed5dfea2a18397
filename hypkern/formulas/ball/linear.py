"""The two ends of a Möbius linear map, expmap0(M logmap0(x)), around the product M x."""

from hypkern.formulas.ball.basic import expmap0, log_factor, mobius_add
from hypkern.formulas.core.rim import Point
from hypkern.formulas.core.row_formula import Inside, Row, RowFormula, Scalar


@RowFormula
def linear_start(x: Point, c: Scalar) -> tuple[Row, Scalar]:
    # The row is passed through, so that the backward kernel adds to its gradient in place.
    return x.row, log_factor(x, c)


@RowFormula
def linear_end(product: Row, factor: Scalar, c: Scalar) -> Inside:
    return expmap0(factor * product, c)


@RowFormula
def linear_end_with_bias(product: Row, factor: Scalar, bias: Point, c: Scalar) -> Inside:
    return mobius_add(linear_end(product, factor, c), bias, c)
