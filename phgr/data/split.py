"""Splits as positions in a log's flat array, so that no prefix is ever copied."""

import hashlib
from dataclasses import dataclass
from typing import Any

import numpy as np

from phgr.data.log import Log
from phgr.errors import PhgrError

SPLITS = ("leave-one-out", "global-time", "none")


@dataclass(frozen=True, eq=False)
class Targets:
    """Held-out events, at most one a user, in user order.

    Case `i` predicts `events[positions[i]]` from `events[offsets[users[i]]:positions[i]]`,
    which is never empty. Both arrays are int64.
    """

    users: np.ndarray
    positions: np.ndarray

    def __len__(self) -> int:
        return len(self.users)


@dataclass(frozen=True, eq=False)
class Split:
    """A log cut in three. User `u` trains on `events[offsets[u]:train_end[u]]`, maybe empty."""

    log: Log
    kind: str
    train_end: np.ndarray
    valid: Targets
    test: Targets

    @property
    def train_lengths(self) -> np.ndarray:
        """The number of training events of each user."""
        return self.train_end - self.log.offsets[:-1]

    def train_mask(self) -> np.ndarray:
        """`[n_events]` booleans: which events training may use."""
        return np.arange(self.log.n_events) < np.repeat(self.train_end, self.log.lengths)

    def train_popularity(self) -> np.ndarray:
        """The number of training events of each item."""
        return np.bincount(self.log.events[self.train_mask()], minlength=self.log.n_items)

    def protocol(self) -> dict[str, Any]:
        """JSON values that are equal for two splits exactly when they set the same task."""
        cuts = np.concatenate([self.train_end, self.valid.positions, self.test.positions])
        return {
            "log": self.log.fingerprint,
            "split": self.kind,
            "cuts": hashlib.sha256(cuts.astype("<i8").data).hexdigest()[:16],
            "users": self.log.n_users,
            "items": self.log.n_items,
            "events": self.log.n_events,
            "valid_cases": len(self.valid),
            "test_cases": len(self.test),
        }


def split_log(log: Log, kind: str = "leave-one-out", *, holdout: float = 0.1) -> Split:
    """Choose the training events and the validation and test targets.

    Args:
        kind: `"leave-one-out"` tests on each user's last event and validates on the one before;
            a history of fewer than three events is all training. `"global-time"` cuts all users
            at the same two moments, and a user's last event in each later period is its target.
            `"none"` trains on everything.
        holdout: For `"global-time"`, the share of events in each of the two later periods.
    """
    starts, ends = log.offsets[:-1], log.offsets[1:]
    if kind == "leave-one-out":
        held = (ends - starts >= 3).astype(np.int64)
        train_end, valid_end = ends - 2 * held, ends - held
    elif kind == "global-time":
        train_end, valid_end = _time_cuts(log, holdout)
    elif kind == "none":
        train_end = valid_end = ends
    else:
        raise PhgrError(f"Unknown split {kind!r}. Choose from {', '.join(SPLITS)}.")

    def last_between(begin: np.ndarray, end: np.ndarray) -> Targets:
        users = np.flatnonzero((end > begin) & (end - starts >= 2))
        return Targets(users, end[users] - 1)

    valid, test = last_between(train_end, valid_end), last_between(valid_end, ends)
    if kind != "none" and not (len(valid) and len(test)):
        cause = (
            "no user has three events"
            if kind == "leave-one-out"
            else "one of its last two periods has no event that follows another of the same user"
        )
        raise PhgrError(f"The log cannot be split by {kind}: {cause}. See `phgr inspect`.")
    return Split(log, kind, train_end, valid, test)


def _time_cuts(log: Log, holdout: float) -> list[np.ndarray]:
    if log.times is None:
        raise PhgrError(
            "A global-time split needs times, and this log has only an order. "
            "Use --split leave-one-out."
        )
    if not 0 < holdout < 0.5:
        raise PhgrError(f"holdout must lie between 0 and 0.5, not {holdout}.")
    ranks = [min(int(log.n_events * (1 - n * holdout)), log.n_events - 1) for n in (2, 1)]
    starts = log.offsets[:-1]
    return [
        starts + np.add.reduceat(log.times < moment, starts, dtype=np.int64)
        for moment in np.partition(log.times, ranks)[ranks]
    ]
