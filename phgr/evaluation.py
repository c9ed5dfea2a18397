"""The one evaluator: every model's targets are ranked against the whole catalogue."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from phgr.data.log import Log
from phgr.data.split import Split, Targets
from phgr.metrics import Ranks
from phgr.models import Model
from phgr.models.batch import Batch, count_up, slices
from phgr.world import World

_CHUNK_EVENTS = 4096


@dataclass(frozen=True)
class Histories:
    """History `i` is `events[starts[i]:ends[i]]`, which is not empty."""

    events: np.ndarray
    starts: np.ndarray
    ends: np.ndarray

    def chunks(self, ranks: int = 1) -> list[np.ndarray]:
        """The histories' numbers, in groups of like length and bounded size."""
        order = np.argsort(self.ends - self.starts, kind="stable")
        filled = np.cumsum((self.ends - self.starts)[order]) // (_CHUNK_EVENTS * ranks)
        return np.split(order, np.flatnonzero(np.diff(filled)) + 1) if len(order) else []

    def encode(self, model: Model, chunk: np.ndarray) -> Tensor:
        """The user vectors of these histories, from the last `max_length` events of each."""
        ends = self.ends[chunk]
        lengths = np.minimum(ends - self.starts[chunk], model.config.max_length)
        batch = Batch(self.events[slices(ends - lengths, lengths)], lengths, model.device)
        return model(batch).index_select(0, batch.last)

    def seen(self, chunk: np.ndarray, device: torch.device) -> Tensor:
        """All the items of each of these histories, however old, padded with -1."""
        starts = self.starts[chunk]
        lengths = self.ends[chunk] - starts
        seen = np.full((len(chunk), lengths.max(initial=0)), -1)
        rows = np.repeat(np.arange(len(chunk)), lengths)
        seen[rows, count_up(lengths)] = self.events[slices(starts, lengths)]
        return torch.from_numpy(seen).to(device)


@torch.no_grad()
def rank_targets(
    model: Model, log: Log, targets: Targets, world: World, filters: Sequence[bool] = (True, False)
) -> np.ndarray:
    """Rank each target given all its user's earlier events. The ranks share the work.

    The result has a row for each of `filters`, which says whether those events' items are left out.
    """
    histories = Histories(log.events, log.offsets[targets.users], targets.positions)
    ranks = torch.zeros(len(filters), len(targets), dtype=torch.long, device=world.device)
    for everyones in histories.chunks(world.size):
        chunk = everyones[world.rank :: world.size].copy()
        users = histories.encode(model, chunk)
        target = torch.as_tensor(log.events[targets.positions[chunk]], device=world.device).long()
        for row, filtered in zip(ranks, filters, strict=True):
            seen = histories.seen(chunk, world.device) if filtered else None
            row[chunk] = model.items.rank(users, target, seen)
    world.sum(ranks)
    return ranks.cpu().numpy()


def evaluate(model: Model, split: Split, world: World) -> tuple[dict[str, Any], dict[str, Ranks]]:
    """The `valid`, `test` and `protocol` entries of `metrics.json`, and the ranks behind them."""
    parts = {"valid": split.valid, "test": split.test}
    ranks = {name: Ranks(*rank_targets(model, split.log, parts[name], world)) for name in parts}
    protocol = split.protocol() | {
        "candidates": "all items",
        "excluded": "the history's items, never the target",
        "ties": "against the target",
    }
    return {name: ranks[name].metrics() for name in parts} | {"protocol": protocol}, ranks
