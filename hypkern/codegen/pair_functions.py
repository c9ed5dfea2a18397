"""Traces the scalar functions that the tile kernels call, for each kind of score."""

import functools
import inspect
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from torch import Tensor

from hypkern.codegen.derivative import gradients
from hypkern.codegen.graph import Node, forget, ordered, symbol, values_only
from hypkern.formulas import pairs, screen
from hypkern.formulas.radial import KINDS

VARIANTS = ("usual", "general")
CONSTANTS = {
    "USUAL_FROM": pairs.USUAL_FROM,
    "USUAL_FROM_WITH_LOG1P": pairs.USUAL_FROM_WITH_LOG1P,
}


@dataclass
class PairFunction:
    """A function of scalars. A parameter is one scalar or a record of them, such as `Radial`.

    The input nodes are named `product`, `u.factor` and so on. `kind` and `variant` are None
    where the function does not depend on them.
    """

    name: str
    kind: str | None
    variant: str | None
    parameters: dict[str, Any]  # name → record type, or None for one scalar
    nodes: list[Node]
    outputs: list[Node]


def _trace(
    formula: Callable[..., Any], kind: str | None, variant: str | None, backward: bool = False
) -> PairFunction:
    forget()
    if kind:
        formula = functools.partial(formula, kind, *([variant == "general"] if variant else []))
    parameters = {
        name: None if p.annotation is Tensor else p.annotation
        for name, p in inspect.signature(formula).parameters.items()
    }
    args = [
        record(*(symbol(f"{name}.{f}") for f in record._fields)) if record else symbol(name)
        for name, record in parameters.items()
    ]
    found = formula(*args)
    outputs = list(found) if isinstance(found, tuple) else [found]
    name = getattr(formula, "func", formula).__name__
    if backward:
        inputs = [each for arg in args for each in (arg if isinstance(arg, tuple) else [arg])]
        outputs = gradients(outputs, [symbol("weight")], inputs)
        name, parameters = f"{name}_backward", parameters | {"weight": None}
    outputs = values_only(outputs)
    return PairFunction(name, kind, variant, parameters, ordered(outputs), outputs)


def pair_functions() -> Iterator[PairFunction]:
    """All of them. `logit_backward` gives the gradients of `logit`'s parameters, flattened."""
    for shared in (pairs.is_close, screen.loses, screen.wins):
        yield _trace(shared, None, None)
    for kind in KINDS:
        if kind != "projected":
            for bound in (screen.lift, screen.chord, screen.tangent):
                yield _trace(bound, kind, None)
        for variant in VARIANTS:
            yield _trace(pairs.logit, kind, variant)
            yield _trace(pairs.logit, kind, variant, backward=True)
            yield _trace(pairs.doubt, kind, variant)
