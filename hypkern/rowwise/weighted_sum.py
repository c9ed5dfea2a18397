"""Weighted sums of the rows of a table, by a matrix or over the edges of a graph.

Each kind has `sums` and `backward` for the kernels' path, which records no gradients, and
`plain_sums` and `moments` for autograd. Weights are widened to the dtype of the table.
"""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import embedding

from hypkern import torch_private
from hypkern.backends.base import Backend
from hypkern.catalogue.functions import poincare_score
from hypkern.dispatch import checks
from hypkern.formulas.core.primitives import dot
from hypkern.rowwise.matmul import raw_matmul

Gradients = tuple[Tensor | None, Tensor | None]  # of the table and of the weights

_CPU_BLOCK = 1 << 17  # wide gradients of weights that exist at once, so that they stay in the cache


def _deviations(x: Tensor, mass: Tensor, anchor: Tensor) -> Tensor:
    difference = x - anchor
    return mass * torch.cat([difference, dot(difference, difference)], -1)


class Matrix(NamedTuple):
    """Weights `[..., M, N]`."""

    weights: Tensor

    def shape(self, table: Tensor) -> list[int]:
        batch = checks.broadcast(("x", "weights"), (table, self.weights), (2, 2))
        return [*batch, self.weights.shape[-2]]

    def sums(self, backend: Backend, table: Tensor) -> Tensor:
        if table.ndim > 2:
            return self.plain_sums(table)
        total = raw_matmul(backend, self.weights.flatten(0, -2), table)
        return total.view(*self.weights.shape[:-1], table.shape[1])

    def backward(
        self, backend: Backend, table: Tensor, grad: Tensor, needs: tuple[bool, bool]
    ) -> Gradients:
        weights = self.weights
        if table.ndim > 2:
            return (
                (weights.to(grad.dtype).mT @ grad).sum_to_size(table.shape) if needs[0] else None,
                (grad @ table.mT).sum_to_size(weights.shape).to(weights.dtype)
                if needs[1]
                else None,
            )
        grad = grad.flatten(0, -2)
        grad_table = raw_matmul(backend, weights.flatten(0, -2).mT, grad) if needs[0] else None
        if not needs[1]:
            return grad_table, None
        grad_weights = backend.empty(weights.shape, weights.dtype, grad.device)
        step = max(_CPU_BLOCK // max(len(grad), 1), 256) if table.is_cpu else len(table) + 1
        for start in range(0, len(table), step):
            span = slice(start, start + step)
            grad_weights.flatten(0, -2)[:, span] = raw_matmul(backend, grad, table[span].mT)
        return grad_table, grad_weights

    def plain_sums(self, table: Tensor) -> Tensor:
        return self.weights.to(table.dtype) @ table

    def moments(self, x: Tensor, mass: Tensor, anchor: Tensor) -> Tensor:
        """Σ w · mass · (x − anchor), then Σ w · mass · ‖x − anchor‖² as one more column."""
        if self.weights.shape[-2] == 1:
            return self.plain_sums(_deviations(x, mass, anchor))
        # In flat space this score is −4‖x − anchor‖², and it is exact for close pairs.
        squares = poincare_score(anchor, x, c=0.0, score="neg_dist2")
        first = self.plain_sums(mass * x) - self.plain_sums(mass) * anchor
        return torch.cat([first, (self.weights * squares) @ mass / -4], -1)


class Edges(NamedTuple):
    """Row i of the result sums weights[e] · table[source[e]] over the e with target[e] = i."""

    weights: Tensor
    source: Tensor
    target: Tensor
    size: int

    def shape(self, table: Tensor) -> list[int]:
        return [self.size]

    def checked(self, rows: int) -> "Edges":
        return self._replace(
            source=checks.in_range("edge_index[0]", self.source, rows),
            target=checks.in_range("edge_index[1]", self.target, self.size),
        )

    def sums(self, backend: Backend, table: Tensor) -> Tensor:
        weights = self.weights.detach().to(table.dtype).contiguous()
        return backend.sum_over_edges(table, weights, self.source, self.target, self.size)

    def backward(
        self, backend: Backend, table: Tensor, grad: Tensor, needs: tuple[bool, bool]
    ) -> Gradients:
        weights, source, target, _ = self
        grad_table = (
            Edges(weights, target, source, len(table)).sums(backend, grad) if needs[0] else None
        )
        if not needs[1] or not len(source):
            return grad_table, torch.zeros_like(weights) if needs[1] else None
        return grad_table, torch_private.gathered_dots(grad, target, table, source).to(
            weights.dtype
        )

    def _scattered(self, rows: Tensor) -> Tensor:
        total = rows.new_zeros((self.size, rows.shape[1]))
        return total.index_put((self.target.long(),), self.weights[:, None] * rows, accumulate=True)

    def plain_sums(self, table: Tensor) -> Tensor:
        return self._scattered(embedding(self.source.long(), table))

    def moments(self, x: Tensor, mass: Tensor, anchor: Tensor) -> Tensor:
        source, target = self.source.long(), self.target.long()
        ends = embedding(source, x), embedding(source, mass), embedding(target, anchor)
        return self._scattered(_deviations(*ends))
