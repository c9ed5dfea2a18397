"""The interface that each backend implements."""

import abc
import functools
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

from hypkern import plan_cache
from hypkern.backends import chosen_pairs, radial, score_blocks
from hypkern.backends.exclusions import Exclusions
from hypkern.backends.layout import Layout, Operand, describe, leading_shape
from hypkern.backends.problem import (
    Gradients,
    NeedsGrad,
    Problem,
    SoftmaxSums,
    SoftmaxWeights,
    Spec,
)
from hypkern.formulas.core.row_formula import RowKernel

# Runs a row kernel on its operands, over a leading shape, with the index if any is gathered.
Launch = Callable[[Sequence[Any], Sequence[int], Tensor | None], None]

# Up to this many thresholds, a `count` for each costs less than the exact logits of all pairs.
_COUNTED_APART = 64
_REPEATED_AT_ONCE = 1 << 22  # elements of the queries' rows


class Backend(abc.ABC):
    """Kernels for one kind of device. No method checks its arguments or records gradients.

    The catalogue methods get a grouped problem that is not empty; all but `scores` and `gradients`
    get one group. On a GPU no method may read a value on the host.
    """

    name: str
    runs_on_host = False  # whether an op may read its tensors' values, and launches are cheap

    @abc.abstractmethod
    def unavailable_reason(self, device: torch.device) -> str | None:
        """Why this backend cannot run on `device`, or None if it can."""

    def empty(self, shape: Sequence[int], dtype: torch.dtype, device: torch.device) -> Tensor:
        """Allocate a result that may be large."""
        sizes: Any = shape or [()]  # torch parses unpacked sizes faster
        return torch.empty(*sizes, dtype=dtype, device=device)

    def matmul(self, a: Tensor, b: Tensor, out: Tensor) -> None:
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

    @abc.abstractmethod
    def prepare(
        self,
        kernel: RowKernel,
        operands: Sequence[Operand],
        shape: Sequence[int],
        gathered: Sequence[str] = (),
    ) -> Launch:
        """A launch for any operands with the signature of these, which broadcast to `shape`.

        The operands named in `gathered` are tables, read through a contiguous index of that shape,
        or written through one with no repeats. An output may be one of the inputs. Equal rows must
        give equal bits.
        """

    def launch(
        self,
        kernel: RowKernel,
        operands: Sequence[Any],
        shape: Sequence[int],
        index: Tensor | None = None,
        gathered: tuple[str, ...] = (),
        keyed_by: Sequence[Any] | None = None,
    ) -> None:
        """Run a row kernel by a cached plan.

        `keyed_by` saves time: a few values, rows first, whose signature decides all the operands'.
        """
        key = plan_cache.signature((kernel, self, gathered), keyed_by or operands, shape)
        run = plan_cache.find(key) or plan_cache.keep(
            key, self.prepare(kernel, operands, shape, gathered)
        )
        run(operands, shape, index)

    def over_block(
        self,
        kernel: RowKernel,
        block: Tensor,
        of_items: Sequence[Tensor],
        of_queries: Sequence[Tensor],
    ) -> list[Tensor]:
        """Run a row kernel along a [B, N] block, with more rows [N] and with scalars [B].

        Its row results are [B, N]. Its scalar results must be sums along the row, and are [B].
        Here each pair is a row of its own, as a width may be compiled into a kernel.
        """
        found = [torch.empty_like(block) for _ in kernel.outputs]
        slots = list(zip(found, kernel.outputs, strict=True))
        inputs = [x[..., None] for x in (block, *of_items, *(x[:, None] for x in of_queries))]
        outputs = [x[..., None] if slot == "row" else x for x, slot in slots]
        self.launch(kernel, (*inputs, *outputs), block.shape)
        return [x if slot == "row" else x.sum(1) for x, slot in slots]

    @functools.cached_property
    def per_query(self) -> "Backend":
        """What serves the problems that have one curvature per query."""
        from hypkern.backends.per_query import PerQueryBackend  # which is a Backend

        return PerQueryBackend(self)

    def pack_items(self, problem: Problem) -> Tensor | None:
        """What a `Catalogue` keeps to speed up this backend's queries, in a form of its own."""
        return None

    def precompute(self, problem: Problem) -> Problem:
        """The problem with the per-row work done that `rescore` and `count` would each repeat."""
        return radial.with_terms(self, problem)

    def rescore(self, problem: Problem, index: Tensor) -> Tensor:
        """[B, M] exact logits of the items `index`, with the bits that `topk` and `count` see.

        The problem comes from `precompute`.
        """
        return radial.rescore(self, problem, index)

    def saved_specs(self, problem: Problem, softmax_backward: bool = False) -> list[Spec]:
        """What `scores` or `softmax_sums` saves for `gradients`. Only the backend reads it."""
        return radial.saved_specs(problem)

    @abc.abstractmethod
    def scores(self, problem: Problem, out: Tensor) -> list[Tensor]:
        """Write the logits to `out`, which can be viewed as [G, B, N]. Give what is saved."""

    def scores_for_gradients(self, problem: Problem, out: Tensor) -> list[Tensor]:
        """`scores` for a block whose `gradients` will follow. It may save as much as the block."""
        return self.scores(problem, out)

    def specs_for_gradients(self, problem: Problem) -> list[Spec]:
        """What `scores_for_gradients` saves."""
        return self.saved_specs(problem)

    @abc.abstractmethod
    def softmax_sums(
        self, problem: Problem, skip: Tensor | None, with_total: bool, softmax_backward: bool
    ) -> SoftmaxSums:
        """Sum over the items, leaving out item `skip[i]` for query i.

        `softmax_backward` says that `gradients` is likely to follow, with no uniform weight.
        """

    @abc.abstractmethod
    def gradients(
        self,
        problem: Problem,
        saved: Sequence[Tensor],
        weights: Tensor | SoftmaxWeights,
        needs: NeedsGrad,
    ) -> Gradients:
        """The gradients of Σ weights · logits. Dense weights are [G, B, N], with any strides."""

    def target_softmax_sums(
        self, problem: Problem, target: Tensor, with_total: bool, softmax_backward: bool
    ) -> tuple[Tensor, SoftmaxSums]:
        """The [B] exact logits of the targets, and `softmax_sums` over all other items."""
        logit = chosen_pairs.logits_at(self, problem, target[:, None])[:, 0]
        return logit, self.softmax_sums(problem, target, with_total, softmax_backward)

    def target_gradients(
        self,
        problem: Problem,
        saved: Sequence[Tensor],
        weights: SoftmaxWeights,
        on_target: Tensor,
        needs: NeedsGrad,
    ) -> Gradients:
        """`gradients`, with the weights `on_target` [B] for the targets, which `weights` skips."""
        assert weights.skip is not None
        found = self.gradients(problem, saved, weights, needs)
        chosen_pairs.add_gradients_at(
            self, problem, weights.skip[:, None], on_target[:, None], found
        )
        return found

    def softmax_sums_excluding(
        self, problem: Problem, skip: Tensor | None, with_total: bool, exclusions: Exclusions
    ) -> SoftmaxSums:
        """`softmax_sums` with more items left out, and with nothing saved."""
        return score_blocks.softmax_sums(self, problem, skip, with_total, exclusions)

    def gradients_excluding(
        self, problem: Problem, weights: SoftmaxWeights, needs: NeedsGrad, exclusions: Exclusions
    ) -> Gradients:
        """The `gradients` that go with `softmax_sums_excluding`."""
        return score_blocks.softmax_gradients(self, problem, weights, needs, exclusions)

    @abc.abstractmethod
    def topk(self, problem: Problem, k: int, exclude: Tensor | None) -> tuple[Tensor, Tensor]:
        """[B, k] exact logits and indices, 1 ≤ k ≤ N: NaN, then the best, then the lower index.

        Logits of −inf and the items in `exclude` ([B, M], contiguous, sorted, padded with −1) are
        left out, and the lists are padded with −inf and −1.
        """

    def topk_excluding(
        self, problem: Problem, k: int, exclusions: Exclusions
    ) -> tuple[Tensor, Tensor]:
        """`topk` for lists of any lengths."""
        values = problem.new_empty(problem.shape[1], k)
        indices = torch.empty_like(values, dtype=torch.int64)
        for queries, lists in exclusions.padded_groups(problem.shape[2]):
            part = problem.part(slice(None), queries, slice(None))
            values[queries], indices[queries] = self.topk(part, k, lists)
        return values, indices

    @abc.abstractmethod
    def count(self, problem: Problem, threshold: Tensor) -> Tensor:
        """[B] int64 counts of the items whose exact logit is neither −inf nor below `threshold`.

        The problem comes from `precompute`.
        """

    def count_each(self, problem: Problem, thresholds: Tensor) -> Tensor:
        """[B, M] counts, for contiguous thresholds that ascend along each row and are not NaN."""
        width, counts = thresholds.shape[1], []
        if width > _COUNTED_APART:
            return score_blocks.count_each(self, problem, thresholds)
        step = max(_REPEATED_AT_ONCE // (width * max(problem.u.shape[2], 16)), 1)
        for rows, own in zip(problem.u.split(step, 1), thresholds.split(step), strict=True):
            repeated = problem._replace(u=rows.repeat_interleave(width, 1), u_radial=None)
            counts.append(self.count(self.precompute(repeated), own.flatten()))
        return torch.cat(counts).view_as(thresholds)


class CompiledBackend(Backend):
    """A backend whose row kernels are generated code that walks a `Layout`."""

    @abc.abstractmethod
    def bind(self, layout: Layout) -> Launch:
        """`prepare`, for a layout with at least one row."""

    def prepare(
        self,
        kernel: RowKernel,
        operands: Sequence[Operand],
        shape: Sequence[int],
        gathered: Sequence[str] = (),
    ) -> Launch:
        if 0 in shape:
            return lambda operands, shape, index: None
        layout = describe(kernel, operands, shape, gathered)
        if layout is not None:
            return self.bind(layout)

        def launch_on_copies(
            operands: Sequence[Any], shape: Sequence[int], index: Tensor | None
        ) -> None:
            """Too many axes: the inputs are expanded and copied, after which all axes merge."""
            copies = list(operands)
            for i, (slot, x) in enumerate(zip(kernel.inputs, operands, strict=False)):
                if isinstance(x, Tensor) and x.ndim and kernel.names[i] not in gathered:
                    own = x.shape[len(leading_shape(x, slot)) :]
                    copies[i] = x.expand(*shape, *own).contiguous()
            self.launch(kernel, copies, shape, index, tuple(gathered))

        return launch_on_copies
