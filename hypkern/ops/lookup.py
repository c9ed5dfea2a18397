"""An embedding lookup and a projection in one kernel."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from hypkern.backends.base import Backend
from hypkern.backends.plain import evaluate
from hypkern.formulas.kernel import KERNELS
from hypkern.formulas.rim import MARGINS
from hypkern.formulas.rowop import compute_dtype
from hypkern.formulas.rows import project
from hypkern.ops import checks
from hypkern.ops.op import Op, Spec, like_argument


class Lookup(Op):
    """Takes the table, c, the index, the padding row or −1, and whether the gradient is sparse."""

    def check(self, *args: Any) -> None:
        table, c, index, *_ = args
        checks.floats("weight", table)
        if table.ndim != 2:
            raise ValueError(f"weight must have shape [N, d], got {tuple(table.shape)}")
        checks.integers("index", index, table.device)
        checks.scalar("c", c, table.device, per_row=False)
        checks.curvature(c)

    def specs(self, backend: Backend, *args: Any) -> list[Spec]:
        table, _, index, *_ = args
        return [((*index.shape, table.shape[1]), table.dtype)]

    def plain(self, *args: Any) -> Sequence[Tensor]:
        table, c, index, padding, _ = args
        rows = torch.nn.functional.embedding(index.long(), table, padding if padding >= 0 else None)
        c = c.reshape(()) if isinstance(c, Tensor) else c
        return [evaluate(project, (rows, c, MARGINS[table.dtype]))[0].to(table.dtype)]

    def _launch(self, backend: Backend, args: Sequence[Any], *rest: Tensor | None) -> Tensor:
        """Run forward for one operand in `rest`, else backward, and give the checked index."""
        table, c, index, *_ = args
        index = checks.in_range("index", index, len(table))
        c = c.reshape(()).to(table.device) if isinstance(c, Tensor) else c
        operands = (table, c, MARGINS[table.dtype], *rest)
        backend.launch(KERNELS[project.name, len(rest) > 1], operands, index.shape, index, (0,))
        return index

    def forward(self, backend: Backend, *args: Any) -> Sequence[Tensor]:
        out = backend.empty(*self.specs(backend, *args)[0], args[0].device)
        self._launch(backend, args, out)
        return [out]

    def backward(
        self,
        backend: Backend,
        args: Sequence[Any],
        saved: Sequence[Tensor],
        grads: Sequence[Tensor],
        needs: Sequence[bool],
    ) -> Sequence[Tensor | None]:
        (table, c, index, padding, sparse), grad = args, grads[0]
        rows = backend.empty(grad.shape, table.dtype, table.device) if needs[0] else None
        wide = compute_dtype(table.dtype)
        for_c = grad.new_empty((*index.shape, 1), dtype=wide) if needs[1] else None
        index = self._launch(backend, args, grad, rows, for_c)
        found: list[Tensor | None] = [None] * len(args)
        if rows is not None:
            scatter = torch.ops.aten.embedding_backward
            found[0] = scatter(rows, index, len(table), padding, False, bool(sparse))
        if for_c is not None:
            found[1] = like_argument(for_c.sum(), c)
        return found


LOOKUP = Lookup("lookup")
