"""The one evaluator: every model's targets are ranked against the whole catalogue."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, pairwise
from typing import Any

import numpy as np
import torch
from torch import Tensor

from phgr.data.log import Log
from phgr.data.ranges import count_up, groups, offsets_of, owners, slices
from phgr.data.split import Split, Targets
from phgr.metrics import Ranks
from phgr.models import Model
from phgr.models.batch import Batch, count_pairs, unpack
from phgr.world import World

_CPU_CHUNK_EVENTS, _GPU_CHUNK_EVENTS = 4096, 32768
_MOST_EXCLUSIONS = 2**22  # targets times the length of their histories, in one call


@dataclass(frozen=True)
class Chunk:
    """Some histories on the device, whole however long they are.

    Attributes:
        numbers: Which of the `Histories` they are.
        users: Their user vectors, from the last `max_length` events of each.
        events: Their items, end to end.
        tied: As in `Log`, for those events.
        lengths: Each history's number of events.
        longest: The largest of those.
    """

    numbers: np.ndarray
    users: Tensor
    events: Tensor
    tied: Tensor | None
    lengths: Tensor
    longest: int

    @cached_property
    def seen(self) -> Tensor:
        """`[histories, longest]`: the items of each, padded with -1."""
        history, place, _ = unpack(self.lengths, len(self.events))
        seen = self.events.new_full((len(self.lengths), self.longest), -1)
        return seen.index_put_((history, place), self.events)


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

    def encoded(self, model: Model, world: World) -> Iterator[Chunk]:
        """This rank's histories with their user vectors, in chunks of like length.

        The histories go to the device once, and no chunk waits for the one before. All ranks get
        as many chunks, some perhaps empty.
        """
        parts = [everyones[world.rank :: world.size] for everyones in self.groups(world)]
        order = np.concatenate([np.zeros(0, np.int64), *parts])
        lengths = (self.ends - self.starts)[order]
        positions, offsets = slices(self.starts[order], lengths), offsets_of(lengths)
        tied = None if self.tied is None else self.tied[positions]
        tied = tied if tied is not None and tied.any() else None
        recent = np.minimum(lengths, model.config.max_length)
        pairs = count_pairs(tied, offsets[1:] - recent, recent)

        device = world.device
        all_events = torch.from_numpy(self.events[positions]).to(device)
        all_tied = None if tied is None else torch.from_numpy(tied).to(device)
        spans = torch.from_numpy(np.stack([lengths, offsets[1:] - recent, recent])).to(device)
        for numbers, (first, end) in zip(
            parts, pairwise(offsets_of([*map(len, parts)])), strict=True
        ):
            own, events = slice(first, end), slice(offsets[first], offsets[end])
            whole, starts, read = spans[:, own]
            history, place, _ = unpack(read, int(recent[own].sum()))
            at = starts.gather(0, history) + place
            batch = Batch(
                all_events.gather(0, at).long(),
                read,
                None if all_tied is None else all_tied.gather(0, at),
                int(pairs[own].sum()),
                int(recent[own].max(initial=0)),
            )
            with torch.no_grad():
                users = model(batch).index_select(0, batch.last)
            yield Chunk(
                numbers,
                users,
                all_events[events].long(),
                None if all_tied is None else all_tied[events],
                whole,
                int(lengths[own].max(initial=0)),
            )

    def groups(self, world: World) -> list[np.ndarray]:
        """The numbers of all ranks' histories in each chunk."""
        lengths = self.ends - self.starts
        order = np.argsort(lengths, kind="stable")
        events = _CPU_CHUNK_EVENTS if world.device.type == "cpu" else _GPU_CHUNK_EVENTS
        return [order[group] for group in groups(lengths[order], events * world.size)]


@torch.no_grad()
def user_vectors(model: Model, histories: Histories, world: World) -> Tensor:
    """`[histories, dim]` on every rank. The ranks share the work."""
    users = torch.zeros(len(histories.starts), model.config.dim, device=world.device)
    for chunk in histories.encoded(model, world):
        users[world.upload(chunk.numbers)] = chunk.users
    world.sum(users)
    return users


@torch.no_grad()
def rank_targets(
    model: Model, log: Log, targets: Targets, world: World, filters: Sequence[bool]
) -> np.ndarray:
    """Rank each item of each target basket, given its user's earlier baskets.

    The result has a row for each of `filters`, which says whether those baskets' items are left
    out; a target among them then has rank `inf`. The ranks of `world` share the work.
    """
    places = device_ranks(model, log, targets, world, filters).cpu().numpy()
    return np.where(places > 0, places, np.inf)


@torch.no_grad()
def device_ranks(
    model: Model, log: Log, targets: Targets, world: World, filters: Sequence[bool]
) -> Tensor:
    """`rank_targets` on the device, with 0 for `inf`, so that the ranks' parts add up."""
    histories = Histories.of_users(log, targets.users, targets.positions)
    lengths, everyones = histories.ends - histories.starts, histories.groups(world)
    sizes = log.basket_end(targets.positions) - targets.positions
    columns = offsets_of(sizes)

    # With the mean size, a large basket takes several queries, and the others little padding.
    width = max(int(columns[-1]) // max(len(sizes), 1), 1)
    work = [np.zeros((0, 1 + 2 * width), np.int64)]
    for cases in (group[world.rank :: world.size] for group in everyones):
        work.append(_queries(log, targets.positions[cases], columns[cases], width))
    _, *shares = torch.from_numpy(np.concatenate(work)).to(world.device).split([*map(len, work)])

    # The last column takes the padding's ranks.
    ranks = torch.zeros(len(filters), columns[-1] + 1, dtype=torch.long, device=world.device)
    for chunk, group, share in zip(histories.encoded(model, world), everyones, shares, strict=True):
        # The number of parts comes from everyone's cases: all ranks must take as many turns.
        parts = int(1 + sizes[group].sum() * lengths[group].max() // _MOST_EXCLUSIONS)
        for queries in share.tensor_split(parts):
            row, target, column = queries.split([1, width, width], 1)
            for found, filtered in zip(ranks, filters, strict=True):
                found[column] = _rank_in_chunk(model, chunk, row[:, 0], target, filtered)
    world.sum(ranks)
    return ranks[:, :-1]


def _queries(log: Log, positions: np.ndarray, columns: np.ndarray, width: int) -> np.ndarray:
    """The baskets at `positions`, cut into queries of `width` targets and padded with -1.

    A row has its basket's number, the items, and their columns, which count up from `columns`.
    """
    sizes = log.basket_end(positions) - positions
    counts = -(-sizes // width)
    baskets = owners(counts)[:, None]
    places = count_up(counts)[:, None] * width + np.arange(width)
    real = places < sizes[baskets]
    items = log.events[positions[baskets] + places * real]
    padded = (np.where(real, x, -1) for x in (items, columns[baskets] + places))
    return np.concatenate([baskets, *padded], 1)


def _rank_in_chunk(
    model: Model, chunk: Chunk, row: Tensor, target: Tensor, filtered: bool
) -> Tensor:
    """The places of `[rows, M]` targets in the lists of the chunk's histories, or 0 if left out."""
    if not filtered:
        return model.items.rank(chunk.users[row], target, None)
    seen = chunk.seen[row]
    unseen = (seen[:, None] != target[..., None]).all(2)
    return model.items.rank(chunk.users[row], target, seen) * unseen


def evaluate(
    model: Model, split: Split, world: World, rank: Callable[..., np.ndarray] = rank_targets
) -> tuple[dict[str, Any], dict[str, Ranks]]:
    """The `valid`, `test` and `protocol` entries of `metrics.json`, and the ranks behind them.

    `rank` is `rank_targets`, or the evidence's in its place.
    """
    ranks, filters = {}, [True, False] if split.excludes_seen else [False]
    for name, targets in {"valid": split.valid, "test": split.test}.items():
        found = rank(model, split.log, targets, world, filters)
        ranks[name] = Ranks(found[0], found[-1], split.log.basket_events(targets.positions)[0])
    protocol = split.protocol() | {
        "candidates": "all items",
        "excluded": "the history's items" if split.excludes_seen else "nothing",
        "equal_scores": "against the target",
    }
    return {name: ranks[name].metrics() for name in ranks} | {"protocol": protocol}, ranks
