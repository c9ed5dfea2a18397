"""Nothing that is held out, or still to come, may reach training or a prediction."""

import numpy as np
import pytest
import torch

import phgr
from tests.recommender.training_support import (
    SMALL,
    assert_same_arrays,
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
        return trainer.model(trainer.examples(first_windows(trainer, [user]), 0).batch)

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
