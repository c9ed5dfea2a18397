"""The `cuda` backend: torch's matrix product, one tile at a time, and CUDA C++ for all else.

csrc/hypkern.h says how the results build up from tile to tile.
"""

import math
import random
from collections.abc import Iterator, Sequence
from typing import Any

import torch
from torch import Tensor

from hypkern import torch_private
from hypkern.backends import radial
from hypkern.backends.base import CompiledBackend, Launch
from hypkern.backends.layout import Layout
from hypkern.backends.native.library import Library, locate
from hypkern.backends.native.structs import CUDA_TILE, address, pack_gradients, pack_weights
from hypkern.backends.ordering import best
from hypkern.backends.problem import Gradients, NeedsGrad, Problem, SoftmaxSums, SoftmaxWeights
from hypkern.backends.radial import FIELDS, PartialGradients
from hypkern.backends.tiling import Tile, tiles, torch_product_error

TILE_BYTES = 32 << 20  # of dot products; the L2 cache of a data-centre card holds them
_BUSY_WARPS = 4096  # enough to fill a large card
_SHORTEST_PART = 1024  # items: a word of marks for each lane
_WARP, _PATCH_QUERIES, _PATCH_ITEMS = 32, 32, 128  # as in csrc/cuda/tile.h


def _pieces(count: int, size: int) -> int:
    return -(-count // size)


class _Sweep:
    """The tiles of one problem, and the buffers that they share."""

    def __init__(self, library: Library, problem: Problem, shortest_part: int = 0) -> None:
        self.library, self.problem = library, problem
        (_, queries, items), width = problem.shape, max(problem.u.shape[-1], _WARP)
        # A thin tile is smaller, so that its copies of rows and its sums fit the same budget.
        size = TILE_BYTES // problem.dtype.itemsize * min(queries, items, width) // width
        self.tiles = list(tiles(problem, max(size, 1)))
        groups, height, length = (span.stop for span in self.tiles[0])
        self._products = problem.new_empty(groups * height * length)
        words = height * _pieces(length, _WARP) + length * _pieces(height, _WARP)
        self._marks = self._products.new_empty(groups * words, dtype=torch.int32)
        most = length // max(shortest_part, _SHORTEST_PART)
        self.parts = max(min(_BUSY_WARPS // (groups * queries), most), 1)
        self._product_error = torch_product_error(problem)

    def _staged(self, rows: Tensor) -> Tensor:
        return rows.to(self.problem.dtype).contiguous()

    def __iter__(self) -> Iterator[Tile]:
        """Each tile's place. Meanwhile `tile` and `products` belong to it."""
        for at in self.tiles:
            tile = self.problem.part(*at)
            u, v = self._staged(tile.u), self._staged(tile.v)
            self.tile, self._first_item = tile._replace(u=u, v=v), at.items.start
            self.products = self._products[: math.prod(tile.shape)].view(tile.shape)
            torch.bmm(u, v.mT, out=self.products)  # autocast leaves `out` alone
            yield at

    def call(self, name: str, *args: int | bytes, thresholds: Tensor | None = None) -> None:
        """Queue an entry point's kernels for the current tile."""
        buffers = map(address, (self.products, self._marks, thresholds))
        fields = self.library.problem_fields(self.tile, self._product_error)
        tile = CUDA_TILE.pack(
            *fields, *buffers, self._first_item, self.problem.shape[2], self.parts
        )
        with torch.cuda.device_of(self.products):
            self.library.call(name, tile, *args)


def _rows(tensor: Tensor | None, queries: slice) -> Tensor | None:
    return None if tensor is None else tensor[queries]


class CudaBackend(CompiledBackend):
    name = "cuda"

    def __init__(self, library: Library | None = None) -> None:
        self.library = library or Library(locate("_cuda"), torch_private.current_cuda_stream)
        self.library.declare("hk_probe")

    def unavailable_reason(self, device: torch.device) -> str | None:
        if device.type != "cuda" or torch.version.cuda is None:
            return "it takes tensors on an NVIDIA GPU"
        with torch.cuda.device(device):
            failure = self.library.dll.hk_probe()
        advice = "reinstall hypkern with an nvcc that knows this card"
        return f"{failure.decode()}; {advice}" if failure else None

    def bind(self, layout: Layout) -> Launch:
        run, index_of_device = self.library.bind(layout), layout.device.index

        def run_on_device(
            operands: Sequence[Any], shape: Sequence[int], index: Tensor | None
        ) -> None:
            if index_of_device is None or index_of_device == torch.cuda.current_device():
                return run(operands, shape, index)
            with torch.cuda.device(index_of_device):
                return run(operands, shape, index)

        return run_on_device

    def scores(self, problem: Problem, out: Tensor) -> list[Tensor]:
        sweep, out = _Sweep(self.library, self.precompute(problem)), out.view(problem.shape)
        for at in sweep:
            sweep.call("hk_scores", address(out[tuple(at)]))
        return radial.to_save(problem, sweep.problem)

    def softmax_sums(
        self, problem: Problem, skip: Tensor | None, with_total: bool, softmax_backward: bool
    ) -> SoftmaxSums:
        sweep = _Sweep(self.library, self.precompute(problem))
        running = problem.u.new_zeros((problem.shape[1], sweep.parts, 2), dtype=torch.float64)
        tops, sums = running.unbind(2)
        tops.fill_(-math.inf)
        totals = running.new_zeros(tops.shape) if with_total else None
        for _, queries, _ in sweep:
            sweep.call("hk_softmax", *(address(_rows(x, queries)) for x in (skip, running, totals)))
        lse = (tops + sums.log()).logsumexp(1).to(problem.dtype)
        total = None if totals is None else totals.sum(1).to(problem.dtype)
        return SoftmaxSums(lse, total, radial.to_save(problem, sweep.problem))

    def gradients(
        self,
        problem: Problem,
        saved: Sequence[Tensor],
        weights: Tensor | SoftmaxWeights,
        needs: NeedsGrad,
    ) -> Gradients:
        sweep, like = _Sweep(self.library, radial.restored(problem, saved)), saved[0]
        u = like.new_zeros(problem.u.shape) if needs.u else None
        v = like.new_zeros(problem.v.shape) if needs.v else None
        u_sums = like.new_zeros((FIELDS + 2, *problem.u.shape[:2]))
        v_sums = like.new_zeros((FIELDS + 1, *problem.v.shape[:2]))
        for at in sweep:
            (groups, queries, items), (count, height, length) = at, sweep.tile.shape
            own_u = None if u is None else u[groups, queries]
            own_v = None if v is None else v[groups, items]
            u_parts = like.new_empty((_pieces(length, _PATCH_ITEMS), FIELDS + 2, count, height))
            v_parts = like.new_empty((_pieces(height, _PATCH_QUERIES), FIELDS + 1, count, length))
            if isinstance(weights, SoftmaxWeights):
                own = pack_weights(SoftmaxWeights._make(_rows(x, queries) for x in weights))
            else:
                own = pack_weights(weights[tuple(at)])
            out = PartialGradients(own_u, own_v, u_parts, v_parts, None, None, None)
            sweep.call("hk_backward", own, pack_gradients(out))
            u_sums[:, groups, queries].add_(u_parts.sum(0))
            v_sums[:, groups, items].add_(v_parts.sum(0))
            if own_u is not None:
                own_u.baddbmm_(sweep.products, sweep.tile.v)
            if own_v is not None:
                own_v.baddbmm_(sweep.products.mT, sweep.tile.u)
        c, scale = (sums.sum() for sums in u_sums[FIELDS:])
        bias = v_sums[FIELDS].clone() if needs.bias else None
        found = PartialGradients(u, v, u_sums[:FIELDS], v_sums[:FIELDS], c, scale, bias)
        return radial.chain_gradients(self, problem, found, needs)

    def topk(self, problem: Problem, k: int, exclude: Tensor | None) -> tuple[Tensor, Tensor]:
        sweep = _Sweep(self.library, self.precompute(problem), shortest_part=8 * k)
        values = problem.new_empty(problem.shape[1], sweep.parts, k).fill_(-math.inf)
        indices = torch.full_like(values, -1, dtype=torch.int64)
        excluded = 0 if exclude is None else exclude.shape[1]
        # In this order thresholds rise fast even if the catalogue is sorted from worst to best.
        random.Random(0).shuffle(sweep.tiles)
        for _, queries, _ in sweep:
            heaps = values[queries], indices[queries]
            skipped, reached = address(_rows(exclude, queries)), heaps[0][:, :, 0].amax(1)
            sweep.call("hk_topk", k, skipped, excluded, *map(address, heaps), thresholds=reached)
        indices, order = indices.flatten(1).sort(1)
        return best(values.flatten(1).gather(1, order), indices, k)

    def count(self, problem: Problem, threshold: Tensor) -> Tensor:
        sweep, threshold = _Sweep(self.library, problem), threshold.contiguous()
        counts = torch.zeros_like(threshold, dtype=torch.int64)
        for _, queries, _ in sweep:
            sweep.call("hk_count", address(threshold[queries]), address(counts[queries]))
        return counts
