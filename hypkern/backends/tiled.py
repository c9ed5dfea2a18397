"""The catalogue ops as loops over tiles, for backends that take their products from torch."""

import abc
import itertools
import math
from collections.abc import Iterator

import torch
from torch import Tensor

from hypkern.backends.base import Backend
from hypkern.backends.problem import Gradients, Needs, Normaliser, Pairs, Softmax, gradient_shapes

Tile = tuple[slice, slice, slice]  # groups, queries, items


def product_slack(pairs: Pairs) -> float:
    """`pairs.slack`, widened if the user lets torch round the factors of float32 products."""
    library = torch.backends.cuda if pairs.u.rows.is_cuda else torch.backends.mkldnn
    lowered = pairs.dtype == torch.float32 and library.matmul.fp32_precision in ("tf32", "bf16")
    return pairs.slack + (2**-6 if lowered else 0)


def best(values: Tensor, indices: Tensor, k: int) -> tuple[Tensor, Tensor]:
    """The k best of each row, NaN first. Ties keep their order, and −inf gets the index −1."""
    # An ascending sort puts NaN last, on CUDA only if its sign is clear. Reversed twice, it keeps
    # ties in order.
    values = values.masked_fill(values.isnan(), math.nan)
    flipped = values.flip(1).sort(dim=1, stable=True).indices.flip(1)[:, :k]
    order = values.shape[1] - 1 - flipped
    values = values.gather(1, order)
    return values, indices.gather(1, order).masked_fill(values == -math.inf, -1)


def _hits(index: Tensor, items: slice) -> Tensor:
    """A mask over a tile's items that marks those named in each row of `index`."""
    width = items.stop - items.start
    local = index - items.start
    local = local.masked_fill((local < 0) | (local >= width), width)
    mask = torch.zeros((len(index), width + 1), dtype=torch.bool, device=index.device)
    return mask.scatter_(1, local, True)[:, :width]


def tiles(pairs: Pairs, size: int) -> Iterator[Tile]:
    """Tiles of at most `size` pairs, the largest first. One with several groups has them whole."""
    groups, queries, items = pairs.shape
    height = min(queries, max(math.isqrt(size) // 2, size // items, 1))
    width = min(items, size // height)
    steps = (max(size // (height * width), 1), height, width)
    spans = (
        [slice(start, min(start + step, n)) for start in range(0, n, step)]
        for n, step in zip((groups, queries, items), steps, strict=True)
    )
    return itertools.product(*spans)


class TiledBackend(Backend):
    """A subclass says what to do with one tile, which is itself a `Pairs`."""

    @abc.abstractmethod
    def tile_size(self, pairs: Pairs) -> int:
        """How many pairs a tile may hold."""

    @abc.abstractmethod
    def tile_logits(self, tile: Pairs) -> Tensor:
        """[G, B, N] logits."""

    @abc.abstractmethod
    def tile_gradients(self, tile: Pairs, weights: Tensor, needs: Needs) -> Gradients:
        """The gradients of Σ weights · logits."""

    @abc.abstractmethod
    def tile_contenders(self, tile: Pairs, threshold: Tensor, sure_wins: bool) -> Tensor:
        """[B, N] exact logits, with −inf allowed for those surely below `threshold`.

        With `sure_wins`, +inf is allowed for those surely above it.
        """

    def _tiles(self, pairs: Pairs) -> Iterator[Tile]:
        return tiles(pairs, self.tile_size(pairs))

    def _left_out(self, tile: Pairs, skip: Tensor | None, at: Tile) -> Tensor:
        mask = torch.zeros((), dtype=torch.bool, device=tile.u.rows.device)
        if tile.bias is not None:
            mask = tile.bias == -math.inf
        return mask if skip is None else mask | _hits(skip[at[1], None], at[2])

    def scores(self, pairs: Pairs, out: Tensor) -> None:
        out = out.view(pairs.shape)
        for at in self._tiles(pairs):
            out[at] = self.tile_logits(pairs.part(*at))

    def softmax(self, pairs: Pairs, skip: Tensor | None, total: bool, memo: bool) -> Normaliser:
        # Tiles merge in double precision where the device has it: there may be thousands.
        wide = pairs.dtype if pairs.u.rows.is_mps else torch.float64
        sums = pairs.u.radial.new_zeros(pairs.shape[1], dtype=wide)
        lse = sums - math.inf
        for at in self._tiles(pairs):
            tile, queries = pairs.part(*at), at[1]
            logits, left_out = self.tile_logits(tile)[0], self._left_out(tile, skip, at)
            found = torch.where(left_out, logits - math.inf, logits).logsumexp(1)
            lse[queries] = torch.logaddexp(lse[queries], found.to(wide))
            if total:
                sums[queries] += logits.masked_fill(left_out, 0).sum(1)
        return Normaliser(lse.to(pairs.dtype), sums.to(pairs.dtype) if total else None, None)

    def _softmax_weights(self, tile: Pairs, softmax: Softmax, at: Tile) -> Tensor:
        column = at[1], None
        weights = softmax.share[column] * (self.tile_logits(tile) - softmax.lse[column]).exp()
        if softmax.uniform is not None:
            weights += softmax.uniform[column]
        return weights.masked_fill_(self._left_out(tile, softmax.skip, at), 0)

    def gradients(self, pairs: Pairs, weights: Tensor | Softmax, needs: Needs) -> Gradients:
        shapes = gradient_shapes(pairs, needs)
        sums = [None if shape is None else pairs.u.radial.new_zeros(shape) for shape in shapes]
        for at in self._tiles(pairs):
            tile, (groups, queries, items) = pairs.part(*at), at
            if isinstance(weights, Softmax):
                found = self.tile_gradients(tile, self._softmax_weights(tile, weights, at), needs)
            else:
                found = self.tile_gradients(tile, weights[at], needs)
            on_u, on_v = (groups, queries), (groups, items)
            places = (on_u, on_v, (slice(None), *on_u), (slice(None), *on_v), (), (), on_v)
            for whole, place, part in zip(sums, places, found, strict=True):
                if whole is not None and part is not None:
                    whole[place] += part
        return Gradients(*sums)

    def topk(self, pairs: Pairs, k: int, exclude: Tensor | None) -> tuple[Tensor, Tensor]:
        values = pairs.u.radial.new_full((pairs.shape[1], k), -math.inf)
        indices = torch.full_like(values, -1, dtype=torch.int64)
        for at in self._tiles(pairs):
            _, queries, items = at
            found = self.tile_contenders(pairs.part(*at), values[queries, -1].contiguous(), False)
            if exclude is not None:
                found.masked_fill_(_hits(exclude[queries], items), -math.inf)
            names = torch.arange(items.start, items.stop, device=found.device).expand_as(found)
            values[queries], indices[queries] = best(
                torch.cat([values[queries], found], 1), torch.cat([indices[queries], names], 1), k
            )
        return values, indices

    def count(self, pairs: Pairs, threshold: Tensor) -> Tensor:
        counts = torch.zeros_like(threshold, dtype=torch.int64)
        for at in self._tiles(pairs):
            found = self.tile_contenders(pairs.part(*at), threshold[at[1]], True)
            counts[at[1]] += reaches(found, threshold[at[1], None]).sum(1)
        return counts


def reaches(logits: Tensor, threshold: Tensor) -> Tensor:
    """Which logits count against a target that scores `threshold`: ties and NaN do."""
    return ~(logits < threshold) & (logits != -math.inf)
