"""The rules of top-k and rank, on logits that are held in a tensor."""

import math

import torch
from torch import Tensor

from hypkern.backends.tiling import Tile


def best(values: Tensor, indices: Tensor, k: int) -> tuple[Tensor, Tensor]:
    """The k best of each row, NaN first. Ties keep their order, and −inf gets the index −1."""
    # An ascending sort puts NaN last, on CUDA only if its sign is clear. Reversed twice, it keeps
    # ties in order.
    values = values.masked_fill(values.isnan(), math.nan)
    flipped = values.flip(1).sort(dim=1, stable=True).indices.flip(1)[:, :k]
    order = values.shape[1] - 1 - flipped
    values = values.gather(1, order)
    return values, indices.gather(1, order).masked_fill(values == -math.inf, -1)


def reaches(logits: Tensor, threshold: Tensor) -> Tensor:
    """Which logits count against a target that scores `threshold`: ties and NaN do."""
    return ~(logits < threshold) & (logits != -math.inf)


def counts_from(tallies: Tensor) -> Tensor:
    """How many items reach each of M ascending thresholds, from how many reach exactly 0 to M."""
    sums = tallies.cumsum(1)
    return sums[:, -1:] - sums[:, :-1]


def listed(index: Tensor, items: int) -> Tensor:
    """The [B, items] mask of the items that each row of `index` names; −1 names none."""
    blank = torch.zeros((index.shape[0], items + 1), dtype=torch.bool, device=index.device)
    return blank.scatter(1, index.long() + 1, True)[:, 1:]


def listed_in(tile: Tile, index: Tensor) -> Tensor:
    """The mask of the tile's pairs whose item is in their query's row of `index`."""
    local, width = index[tile.queries] - tile.items.start, tile.items.stop - tile.items.start
    return listed(local.masked_fill((local < 0) | (local >= width), -1), width)


def without(logits: Tensor, exclude: Tensor | None) -> Tensor:
    """Logits [B, N] with −inf for the items that `exclude` [B, M] names."""
    if exclude is None:
        return logits
    return logits.masked_fill(listed(exclude, logits.shape[1]), -math.inf)
