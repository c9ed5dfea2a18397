"""The one evaluator: every model's targets are ranked against the whole catalogue."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np
import torch
from torch import Tensor

from phgr.data.log import Log
from phgr.data.ranges import count_up, groups, offsets_of, owners, slices
from phgr.data.split import Split, Targets
from phgr.metrics import Ranks
from phgr.models import Model
from phgr.models.batch import Batch
from phgr.world import World

_CHUNK_EVENTS = 4096
_MOST_EXCLUSIONS = 2**22  # targets times the length of their histories, in one call


@dataclass(frozen=True)
class Histories:
    """History `i` is `events[starts[i]:ends[i]]`, which is not empty. `tied` is as in `Log`."""

    events: np.ndarray
    starts: np.ndarray
    ends: np.ndarray
    tied: np.ndarray | None = None

    @classmethod
    def of_users(cls, log: Log, users: np.ndarray, ends: np.ndarray | None = None) -> "Histories":
        """These users' events before the positions `ends`, or all of them."""
        ends = log.offsets[1:][users] if ends is None else ends
        return cls(log.events, log.offsets[:-1][users], ends, log.tied)

    @classmethod
    def of_baskets(cls, histories: Sequence[Sequence[Iterable[int]]]) -> "Histories":
        """Histories that are lists of baskets of item indices, put as `Log.in_baskets` does."""
        ordered = [[sorted(set(basket)) for basket in history] for history in histories]
        baskets = list(chain.from_iterable(ordered))
        offsets = offsets_of([sum(map(len, history)) for history in ordered])
        tied = count_up(np.array([len(basket) for basket in baskets], np.int64)) > 0
        events = np.fromiter(chain.from_iterable(baskets), np.int64)
        return cls(events, offsets[:-1], offsets[1:], tied)

    def chunks(self, ranks: int = 1) -> list[np.ndarray]:
        """The histories' numbers, in groups of like length and bounded size."""
        lengths = self.ends - self.starts
        order = np.argsort(lengths, kind="stable")
        return [order[group] for group in groups(lengths[order], _CHUNK_EVENTS * ranks)]

    def encode(self, model: Model, chunk: np.ndarray) -> Tensor:
        """The user vectors of these histories, from the last `max_length` events of each."""
        ends = self.ends[chunk]
        lengths = np.minimum(ends - self.starts[chunk], model.config.max_length)
        positions = slices(ends - lengths, lengths)
        tied = None if self.tied is None else self.tied[positions]
        batch = Batch(self.events[positions], lengths, model.device, tied)
        return model(batch).index_select(0, batch.last)

    def seen(self, chunk: np.ndarray, device: torch.device) -> Tensor:
        """All the items of each of these histories, however old, padded with -1."""
        starts = self.starts[chunk]
        lengths = self.ends[chunk] - starts
        seen = np.full((len(chunk), lengths.max(initial=0)), -1)
        seen[owners(lengths), count_up(lengths)] = self.events[slices(starts, lengths)]
        return torch.from_numpy(seen).to(device)


@torch.no_grad()
def rank_targets(
    model: Model, log: Log, targets: Targets, world: World, filters: Sequence[bool]
) -> np.ndarray:
    """Rank each item of each target basket, given its user's earlier baskets.

    The result has a row for each of `filters`, which says whether those baskets' items are left
    out; a target among them then has rank `inf`. The ranks of `world` share the work.
    """
    histories = Histories.of_users(log, targets.users, targets.positions)
    lengths = histories.ends - histories.starts
    sizes = log.basket_end(targets.positions) - targets.positions
    columns = offsets_of(sizes)
    ranks = torch.zeros(len(filters), columns[-1], dtype=torch.long, device=world.device)
    for everyones in histories.chunks(world.size):
        chunk = everyones[world.rank :: world.size].copy()
        users = histories.encode(model, chunk)
        seen = histories.seen(chunk, world.device) if any(filters) else None
        rows, positions = log.basket_events(targets.positions[chunk])
        work = np.stack([rows, log.events[positions], slices(columns[chunk], sizes[chunk])])
        # The number of parts comes from everyone's cases: all ranks must take as many turns.
        parts = 1 + sizes[everyones].sum() * lengths[everyones].max() // _MOST_EXCLUSIONS
        for row, target, column in torch.from_numpy(work).to(world.device).tensor_split(parts, 1):
            for found, filtered in zip(ranks, filters, strict=True):
                exclude = seen[row] if filtered and seen is not None else None
                rank = model.items.rank(users[row], target, exclude)
                if exclude is not None:  # 0 stands for a miss, so that the ranks' parts add up
                    rank = rank * (exclude != target[:, None]).all(1)
                found[column] = rank
    world.sum(ranks)
    places = ranks.cpu().numpy()
    return np.where(places > 0, places, np.inf)


def evaluate(model: Model, split: Split, world: World) -> tuple[dict[str, Any], dict[str, Ranks]]:
    """The `valid`, `test` and `protocol` entries of `metrics.json`, and the ranks behind them."""
    ranks, filters = {}, [True, False] if split.excludes_seen else [False]
    for name, targets in {"valid": split.valid, "test": split.test}.items():
        found = rank_targets(model, split.log, targets, world, filters)
        ranks[name] = Ranks(found[0], found[-1], split.log.basket_events(targets.positions)[0])
    protocol = split.protocol() | {
        "candidates": "all items",
        "excluded": "the history's items" if split.excludes_seen else "nothing",
        "equal_scores": "against the target",
    }
    return {name: ranks[name].metrics() for name in ranks} | {"protocol": protocol}, ranks
