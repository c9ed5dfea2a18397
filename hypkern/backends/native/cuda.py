"""The `cuda` backend: torch's matrix product, one tile at a time, and CUDA C++ for all else.

csrc/hypkern.h says how the results build up from tile to tile.
"""

import itertools
import math
import random
from collections.abc import Iterable, Iterator, Sequence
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

# Of dot products. With the buffers that go with them, a step stays within 150 MiB.
TILE_BYTES = 112 << 20
_PAIRS_PER_MARK_BYTE = 4  # a pair has one bit for its query and one for its item
_BUSY_WARPS = 8192  # enough to fill a large card
_SHORTEST_PART = 1024  # items: a word of marks for each lane
_WARP, _PATCH_QUERIES, _PATCH_ITEMS = 32, 32, 128  # as in csrc/cuda/tile.h


def _pieces(count: int, size: int) -> int:
    return -(-count // size)


class _Sweep:
    """The tiles of one problem, and the buffers that they share.

    If `out` [G, B, N] is given, the products go straight into it, so tiles can be far larger. In a
    tile, `parts` warps share each query, and each has at least `shortest_part` items.
    """

    def __init__(
        self, library: Library, problem: Problem, shortest_part: int = 0, out: Tensor | None = None
    ) -> None:
        self.library, self.problem = library, problem
        (_, queries, items), d = problem.shape, max(problem.u.shape[-1], _WARP)
        # A thin tile is smaller, so that its copies of rows and its sums fit the same budget.
        size = max(TILE_BYTES // problem.dtype.itemsize * min(queries, items, d) // d, 1)
        self._out = out if min(queries, items) >= d and items * d <= 4 * size else None
        if self._out is not None:
            size = max(TILE_BYTES * _PAIRS_PER_MARK_BYTE, items)
        self.tiles = list(tiles(problem, size, whole_rows=self._out is not None))
        groups, block_m, block_n = (axis.stop for axis in self.tiles[0])
        self._products = problem.new_empty(groups * block_m * block_n if self._out is None else 0)
        words = block_m * _pieces(block_n, _WARP) + block_n * _pieces(block_m, _WARP)
        self._marks = self._products.new_empty(groups * words, dtype=torch.int32)
        most = block_n // max(shortest_part, _SHORTEST_PART)
        self.parts = max(min(_pieces(_BUSY_WARPS, groups * block_m), most), 1)
        self._product_error = torch_product_error(problem)

    def _staged(self, rows: Tensor) -> Tensor:
        return rows.to(self.problem.dtype).contiguous()

    def over(self, places: Iterable[Tile]) -> Iterator[Tile]:
        """Each of these tiles' places. Meanwhile `tile` and `products` belong to it."""
        for at in places:
            tile = self.problem.part(*at)
            u, v = self._staged(tile.u), self._staged(tile.v)
            self.tile, self._first_item = tile._replace(u=u, v=v), at.items.start
            if self._out is None:
                self.products = self._products[: math.prod(tile.shape)].view(tile.shape)
            else:
                self.products = self._out[tuple(at)]
            torch.bmm(u, v.mT, out=self.products)  # autocast leaves `out` alone
            yield at

    def __iter__(self) -> Iterator[Tile]:
        return self.over(self.tiles)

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


def _tile_gradients(
    sweep: _Sweep, at: Tile, weights: Tensor | SoftmaxWeights, u: Tensor | None, v: Tensor | None
) -> tuple[Tensor, Tensor]:
    """Add the current tile's part to the rows' gradients `u` and `v`, and give its other sums.

    Those are for each query's terms, c and scale, and for each item's terms and bias.
    """
    tile = sweep.tile
    groups, queries, items = tile.shape
    u_parts = tile.new_empty(_pieces(items, _PATCH_ITEMS), FIELDS + 2, groups, queries)
    v_parts = tile.new_empty(_pieces(queries, _PATCH_QUERIES), FIELDS + 1, groups, items)
    if isinstance(weights, SoftmaxWeights):
        own = pack_weights(SoftmaxWeights._make(_rows(x, at.queries) for x in weights))
    else:
        own = pack_weights(weights[tuple(at)])
    out = PartialGradients(u, v, u_parts, v_parts, None, None, None)
    sweep.call("hk_backward", own, pack_gradients(out))
    if u is not None:
        u.baddbmm_(sweep.products, tile.v)
    if v is not None:
        v.baddbmm_(sweep.products.mT, tile.u)
    return u_parts.sum(0), v_parts.sum(0)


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
        out = out.view(problem.shape)
        sweep = _Sweep(self.library, self.precompute(problem), out=out)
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
        problem = radial.restored(problem, saved)
        sweep, zeros, (groups, queries, items) = (
            _Sweep(self.library, problem),
            saved[0].new_zeros,
            problem.shape,
        )
        u, v = (
            zeros(problem.u.shape) if needs.u else None,
            zeros(problem.v.shape) if needs.v else None,
        )
        bias = zeros((groups, items)) if needs.bias else None
        u_sums, c_of_items = zeros((FIELDS + 2, groups, queries)), zeros(())

        def column(at: Tile) -> tuple[int, int]:
            return at.groups.start, at.items.start

        # A column of tiles at a time, so that the sums for the items' terms never exist in full.
        for _, places in itertools.groupby(sorted(sweep.tiles, key=column), column):
            v_sums: Any = 0
            for at in sweep.over(places):
                own_u = None if u is None else u[at.groups, at.queries]
                own_v = None if v is None else v[at.groups, at.items]
                of_queries, of_items = _tile_gradients(sweep, at, weights, own_u, own_v)
                u_sums[:, at.groups, at.queries] += of_queries
                v_sums = of_items.add_(v_sums)
            if bias is not None:
                bias[at.groups, at.items] = v_sums[FIELDS]
            found = PartialGradients(None, own_v, None, v_sums[:FIELDS], c_of_items, None, None)
            chained = radial.chain_gradients(self, problem.part(*at), found, needs).c
            c_of_items = c_of_items if chained is None else chained
        c, scale = (sums.sum() for sums in u_sums[FIELDS:])
        found = PartialGradients(u, v, u_sums[:FIELDS], None, c + c_of_items, scale, bias)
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
