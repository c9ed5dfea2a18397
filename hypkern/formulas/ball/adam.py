"""One step of Riemannian Adam (Bécigneul and Ganea, 2019) for each row."""

from hypkern.formulas.core.primitives import clamp_min, dot, sqrt, where
from hypkern.formulas.core.row_formula import Row, RowFormula, Scalar, Setting
from hypkern.formulas.core.special import tanh_ratio


@RowFormula.without_gradient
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
    inward, gap = sqrt(limit / clamp_min(fill, limit)), clamp_min(1 - fill, rim)

    metric = 0.25 * gap * gap
    square = beta2 * square + rest2 * metric * dot(grad, grad)
    peak = clamp_min(square, peak)
    rate, gain = -step_size / (sqrt(unbias * peak) + eps), rest1 * metric

    # All that follows lies in the plane of x and the new mean, so one pass measures it.
    size = beta1 * (beta1 * dot(mean, mean) + 2 * gain * dot(mean, grad))
    size = clamp_min(size + gain * (gain * dot(grad, grad)), 0.0)
    mixed, norm2 = (
        inward * (beta1 * dot(x, mean) + gain * dot(x, grad)),
        inward * inward * dot(x, x),
    )
    x, mean = inward * x, beta1 * mean + gain * grad

    # Only after a long step do the expanded squares cancel, and the rows are measured again.
    pace = rate / gap
    reach = pace * (pace * size)
    long = c * reach > 0.25
    ratio, far_gap = tanh_ratio(c, reach, sqrt(reach))
    both = x + ratio * pace * mean
    expanded = 1 + c * (2 * ratio * pace * mixed + norm2 * (1 - far_gap))
    share = gap / where(long, gap * far_gap + c * dot(both, both, long), expanded)
    along_x = where(exact > 0, share * (1 - far_gap), 0.0)
    along_mean = where(exact > 0, share * ratio * pace, rate)
    y = x + (along_x * x + along_mean * mean)
    outward = along_x * norm2 + along_mean * mixed  # ⟨x, y − x⟩
    growth = (2 + along_x) * outward + along_mean * (along_x * mixed + along_mean * size)
    new_fill = c * where(long, dot(y, y, long), norm2 + growth)
    shrink, new_gap = sqrt(limit / clamp_min(new_fill, limit)), clamp_min(1 - new_fill, rim)

    # As in `gyro.gyration`, where now x ∧ y is a multiple of x ∧ mean.
    p = clamp_min(gap + c * ((1 - shrink) * norm2 - shrink * outward), 0.5 * (gap + new_gap))
    wedge = c * shrink * along_mean
    turn2 = clamp_min(wedge * (wedge * (norm2 * size - mixed * mixed)), 0.0)
    scale = new_gap / (gap * (p * p + turn2))
    kept, gained = p * p - turn2 - 2 * p * wedge * mixed, 2 * p * wedge * size
    return shrink * y, scale * kept * mean + scale * gained * x, square, peak
