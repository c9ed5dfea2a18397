"""The interface that each backend implements."""

import abc
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

from hypkern.backends.layout import Layout, Operand, describe, leading_shape
from hypkern.backends.problem import Gradients, Needs, Normaliser, Pairs, Softmax
from hypkern.formulas.exact import RESCORE
from hypkern.formulas.kernel import KERNELS, Kernel
from hypkern.formulas.radial import KINDS

# Runs one row kernel on its inputs and outputs, given the index if any operand is gathered.
Runner = Callable[[Sequence[Any], Tensor | None], None]

CACHE_SIZE = 4096


def signature(values: Sequence[Any]) -> list[Any]:
    """What a prepared call depends on: each tensor's shape, strides and type, and all else."""
    return [
        (x.shape, x.stride(), x.dtype, x.device)
        if type(x) is not float and isinstance(x, Tensor)
        else x
        for x in values
    ]


class Backend(abc.ABC):
    """Kernels for one kind of device. No method checks its arguments or records gradients.

    The catalogue methods are never given an empty problem; all but `scores` and `gradients` are
    given one group. On a GPU no method may read a value on the host.
    """

    name: str
    fuses_prologue = False  # whether `scores`, `softmax`, `topk` and `count` take pending sides

    def __init__(self) -> None:
        self._runners: dict[tuple[Any, ...], Runner] = {}

    @abc.abstractmethod
    def obstacle(self, device: torch.device) -> str | None:
        """Why this backend cannot run on `device`, or None if it can."""

    def empty(self, shape: Sequence[int], dtype: torch.dtype, device: torch.device) -> Tensor:
        """Allocate a result that may be large."""
        return torch.empty(shape, dtype=dtype, device=device)

    def multiply(self, a: Tensor, b: Tensor, out: Tensor) -> None:
        """Write a @ b to the contiguous `out`. Only `a` may be narrower than the arithmetic."""
        torch.mm(a.to(b.dtype), b, out=out)  # autocast leaves a call with `out` alone

    def sum_over_edges(
        self, table: Tensor, weights: Tensor, source: Tensor, target: Tensor, size: int
    ) -> Tensor:
        """[size, d]: row i sums weights[e] · table[source[e]] over the e with target[e] = i.

        All are contiguous. The floats are float64, and the indices int64 and in range.
        """
        # Sorting by target costs less than scattering does, and fixes the order of the additions.
        targets, order = target.sort(stable=True)
        starts = torch.searchsorted(targets, torch.arange(size, device=table.device))
        return torch.nn.functional.embedding_bag(
            source[order], table, starts, mode="sum", per_sample_weights=weights[order]
        )

    def bind(self, layout: Layout) -> Runner:
        """A runner for a layout with at least one row. Equal rows must give equal bits."""
        raise NotImplementedError

    def prepare(
        self,
        kernel: Kernel,
        operands: Sequence[Operand],
        shape: Sequence[int],
        gathered: Sequence[int] = (),
    ) -> Runner:
        """A runner for operands like these, whose leading axes broadcast to `shape`.

        The operands at the positions `gathered` are tables, read through a contiguous index of
        that shape, or written through one with no repeats. An output may be one of the inputs.
        """
        if 0 in shape:
            return lambda operands, index: None
        layout = describe(kernel, operands, gathered, shape)
        if layout is not None:
            return self.bind(layout)

        def flattened(i: int, x: Operand) -> Operand:
            if not isinstance(x, Tensor) or not x.ndim or i in gathered or i >= len(kernel.inputs):
                return x
            own = len(leading_shape(x, kernel.inputs[i]))
            return x.expand(*shape, *x.shape[own:]).contiguous()

        return lambda operands, index: self.launch(
            kernel, [flattened(*each) for each in enumerate(operands)], shape, index, gathered
        )

    def launch(
        self,
        kernel: Kernel,
        operands: Sequence[Operand],
        shape: Sequence[int],
        index: Tensor | None = None,
        gathered: Sequence[int] = (),
        deciding: Sequence[Any] | None = None,
    ) -> None:
        """Run a row kernel, keeping its runner for the next call like this one.

        `deciding` saves time: a few values whose signature settles that of all operands.
        """
        key = (kernel, tuple(shape), tuple(gathered), *signature(deciding or operands))
        runner = self._runners.get(key)
        if runner is None:
            if len(self._runners) >= CACHE_SIZE:
                self._runners.clear()
            runner = self._runners[key] = self.prepare(kernel, operands, shape, gathered)
        runner(operands, index)

    def rescore(self, pairs: Pairs, index: Tensor, named: Tensor | None = None) -> Tensor:
        """[B, M] exact logits of the items `index`, with the bits that `topk` and `count` see.

        If the items are pending, `named` [5, B, M] holds the scalars of those that `index` names.
        """
        u, v = pairs.u, pairs.v
        out = torch.empty(index.shape, dtype=pairs.dtype, device=index.device)
        rows = u.rows.transpose(0, 1), v.rows[0]
        of_queries = u.radial.transpose(1, 2).unsqueeze(-1)
        of_items = v.radial.transpose(1, 2) if named is None else named.unsqueeze(-1)
        bias = 0.0 if pairs.bias is None else pairs.bias.mT
        shared = pairs.c, pairs.scale, bias, float(KINDS.index(pairs.kind))
        operands = (*rows, *of_queries.unbind(), *of_items.unbind(), *shared, out)
        scalars = range(7, 12) if named is None else ()
        gathered = (1, *scalars, *(() if pairs.bias is None else (14,)))
        deciding = (*rows, of_queries, of_items, *shared)
        kernel = KERNELS[RESCORE[pairs.coords].name, False]
        self.launch(kernel, operands, index.shape, index.contiguous(), gathered, deciding)
        return out

    @abc.abstractmethod
    def scores(self, pairs: Pairs, out: Tensor) -> None:
        """Write the logits to `out`, which is contiguous and can be viewed as [G, B, N]."""

    def memo_width(self, d: int) -> int:
        """How many numbers a query `softmax` can leave for `gradients`, to save it a sweep."""
        return 0

    @abc.abstractmethod
    def softmax(self, pairs: Pairs, skip: Tensor | None, total: bool, memo: bool) -> Normaliser:
        """Sum over the items, leaving out item `skip[i]` for query i."""

    @abc.abstractmethod
    def gradients(self, pairs: Pairs, weights: Tensor | Softmax, needs: Needs) -> Gradients:
        """Pull weights on the logits back. A tensor of them is [G, B, N], with any strides."""

    @abc.abstractmethod
    def topk(self, pairs: Pairs, k: int, exclude: Tensor | None) -> tuple[Tensor, Tensor]:
        """[B, k] exact logits and indices, 1 ≤ k ≤ N: NaN, then the best, then the lower index.

        Logits of −inf and the items in `exclude` ([B, M], contiguous, sorted, padded with −1) are
        left out, and the lists are padded with −inf and −1.
        """

    @abc.abstractmethod
    def count(self, pairs: Pairs, threshold: Tensor) -> Tensor:
        """[B] int64 counts of the items whose exact logit is neither −inf nor below `threshold`."""
