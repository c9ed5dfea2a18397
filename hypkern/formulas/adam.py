"""One step of Riemannian Adam (Bécigneul and Ganea, 2019) for each row."""

from hypkern.formulas.primitives import at_least, dot, sqrt, where
from hypkern.formulas.rowop import Row, RowOp, Scalar, Setting
from hypkern.formulas.special import tanh_ratio


@RowOp.without_gradient
def adam_step(
    x: Row,
    grad: Row,
    mean: Row,
    square: Scalar,
    peak: Scalar,
    c: Scalar,
    rim: Setting,
    exact: Setting,
    step_size: Setting,
    unbias: Setting,
    beta1: Setting,
    beta2: Setting,
    rest1: Setting,
    rest2: Setting,
    eps: Setting,
    decay: Setting,
) -> tuple[Row, Row, Scalar, Scalar]:
    """The new point, the moments `mean` and `square`, and the largest `square` so far.

    `rest1` and `rest2` are 1 − β, which float32 would round too coarsely. The point moves along
    its geodesic if `exact`, else along a straight line, and stays inside the margin `rim`.
    """
    grad, limit = grad + decay * x, 1 - rim
    # A learned curvature may have grown since the last step, and left x outside.
    fill = c * dot(x, x)
    x = sqrt(limit / at_least(fill, limit)) * x
    gap = at_least(1 - fill, rim)

    metric = 0.25 * gap * gap
    mean = beta1 * mean + rest1 * metric * grad
    square = beta2 * square + rest2 * metric * dot(grad, grad)
    peak = at_least(square, peak)
    rate = -step_size / (sqrt(unbias * peak) + eps)

    size, mixed = dot(mean, mean), dot(x, mean)
    pace = rate / gap
    ratio, far_gap = tanh_ratio(c, pace * (pace * size), abs(pace) * sqrt(size))
    both = x + ratio * pace * mean
    share = gap / (gap * far_gap + c * dot(both, both))
    along_x = where(exact > 0, share * (1 - far_gap), 0.0)
    along_mean = where(exact > 0, share * ratio * pace, rate)
    move = along_x * x + along_mean * mean
    y = x + move
    new_fill = c * dot(y, y)
    shrink = sqrt(limit / at_least(new_fill, limit))

    # As in `gyro.gyration`, where now x ∧ y is a multiple of x ∧ mean.
    new_gap, wedge = at_least(1 - new_fill, rim), c * shrink * along_mean
    p = at_least(gap - c * dot(x, move) + (1 - shrink) * c * dot(x, y), 0.5 * (gap + new_gap))
    turn2 = at_least(wedge * wedge * (dot(x, x) * size - mixed * mixed), 0.0)
    scale = new_gap / (gap * (p * p + turn2))
    kept, gained = p * p - turn2 - 2 * p * wedge * mixed, 2 * p * wedge * size
    return shrink * y, scale * kept * mean + scale * gained * x, square, peak
