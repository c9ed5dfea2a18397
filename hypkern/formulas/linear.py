"""The two ends of a Möbius linear map, expmap0(M logmap0(x)), around the product M x."""

from hypkern.formulas.rim import Point
from hypkern.formulas.rowop import Inside, Row, RowOp, Scalar
from hypkern.formulas.rows import expmap0, log_factor, mobius_add


@RowOp
def linear_start(x: Point, c: Scalar) -> tuple[Row, Scalar]:
    # The row is passed through, so that the backward kernel adds to its gradient in place.
    return x.row, log_factor(x, c)


@RowOp
def linear_end(product: Row, factor: Scalar, c: Scalar) -> Inside:
    return expmap0(factor * product, c)


@RowOp
def linear_end_with_bias(product: Row, factor: Scalar, bias: Point, c: Scalar) -> Inside:
    return mobius_add(linear_end(product, factor, c), bias, c)
