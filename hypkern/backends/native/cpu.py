"""The `cpu` backend: vectorised, threaded C++ with its own matrix product.

Its sweeps work out the `Radial` terms that a problem lacks while the rows are in the cache, so a
forward pass reads the table once.
"""

import ctypes
import functools
from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor

from hypkern.backends import per_query, radial
from hypkern.backends.base import Backend, CompiledBackend, Launch
from hypkern.backends.exclusions import Exclusions
from hypkern.backends.layout import Layout
from hypkern.backends.native import cpu_library, structs
from hypkern.backends.native.quantised import quantised
from hypkern.backends.native.structs import DTYPES, address, pack_gradients, pack_weights
from hypkern.backends.ordering import counts_from
from hypkern.backends.problem import (
    Gradients,
    NeedsGrad,
    Problem,
    SoftmaxSums,
    SoftmaxWeights,
    Spec,
)
from hypkern.formulas.catalogue import polar
from hypkern.formulas.catalogue.prologue import PROLOGUES
from hypkern.formulas.core.rim import MARGINS
from hypkern.formulas.core.row_formula import RowKernel

_HUGE_PAGES_FROM = 4 << 20  # bytes
_PACKED_FROM = 16  # rows; fewer do not repay packing the right factor


class _Extras(NamedTuple):
    """The optional fields at the end of an `hk_cpu_problem`."""

    exclusions: Exclusions | None = None
    products: Tensor | None = None
    targets: Tensor | None = None
    quantised: Tensor | None = None

    def addresses(self) -> tuple[int, ...]:
        lists = self.exclusions
        excluded = (0, 0) if lists is None else (address(lists.items), address(lists.starts))
        return *excluded, address(self.products), address(self.targets), address(self.quantised)


_NO_EXTRAS = _Extras()


class CpuBackend(CompiledBackend):
    name = "cpu"
    runs_on_host = True

    def __init__(self) -> None:
        self.library = library = cpu_library.load()
        library.declare("hk_prefer_huge_pages", ctypes.c_void_p, ctypes.c_int64, returns=None)
        library.declare("hk_multiply", ctypes.c_char_p)
        pointer = ctypes.c_void_p
        library.declare("hk_tally", ctypes.c_char_p, pointer, ctypes.c_int64, pointer)
        library.declare("hk_sum_over_edges", ctypes.c_char_p)

    def unavailable_reason(self, device: torch.device) -> str | None:
        return None if device.type == "cpu" else "it takes CPU tensors"

    def empty(self, shape: Sequence[int], dtype: torch.dtype, device: torch.device) -> Tensor:
        sizes: Any = shape or [()]  # torch parses unpacked sizes faster
        out = torch.empty(*sizes, dtype=dtype, device=device)
        if out.nbytes >= _HUGE_PAGES_FROM:
            self.library.dll.hk_prefer_huge_pages(out.data_ptr(), out.nbytes)
        return out

    def bind(self, layout: Layout) -> Launch:
        return self.library.bind(layout)

    def matmul(self, a: Tensor, b: Tensor, out: Tensor) -> None:
        (rows, depth), columns = a.shape, b.shape[1]
        if rows < _PACKED_FROM or not (rows and depth and columns):
            return super().matmul(a, b, out)
        sizes = (torch.get_num_threads(), b.dtype == torch.float64, rows, depth, columns)
        factors = [each for x in (a, b) for each in (x.data_ptr(), DTYPES[x.dtype], *x.stride())]
        self.library.call("hk_multiply", structs.PRODUCT.pack(*sizes, *factors, out.data_ptr()))

    def sum_over_edges(
        self, table: Tensor, weights: Tensor, source: Tensor, target: Tensor, size: int
    ) -> Tensor:
        out = self.empty((size, table.shape[1]), table.dtype, table.device)
        sizes = (torch.get_num_threads(), weights.numel(), *out.shape)
        pointers = map(address, (table, weights, source, target, out))
        self.library.call("hk_sum_over_edges", structs.EDGES.pack(*sizes, *pointers))
        return out

    def pack_items(self, problem: Problem) -> Tensor | None:
        return quantised(self, problem.v[0]) if problem.dtype == torch.float32 else None

    def precompute(self, problem: Problem) -> Problem:
        return problem._replace(u_radial=radial.terms_of(self, problem, problem.u))

    def over_block(
        self,
        kernel: RowKernel,
        block: Tensor,
        of_items: Sequence[Tensor],
        of_queries: Sequence[Tensor],
    ) -> list[Tensor]:
        shapes = (block.shape if slot == "row" else block.shape[:1] for slot in kernel.outputs)
        found = [self.empty(shape, block.dtype, block.device) for shape in shapes]
        operands = (block, *of_items, *(x[:, None] for x in of_queries), *found)
        self.launch(kernel, operands, block.shape[:1])
        return found

    @functools.cached_property
    def per_query(self) -> Backend:
        return CpuPerQueryBackend()

    def _sweep(
        self,
        name: str,
        problem: Problem,
        *args: int | bytes,
        keep_items: bool = False,
        extras: _Extras = _NO_EXTRAS,
    ) -> list[Tensor]:
        """Call an entry point, and give the terms that it worked out.

        Those are the queries' and, with `keep_items`, the items', unless the problem has them.
        """
        u, v = problem.u_radial, problem.v_radial
        prologue = self.library.kernel_number(PROLOGUES[problem.coords].forward)
        sides = (u is None, MARGINS[problem.u.dtype], v is None, MARGINS[problem.v.dtype])
        fresh = []
        if u is None:
            specs = radial.saved_specs(problem)[: 1 + keep_items]
            fresh = [self.empty(shape, dtype, problem.u.device) for shape, dtype in specs]
            problem = problem._replace(u_radial=fresh[0], v_radial=fresh[1] if fresh[1:] else v)
        fields = self.library.problem_fields(problem, problem.product_error)
        packed = structs.CPU_PROBLEM.pack(*fields, prologue, *sides, False, *extras.addresses())
        self.library.call(name, packed, *args)
        return fresh

    def scores(self, problem: Problem, out: Tensor) -> list[Tensor]:
        return self._sweep("hk_scores", problem, out.data_ptr(), keep_items=True)

    def scores_for_gradients(self, problem: Problem, out: Tensor) -> list[Tensor]:
        products = self.empty(problem.shape, problem.dtype, out.device)
        extras = _Extras(products=products)
        terms = self._sweep("hk_scores", problem, out.data_ptr(), keep_items=True, extras=extras)
        return [*terms, products]

    def specs_for_gradients(self, problem: Problem) -> list[Spec]:
        return [*self.saved_specs(problem), (problem.shape, problem.dtype)]

    def _softmax(
        self, problem: Problem, skip: Tensor | None, with_total: bool, extras: _Extras
    ) -> SoftmaxSums:
        lse = problem.new_empty(problem.u.shape[1])
        total = torch.empty_like(lse) if with_total else None
        buffers, saves = map(address, (skip, lse, total)), extras.exclusions is None
        terms = self._sweep("hk_softmax", problem, *buffers, keep_items=saves, extras=extras)
        return SoftmaxSums(lse, total, terms if saves else [])

    def softmax_sums(
        self, problem: Problem, skip: Tensor | None, with_total: bool, softmax_backward: bool
    ) -> SoftmaxSums:
        return self._softmax(problem, skip, with_total, _NO_EXTRAS)

    def target_softmax_sums(
        self, problem: Problem, target: Tensor, with_total: bool, softmax_backward: bool
    ) -> tuple[Tensor, SoftmaxSums]:
        logit = problem.new_empty(problem.u.shape[1])
        return logit, self._softmax(problem, target, with_total, _Extras(targets=logit))

    def softmax_sums_excluding(
        self, problem: Problem, skip: Tensor | None, with_total: bool, exclusions: Exclusions
    ) -> SoftmaxSums:
        return self._softmax(problem, skip, with_total, _Extras(exclusions))

    def _partial_gradients(
        self, problem: Problem, weights: Tensor | SoftmaxWeights, needs: NeedsGrad, extras: _Extras
    ) -> radial.PartialGradients:
        dtype, device, shapes = (
            problem.dtype,
            problem.u.device,
            radial.partial_shapes(problem, needs),
        )
        found = radial.PartialGradients(
            *[None if shape is None else self.empty(shape, dtype, device) for shape in shapes]
        )
        packed = pack_weights(weights), pack_gradients(found)
        self._sweep("hk_backward", problem, *packed, extras=extras)
        return found

    def _gradients(
        self,
        problem: Problem,
        saved: Sequence[Tensor],
        weights: Tensor | SoftmaxWeights,
        needs: NeedsGrad,
        extras: _Extras,
    ) -> Gradients:
        problem = radial.restored(problem, saved) if saved else radial.with_terms(self, problem)
        found = self._partial_gradients(problem, weights, needs, extras)
        return radial.chain_gradients(self, problem, found, needs)

    def gradients(
        self,
        problem: Problem,
        saved: Sequence[Tensor],
        weights: Tensor | SoftmaxWeights,
        needs: NeedsGrad,
    ) -> Gradients:
        products = saved[-1] if len(saved) > len(self.saved_specs(problem)) else None
        return self._gradients(problem, saved, weights, needs, _Extras(products=products))

    def target_gradients(
        self,
        problem: Problem,
        saved: Sequence[Tensor],
        weights: SoftmaxWeights,
        on_target: Tensor,
        needs: NeedsGrad,
    ) -> Gradients:
        return self._gradients(problem, saved, weights, needs, _Extras(targets=on_target))

    def gradients_excluding(
        self, problem: Problem, weights: SoftmaxWeights, needs: NeedsGrad, exclusions: Exclusions
    ) -> Gradients:
        return self._gradients(problem, [], weights, needs, _Extras(exclusions))

    def _topk(
        self, problem: Problem, k: int, exclude: Tensor | None, exclusions: Exclusions | None
    ) -> tuple[Tensor, Tensor]:
        values = problem.new_empty(problem.u.shape[1], k)
        indices = torch.empty_like(values, dtype=torch.int64)
        excluded = (address(exclude), 0 if exclude is None else exclude.shape[1])
        outputs = address(values), address(indices)
        extras = _Extras(exclusions, quantised=problem.v_packed)
        self._sweep("hk_topk", problem, k, *excluded, *outputs, extras=extras)
        return values, indices

    def topk(self, problem: Problem, k: int, exclude: Tensor | None) -> tuple[Tensor, Tensor]:
        return self._topk(problem, k, exclude, None)

    def topk_excluding(
        self, problem: Problem, k: int, exclusions: Exclusions
    ) -> tuple[Tensor, Tensor]:
        return self._topk(problem, k, None, exclusions)

    def count(self, problem: Problem, threshold: Tensor) -> Tensor:
        threshold = threshold.contiguous()
        counts = torch.empty_like(threshold, dtype=torch.int64)
        self._sweep("hk_count", problem, address(threshold), address(counts))
        return counts

    def count_each(self, problem: Problem, thresholds: Tensor) -> Tensor:
        queries, width = thresholds.shape
        tallies = thresholds.new_empty((queries, width + 1), dtype=torch.int64)
        self._sweep("hk_tally", problem, address(thresholds), width, address(tallies))
        return counts_from(tallies)


class CpuPerQueryBackend(CpuBackend):
    """The same sweeps with the formulas for one curvature per query, whose terms are not saved."""

    def precompute(self, problem: Problem) -> Problem:
        return per_query.with_terms(self, problem)

    def rescore(self, problem: Problem, index: Tensor) -> Tensor:
        return per_query.rescore(self, problem, index)

    def saved_specs(self, problem: Problem, softmax_backward: bool = False) -> list[Spec]:
        return []

    def _sweep(
        self,
        name: str,
        problem: Problem,
        *args: int | bytes,
        keep_items: bool = False,
        extras: _Extras = _NO_EXTRAS,
    ) -> list[Tensor]:
        problem = self.precompute(problem)._replace(c=0.0)
        fields = self.library.problem_fields(problem, problem.product_error, polar.RESCORE)
        no_prologue = (0, False, 0.0, False, 0.0)
        packed = structs.CPU_PROBLEM.pack(*fields, *no_prologue, True, *extras.addresses())
        self.library.call(name, packed, *args)
        return []

    def _gradients(
        self,
        problem: Problem,
        saved: Sequence[Tensor],
        weights: Tensor | SoftmaxWeights,
        needs: NeedsGrad,
        extras: _Extras,
    ) -> Gradients:
        found = self._partial_gradients(problem, weights, needs, extras)
        return per_query.chain_gradients(self, problem, found, needs)
