"""The table of ops. Whatever is entered here is tested and benchmarked."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from torch import Tensor

import hypkern

Function = Callable[..., Any]
Library = dict[str, Function]
"""One implementation of several ops, under hypkern's names."""


@dataclass(frozen=True)
class Formula:
    """An op's definition in mpmath, and what the accuracy promise says about it."""

    function: Function
    returns_point: bool = False
    """A result inside the rim's margin is exempt."""
    kink_at_zero: bool = False
    """The gradient is 0 where the value is 0."""
    kink_at_zero_of: Function | None = None
    """A quantity that is 0 where the op has no gradient, and gives 0 in its place."""
    needs_curvature: bool = False
    """The op is not defined at c = 0."""
    also_rounded: Function | None = None
    """A quantity of which one rounding is allowed on top."""
    ranks: tuple[int, ...] = (1, 1, 1)
    """The number of axes that each argument has without a batch."""


@dataclass(frozen=True)
class Op:
    """One of hypkern's ops, with the answers to compare it with."""

    family: str
    """One of "rows", "catalogue" and "layers"."""
    arguments: tuple[str, ...]
    """The kind of each positional argument. A row op takes a "point" in the ball, the "space" part
    of a point of the hyperboloid, a "tangent" (any vector), a "factor" (one number for each row)
    or a "matrix"."""
    returns: str
    """A "point", a "vector" or a "scalar" for each row."""
    call: Function
    """hypkern's function."""
    plain: Function
    """The fastest plain PyTorch that we know, however inexact at hard points."""
    formula: Formula | None = None


OPS: dict[str, Op] = {}


def family(name: str) -> dict[str, Op]:
    """The entries of one family."""
    return {key: op for key, op in OPS.items() if op.family == name}


def entry(
    *arguments: str,
    returns: str,
    family: str = "rows",
    plain: Function | None = None,
    call: Function | None = None,
    **traits: Any,
) -> Callable[[Function], Function]:
    """Enter a formula `f(*arguments, c)` into `OPS`, under its own name.

    Written with `reference.arithmetic`, one formula runs in both mpmath and PyTorch. Where PyTorch
    has a faster form, give that as `plain`. `call` defaults to hypkern's function of the same name,
    and `traits` are the fields of `Formula`.
    """

    def enter(formula: Function) -> Function:
        name, on_tensors = formula.__name__, plain or formula

        def in_torch(*args: Tensor, c: Tensor | float = 1.0) -> Tensor:
            result = on_tensors(*args, c)
            return result.squeeze(-1) if returns == "scalar" else result

        def in_either(*args: Any) -> Any:
            return (on_tensors if isinstance(args[0], Tensor) else formula)(*args)

        ours = call or getattr(hypkern.nn.functional, name, None) or getattr(hypkern, name)
        exact = Formula(formula, returns == "point", **traits)
        OPS[name] = Op(family, arguments, returns, ours, in_torch, exact)
        return in_either if plain else formula

    return enter
