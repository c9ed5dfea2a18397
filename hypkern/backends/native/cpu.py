"""The `cpu` backend: vectorised, threaded C++ with its own matrix product."""

import ctypes
import struct
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from hypkern.backends.base import Backend, Runner
from hypkern.backends.layout import Layout
from hypkern.backends.native.abi import (
    DTYPES,
    Library,
    address,
    locate,
    pack_gradients,
    pack_weights,
)
from hypkern.backends.problem import Gradients, Needs, Normaliser, Pairs, Softmax, gradient_shapes

# One library for each instruction set. torch has probed the CPU, and obeys ATEN_CPU_CAPABILITY.
_LIBRARIES = {"AVX512": "_cpu_avx512", "AVX2": "_cpu_avx2"}
_HUGE_PAGES_FROM = 4 << 20  # bytes
_PRODUCT = struct.Struct("5q" + 2 * "P3q" + "P")
_EDGES = struct.Struct("4q5P")
_PACKED_FROM = 16  # rows; fewer do not repay packing the right factor


class CpuBackend(Backend):
    name, fuses_prologue = "cpu", True

    def __init__(self) -> None:
        super().__init__()
        module = _LIBRARIES.get(torch.backends.cpu.get_cpu_capability(), "_cpu")
        self.library = Library(locate(module), torch.get_num_threads)
        self._prefer_huge_pages = self.library.dll.hk_prefer_huge_pages
        self._prefer_huge_pages.argtypes = (ctypes.c_void_p, ctypes.c_int64)
        self.library.dll.hk_multiply.restype = ctypes.c_char_p
        self.library.dll.hk_sum_over_edges.restype = ctypes.c_char_p

    def obstacle(self, device: torch.device) -> str | None:
        return None if device.type == "cpu" else "it takes CPU tensors"

    def empty(self, shape: Sequence[int], dtype: torch.dtype, device: torch.device) -> Tensor:
        sizes: Any = shape or [()]  # unpacked, they are parsed faster
        out = torch.empty(*sizes, dtype=dtype, device=device)
        if out.nbytes >= _HUGE_PAGES_FROM:
            self._prefer_huge_pages(out.data_ptr(), out.nbytes)
        return out

    def bind(self, layout: Layout) -> Runner:
        return self.library.bind(layout)

    def multiply(self, a: Tensor, b: Tensor, out: Tensor) -> None:
        (rows, depth), columns = a.shape, b.shape[1]
        if rows < _PACKED_FROM or not (rows and depth and columns):
            return super().multiply(a, b, out)
        sizes = (torch.get_num_threads(), b.dtype == torch.float64, rows, depth, columns)
        factors = [each for x in (a, b) for each in (x.data_ptr(), DTYPES[x.dtype], *x.stride())]
        self.library.call("hk_multiply", _PRODUCT.pack(*sizes, *factors, out.data_ptr()))

    def sum_over_edges(
        self, table: Tensor, weights: Tensor, source: Tensor, target: Tensor, size: int
    ) -> Tensor:
        out = self.empty((size, table.shape[1]), table.dtype, table.device)
        sizes = (torch.get_num_threads(), weights.numel(), *out.shape)
        pointers = map(address, (table, weights, source, target, out))
        self.library.call("hk_sum_over_edges", _EDGES.pack(*sizes, *pointers))
        return out

    def _call(self, name: str, pairs: Pairs, *args: int | bytes) -> None:
        self.library.call(name, self.library.pack_pairs(pairs), *args)

    def scores(self, pairs: Pairs, out: Tensor) -> None:
        self._call("hk_scores", pairs, out.data_ptr())

    def softmax(self, pairs: Pairs, skip: Tensor | None, total: bool, memo: bool) -> Normaliser:
        lse = pairs.u.radial.new_empty(pairs.shape[1])
        sums = torch.empty_like(lse) if total else None
        self._call("hk_softmax", pairs, address(skip), address(lse), address(sums))
        return Normaliser(lse, sums, None)

    def gradients(self, pairs: Pairs, weights: Tensor | Softmax, needs: Needs) -> Gradients:
        dtype, device = pairs.dtype, pairs.u.rows.device
        shapes = gradient_shapes(pairs, needs)
        out = Gradients(*[None if s is None else self.empty(s, dtype, device) for s in shapes])
        self._call("hk_pull_back", pairs, pack_weights(weights), pack_gradients(out))
        return out

    def topk(self, pairs: Pairs, k: int, exclude: Tensor | None) -> tuple[Tensor, Tensor]:
        values = pairs.u.radial.new_empty((pairs.shape[1], k))
        indices = torch.empty_like(values, dtype=torch.int64)
        excluded = (address(exclude), 0 if exclude is None else exclude.shape[1])
        self._call("hk_topk", pairs, k, *excluded, address(values), address(indices))
        return values, indices

    def count(self, pairs: Pairs, threshold: Tensor) -> Tensor:
        threshold = threshold.contiguous()
        counts = torch.empty_like(threshold, dtype=torch.int64)
        self._call("hk_count", pairs, address(threshold), address(counts))
        return counts
