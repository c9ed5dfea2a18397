"""Textbook formulas of the Poincaré ball in mpmath (Ganea et al., Hyperbolic Neural Networks).

A formula takes NumPy arrays of mpmath numbers, then the curvature c > 0. To judge another op,
write its formula here under the op's name, with the `formula` decorator.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from mpmath import atanh, sqrt, tanh

Number = Any
Function = Callable[..., Any]


@dataclass(frozen=True)
class Formula:
    """An op's exact definition, and what the accuracy promise says about it."""

    function: Function
    returns_point: bool = False
    """A result inside the rim's margin is exempt."""
    kink_at_zero: bool = False
    """The gradient is 0 where the value is 0."""
    also_rounded: Function | None = None
    """A quantity of which one rounding is allowed on top."""
    ranks: tuple[int, ...] = (1, 1, 1)
    """The number of axes that each argument has without a batch."""


FORMULAS: dict[str, Formula] = {}


def formula(**traits: Any) -> Callable[[Function], Function]:
    """Enter a function into `FORMULAS` under its own name."""

    def register(function: Function) -> Function:
        FORMULAS[function.__name__] = Formula(function, **traits)
        return function

    return register


def _norm(x: np.ndarray) -> Number:
    return sqrt(x @ x)


def _resized(x: np.ndarray, length: Number) -> np.ndarray:
    return x * (length / _norm(x)) if any(x) else x


def _conformal_factor(x: np.ndarray, c: Number) -> Number:
    return 2 / (1 - c * (x @ x))


@formula(returns_point=True)
def mobius_add(x: np.ndarray, y: np.ndarray, c: Number) -> np.ndarray:
    xx, xy, yy = c * (x @ x), c * (x @ y), c * (y @ y)
    return (x * (1 + 2 * xy + yy) + y * (1 - xx)) / (1 + 2 * xy + xx * yy)


@formula(returns_point=True, ranks=(2, 1))
def mobius_matvec(m: np.ndarray, x: np.ndarray, c: Number) -> np.ndarray:
    mx = m @ x
    if not any(mx):
        return mx
    return _resized(mx, tanh(_norm(mx) / _norm(x) * atanh(sqrt(c) * _norm(x))) / sqrt(c))


@formula(returns_point=True)
def expmap0(u: np.ndarray, c: Number) -> np.ndarray:
    return _resized(u, tanh(sqrt(c) * _norm(u)) / sqrt(c))


@formula()
def logmap0(y: np.ndarray, c: Number) -> np.ndarray:
    return _resized(y, dist0(y, c) / 2)


@formula(returns_point=True)
def expmap(x: np.ndarray, u: np.ndarray, c: Number) -> np.ndarray:
    return mobius_add(x, expmap0(u * (_conformal_factor(x, c) / 2), c), c)


@formula()
def logmap(x: np.ndarray, y: np.ndarray, c: Number) -> np.ndarray:
    return logmap0(mobius_add(-x, y, c), c) * (2 / _conformal_factor(x, c))


@formula(kink_at_zero=True)
def dist0(x: np.ndarray, c: Number) -> Number:
    return 2 * atanh(sqrt(c) * _norm(x)) / sqrt(c)


@formula(kink_at_zero=True)
def dist(x: np.ndarray, y: np.ndarray, c: Number) -> Number:
    return dist0(mobius_add(-x, y, c), c) if any(x - y) else 0 * c


@formula()
def dist2(x: np.ndarray, y: np.ndarray, c: Number) -> Number:
    return dist(x, y, c) ** 2


def _squared_radii(u: np.ndarray, v: np.ndarray, c: Number) -> Number:
    return dist0(u, c) ** 2 + dist0(v, c) ** 2


@formula(also_rounded=_squared_radii)
def poincare_inner(u: np.ndarray, v: np.ndarray, c: Number) -> Number:
    return (_squared_radii(u, v, c) - dist2(u, v, c)) / 2


@formula(returns_point=True)
def project(x: np.ndarray, c: Number) -> np.ndarray:
    """The identity: every point that `project` moves lands inside the margin."""
    return x


_SCORES = {
    "inner": FORMULAS["poincare_inner"],
    "projected": Formula(lambda u, v, c: 4 * (logmap0(u, c) @ logmap0(v, c))),
    "neg_dist2": Formula(lambda u, v, c: -dist2(u, v, c)),
    "neg_dist": Formula(lambda u, v, c: -dist(u, v, c), kink_at_zero=True),
}
_TO_BALL: dict[str, Function] = {
    "ball": lambda x, c: x,
    "tangent": expmap0,
    "lorentz": lambda x, c: x / (1 + sqrt(1 + c * (x @ x))),
}


@cache
def score_formula(score: str = "inner", coords: str = "ball") -> Formula:
    """One entry of `poincare_score`, for a kind of score and a kind of coordinates."""
    on_ball, to_ball = _SCORES[score], _TO_BALL[coords]
    if coords == "ball":
        return on_ball

    def in_coords(function: Function) -> Function:
        return lambda u, v, c: function(to_ball(u, c), to_ball(v, c), c)

    return Formula(
        in_coords(on_ball.function),
        kink_at_zero=on_ball.kink_at_zero,
        also_rounded=in_coords(on_ball.also_rounded) if on_ball.also_rounded else None,
    )
