"""Reverse-mode differentiation of an expression graph.

A row's adjoint is kept as a sum of scalar multiples of rows. Multiples of one row then merge, and
the dot products that the backward kernel needs do not wait for its scalars, which saves passes.
"""

import functools
import math
import operator
from collections.abc import Sequence

from hypkern.codegen.graph import Node, make, node, ordered

Combination = dict[Node, Node]  # row → its coefficient
_CONSTANT = {"input", "constant", "by_precision", "detach", "lt", "le", "and", "or", "not"}
_CONSTANT |= {"row_max"}


def _partial(current: Node, position: int) -> Node:
    """The derivative of an elementwise node by one of its arguments."""
    x = current.args[0]
    match current.op:
        case "add":
            return node(1)
        case "sub":
            return node(-1 if position else 1)
        case "neg":
            return node(-1)
        case "mul":
            return current.args[1 - position]
        case "div":
            inverse = 1 / current.args[1]
            return -(current * inverse) if position else inverse
        case "abs":
            return make("where", x < 0, -1, 1)
        case "sqrt":
            return 0.5 / current
        case "fast_rsqrt":
            return -0.5 * current * current * current
        case "exp":
            return current
        case "log":
            return 1 / x
        case "log1p":
            return 1 / (1 + x)
        case "fast_log2p1":
            return (1 / math.log(2)) / (1 + x)
        case "with_derivative":
            return current.args[2]
        case "polynomial":
            slopes = (tuple(n * k for n, k in enumerate(terms))[1:] for terms in current.data)
            return make("polynomial", x, data=tuple(slopes))
    raise NotImplementedError(f"no derivative for {current.op}")


def _differentiable(current: Node) -> Sequence[int]:
    if current.op in _CONSTANT:
        return ()
    return {"where": (1, 2), "with_derivative": (1,), "row_sum": (0,)}.get(
        current.op, range(len(current.args))
    )


def _split(row: Node) -> tuple[Node, Node]:
    """A row as a scalar times a simpler row."""
    if row.op == "neg":
        factor, base = _split(row.args[0])
        return -factor, base
    if row.op == "mul" and row.args[0].is_row != row.args[1].is_row:
        scalar, inner = sorted(row.args, key=lambda arg: arg.is_row)
        factor, base = _split(inner)
        return scalar * factor, base
    if row.op == "div" and not row.args[1].is_row:
        factor, base = _split(row.args[0])
        return factor / row.args[1], base
    return node(1), row


def _times(adjoint: Combination, by: Node) -> list[tuple[Node, Node]]:
    if not by.is_row:
        return [(row, coefficient * by) for row, coefficient in adjoint.items()]
    factor, base = _split(by)
    return [(row * base, coefficient * factor) for row, coefficient in adjoint.items()]


def _sum(terms: Sequence[Node]) -> Node:
    return functools.reduce(operator.add, terms, node(0))


def _collapse(adjoint: Combination) -> Node:
    return _sum([coefficient * row for row, coefficient in adjoint.items()])


def _is_gated(row: Node) -> bool:
    """Whether a row has a factor that a `where` chose element by element."""
    return row.is_row and (row.op == "where" or (row.op == "mul" and any(map(_is_gated, row.args))))


def _pull_back(current: Node, position: int, adjoint: Combination) -> list[tuple[Node, Node]]:
    if current.op == "row_sum":
        return list(adjoint.items())
    if current.op != "where":
        return _times(adjoint, _partial(current, position))

    def gated(value: Node) -> Node:
        return make("where", current.args[0], *((value, 0) if position == 1 else (0, value)))

    if current.args[0].is_row:
        return [(gated(_collapse(adjoint)), node(1))]
    return [(row, gated(coefficient)) for row, coefficient in adjoint.items()]


def gradients(outputs: Sequence[Node], seeds: Sequence[Node], inputs: Sequence[Node]) -> list[Node]:
    """The gradient of Σ seed · output for each input."""
    nodes = ordered(outputs)
    active = set(inputs)
    for current in nodes:
        if any(current.args[position] in active for position in _differentiable(current)):
            active.add(current)

    one = node(1)  # the "row" that a scalar's adjoint is a multiple of
    adjoints: dict[Node, Combination] = {}

    def add(target: Node, row: Node, coefficient: Node) -> None:
        if row.is_row and not target.is_row:
            row, coefficient = one, coefficient * make("row_sum", row)
        found = adjoints.setdefault(target, {})
        found[row] = found[row] + coefficient if row in found else coefficient

    for output, seed in zip(outputs, seeds, strict=True):
        add(output, *((seed, one) if seed.is_row else (one, seed)))
    for current in reversed(nodes):
        if current not in adjoints:
            continue
        if len(adjoints[current]) > 1 and any(map(_is_gated, adjoints[current])):
            # Inside an elementwise function no terms merge, and kept apart they would multiply.
            adjoints[current] = {_collapse(adjoints[current]): one}
        for position in _differentiable(current):
            target = current.args[position]
            if target in active:
                for row, coefficient in _pull_back(current, position, adjoints[current]):
                    add(target, row, coefficient)
    return [_collapse(adjoints.get(each, {})) for each in inputs]
