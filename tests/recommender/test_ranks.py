"""Two CPU ranks over loopback train as one process does."""

import shutil

import numpy as np
import pytest
import torch

import phgr
from phgr import runs
from phgr.training.trainer import whole_arrays
from phgr.world import joined
from tests.ranks import on_ranks
from tests.recommender.training_support import (
    SMALL,
    basket_log,
    first_windows,
    loss_and_gradients,
    small_log,
    train,
    trainer_for,
)

# The last item of each is the batch's users: a batch of one leaves a rank with nothing.
STEPS = [
    (small_log, {}, range(21)),
    (small_log, {}, [3]),
    (small_log, {"graph_layers": 2, "label_smoothing": 0}, range(9)),
    (small_log, {"sampled_negatives": 8}, range(9)),
    (small_log, {"sampled_negatives": 8, "model": "srgnn"}, [3]),
    (small_log, {"model": "gru4rec"}, [3]),
    (basket_log, {}, range(40)),
    (basket_log, {"model": "gru4rec"}, range(40)),
]


def take_steps():
    results = []
    with joined("cpu") as world:
        for log, settings, users in STEPS:
            trainer = trainer_for(log(), world, **settings)
            loss, grads = loss_and_gradients(trainer, first_windows(trainer, users))
            results.append((loss, whole_arrays(grads, world)))
    return results


def work(folder):
    train(None, folder / "refitted", resume=True, evidence=True)
    train(small_log(), folder / "two", **SMALL)
    train(basket_log(), folder / "baskets", repeats="exclude", **SMALL | {"epochs": 1})
    train(None, folder / "one-then-two", resume=True, epochs=2)
    train(small_log(), folder / "popularity", model="popularity", device="cpu")
    with pytest.raises(phgr.PhgrError, match="already holds a run"):
        train(small_log(), folder / "two", **SMALL)
    return take_steps()


@pytest.fixture(scope="module")
def two_ranks(tmp_path_factory):
    folder = tmp_path_factory.mktemp("ranks")
    train(small_log(), folder / "one", **SMALL)
    train(small_log(), folder / "one-then-two", **SMALL | {"epochs": 1})
    train(None, shutil.copytree(folder / "one", folder / "refitted"), resume=True, evidence=False)
    return folder, on_ranks(2, folder, work, folder)


def test_a_step_has_the_single_process_loss_and_gradients(two_ranks):
    assert small_log().n_users % 2 == small_log().n_items % 2 == 1
    for (loss, got), (wanted_loss, want) in zip(two_ranks[1], take_steps(), strict=True):
        assert loss == pytest.approx(wanted_loss, rel=1e-5)
        torch.testing.assert_close(got, want, rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize("name", ["two", "one-then-two"])
def test_a_run_has_the_single_process_metrics_and_loads_in_one(two_ranks, name):
    got, want = phgr.load(two_ranks[0] / name), runs.Run(two_ranks[0] / "one")
    for entry in ("without_evidence", "rivals", "protocol", "best_epoch"):
        assert got.run.metrics[entry] == want.metrics[entry]
    assert got.evaluate()["test"] == got.run.metrics["test"]
    np.testing.assert_allclose(*([r["loss"] for r in run.curve] for run in (got.run, want)), 1e-5)
    torch.testing.assert_close(got.run.weights(), want.weights(), rtol=0, atol=1e-3)


@pytest.mark.parametrize("name", ["popularity", "baskets"])
def test_ties_and_baskets_across_shards_count_as_in_one_process(two_ranks, name):
    model = phgr.load(two_ranks[0] / name)
    assert model.evaluate()["test"] == model.run.metrics["test"]


def test_shards_fit_the_evidence_of_one_process(two_ranks):
    got, want = (runs.Run(two_ranks[0] / name) for name in ("refitted", "one"))
    torch.testing.assert_close(got.evidence(), want.evidence(), rtol=0, atol=1e-2)
