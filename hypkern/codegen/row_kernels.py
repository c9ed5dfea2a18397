"""Turns a row formula into a kernel: passes over the rows, with scalar steps between them."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from hypkern.codegen.derivative import gradients
from hypkern.codegen.graph import REDUCTIONS, Node, forget, ordered, symbol, values_only
from hypkern.formulas.core.row_formula import RowKernel, row_kernels


@dataclass
class Pass:
    """One walk along the rows, which evaluates `body` at each column."""

    guard: Node | None  # skip the pass, leaving its sums 0, if this mask holds for no row
    scalars: list[Node]  # the scalars that the body reads
    body: list[Node]  # row nodes in order, inputs included
    sums: list[Node] = field(default_factory=list)  # reductions, all of one kind
    stores: list[Node] = field(default_factory=list)  # the kernel's row outputs, in order

    @property
    def finds_maxima(self) -> bool:
        return any(each.op == "row_max" for each in self.sums)


@dataclass
class RowProgram:
    """A kernel ready to print. Inputs are numbered apart: `row0`, `row1`…, `scalar0`…"""

    kernel: RowKernel
    steps: list[Node | Pass]  # scalar nodes and passes, in order; only the last pass stores
    scalar_outputs: list[Node]


def operand_names(kernel: RowKernel) -> dict[str, str]:
    """The names of a kernel's operands in order, for each group that has any."""
    groups = kernel.groups().items()
    return {group: ", ".join(kernel.names[i] for i in each) for group, each in groups if each}


def _trace(kernel: RowKernel) -> list[Node]:
    forget()
    counts = {True: 0, False: 0}
    inputs = []
    for slot in kernel.inputs:
        is_row = slot == "row"
        inputs.append(symbol(f"{'row' if is_row else 'scalar'}{counts[is_row]}", is_row))
        counts[is_row] += 1
    formula = kernel.formula
    own = len(formula.names) + formula.margin_count
    outputs = formula.complete(inputs[:own])
    if kernel.is_backward:
        outputs = gradients(outputs, inputs[own:], [inputs[i] for i in formula.learnable])
    return values_only(outputs)


def _pass(values: list[Node], guard: Node | None) -> Pass:
    found: dict[Node, None] = {}

    def visit(current: Node) -> None:
        if current not in found:
            for arg in current.args if current.is_row else ():
                visit(arg)
            found[current] = None

    for value in values:
        visit(value)
    return Pass(guard, [n for n in found if not n.is_row], [n for n in found if n.is_row])


def _schedule(kernel: RowKernel) -> RowProgram:
    outputs = _trace(kernel)
    nodes = ordered(outputs)
    depth: dict[Node, int] = {}  # the number of passes that a node waits for
    for current in nodes:
        waits = max((depth[arg] for arg in current.args), default=0)
        depth[current] = waits + (current.op in REDUCTIONS)

    steps: list[Node | Pass] = []
    for level in range(max(depth.values()) + 1):
        ready = [n for n in nodes if depth[n] == level and not n.is_row]
        passes: dict[tuple[str, Node | None], list[Node]] = {}
        for total in (n for n in ready if n.op in REDUCTIONS):
            guard = total.args[1] if total.args[1:] else None
            passes.setdefault((total.op, guard), []).append(total)
        for (_, guard), sums in passes.items():
            summing = _pass([total.args[0] for total in sums], guard)
            summing.sums = sums
            steps.append(summing)
        steps += [n for n in ready if n.op not in REDUCTIONS]

    is_row = [slot == "row" for slot in kernel.outputs]
    stores = [output for output, row in zip(outputs, is_row, strict=True) if row]
    if stores:
        storing = _pass(stores, None)
        storing.stores = stores
        steps.append(storing)
    return RowProgram(kernel, steps, [o for o, row in zip(outputs, is_row, strict=True) if not row])


def row_programs(*more: RowKernel) -> Iterator[RowProgram]:
    """Every registered row kernel, forward and backward, and then `more`."""
    return map(_schedule, (*row_kernels(), *more))
