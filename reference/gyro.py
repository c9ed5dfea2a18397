"""Textbook formulas for the rest of the ball and for the layers, entered into `FORMULAS`.

Sources: Ungar, Analytic Hyperbolic Geometry; Ganea et al., Hyperbolic Neural Networks; Shimizu et
al., Hyperbolic Neural Networks++. A factor or a time is an array of one number.
"""

import numpy as np
from mpmath import asinh, sinh, sqrt

from reference.textbook import Number, expmap0, formula, logmap0, mobius_add

Array = np.ndarray


@formula()
def lambda_x(x: Array, c: Number) -> Number:
    return 2 / (1 - c * (x @ x))


@formula(returns_point=True)
def mobius_sub(x: Array, y: Array, c: Number) -> Array:
    return mobius_add(x, -y, c)


@formula(returns_point=True)
def mobius_scalar_mul(r: Array, x: Array, c: Number) -> Array:
    return expmap0(r * logmap0(x, c), c)


@formula(returns_point=True)
def mobius_pointwise_mul(w: Array, x: Array, c: Number) -> Array:
    return expmap0(w * logmap0(x, c), c)


@formula()
def gyration(x: Array, y: Array, v: Array, c: Number) -> Array:
    """By its definition, which holds for any v."""
    return mobius_add(-mobius_add(x, y, c), mobius_add(x, mobius_add(y, v, c), c), c)


@formula()
def parallel_transport(x: Array, y: Array, v: Array, c: Number) -> Array:
    return gyration(y, -x, v, c) * (lambda_x(x, c) / lambda_x(y, c))


@formula()
def parallel_transport0(x: Array, v: Array, c: Number) -> Array:
    return v * (2 / lambda_x(x, c))


@formula()
def parallel_transport0back(x: Array, v: Array, c: Number) -> Array:
    return v * (lambda_x(x, c) / 2)


@formula()
def egrad2rgrad(x: Array, v: Array, c: Number) -> Array:
    return v / lambda_x(x, c) ** 2


@formula(returns_point=True)
def geodesic(t: Array, x: Array, y: Array, c: Number) -> Array:
    return mobius_add(x, mobius_scalar_mul(t, mobius_add(-x, y, c), c), c)


@formula()
def inner(x: Array, u: Array, v: Array, c: Number) -> Number:
    return lambda_x(x, c) ** 2 * (u @ v)


@formula(kink_at_zero=True)
def norm(x: Array, u: Array, c: Number) -> Number:
    return sqrt(inner(x, u, u, c))


@formula()
def signed_dist2plane(x: Array, p: Array, a: Array, c: Number) -> Number:
    z = mobius_add(-p, x, c) if any(x - p) else 0 * x
    return asinh(sqrt(c) * lambda_x(z, c) * (z @ a) / sqrt(a @ a)) / sqrt(c)


@formula(kink_at_zero=True)
def dist2plane(x: Array, p: Array, a: Array, c: Number) -> Number:
    return abs(signed_dist2plane(x, p, a, c))


@formula()
def to_lorentz(x: Array, c: Number) -> Array:
    return x * lambda_x(x, c)


@formula(returns_point=True)
def from_lorentz(x: Array, c: Number) -> Array:
    return x / (1 + sqrt(1 + c * (x @ x)))


@formula(returns_point=True, ranks=(2, 1))
def weighted_midpoint(x: Array, weights: Array, c: Number) -> Array:
    factors = np.array([lambda_x(row, c) for row in x])
    doubled = (weights * factors) @ x / (weights @ (factors - 1))
    return mobius_scalar_mul(np.array([0.5]), doubled, c)


@formula(returns_point=True)
def mobius_relu(x: Array, c_out: Array, c: Number) -> Array:
    return expmap0(np.maximum(logmap0(x, c), 0 * x), c_out[0])


@formula(ranks=(1, 2, 1))
def poincare_mlr(x: Array, weight: Array, offset: Array, c: Number) -> Array:
    def logit(z: Array, r: Number) -> Number:
        length = sqrt(z @ z)
        return 2 * length * signed_dist2plane(x, expmap0(z * (r / length), c), z, c)

    return np.array([logit(z, r) for z, r in zip(weight, offset, strict=True)])


@formula(returns_point=True, ranks=(1, 2, 1))
def poincare_linear(x: Array, weight: Array, offset: Array, c: Number) -> Array:
    heights = poincare_mlr(x, weight, offset, c)
    return from_lorentz(np.array([sinh(sqrt(c) * v) / sqrt(c) for v in heights]), c)
