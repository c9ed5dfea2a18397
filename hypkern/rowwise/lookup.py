"""An embedding lookup and a projection in one kernel."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from hypkern.backends.base import Backend
from hypkern.backends.problem import Spec
from hypkern.backends.torch.plain import evaluate
from hypkern.dispatch import checks
from hypkern.dispatch.op import Backward, Op, Plan, like_argument
from hypkern.formulas.ball.basic import project
from hypkern.formulas.core.rim import MARGINS
from hypkern.formulas.core.row_formula import compute_dtype


def _project_inputs(rows: Tensor, c: Tensor | float) -> tuple[Any, ...]:
    return rows, c.reshape(()).to(rows.device) if isinstance(c, Tensor) else c, MARGINS[rows.dtype]


class Lookup(Op):
    """`padding` is the row that gets no gradient, or −1. With `sparse` the gradient is sparse."""

    def check(self, table: Tensor, c: Any, index: Tensor, *_: Any) -> None:
        checks.floats("weight", table)
        if table.ndim != 2:
            raise ValueError(f"weight must have shape [N, d], got {tuple(table.shape)}")
        checks.integers("index", index, table.device)
        checks.scalar("c", c, table.device, per_row=False)

    def check_numbers(self, table: Tensor, c: Any, *_: Any) -> None:
        checks.curvature(c)

    def specs(self, backend: Backend, table: Tensor, c: Any, index: Tensor, *_: Any) -> list[Spec]:
        return [((*index.shape, table.shape[1]), table.dtype)]

    def plain(
        self, table: Tensor, c: Any, index: Tensor, padding: int, sparse: bool
    ) -> Sequence[Tensor]:
        rows = torch.nn.functional.embedding(index.long(), table, padding if padding >= 0 else None)
        return [evaluate(project, _project_inputs(rows, c))[0].to(table.dtype)]

    def forward(
        self, plan: Plan, table: Tensor, c: Any, index: Tensor, *_: Any
    ) -> Sequence[Tensor]:
        index, inputs = checks.in_range("index", index, table.shape[0]), _project_inputs(table, c)
        out = plan.backend.empty((*index.shape, table.shape[1]), table.dtype, table.device)
        plan.backend.launch(project.forward, (*inputs, out), index.shape, index, ("x",), inputs)
        return [out]

    def backward(
        self,
        plan: Plan,
        call: Backward,
        table: Tensor,
        c: Any,
        index: Tensor,
        padding: int,
        sparse: bool,
    ) -> Sequence[Tensor | None]:
        (grad,), (needs_table, needs_c, *_) = call.grads, call.needs
        index, backend = checks.in_range("index", index, table.shape[0]), plan.backend
        grad_rows = backend.empty(grad.shape, table.dtype, table.device) if needs_table else None
        wide = compute_dtype(table.dtype)
        grad_c = grad.new_empty((*index.shape, 1), dtype=wide) if needs_c else None
        operands = (*_project_inputs(table, c), grad, grad_rows, grad_c)
        backend.launch(project.backward, operands, index.shape, index, ("x",))
        scatter, count = torch.ops.aten.embedding_backward, table.shape[0]
        return (
            None if grad_rows is None else scatter(grad_rows, index, count, padding, False, sparse),
            None if grad_c is None else like_argument(grad_c.sum(), c),
        )


LOOKUP = Lookup("lookup")
