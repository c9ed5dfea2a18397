"""The `cuda` backend: torch's matrix product, one tile at a time, and CUDA C++ for all else.

csrc/hypkern.h says how the results build up from tile to tile.
"""

import ctypes
import math
import random
import struct
from collections.abc import Iterator, Sequence
from typing import Any

import torch
from torch import Tensor

from hypkern.backends.base import Backend, Runner
from hypkern.backends.layout import Layout
from hypkern.backends.native.abi import Library, address, locate, pack_gradients, pack_weights
from hypkern.backends.problem import Gradients, Needs, Normaliser, Pairs, Softmax
from hypkern.backends.tiled import Tile, best, product_slack, tiles

TILE_BYTES = 32 << 20  # of dot products; the L2 cache of a data-centre card holds them
_BUSY_WARPS = 4096  # enough to fill a large card
_SHORTEST_PART = 1024  # items: a word of marks for each lane
_WARP, _PATCH_QUERIES, _PATCH_ITEMS = 32, 32, 128  # as in csrc/cuda/tile.h

_TILE = struct.Struct("3P3q")


def _pieces(count: int, size: int) -> int:
    return -(-count // size)


def _current_stream() -> int:
    # The public way builds a Stream object, which takes longer than the launch.
    return torch._C._cuda_getCurrentRawStream(torch.cuda.current_device())


class _Sweep:
    """The tiles of one problem, and the buffers that they share."""

    def __init__(self, library: Library, pairs: Pairs, shortest_part: int = 0) -> None:
        self.library, self.pairs = library, pairs
        (_, queries, items), width = pairs.shape, max(pairs.u.rows.shape[-1], _WARP)
        # A thin tile is smaller, so that its copies of rows and its sums fit the same budget.
        size = TILE_BYTES // pairs.dtype.itemsize * min(queries, items, width) // width
        self.tiles = list(tiles(pairs, max(size, 1)))
        groups, height, length = (span.stop for span in self.tiles[0])
        self._products = pairs.u.radial.new_empty(groups * height * length)
        words = height * _pieces(length, _WARP) + length * _pieces(height, _WARP)
        self._marks = self._products.new_empty(groups * words, dtype=torch.int32)
        most = length // max(shortest_part, _SHORTEST_PART)
        self.parts = max(min(_BUSY_WARPS // (groups * queries), most), 1)
        self._slack = product_slack(pairs)

    def _staged(self, rows: Tensor) -> Tensor:
        return rows.to(self.pairs.dtype).contiguous()

    def __iter__(self) -> Iterator[Tile]:
        """Each tile's place. Meanwhile `tile` and `products` belong to it."""
        for at in self.tiles:
            tile = self.pairs.part(*at)
            u, v = (side._replace(rows=self._staged(side.rows)) for side in (tile.u, tile.v))
            self.tile, self._first_item = tile._replace(u=u, v=v), at[2].start
            self.products = self._products[: math.prod(tile.shape)].view(tile.shape)
            torch.bmm(u.rows, v.rows.mT, out=self.products)  # autocast leaves `out` alone
            yield at

    def call(self, name: str, *args: int | bytes, thresholds: Tensor | None = None) -> None:
        """Queue an entry point's kernels for the current tile."""
        buffers = map(address, (self.products, self._marks, thresholds))
        extra = _TILE.pack(*buffers, self._first_item, self.pairs.shape[2], self.parts)
        with torch.cuda.device_of(self.products):
            self.library.call(name, self.library.pack_pairs(self.tile, self._slack) + extra, *args)


def _rows(tensor: Tensor | None, queries: slice) -> Tensor | None:
    return None if tensor is None else tensor[queries]


class CudaBackend(Backend):
    name = "cuda"

    def __init__(self, library: Library | None = None) -> None:
        super().__init__()
        self.library = library or Library(locate("_cuda"), _current_stream)
        self.library.dll.hk_probe.restype = ctypes.c_char_p

    def obstacle(self, device: torch.device) -> str | None:
        if device.type != "cuda" or torch.version.cuda is None:
            return "it takes tensors on an NVIDIA GPU"
        with torch.cuda.device(device):
            failure = self.library.dll.hk_probe()
        advice = "reinstall hypkern with an nvcc that knows this card"
        return f"{failure.decode()}; {advice}" if failure else None

    def bind(self, layout: Layout) -> Runner:
        run, index_of_device = self.library.bind(layout), layout.device.index

        def run_on_device(operands: Sequence[Any], index: Tensor | None) -> None:
            if index_of_device is None or index_of_device == torch.cuda.current_device():
                return run(operands, index)
            with torch.cuda.device(index_of_device):
                return run(operands, index)

        return run_on_device

    def scores(self, pairs: Pairs, out: Tensor) -> None:
        sweep, out = _Sweep(self.library, pairs), out.view(pairs.shape)
        for at in sweep:
            sweep.call("hk_scores", address(out[at]))

    def softmax(self, pairs: Pairs, skip: Tensor | None, total: bool, memo: bool) -> Normaliser:
        sweep = _Sweep(self.library, pairs)
        running = pairs.u.radial.new_zeros((pairs.shape[1], sweep.parts, 2), dtype=torch.float64)
        tops, sums = running.unbind(2)
        tops.fill_(-math.inf)
        totals = running.new_zeros(tops.shape) if total else None
        for _, queries, _ in sweep:
            sweep.call("hk_softmax", *(address(_rows(x, queries)) for x in (skip, running, totals)))
        lse = (tops + sums.log()).logsumexp(1).to(pairs.dtype)
        return Normaliser(lse, None if totals is None else totals.sum(1).to(pairs.dtype), None)

    def gradients(self, pairs: Pairs, weights: Tensor | Softmax, needs: Needs) -> Gradients:
        sweep, like, fields = _Sweep(self.library, pairs), pairs.u.radial, len(pairs.u.radial)
        u = like.new_zeros(pairs.u.rows.shape) if needs.u else None
        v = like.new_zeros(pairs.v.rows.shape) if needs.v else None
        u_sums = like.new_zeros((fields + 2, *pairs.u.rows.shape[:2]))
        v_sums = like.new_zeros((fields + 1, *pairs.v.rows.shape[:2]))
        for at in sweep:
            (groups, queries, items), (count, height, length) = at, sweep.tile.shape
            own_u = None if u is None else u[groups, queries]
            own_v = None if v is None else v[groups, items]
            u_parts = like.new_empty((_pieces(length, _PATCH_ITEMS), fields + 2, count, height))
            v_parts = like.new_empty((_pieces(height, _PATCH_QUERIES), fields + 1, count, length))
            if isinstance(weights, Softmax):
                own = pack_weights(Softmax._make(_rows(x, queries) for x in weights))
            else:
                own = pack_weights(weights[at])
            out = Gradients(own_u, own_v, u_parts, v_parts, None, None, None)
            sweep.call("hk_pull_back", own, pack_gradients(out))
            u_sums[:, groups, queries].add_(u_parts.sum(0))
            v_sums[:, groups, items].add_(v_parts.sum(0))
            if own_u is not None:
                own_u.baddbmm_(sweep.products, sweep.tile.v.rows)
            if own_v is not None:
                own_v.baddbmm_(sweep.products.mT, sweep.tile.u.rows)
        c, scale = (sums.sum() for sums in u_sums[fields:])
        bias = v_sums[fields].clone() if needs.bias else None
        return Gradients(u, v, u_sums[:fields], v_sums[:fields], c, scale, bias)

    def topk(self, pairs: Pairs, k: int, exclude: Tensor | None) -> tuple[Tensor, Tensor]:
        sweep = _Sweep(self.library, pairs, shortest_part=8 * k)
        values = pairs.u.radial.new_full((pairs.shape[1], sweep.parts, k), -math.inf)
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

    def count(self, pairs: Pairs, threshold: Tensor) -> Tensor:
        sweep, threshold = _Sweep(self.library, pairs), threshold.contiguous()
        counts = torch.zeros_like(threshold, dtype=torch.int64)
        for _, queries, _ in sweep:
            sweep.call("hk_count", address(threshold[queries]), address(counts[queries]))
        return counts
