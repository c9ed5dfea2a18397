"""The operands of each row op's forward and backward kernel, as every backend sees them."""

from typing import Literal

from hypkern.formulas.rowop import ROW_OPS, Role, RowOp

# A row is [..., d], a scalar [..., 1] or a float, and a value [...].
Slot = Literal["row", "scalar", "value"]


def _slot(role: Role, otherwise: Slot) -> Slot:
    return "row" if role in ("point", "row", "inside") else otherwise


class Kernel:
    """A forward kernel maps arguments and margins to results.

    A backward kernel also takes the results' gradients, and gives those of the learnable arguments.
    """

    def __init__(self, op: RowOp, backward: bool) -> None:
        self.op, self.backward = op, backward
        self.name = f"{op.name}_backward" if backward else op.name
        arguments = [_slot(role, "scalar") for role in op.roles]
        results = [_slot(role, "value") for role in op.results]
        margins: list[Slot] = ["scalar"] * op.margin_count
        self.inputs = (*arguments, *margins, *(results if backward else ()))
        self.outputs = tuple([arguments[i] for i in op.learnable] if backward else results)


KERNELS = {
    (name, backward): Kernel(op, backward)
    for name, op in ROW_OPS.items()
    for backward in ((False, True) if op.differentiable else (False,))
}
