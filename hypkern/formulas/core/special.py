"""Functions of a squared length that are smooth at zero, and norms that survive any scale."""

import math
from fractions import Fraction

from torch import Tensor

from hypkern.formulas.core.primitives import (
    by_precision,
    clamp_max,
    detach,
    dot,
    exp,
    log,
    polynomial,
    row_sum,
    sqrt,
    where,
)

# Below this a Taylor series takes over. The closed forms keep their values further down, but
# their derivatives cancel, and those carry the curvature's gradient.
SERIES_BELOW = 0.25


def _tanh_series(terms: int) -> tuple[float, ...]:
    """The Taylor coefficients of tanh√s/√s, from tanh' = 1 − tanh²."""
    found = [Fraction(1)]
    for n in range(1, terms):
        found.append(
            -sum((found[i] * found[n - 1 - i] for i in range(n)), Fraction()) / (2 * n + 1)
        )
    return tuple(map(float, found))


_TANH = _tanh_series(19)
_ARSINH = tuple((-0.25) ** n * math.comb(2 * n, n) / (2 * n + 1) for n in range(27))
_SINH = tuple(1 / math.factorial(2 * n + 1) for n in range(9))
_COSH = tuple(1 / math.factorial(2 * n) for n in range(9))
_ARCTAN = tuple((-1) ** n / (2 * n + 1) for n in range(22))


def safe_sqrt(x: Tensor) -> Tensor:
    """√x, with gradient 0 at 0."""
    zero = x <= 0
    return where(zero, 0.0, sqrt(where(zero, 1.0, x)))


def rescued_norm(x: Tensor, norm2: Tensor, lost: Tensor) -> Tensor:
    """‖x‖, with gradient 0 at 0. Rows whose `norm2` is `lost` are measured at a safe scale."""
    size = detach(row_sum(abs(x), lost)) + by_precision(x, 1e-37, 1e-307)
    unit = x / size
    return where(lost, size, 1.0) * safe_sqrt(where(lost, dot(unit, unit, lost), norm2))


def norm_of_small(x: Tensor, norm2: Tensor) -> Tensor:
    """‖x‖, also where its square `norm2` underflows."""
    return rescued_norm(x, norm2, norm2 < by_precision(x, 1e-30, 1e-290))


def norm_of_large(x: Tensor, norm2: Tensor) -> Tensor:
    """‖x‖, also where its square `norm2` overflows."""
    return rescued_norm(x, norm2, norm2 > by_precision(x, 1e30, 1e290))


def safe_norm(x: Tensor, norm2: Tensor) -> Tensor:
    """‖x‖, also where its square `norm2` underflows or overflows."""
    lost = (norm2 < by_precision(x, 1e-30, 1e-290)) | (norm2 > by_precision(x, 1e30, 1e290))
    return rescued_norm(x, norm2, lost)


def economised(series: list[Fraction], terms: int, below: float) -> list[Fraction]:
    """A polynomial of few `terms` that is nearly the best for a Taylor series on [0, below].

    Each higher power is traded for the lower ones of a Chebyshev polynomial on that interval.
    """
    found = list(series)
    while (n := len(found) - 1) >= terms:
        chebyshev = [
            Fraction(n, n + k) * math.comb(n + k, 2 * k) * (-4 / Fraction(below)) ** k
            for k in range(n + 1)
        ]
        found = [found[k] - found[n] * chebyshev[k] / chebyshev[n] for k in range(n)]
    return found


def arsinh_series(s: Tensor) -> Tensor:
    """arsinh√s/√s for s below `SERIES_BELOW`."""
    return polynomial(s, _ARSINH[:12], _ARSINH)


def arsinh_ratio(s: Tensor) -> Tensor:
    """S(s) = arsinh√s/√s."""
    small = s < SERIES_BELOW
    large = where(small, 1.0, s)
    x = sqrt(large)
    closed = log(x + sqrt(1 + large)) * (1 / x)
    return where(small, arsinh_series(where(small, s, 0.0)), closed)


def sinh_series(s: Tensor) -> Tensor:
    """sinh√s/√s for s below `SERIES_BELOW`."""
    return polynomial(s, _SINH[:5], _SINH)


def sinh_ratio(s: Tensor) -> Tensor:
    """sinh√s/√s."""
    small = s < SERIES_BELOW
    x = sqrt(where(small, 1.0, s))
    closed = (exp(x) - exp(-x)) / (2 * x)
    return where(small, sinh_series(where(small, s, 0.0)), closed)


def cosh_of_root(s: Tensor) -> Tensor:
    """cosh√s."""
    small = s < SERIES_BELOW
    x = sqrt(where(small, 1.0, s))
    series = polynomial(where(small, s, 0.0), _COSH[:6], _COSH)
    return where(small, series, 0.5 * (exp(x) + exp(-x)))


def atan2(y: Tensor, x: Tensor) -> Tensor:
    """The angle of the point (x, y) for y ≥ 0, from 0 to π. It is 0 at (0, 0)."""
    steep = y > abs(x)
    longer = where(steep, y, abs(x))
    slope = where(steep, x, y) / where(longer <= 0, 1.0, longer)
    # An eighth of a turn brings the slope within tan(π/8) of 0, where the series is short.
    turned = abs(slope) > math.tan(math.pi / 8)
    sign = where(slope < 0, -1.0, 1 + 0 * slope)
    t = where(turned, (slope - sign) / (1 + abs(slope)), slope)
    angle = t * polynomial(t * t, _ARCTAN[:10], _ARCTAN) + where(turned, math.pi / 4 * sign, 0.0)
    return where(steep, math.pi / 2 - angle, where(x < 0, math.pi - angle, angle))


def tanh_ratio(c: Tensor, norm2: Tensor, norm: Tensor) -> tuple[Tensor, Tensor]:
    """T(s) = tanh√s/√s and sech²√s for s = c·norm2, where `norm2` may have overflowed."""
    small = (c * norm2 < SERIES_BELOW) | (c <= 0)
    s = c * where(small & (norm2 < math.inf), norm2, 0.0)
    series = polynomial(s, _TANH[:9], _TANH)
    x = sqrt(where(small, 1.0, c)) * where(small, 1.0, norm)
    decay = exp(-2 * clamp_max(x, by_precision(x, 30.0, 300.0)))
    share = 1 / (1 + decay)
    return (
        where(small, series, (1 - decay) * share / x),
        where(small, 1 - s * series * series, 4 * decay * share * share),
    )
