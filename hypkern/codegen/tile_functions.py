"""Traces the scalar functions that the tile kernels call, for each kind of score."""

import functools
import inspect
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

from torch import Tensor

from hypkern.codegen.derivative import gradients
from hypkern.codegen.graph import Node, forget, ordered, symbol, values_only
from hypkern.formulas.catalogue import epilogue, filter, packed, polar
from hypkern.formulas.catalogue.kinds import KINDS

VARIANTS = ("fast", "general")
CONSTANTS = {
    "FAST_FROM": epilogue.FAST_FROM,
    "FAST_FROM_WITH_LOG1P": epilogue.FAST_FROM_WITH_LOG1P,
    "MANY_CLOSE": epilogue.MANY_CLOSE,
    **{f"SEPARATED_QUERY_{name.upper()}": x for name, x in epilogue.SEPARATED_QUERY.items()},
    **{f"SEPARATED_ITEM_{name.upper()}": x for name, x in epilogue.SEPARATED_ITEM.items()},
}
_FOR_ANY_KIND = (
    epilogue.is_close,
    epilogue.is_small,
    epilogue.is_rounded,
    epilogue.trusted_separation,
    filter.surely_below,
    filter.surely_above,
    packed.origin_logit,
)


@dataclass
class TileFunction:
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
    formula: Callable[..., Any],
    kind: str | None = None,
    variant: str | None = None,
    backward: bool = False,
) -> TileFunction:
    forget()
    if kind and variant:
        formula = functools.partial(formula, KINDS[kind], variant == "general")
    elif kind:
        formula = functools.partial(formula, KINDS[kind].limit)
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
    return TileFunction(name, kind, variant, parameters, ordered(outputs), outputs)


def tile_functions() -> Iterator[TileFunction]:
    """All of them. `logit_backward` gives the gradients of `logit`'s parameters, flattened."""
    for shared in _FOR_ANY_KIND:
        yield _trace(shared)
    for kind in KINDS:
        if KINDS[kind].limit:
            for bound in (filter.item_term, filter.chord, filter.tangent_line):
                yield _trace(bound, kind)
        for variant in VARIANTS:
            yield _trace(epilogue.logit, kind, variant)
            yield _trace(epilogue.logit, kind, variant, backward=True)
            yield _trace(epilogue.error_bound, kind, variant)


def per_query_tile_functions() -> Iterator[TileFunction]:
    """Those for one curvature per query, which have no filter."""
    for kind in KINDS:
        yield replace(_trace(polar.is_close), kind=kind)
        for variant in VARIANTS:
            yield _trace(polar.logit, kind, variant)
            yield _trace(polar.logit, kind, variant, backward=True)
            yield _trace(polar.error_bound, kind, variant)
