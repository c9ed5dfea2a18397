"""The `cpu` backend: vectorised, threaded C++ with its own matrix product.

Its sweeps work out the `Radial` terms that a problem lacks while the rows are in the cache, so a
forward pass reads the table once.
"""

import ctypes
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from hypkern.backends import radial
from hypkern.backends.base import CompiledBackend, Launch
from hypkern.backends.layout import Layout
from hypkern.backends.native import cpu_library, structs
from hypkern.backends.native.structs import DTYPES, address, pack_gradients, pack_weights
from hypkern.backends.problem import Gradients, NeedsGrad, Problem, SoftmaxSums, SoftmaxWeights
from hypkern.formulas.catalogue.prologue import PROLOGUES
from hypkern.formulas.core.rim import MARGINS

_HUGE_PAGES_FROM = 4 << 20  # bytes
_PACKED_FROM = 16  # rows; fewer do not repay packing the right factor


class CpuBackend(CompiledBackend):
    name = "cpu"

    def __init__(self) -> None:
        self.library = library = cpu_library.load()
        library.declare("hk_prefer_huge_pages", ctypes.c_void_p, ctypes.c_int64, returns=None)
        library.declare("hk_multiply", ctypes.c_char_p)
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

    def precompute(self, problem: Problem) -> Problem:
        return problem._replace(u_radial=radial.terms_of(self, problem, problem.u))

    def _sweep(
        self, name: str, problem: Problem, *args: int | bytes, keep_items: bool = False
    ) -> list[Tensor]:
        """Call an entry point, and give the terms that it worked out.

        Those are the queries' and, with `keep_items`, the items', unless the problem has them.
        """
        u, v = problem.u_radial, problem.v_radial
        prologue = self.library.kernel_number(PROLOGUES[problem.coords].forward)
        extra = (prologue, u is None, MARGINS[problem.u.dtype], v is None, MARGINS[problem.v.dtype])
        fresh = []
        if u is None:
            specs = radial.saved_specs(problem)[: 1 + keep_items]
            fresh = [self.empty(shape, dtype, problem.u.device) for shape, dtype in specs]
            problem = problem._replace(u_radial=fresh[0], v_radial=fresh[1] if fresh[1:] else v)
        fields = self.library.problem_fields(problem, problem.product_error)
        self.library.call(name, structs.CPU_PROBLEM.pack(*fields, *extra), *args)
        return fresh

    def scores(self, problem: Problem, out: Tensor) -> list[Tensor]:
        return self._sweep("hk_scores", problem, out.data_ptr(), keep_items=True)

    def softmax_sums(
        self, problem: Problem, skip: Tensor | None, with_total: bool, softmax_backward: bool
    ) -> SoftmaxSums:
        lse = problem.new_empty(problem.u.shape[1])
        total = torch.empty_like(lse) if with_total else None
        buffers = map(address, (skip, lse, total))
        return SoftmaxSums(
            lse, total, self._sweep("hk_softmax", problem, *buffers, keep_items=True)
        )

    def gradients(
        self,
        problem: Problem,
        saved: Sequence[Tensor],
        weights: Tensor | SoftmaxWeights,
        needs: NeedsGrad,
    ) -> Gradients:
        problem, dtype, device = radial.restored(problem, saved), problem.dtype, problem.u.device
        shapes = radial.partial_shapes(problem, needs)
        found = radial.PartialGradients(
            *[None if shape is None else self.empty(shape, dtype, device) for shape in shapes]
        )
        self._sweep("hk_backward", problem, pack_weights(weights), pack_gradients(found))
        return radial.chain_gradients(self, problem, found, needs)

    def topk(self, problem: Problem, k: int, exclude: Tensor | None) -> tuple[Tensor, Tensor]:
        values = problem.new_empty(problem.u.shape[1], k)
        indices = torch.empty_like(values, dtype=torch.int64)
        excluded = (address(exclude), 0 if exclude is None else exclude.shape[1])
        self._sweep("hk_topk", problem, k, *excluded, address(values), address(indices))
        return values, indices

    def count(self, problem: Problem, threshold: Tensor) -> Tensor:
        threshold = threshold.contiguous()
        counts = torch.empty_like(threshold, dtype=torch.int64)
        self._sweep("hk_count", problem, address(threshold), address(counts))
        return counts
