"""One step of Riemannian Adam on the hyperboloid, for each row."""

from hypkern.formulas.core.primitives import clamp_min, dot, sqrt
from hypkern.formulas.core.row_formula import Row, RowFormula, Scalar, Setting
from hypkern.formulas.core.special import cosh_of_root, sinh_ratio
from hypkern.formulas.lorentz.basic import lorentz_time
from hypkern.formulas.lorentz.pairs import tangent_norm2


@RowFormula.without_gradient
def lorentz_adam_step(
    x: Row,
    grad: Row,
    mean: Row,
    square: Scalar,
    peak: Scalar,
    c: Scalar,
    time_grad: Scalar,
    step_size: Setting,
    unbias: Setting,
    beta1: Setting,
    beta2: Setting,
    rest1: Setting,
    rest2: Setting,
    eps: Setting,
    decay: Setting,
) -> tuple[Row, Row, Scalar, Scalar, Scalar, Scalar]:
    """As the ball's `adam_step`, on space parts; then the time parts of the point and of `mean`."""
    # The gradient for the space part, on which the time part depends. Decay applies to both.
    grad = grad + (time_grad / lorentz_time(x, c) + 2 * decay) * x
    radial = dot(grad, x)
    square = beta2 * square + rest2 * (dot(grad, grad) + c * radial * radial)
    peak = clamp_min(square, peak)
    mean = beta1 * mean + rest1 * (grad + c * radial * x)
    rate = -step_size / (sqrt(unbias * peak) + eps)

    # The point follows the geodesic along the mean, so the transported mean is its velocity.
    bend = c * rate * tangent_norm2(x, mean, c)
    cosh, ratio = cosh_of_root(rate * bend), sinh_ratio(rate * bend)
    y, carried = cosh * x + ratio * rate * mean, cosh * mean + ratio * bend * x
    time = lorentz_time(y, c)
    return y, carried, square, peak, time, dot(y, carried) / time
