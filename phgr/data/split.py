"""The task that a run is set: its baskets, its cuts, and whether seen items may be listed.

A split is positions in a log's flat array, so that no prefix is ever copied.
"""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from phgr.data.log import Log
from phgr.errors import PhgrError

SPLITS = ("auto", "leave-one-out", "global-time", "none")
REPEATS = ("auto", "allow", "exclude")
TIES = ("basket", "file-order")

LEAST_REPEAT_SHARE = 0.01  # of the training events, for `auto` to allow repeats
LEAST_CASES = 100  # in each held-out period, for `auto` to split in time


@dataclass(frozen=True, eq=False)
class Targets:
    """Held-out baskets, at most one a user, in user order. Each is called a case.

    Case `i` predicts the basket that starts at `positions[i]` from
    `events[offsets[users[i]]:positions[i]]`, which is never empty. Both arrays are int64.
    """

    users: np.ndarray
    positions: np.ndarray

    def __len__(self) -> int:
        return len(self.users)

    def __getitem__(self, index: slice | np.ndarray) -> "Targets":
        return Targets(self.users[index], self.positions[index])

    def sample(self, most: int) -> "Targets":
        """At most this many of the cases, the same ones every time."""
        return self[np.sort(np.random.default_rng(0).permutation(len(self))[:most])]


@dataclass(frozen=True, eq=False)
class Split:
    """A log cut in three. User `u` trains on `events[offsets[u]:train_end[u]]`, maybe empty.

    No cut falls inside a basket. `kind`, `repeats` and `ties` are never `auto`.
    """

    log: Log
    kind: str
    train_end: np.ndarray
    valid: Targets
    test: Targets
    repeats: str
    ties: str

    @property
    def excludes_seen(self) -> bool:
        """Whether a history's items are left out of its list, so that a repeat is a miss."""
        return self.repeats == "exclude"

    @property
    def train_lengths(self) -> np.ndarray:
        """The number of training events of each user."""
        return self.train_end - self.log.offsets[:-1]

    @property
    def input_lengths(self) -> np.ndarray:
        """The number of each user's training events that a later training basket follows."""
        starts = self.log.offsets[:-1]
        return self.log.basket_start(np.maximum(self.train_end - 1, starts)) - starts

    def train_mask(self) -> np.ndarray:
        """`[n_events]` booleans: which events training may use."""
        return np.arange(self.log.n_events) < np.repeat(self.train_end, self.log.lengths)

    def train_popularity(self) -> np.ndarray:
        """The number of training events of each item."""
        return np.bincount(self.log.events[self.train_mask()], minlength=self.log.n_items)

    def repeat_share(self) -> float:
        """The share of the training events whose user had taken that item before."""
        return self.log.repeat_share(self.train_mask())

    def protocol(self) -> dict[str, Any]:
        """JSON values that, `ties` apart, are equal exactly for splits that set the same task."""
        cuts = np.concatenate([self.train_end, self.valid.positions, self.test.positions])
        return {
            "log": self.log.fingerprint,
            "split": self.kind,
            "repeats": self.repeats,
            "ties": self.ties,
            "cuts": hashlib.sha256(cuts.astype("<i8").data).hexdigest()[:16],
            "users": self.log.n_users,
            "items": self.log.n_items,
            "events": self.log.n_events,
            "baskets": self.log.n_baskets,
            "valid_cases": len(self.valid),
            "test_cases": len(self.test),
        }


def split_log(
    log: Log,
    kind: str = "auto",
    *,
    holdout: float = 0.1,
    repeats: str = "auto",
    ties: str = "basket",
    adjust: Callable[[Split], Split] = lambda split: split,
) -> Split:
    """Choose the training events, the validation and test targets, and the repeat policy.

    Args:
        log: From `read_log`.
        kind: `"global-time"` cuts all users at the same two moments, and a user's last basket in
            each later period is its target. `"leave-one-out"` tests on each user's last basket and
            validates on the one before; a history of fewer than three is all training. `"auto"` is
            the first if that leaves enough cases, and else the second. `"none"` trains on all.
        holdout: For `"global-time"`, the share of events in each of the two later periods.
        repeats: `"allow"` or `"exclude"`; `"auto"` allows them if they are common in training.
        ties: Whether a user's events with the same time are a `"basket"` or in `"file-order"`.
        adjust: Applied to a split before `"auto"` judges it. A warm start drops targets with it.
    """
    for name, value, choices in (
        ("split", kind, SPLITS),
        ("repeats", repeats, REPEATS),
        ("ties", ties, TIES),
    ):
        if value not in choices:
            raise PhgrError(f"Unknown {name} {value!r}. Choose from {', '.join(choices)}.")
    log = with_ties(log, ties)

    def cut(kind: str) -> Split:
        train_end, valid_end = _cuts(log, kind, holdout)
        valid = _last_baskets(log, train_end, valid_end)
        test = _last_baskets(log, valid_end, log.offsets[1:])
        return Split(log, kind, train_end, valid, test, repeats, ties)

    split = None
    if kind == "auto" and log.times is not None:
        split = adjust(cut("global-time"))
        if min(len(split.valid), len(split.test)) < LEAST_CASES or not split.input_lengths.any():
            split = None
    if split is None:
        split = cut("leave-one-out" if kind == "auto" else kind)
        _require_targets(split)
        split = adjust(split)
    if repeats == "auto":
        common = split.repeat_share() >= LEAST_REPEAT_SHARE
        split = replace(split, repeats="allow" if common else "exclude")
    return split


def with_ties(log: Log, ties: str) -> Log:
    """The log as a run with this `ties` setting holds it."""
    return log.in_baskets() if ties == "basket" else replace(log, tied=None)


def _cuts(log: Log, kind: str, holdout: float) -> list[np.ndarray]:
    """Where each user's training events end, and where their validation period does."""
    starts, ends = log.offsets[:-1], log.offsets[1:]
    if kind == "none":
        return [ends, ends]
    if kind == "leave-one-out":
        last = log.basket_start(ends - 1)
        previous = log.basket_start(np.maximum(last - 1, starts))
        return [np.where(previous > starts, cut, ends) for cut in (previous, last)]
    if log.times is None:
        raise PhgrError(
            "A global-time split needs times, and this log has only an order. "
            "Use --split leave-one-out."
        )
    if not 0 < holdout < 0.5:
        raise PhgrError(f"holdout must lie between 0 and 0.5, not {holdout}.")
    ranks = [min(int(log.n_events * (1 - n * holdout)), log.n_events - 1) for n in (2, 1)]
    first, second = np.partition(log.times, ranks)[ranks]
    if first == second and (earlier := log.times[log.times < second]).size:
        first = earlier.max()  # times as coarse as months: validate on the one before
    return [
        starts + np.add.reduceat(log.times < moment, starts, dtype=np.int64)
        for moment in (first, second)
    ]


def _last_baskets(log: Log, begin: np.ndarray, end: np.ndarray) -> Targets:
    """Each user's last basket in `events[begin:end]`, unless it is their first of all."""
    users = np.flatnonzero(end > begin)
    targets = Targets(users, log.basket_start(end[users] - 1))
    return targets[targets.positions > log.offsets[users]]


def _require_targets(split: Split) -> None:
    if split.kind == "none" or (len(split.valid) and len(split.test)):
        return
    cause = (
        f"no user has three {'baskets' if split.log.has_baskets else 'events'}"
        if split.kind == "leave-one-out"
        else "one of its last two periods has no event that follows another of the same user"
    )
    raise PhgrError(f"The log cannot be split by {split.kind}: {cause}. {advice(split.log)}")


def advice(log: Log) -> str:
    """What to try with a log whose histories are too short."""
    if not log.has_baskets:
        return "See `phgr inspect`."
    return (
        "A user's events with the same time are one basket. If their rows are in the order in "
        "which they happened, use --ties file-order."
    )
