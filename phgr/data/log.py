"""A log in memory: every history, end to end, in one flat integer array."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import compress, pairwise
from typing import Any

import numpy as np

from phgr.data.ranges import offsets_of, owners, slices
from phgr.errors import PhgrError


@dataclass(frozen=True, eq=False, repr=False)
class Log:
    """Histories, oldest event first. User `u`'s is `events[offsets[u]:offsets[u + 1]]`.

    Attributes:
        users: User ids, sorted as text. Each user has at least one event.
        items: Item ids, sorted as text, so that their numbers do not depend on any split.
        events: `[n_events]` int32 indices into `items`.
        offsets: `[n_users + 1]` int64 positions in `events`.
        times: `[n_events]` int64, float64 or datetime64, or None if only the order is known.
        source: How the log was read and what was left out, as JSON values.
        steps: `[n_events]` values that order each user's events, where `times` are too coarse to.
        tied: `[n_events]` booleans, true for an event in the same basket as the one before it.
            `in_baskets` sets it. While it is None, each event is a basket of its own.
    """

    users: list[str]
    items: list[str]
    events: np.ndarray
    offsets: np.ndarray
    times: np.ndarray | None = None
    source: dict[str, Any] = field(default_factory=dict)
    steps: np.ndarray | None = None
    tied: np.ndarray | None = None

    @classmethod
    def from_histories(cls, histories: Mapping[str, Sequence[str]]) -> "Log":
        """Build a log from `{user id: [item id, ...]}`. Users with no events are left out."""
        users = sorted(user for user, history in histories.items() if len(history))
        items = sorted({item for user in users for item in histories[user]})
        number = {item: index for index, item in enumerate(items)}
        events = np.array([number[item] for user in users for item in histories[user]], np.int32)
        return cls(users, items, events, offsets_of([len(histories[user]) for user in users]))

    @property
    def n_users(self) -> int:
        """The number of users."""
        return len(self.users)

    @property
    def n_items(self) -> int:
        """The number of items in the catalogue."""
        return len(self.items)

    @property
    def n_events(self) -> int:
        """The number of events, over all users."""
        return len(self.events)

    @cached_property
    def n_baskets(self) -> int:
        """The number of baskets, over all users."""
        return self.n_events - (0 if self.tied is None else int(np.count_nonzero(self.tied)))

    @property
    def has_baskets(self) -> bool:
        """Whether any basket holds more than one event."""
        return self.n_baskets < self.n_events

    @property
    def lengths(self) -> np.ndarray:
        """The number of events of each user."""
        return np.diff(self.offsets)

    @property
    def popularity(self) -> np.ndarray:
        """The number of events of each item, held-out ones included."""
        return np.bincount(self.events, minlength=self.n_items)

    @cached_property
    def fingerprint(self) -> str:
        """A hash of the ids and histories: the same however the log was saved."""
        digest = hashlib.sha256(json.dumps([self.users, self.items]).encode())
        digest.update(np.ascontiguousarray(self.offsets, "<i8").data)
        digest.update(np.ascontiguousarray(self.events, "<i4").data)
        if self.tied is not None and self.has_baskets:
            digest.update(np.packbits(self.tied).data)
        return digest.hexdigest()[:16]

    def history(self, user: int) -> list[str]:
        """The item ids of the user with this index, oldest first."""
        events = self.events[self.offsets[user] : self.offsets[user + 1]]
        return [self.items[item] for item in events.tolist()]

    def histories(self) -> dict[str, list[str]]:
        """`{user id: [item id, ...]}`, oldest first."""
        return {user: self.history(index) for index, user in enumerate(self.users)}

    def baskets(self, user: int) -> list[list[str]]:
        """The same user's `history`, with a list for each basket."""
        positions = np.arange(self.offsets[user], self.offsets[user + 1])
        starts = np.flatnonzero(self.basket_start(positions) == positions).tolist()
        history = self.history(user)
        return [history[begin:end] for begin, end in pairwise([*starts, len(history)])]

    def same_time(self) -> np.ndarray | None:
        """Which events happen at the same time as their user's event before. None with no times."""
        clock = self.times if self.steps is None else self.steps
        if clock is None:
            return None
        same = np.append(False, clock[1:] == clock[:-1])
        same[self.offsets[:-1]] = False
        return same

    def in_baskets(self) -> "Log":
        """The log with a user's events of one time as a basket, which is a set of items.

        A basket holds each item once, in the order of `items`. Nothing that is computed from the
        result can therefore depend on the order of the rows.
        """
        if self.tied is not None or (same := self.same_time()) is None:
            return self
        if not same.any():
            return replace(self, tied=same)
        keys = np.sort((np.cumsum(~same) - 1) * self.n_items + self.events)
        kept = np.append(True, keys[1:] != keys[:-1])
        return replace(
            self,
            events=(keys[kept] % self.n_items).astype(np.int32),
            offsets=offsets_of(np.add.reduceat(kept, self.offsets[:-1], dtype=np.int64)),
            times=None if self.times is None else self.times[kept],
            steps=None if self.steps is None else self.steps[kept],
            tied=same[kept],
        )

    def basket_number(self, positions: np.ndarray) -> np.ndarray:
        """For each of these events, the number of baskets before its own in the whole log."""
        return (
            np.searchsorted(self.basket_bounds, positions, "right") - 1
            if self.has_baskets
            else positions
        )

    def basket_start(self, positions: np.ndarray) -> np.ndarray:
        """For each of these events, the position of its basket's first event."""
        return self.basket_bounds[self.basket_number(positions)] if self.has_baskets else positions

    def basket_end(self, positions: np.ndarray) -> np.ndarray:
        """For each of these events, the position after its basket's last event."""
        following = self.basket_number(positions) + 1
        return self.basket_bounds[following] if self.has_baskets else following

    def basket_events(self, starts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each event of the baskets at `starts`: its index in `starts`, and its position."""
        sizes = self.basket_end(starts) - starts
        return owners(sizes), slices(starts, sizes)

    @cached_property
    def basket_bounds(self) -> np.ndarray:
        """The position of each basket's first event, and then the number of events."""
        if self.tied is None:
            return np.arange(self.n_events + 1)
        return np.append(np.flatnonzero(~self.tied), self.n_events)

    def repeat_share(self, among: np.ndarray | slice = slice(None)) -> float:
        """The share of these events that have the user and item of an earlier one of them."""
        pairs = np.sort((owners(self.lengths) * self.n_items + self.events)[among])
        return int(np.count_nonzero(pairs[1:] == pairs[:-1])) / max(len(pairs), 1)

    def k_core(self, k: int) -> "Log":
        """The largest part of the log in which every user and every item has `k` events."""
        if k < 0:
            raise PhgrError(f"--k-core cannot be negative: {k}.")
        if k <= 1:
            return self
        kept = np.arange(self.n_events)
        users, items = np.repeat(np.arange(self.n_users, dtype=np.int32), self.lengths), self.events
        while True:
            per_user, per_item = np.bincount(users), np.bincount(items)
            enough = (per_user >= k)[users] & (per_item >= k)[items]
            if enough.all():
                break
            kept, users, items = kept[enough], users[enough], items[enough]
        if not len(kept):
            raise PhgrError(f"--k-core {k} leaves no events. Choose a smaller number.")
        lost = self.n_events - len(kept)
        source = self.source | {
            "dropped": self.source.get("dropped", {}) | {"k_core": lost},
            "notes": [*self.source.get("notes", []), f"The {k}-core leaves out {lost:,} events."],
        }
        return Log(
            list(compress(self.users, per_user)),
            list(compress(self.items, per_item)),
            (np.cumsum(per_item > 0, dtype=np.int32) - 1)[items],
            offsets_of(per_user[per_user > 0]),
            None if self.times is None else self.times[kept],
            source,
            None if self.steps is None else self.steps[kept],
        )

    def __repr__(self) -> str:
        return f"Log({self.n_users:,} users, {self.n_items:,} items, {self.n_events:,} events)"
