"""A log in memory: every history, end to end, in one flat integer array."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import compress
from typing import Any

import numpy as np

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
    """

    users: list[str]
    items: list[str]
    events: np.ndarray
    offsets: np.ndarray
    times: np.ndarray | None = None
    source: dict[str, Any] = field(default_factory=dict)
    steps: np.ndarray | None = None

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
        return len(self.users)

    @property
    def n_items(self) -> int:
        return len(self.items)

    @property
    def n_events(self) -> int:
        return len(self.events)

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
        return digest.hexdigest()[:16]

    def history(self, user: int) -> list[str]:
        """The item ids of the user with this index, oldest first."""
        events = self.events[self.offsets[user] : self.offsets[user + 1]]
        return [self.items[item] for item in events.tolist()]

    def histories(self) -> dict[str, list[str]]:
        """`{user id: [item id, ...]}`, oldest first."""
        return {user: self.history(index) for index, user in enumerate(self.users)}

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


def offsets_of(lengths: Sequence[int] | np.ndarray) -> np.ndarray:
    """Where runs of these lengths start when laid end to end, and then their total."""
    return np.concatenate([[0], np.cumsum(lengths, dtype=np.int64)])
