"""Curvature as a module, so that layers can share and learn it."""

import copy
import functools
import math
import numbers
from typing import Any

import torch
from torch import Tensor, nn

from hypkern.dispatch import checks


class Curvature(nn.Module):
    """A learned curvature, kept positive by a softplus. Calling it gives c, with shape `[]`.

    Every layer takes its `c` as a fixed number or as one of these, which layers can share. It also
    takes `device` and `dtype` if it has parameters, as torch's layers do.

    Args:
        c: The starting value, above 0.

    Examples:
        >>> c = hypkern.nn.Curvature(0.5)
        >>> layer = hypkern.nn.MobiusLinear(8, 4, c=c)
        >>> round(layer.c().item(), 4)
        0.5
    """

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

    def __init__(self, c: Curvature | float = 1.0) -> None:
        super().__init__()
        self.c = c

    def __setattr__(self, name: str, value: Any) -> None:
        if name == "c" or (name == "c_out" and value is not None):
            value = accepted(value)
        if name in ("c", "c_out") and hasattr(self, name):
            delattr(self, name)  # torch would not let a number replace a submodule
        super().__setattr__(name, value)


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


class BallParameter(nn.Parameter):
    """What `on_ball` makes of a parameter. A plain one would lose its ball in `copy.deepcopy`."""

    ball_curvature: Curvature | float

    def __deepcopy__(self, memo: dict[int, Any]) -> nn.Parameter:
        return on_ball(super().__deepcopy__(memo), copy.deepcopy(self.ball_curvature, memo))

    def __reduce_ex__(self, protocol: Any) -> Any:
        plain = nn.Parameter(self.data, self.requires_grad)
        vars(plain).update(vars(self))
        return on_ball, (plain, self.ball_curvature)


def _inherit_ball(module: nn.Module, name: str, new: nn.Parameter | None) -> None:
    """Hand a ball on to the parameter that replaces one, as `load_state_dict(assign=True)` does."""
    old = getattr(module, name, None)
    if isinstance(old, BallParameter) and type(new) is nn.Parameter:
        on_ball(new, getattr(new, "ball_curvature", old.ball_curvature))


@functools.cache
def _watch_replacements() -> None:
    """A parameter does not know its module, so the hook is global. It waits for the first use."""
    nn.modules.module.register_module_parameter_registration_hook(_inherit_ball)


def on_ball(parameter: nn.Parameter, c: Curvature | float = 1.0) -> nn.Parameter:
    """Mark a parameter's rows as points of the ball, for `hypkern.optim.RiemannianAdam`.

    The mark survives copying, pickling, `Module.to` and `load_state_dict`. Only a move to or from
    the meta device, such as `Module.to_empty`, makes new parameters, which you must mark again.

    Args:
        parameter: Points `[..., d]`. It is marked in place, and returned.
        c: The ball's curvature, as a number or a `Curvature`.

    Examples:
        >>> prototypes = hypkern.nn.on_ball(torch.nn.Parameter(torch.zeros(5, 2)), c=0.5)
        >>> optimiser = hypkern.optim.RiemannianAdam([prototypes])
    """
    parameter.ball_curvature = accepted(c)  # type: ignore[attr-defined]
    if type(parameter) is nn.Parameter:
        parameter.__class__ = BallParameter
        _watch_replacements()
    return parameter


torch.serialization.add_safe_globals([on_ball])
