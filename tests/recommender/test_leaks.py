"""Nothing that is held out, or still to come, may reach training or a prediction."""

import numpy as np
import pandas as pd
import pytest
import torch

import phgr
from phgr.training.warm import without_trained_targets
from tests.recommender.training_support import (
    SMALL,
    assert_same_arrays,
    examples_of,
    first_windows,
    small_log,
    train,
    trainer_for,
    with_events,
)


def altered(log, positions):
    events = log.events.copy()
    events[positions] = (events[positions] + 11) % log.n_items
    return with_events(log, events)


@pytest.mark.parametrize(
    "settings", [{}, {"sampled_negatives": 8, "epochs": 1}, {"model": "popularity"}], ids=str
)
def test_test_targets_change_nothing_in_training_or_validation(tmp_path, settings):
    log = small_log()
    other = altered(log, phgr.split_log(log).test.positions)
    first = train(log, tmp_path / "a", **SMALL | settings).run
    second = train(other, tmp_path / "b", **SMALL | settings).run
    assert_same_arrays(first.weights(), second.weights())
    assert [r["valid"] for r in first.curve] == [r["valid"] for r in second.curve]
    assert first.metrics["valid"] == second.metrics["valid"]
    assert first.metrics["test"] != second.metrics["test"]


def test_validation_targets_change_nothing_in_an_epoch(tmp_path):
    log = small_log()
    other = altered(log, phgr.split_log(log).valid.positions)
    first = train(log, tmp_path / "a", **SMALL | {"epochs": 1}).run
    second = train(other, tmp_path / "b", **SMALL | {"epochs": 1}).run
    assert_same_arrays(first.weights(), second.weights())
    assert first.metrics["valid"] != second.metrics["valid"]


@pytest.mark.parametrize("layers", [1, 2, 3])
def test_an_example_sees_neither_its_target_nor_later_events(layers):
    log = small_log()
    user = int(log.lengths.argmax())
    start, end = log.offsets[user : user + 2]

    def user_vectors(log):
        trainer = trainer_for(log, graph_layers=layers)
        return trainer.model(examples_of(trainer, first_windows(trainer, [user])).batch)

    before, after = user_vectors(log), user_vectors(altered(log, np.arange(start + 3, end)))
    torch.testing.assert_close(after[:3], before[:3])
    assert not torch.allclose(after[3], before[3], atol=1e-3)

    # The graph is in use: the same prefix does hear other users' events.
    others = user_vectors(altered(log, np.r_[:start, end : log.n_events]))
    assert not torch.allclose(others[:3], before[:3], atol=1e-3)


def test_a_warm_start_never_scores_what_its_source_trained_on(tmp_path):
    old = {"idle": "abcde", "one-more": "abcd", "active": "abc", "again": "aba"}
    new = old | {"one-more": "abcde", "active": "abcde", "again": "abaab", "new": "cba"}
    settings = SMALL | {"epochs": 1}
    train(phgr.Log.from_histories(old), tmp_path / "all", split="none", **settings)
    log = phgr.Log.from_histories(new)
    split = train(log, tmp_path / "warm", warm_start=tmp_path / "all", **settings).run.split
    assert [log.users[user] for user in split.valid.users] == ["active", "again", "new"]
    assert [log.users[user] for user in split.test.users] == ["active", "again", "new", "one-more"]

    with pytest.raises(phgr.PhgrError, match="trained on the events that this split holds out"):
        train(phgr.Log.from_histories(old), tmp_path / "no", warm_start=tmp_path / "all")


def timed_log(rows):
    return phgr.read_log(pd.DataFrame(rows, columns=["user", "item", "ts"]))


def test_a_warm_start_in_time_scores_nothing_that_its_source_knows_the_future_of(tmp_path):
    """Leave-one-out trains on `busy` up to time 91, which is after some of the others' targets."""
    rows = [("busy", f"b{t}", t) for t in range(94)]
    rows += [(f"u{t}", *event) for t in range(80, 120) for event in (("x", 0), ("y", 1), ("z", t))]
    source = train(timed_log(rows), tmp_path, model="popularity", split="leave-one-out").run
    whole = phgr.split_log(timed_log(rows), "global-time")
    split = without_trained_targets(source, whole)
    times = split.log.times
    assert len(split.valid) < len(whole.valid)
    assert times[split.train_mask()].max() < times[split.valid.positions].min()


@pytest.mark.parametrize(("unit", "start", "cases"), [(1, 6, 2), (1000, 0, 0)])
def test_a_warm_start_tells_a_later_repeat_from_a_trained_event(tmp_path, unit, start, cases):
    """The new log holds either only later events, or the same ones in milliseconds."""
    old = [(user, "ab"[t % 2], 1000 + t) for user in "uv" for t in range(6)]
    source = train(timed_log(old), tmp_path, model="popularity", split="none").run
    log = timed_log([(user, item, (t + start) * unit) for user, item, t in old])
    split = without_trained_targets(source, phgr.split_log(log, "leave-one-out"))
    assert len(split.valid) == len(split.test) == cases
