"""The `triton` backend: each op as a few launches, with no value read on the host."""

from collections.abc import Sequence

import torch
from torch import Tensor

from hypkern.backends import radial
from hypkern.backends.base import CompiledBackend, Launch
from hypkern.backends.layout import Layout
from hypkern.backends.problem import (
    Gradients,
    NeedsGrad,
    Problem,
    SoftmaxSums,
    SoftmaxWeights,
    Spec,
)
from hypkern.backends.triton import retrieval, row_kernel, scores, tiles
from hypkern.backends.triton.gpu import gpu_of, unavailable_reason
from hypkern.backends.triton.gradients import add_up, from_saved, matrix_of
from hypkern.backends.triton.merge import Results
from hypkern.backends.triton.packing import QueryWeights
from hypkern.backends.triton.sums import Job
from hypkern.backends.triton.sweep import (
    Task,
    find_centres,
    has_centre,
    kernels_for,
    new_sweep,
    tables_of,
)


def _contiguous(x: Tensor | None) -> Tensor | None:
    return None if x is None else x.contiguous()


def _lse_gradients(problem: Problem) -> dict[str, tuple[int, ...]]:
    """The fields of `Results` that the softmax saves for each query, with their shapes."""
    _, queries, d = problem.u.shape
    learned = (name for name in ("c", "scale") if isinstance(getattr(problem, name), Tensor))
    return {"rows": (queries, d), **dict.fromkeys(learned, (queries,))}


class TritonBackend(CompiledBackend):
    name = "triton"

    def unavailable_reason(self, device: torch.device) -> str | None:
        return unavailable_reason(device)

    def bind(self, layout: Layout) -> Launch:
        return row_kernel.bind(gpu_of(layout.device), layout)

    def precompute(self, problem: Problem) -> Problem:
        """Packing finds the items' terms as it reads them."""
        return problem._replace(u_radial=radial.terms_of(self, problem, problem.u))

    def pack_items(self, problem: Problem) -> Tensor | None:
        return retrieval.pack_items(problem) if retrieval.can_filter(problem) else None

    def saved_specs(self, problem: Problem, softmax_backward: bool = False) -> list[Spec]:
        """The centres, and the gradients of each query's lse, which spare its backward a sweep."""
        groups, _, d = problem.u.shape
        shapes: list[tuple[int, ...]] = [(groups, d)] if has_centre(problem) else []
        if softmax_backward:
            shapes += _lse_gradients(problem).values()
        return [(shape, problem.dtype) for shape in shapes]

    def scores(self, problem: Problem, out: Tensor) -> list[Tensor]:
        sweep, matrix = new_sweep(problem, Task("scores")), matrix_of(out.view(problem.shape))
        kernels, lists = sweep.kernels, sweep.new_lists()
        for group, window in sweep.row_windows():
            for columns in sweep.ranges(group):
                source, shared = sweep.columns(window, columns), (window, columns, lists, matrix)
                kernel = kernels.tile_kernel(scores.scores_kernel)
                kernel(sweep.programs(window), sweep.rows, source, sweep.centres, *shared)
                if problem.kind.uses_distance:
                    kernel = kernels.fixup_kernel(scores.scores_fixup_kernel)
                    tables = (sweep.own, sweep.other)
                    kernel(sweep.fixup_programs(window), sweep.rows, *tables, *shared)
        return [] if sweep.centres is None else [sweep.centres]

    def softmax_sums(
        self, problem: Problem, skip: Tensor | None, with_total: bool, softmax_backward: bool
    ) -> SoftmaxSums:
        queries, tables, centres = problem.shape[1], tables_of(problem), None
        if has_centre(problem):
            centres = find_centres(problem, tables[1], kernels_for(problem, Task("softmax")))
        shapes = _lse_gradients(problem) if softmax_backward else {}
        kept = {name: problem.new_empty(*shape) for name, shape in shapes.items()}
        lse, total = problem.new_empty(queries), problem.new_empty(queries) if with_total else None
        job = Job(
            "online", total=with_total, point=bool(kept), c="c" in kept, scale="scale" in kept
        )
        weights = QueryWeights(None, _contiguous(skip), None, None)
        add_up(problem, tables, centres, job, weights, None, Results(queries, lse, total, **kept))
        return SoftmaxSums(lse, total, [*([] if centres is None else [centres]), *kept.values()])

    def gradients(
        self,
        problem: Problem,
        saved: Sequence[Tensor],
        weights: Tensor | SoftmaxWeights,
        needs: NeedsGrad,
    ) -> Gradients:
        return self.target_gradients(problem, saved, weights, None, needs)

    def target_gradients(
        self,
        problem: Problem,
        saved: Sequence[Tensor],
        weights: Tensor | SoftmaxWeights,
        on_target: Tensor | None,
        needs: NeedsGrad,
    ) -> Gradients:
        """A sweep gives the target its own weight, in the tile where it meets it."""
        (groups, queries, items), d = problem.shape, problem.u.shape[2]
        tables = tables_of(problem)
        centres, *kept = saved if has_centre(problem) else (None, *saved)
        given: Tensor | QueryWeights
        if isinstance(weights, Tensor):
            mode, given, lse, uniform = "dense", weights, None, False
        else:
            vectors = (weights.factor, weights.skip, on_target, weights.uniform)
            given = QueryWeights._make(map(_contiguous, vectors))
            mode, lse, uniform = "softmax", weights.lse.contiguous(), weights.uniform is not None

        def new(needed: bool, *shape: int) -> Tensor | None:
            return problem.new_empty(groups, *shape) if needed else None

        spared, packed = bool(kept) and not uniform, None
        c, scale = new(needs.c, queries), new(needs.scale, queries)
        u = Results(queries, rows=new(needs.u or spared, queries, d), c=c, scale=scale)
        if needs.u or needs.c or needs.scale:
            if spared:
                assert isinstance(given, QueryWeights)
                of_lse = Results(queries, **dict(zip(_lse_gradients(problem), kept, strict=True)))
                from_saved(problem, tables, given, of_lse, u)
            else:
                job = Job(
                    mode, uniform=uniform, point=needs.u or needs.c, c=needs.c, scale=needs.scale
                )
                packed = add_up(problem, tables, centres, job, given, lse, u)
        rows, bias = new(needs.v, items, d), new(needs.bias, items)
        v = Results(items, rows=rows, bias=bias, c=new(needs.c, items))
        if needs.v or needs.c or needs.bias:
            job = Job(mode, swapped=True, uniform=uniform, point=needs.v or needs.c)
            add_up(problem, tables, centres, job, given, lse, v, packed)
        c = u.c.sum() + v.c.sum() if needs.c else None
        scale = u.scale.sum() if needs.scale else None
        return Gradients(u.rows if needs.u else None, rows, c, scale, bias)

    def topk(self, problem: Problem, k: int, exclude: Tensor | None) -> tuple[Tensor, Tensor]:
        _, queries, items = problem.shape
        worthwhile = queries > tiles.FEW_QUERIES and queries * items >= retrieval.FILTER_FROM
        filters = worthwhile and retrieval.can_filter(problem)
        if filters and problem.v_radial is None:
            problem = problem._replace(v_radial=radial.terms_of(self, problem, problem.v))
        return retrieval.topk(problem, k, _contiguous(exclude), filters)

    def count(self, problem: Problem, threshold: Tensor) -> Tensor:
        return retrieval.count(problem, threshold)
