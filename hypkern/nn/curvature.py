"""Curvature as a module, so that layers can share and learn it."""

import math
import numbers
from typing import Any

import torch
from torch import Tensor, nn

from hypkern.dispatch import checks


class Curvature(nn.Module):
    """A learned curvature, kept positive by a softplus. Calling it gives c."""

    def __init__(self, c: float = 1.0, *, device: Any = None, dtype: Any = None) -> None:
        super().__init__()
        if not 0 < c < math.inf:
            raise ValueError(f"a learned c must start finite and above 0, got {c}")
        raw = c + math.log(-math.expm1(-c))
        self.raw = nn.Parameter(torch.tensor(raw, device=device, dtype=dtype))

    def forward(self) -> Tensor:
        raw = self.raw
        return nn.functional.softplus(raw if raw.dtype == torch.float64 else raw.float())


class Curved(nn.Module):
    """A layer in the ball whose curvature `c` is a fixed number or a `Curvature`."""

    def __init__(self, c: Curvature | float) -> None:
        super().__init__()
        self.c = accepted(c)


def accepted(c: Curvature | float) -> Curvature | float:
    """`c` as a layer stores it."""
    if isinstance(c, Curvature):
        return c
    if not isinstance(c, numbers.Real):
        raise TypeError(f"c must be a number or a hypkern.nn.Curvature, got {c!r}")
    checks.curvature(c)
    return float(c)


def value_of(c: Curvature | float) -> Tensor | float:
    """`c` as an op takes it."""
    return c if isinstance(c, float) else c()


def on_ball(parameter: nn.Parameter, c: Curvature | float = 1.0) -> nn.Parameter:
    """Mark a parameter's rows as points of the ball, for `hypkern.optim.RiemannianAdam`.

    `copy.deepcopy` drops the marks on tensors, so mark a copy again.
    """
    parameter.ball_curvature = accepted(c)  # type: ignore[attr-defined]
    return parameter
