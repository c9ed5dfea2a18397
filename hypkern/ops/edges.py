"""Weighted sums over the edges of a graph, with no copy of a row for each edge."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from hypkern.backends.base import Backend
from hypkern.ops import checks
from hypkern.ops.op import Op, Spec

_CHUNK = {"cpu": 1 << 17}  # elements of gathered rows that exist at once
_GPU_CHUNK = 1 << 23


def _summed(table: Tensor, weights: Tensor, source: Tensor, target: Tensor, size: int) -> Tensor:
    """Sorting by target costs less than scattering does, and fixes the order of the additions."""
    keys = target.int() if size < 2**31 else target
    keys, order = keys.sort(stable=True)
    starts = torch.searchsorted(keys, torch.arange(size, dtype=keys.dtype, device=keys.device))
    return torch.nn.functional.embedding_bag(
        source.index_select(0, order),
        table.detach().contiguous(),
        starts,
        mode="sum",
        per_sample_weights=weights.detach().index_select(0, order),
    )


class EdgeSum(Op):
    """out[i] = Σ weights[e] · table[source[e]] over the edges e with target[e] = i."""

    def check(self, *args: Any) -> None:
        """The callers have checked."""

    def specs(self, backend: Backend, *args: Any) -> list[Spec]:
        table, *_, size = args
        return [((size, table.shape[1]), table.dtype)]

    def plain(self, *args: Any) -> Sequence[Tensor]:
        table, weights, source, target, size = args
        rows = table.index_select(0, source.long()) * weights[:, None]
        return [rows.new_zeros((size, table.shape[1])).index_add(0, target.long(), rows)]

    def _edges(self, args: Sequence[Any]) -> tuple[Tensor, Tensor]:
        table, _, source, target, size = args
        return (
            checks.in_range("edge_index[0]", source, len(table)),
            checks.in_range("edge_index[1]", target, size),
        )

    def forward(self, backend: Backend, *args: Any) -> Sequence[Tensor]:
        table, weights, *_, size = args
        return [_summed(table, weights, *self._edges(args), size)]

    def backward(
        self,
        backend: Backend,
        args: Sequence[Any],
        saved: Sequence[Tensor],
        grads: Sequence[Tensor],
        needs: Sequence[bool],
    ) -> Sequence[Tensor | None]:
        (table, weights), (source, target), grad = args[:2], self._edges(args), grads[0]
        for_table = _summed(grad, weights, target, source, len(table)) if needs[0] else None
        for_weights = None
        if needs[1]:
            step = max(_CHUNK.get(table.device.type, _GPU_CHUNK) // max(table.shape[1], 1), 1)
            parts = zip(source.split(step), target.split(step), strict=True)
            for_weights = torch.cat(
                [table.index_select(0, i).mul_(grad.index_select(0, j)).sum(1) for i, j in parts]
            )
        return for_table, for_weights, None, None, None


EDGE_SUM = EdgeSum("edge_sum")
