"""Expression graphs. Equal expressions are one node, so common work is printed once."""

from collections.abc import Container, Iterable
from typing import Any

from hypkern.formulas.core.primitives import Symbol

REDUCTIONS = ("row_sum", "row_max")
_NODES: dict[tuple[Any, ...], "Node"] = {}


class Node(Symbol):
    """A row, a scalar or a mask. `data` holds an input's name or a constant's values."""

    def __init__(self, op: str, args: tuple["Node", ...], data: Any, is_row: bool) -> None:
        self.op, self.args, self.data, self.is_row = op, args, data, is_row

    def record(self, name: str, *args: Any, **kwargs: Any) -> "Node":
        args = (*args, *kwargs.values())
        if name == "polynomial":
            return make(name, args[0], data=args[1:])
        if name == "fast_sqrt":
            square = self * self + self if any(args[1:]) else self
            return square * make("fast_rsqrt", square)
        if name == "derivative":
            from hypkern.codegen.derivative import gradients  # which builds on this module

            return gradients([self], [node(1)], [args[1]])[0]
        if name == "by_precision":
            return make(name, data=args[1:])
        if name in ("with_derivative", "known_derivative"):
            return make("with_derivative", *(*args, 1.0)[:3])
        return make(name, *(arg for arg in args if arg is not None))

    def is_constant(self, value: float) -> bool:
        return self.op == "constant" and self.data == value

    def __add__(self, other: Any) -> "Node":
        other = node(other)
        if self.is_constant(0) or other.is_constant(0):
            return other if self.is_constant(0) else self
        return make("add", self, other)

    def __mul__(self, other: Any) -> "Node":
        other = node(other)
        if self.op == other.op == "constant":
            return node(self.data * other.data)
        for factor, rest in ((self, other), (other, self)):
            if factor.is_constant(1) or factor.is_constant(-1):
                return rest if factor.data > 0 else -rest
        return make("mul", self, other)

    def __neg__(self) -> "Node":
        if self.op == "constant":
            return node(-self.data)
        return self.args[0] if self.op == "neg" else make("neg", self)

    def __radd__(self, other: float) -> "Node":
        return node(other) + self

    def __rmul__(self, other: float) -> "Node":
        return node(other) * self

    def __sub__(self, other: Any) -> "Node":
        return make("sub", self, other)

    def __rsub__(self, other: float) -> "Node":
        return make("sub", other, self)

    def __truediv__(self, other: Any) -> "Node":
        return make("div", self, other)

    def __rtruediv__(self, other: float) -> "Node":
        return make("div", other, self)

    def __abs__(self) -> "Node":
        return make("abs", self)

    def __lt__(self, other: Any) -> "Node":
        return make("lt", self, other)

    def __le__(self, other: Any) -> "Node":
        return make("le", self, other)

    def __gt__(self, other: Any) -> "Node":
        return make("lt", other, self)

    def __ge__(self, other: Any) -> "Node":
        return make("le", other, self)

    def __and__(self, other: Any) -> "Node":
        return make("and", self, other)

    def __or__(self, other: Any) -> "Node":
        return make("or", self, other)

    def __invert__(self) -> "Node":
        return make("not", self)

    def __bool__(self) -> bool:
        raise TypeError("a formula cannot branch on a value; use `where`")


def make(op: str, *operands: Any, data: Any = None, is_row: bool = False) -> Node:
    """The one node for this operation on these operands."""
    args = tuple(map(node, operands))
    is_row = is_row or (op not in REDUCTIONS and any(arg.is_row for arg in args))
    identities = [id(arg) for arg in args]
    key = (op, repr(data), is_row, *(sorted(identities) if op in ("add", "mul") else identities))
    return _NODES.setdefault(key, Node(op, args, data, is_row))


def node(value: Node | float) -> Node:
    return value if isinstance(value, Node) else make("constant", data=float(value))


def symbol(name: str, is_row: bool = False) -> Node:
    return make("input", data=name, is_row=is_row)


def forget() -> None:
    """Start afresh, so that a kernel's text does not depend on the kernels traced before it."""
    _NODES.clear()


def ordered(outputs: Iterable[Node], known: Container[Node] = ()) -> list[Node]:
    """Every node that the outputs need beyond those `known`, each after its arguments."""
    seen: dict[Node, None] = {}

    def visit(current: Node) -> None:
        if current not in seen and current not in known:
            for arg in current.args:
                visit(arg)
            seen[current] = None

    for output in outputs:
        visit(output)
    return list(seen)


def values_only(outputs: list[Node]) -> list[Node]:
    """The same values, without the nodes that only steer differentiation."""
    plain: dict[Node, Node] = {}
    for current in ordered(outputs):
        args = [plain[arg] for arg in current.args]
        if current.op in ("detach", "with_derivative"):
            plain[current] = args[0]
        else:
            plain[current] = make(current.op, *args, data=current.data) if args else current
    return [plain[output] for output in outputs]
