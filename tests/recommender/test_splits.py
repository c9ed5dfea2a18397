"""Splits, and the synthetic catalogue."""

from dataclasses import replace

import numpy as np
import pytest

from phgr import Log, PhgrError, split_log, synthetic_log


def cases(split, targets):
    """{user: (history, target)}, in the log's own ids."""
    log, found = split.log, {}
    for user, position in zip(targets.users, targets.positions, strict=True):
        *history, target = log.history(user)[: position - log.offsets[user] + 1]
        found[log.users[user]] = "".join(history), target
    return found


def test_leave_one_out_trains_on_short_histories():
    split = split_log(Log.from_histories({"a": "ABCD", "b": "AB", "c": "C", "d": "DCB"}))
    assert split.train_lengths.tolist() == [2, 2, 1, 1]
    assert split.train_popularity().tolist() == [2, 2, 1, 1]
    assert cases(split, split.valid) == {"a": ("AB", "C"), "d": ("D", "C")}
    assert cases(split, split.test) == {"a": ("ABC", "D"), "d": ("DC", "B")}


def test_global_time_cuts_everyone_at_the_same_moments():
    log = Log.from_histories({"a": "ABCDE", "b": "AB", "c": "C", "d": "DCBA"})
    log = replace(log, times=np.array([0, 1, 6, 7, 9, 2, 3, 10, 4, 5, 8, 11]))
    split = split_log(log, "global-time", holdout=0.25)
    assert split.train_lengths.tolist() == [2, 2, 0, 2]
    assert cases(split, split.valid) == {"a": ("ABC", "D"), "d": ("DC", "B")}
    assert cases(split, split.test) == {"a": ("ABCD", "E"), "d": ("DCB", "A")}


def test_global_time_never_trains_on_the_future_even_with_ties():
    log = synthetic_log(200, 50)
    log = replace(log, times=(log.times // 86_400).astype("datetime64[D]"))
    split = split_log(log, "global-time")
    valid, test = log.times[split.valid.positions], log.times[split.test.positions]
    assert log.times[split.train_mask()].max() < valid.min()
    assert valid.max() < test.min()


def test_protocol_tells_splits_apart():
    log = synthetic_log(200, 50)
    one, again, other = (split_log(log, "global-time", holdout=h) for h in (0.1, 0.1, 0.2))
    assert one.protocol() == again.protocol() != other.protocol()


@pytest.mark.parametrize(
    ("kind", "message"),
    [("leave-one-out", "three events"), ("global-time", "needs times"), ("x", "Unknown split")],
)
def test_impossible_split(kind, message):
    with pytest.raises(PhgrError, match=message):
        split_log(Log.from_histories({"a": "AB"}), kind)


def test_synthetic_log_is_seeded_long_tailed_and_predictable():
    log = synthetic_log()
    assert log.fingerprint == synthetic_log().fingerprint != synthetic_log(seed=1).fingerprint
    assert log.items == sorted(log.items)
    assert np.sort(log.popularity)[-100:].sum() > log.n_events / 2
    split = split_log(log)
    trained = np.setdiff1d(np.flatnonzero(split.train_mask()), log.offsets)
    follows = np.zeros((log.n_items, log.n_items))
    np.add.at(follows, (log.events[trained - 1], log.events[trained]), 1)
    last, target = log.events[split.test.positions - 1], log.events[split.test.positions]
    by_popularity = np.mean(log.popularity.argmax() == target)
    assert np.mean(follows.argmax(1)[last] == target) > 4 * by_popularity
