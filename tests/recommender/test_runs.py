"""The run folder: exact resume, failures that lose nothing, refit and warm start."""

import os
import shutil
import signal
from dataclasses import asdict
from itertools import count

import numpy as np
import pytest
import torch

import phgr
from phgr import PhgrError, runs
from phgr.models import Model
from phgr.training.trainer import Trainer
from phgr.training.warm import warm_weights
from tests.recommender.run_support import Killed, assert_every_file_passes, contents, dying_at
from tests.recommender.training_support import SMALL, assert_same_arrays, small_log, train

TINY = phgr.Log.from_histories({"u": "abcdab", "v": "bcdea", "w": "cdeabc"})


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    return train(small_log(), tmp_path_factory.mktemp("unbroken"), **SMALL).run


@pytest.fixture
def copy(unbroken, tmp_path):
    return shutil.copytree(unbroken.path, tmp_path / "copy")


def assert_same_run(got, want):
    assert_same_arrays(got.weights(), want.weights())
    assert_same_arrays(
        got.arrays(runs.CHECKPOINT, "model."), want.arrays(runs.CHECKPOINT, "model.")
    )
    assert got.metrics == want.metrics
    assert [r | {"seconds": 0} for r in got.curve] == [r | {"seconds": 0} for r in want.curve]


def stop_at(epoch, step):
    def progress(at):
        if (at.epoch, at.step) == (epoch, step):
            raise Killed

    return progress


@pytest.mark.parametrize("settings", [{}, {"sampled_negatives": 8}], ids=str)
def test_a_run_stopped_within_an_epoch_resumes_exactly(tmp_path, settings):
    settings = SMALL | settings | {"checkpoint_steps": 5}
    with pytest.raises(Killed):
        train(small_log(), tmp_path / "cut", progress=stop_at(2, 7), **settings)
    assert len(phgr.load(tmp_path / "cut").recommend([[]], 3)[0].items) == 3
    seen = []
    resumed = train(None, tmp_path / "cut", resume=True, progress=seen.append).run
    assert (seen[0].epoch, seen[0].step) == (2, 6)
    assert_same_run(resumed, train(small_log(), tmp_path / "whole", **settings).run)


def test_a_run_stopped_before_any_file_is_published_resumes_exactly(tmp_path, monkeypatch):
    want = train(TINY, tmp_path / "whole", **SMALL).run
    for moment in count():
        try:
            with dying_at(moment, monkeypatch):
                train(TINY, tmp_path / str(moment), **SMALL)
            break
        except Killed:
            assert_every_file_passes(tmp_path / str(moment))
            assert_same_run(train(TINY, tmp_path / str(moment), resume=True, **SMALL).run, want)
    assert moment >= len(runs.FILES)


@pytest.mark.parametrize("moment", range(4))
def test_an_overwrite_that_is_cut_short_can_be_repeated(copy, monkeypatch, moment):
    with pytest.raises(Killed), dying_at(moment, monkeypatch):
        train(TINY, copy, model="popularity", overwrite=True)
    assert_every_file_passes(copy)
    assert not runs.Run(copy).has_metrics
    assert train(TINY, copy, model="popularity", overwrite=True).run.has_metrics


def test_a_finished_run_given_more_epochs_equals_a_longer_one(tmp_path, unbroken):
    train(small_log(), tmp_path, **SMALL | {"epochs": 1})
    longer = train(small_log(), tmp_path, resume=True, epochs=2).run
    assert_same_run(longer, unbroken)
    assert longer.config == unbroken.config


def test_training_stops_when_patience_runs_out_and_keeps_the_best(tmp_path):
    run = train(TINY, tmp_path, **SMALL | {"epochs": 50, "patience": 2}).run
    scores = [record["valid"]["ndcg@10"] for record in run.curve]
    assert run.metrics["best_epoch"] == np.argmax(scores) + 1 == len(scores) - 2
    assert run.metrics["without_evidence"]["valid"]["ndcg@10"] == max(scores)


def test_a_full_disk_leaves_the_last_checkpoint_whole(tmp_path, unbroken):
    resource = pytest.importorskip("resource")
    train(small_log(), tmp_path, **SMALL | {"epochs": 1})
    before, limits = contents(tmp_path), resource.getrlimit(resource.RLIMIT_FSIZE)

    def fill_disk(_):
        resource.setrlimit(resource.RLIMIT_FSIZE, (len(before[runs.CHECKPOINT]) // 2, limits[1]))

    handler = signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    try:
        with pytest.raises(PhgrError, match=r"Cannot write.*--resume"):
            train(None, tmp_path, resume=True, epochs=2, progress=fill_disk)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        signal.signal(signal.SIGXFSZ, handler)
    assert contents(tmp_path) | {runs.MANIFEST: 0} == before | {runs.MANIFEST: 0}
    assert_same_run(train(None, tmp_path, resume=True).run, unbroken)


def test_what_a_killed_write_left_is_cleared_away(copy):
    (copy / runs.DRAFTS).mkdir()
    (copy / runs.DRAFTS / "half").write_text("a checkpoint")
    train(None, copy, resume=True)
    assert {path.name for path in copy.iterdir()} - {".lock"} == set(runs.FILES)


def test_a_non_finite_loss_stops_with_a_message(tmp_path):
    with pytest.raises(PhgrError, match=r"the loss is (nan|inf) by step \d+.*learning_rate"):
        train(small_log(), tmp_path, learning_rate=1e30, **SMALL)
    assert not (tmp_path / runs.CHECKPOINT).exists()


def test_non_finite_weights_are_never_saved(copy, monkeypatch):
    before, step = (copy / runs.CHECKPOINT).read_bytes(), Trainer.step

    def poisoned(self, *args):
        step(self, *args)
        self.model.items.vectors.data[0, 0] = np.nan

    monkeypatch.setattr(Trainer, "step", poisoned)
    with pytest.raises(PhgrError, match="no longer finite"):
        train(None, copy, resume=True, epochs=3, checkpoint_steps=1)
    assert (copy / runs.CHECKPOINT).read_bytes() == before


@pytest.mark.parametrize(
    ("log", "options", "message"),
    [
        (small_log(), {}, "already holds a run"),
        (small_log(), {"resume": True, "overwrite": True}, "Choose one"),
        (small_log(), {"resume": True, "dim": 16}, "dim = 8, which cannot change to 16"),
        (small_log(), {"resume": True, "epochs": 1}, "already reached epoch 2"),
        (small_log(), {"overwrite": True, "epoch": 1}, "Did you mean 'epochs'"),
        (TINY, {"resume": True}, "another log"),
        (phgr.Log.from_histories({"u": "abc"}), {"overwrite": True}, "nothing to learn"),
    ],
)
def test_a_refused_command_leaves_the_run_as_it_was(copy, log, options, message):
    before = contents(copy)
    with pytest.raises(PhgrError, match=message):
        train(log, copy, **options)
    assert contents(copy) == before


def test_overwriting_replaces_the_run_and_nothing_else(copy):
    (copy / "notes.txt").write_text("mine")
    run = train(TINY, copy, model="popularity", overwrite=True).run
    assert run.split.log.histories() == TINY.histories()
    assert not (copy / runs.CHECKPOINT).exists()
    assert (copy / "notes.txt").read_text() == "mine"


@pytest.mark.parametrize("name", ["metrics.json", ".lock"])
def test_another_tools_files_are_never_overwritten(tmp_path, name):
    (tmp_path / name).write_text("mine")
    with pytest.raises(PhgrError, match="another --out"):
        train(TINY, tmp_path, overwrite=True)
    assert (tmp_path / name).read_text() == "mine"


def test_a_users_file_with_the_name_of_a_run_file_stays(tmp_path):
    train(TINY, tmp_path, split="none", **SMALL)
    (tmp_path / "metrics.json").write_text("mine")
    assert not train(None, tmp_path, resume=True, epochs=3).run.has_metrics
    with pytest.raises(PhgrError, match=r"metrics\.json, and did not write"):
        train(TINY, tmp_path, overwrite=True, **SMALL)
    assert (tmp_path / "metrics.json").read_text() == "mine"


def test_another_tools_manifest_is_never_overwritten(tmp_path):
    (tmp_path / "run.json").write_text('{"mine": 1}')
    for overwrite in (False, True):
        with pytest.raises(PhgrError, match=r"run\.json") as refusal:
            train(TINY, tmp_path, overwrite=overwrite)
        assert "delete" not in str(refusal.value)
        assert "--overwrite" not in str(refusal.value)
    assert (tmp_path / "run.json").read_text() == '{"mine": 1}'


def test_two_trainings_cannot_share_a_folder(copy):
    with runs.locked(copy), pytest.raises(PhgrError, match="Another training"):
        train(None, copy, resume=True)


def test_the_folder_holds_every_setting_and_shares_the_owners_permissions(unbroken):
    assert unbroken.manifest["config"] == asdict(
        phgr.Config(**SMALL, split="leave-one-out", repeats="allow")
    )
    assert len({os.stat(unbroken.path / name).st_mode for name in runs.FILES}) == 1


def test_a_refit_trains_on_everything_for_the_best_number_of_epochs(tmp_path, unbroken):
    model = phgr.refit(unbroken.path, tmp_path, pictures=False)
    assert model.run.split.train_mask().all()
    assert len(model.run.curve) == unbroken.metrics["best_epoch"]
    assert not model.run.has_metrics
    with pytest.raises(PhgrError, match="all events"):
        model.evaluate()


def test_a_warm_start_matches_items_by_id(tmp_path, unbroken):
    log = phgr.Log.from_histories(small_log().histories() | {"newcomer": ["!a", "!b"] * 3})
    model, old = Model(unbroken.config, log.n_items), unbroken.weights()
    warm_weights(model, log, unbroken)
    new = {name: weight.numpy() for name, weight in model.state_dict().items()}
    assert log.items[2:] == unbroken.split.log.items
    for name, array in new.items():
        np.testing.assert_array_equal(array[2:] if name.startswith("items.") else array, old[name])

    warm = train(log, tmp_path, warm_start=unbroken.path, epochs=1, device="cpu")
    assert warm.run.curve[0]["loss"] < unbroken.curve[0]["loss"]
    assert warm.recommend([["!a"]])[0].unknown == []


def test_a_model_without_its_checkpoint_is_not_trained_over(copy):
    (copy / runs.CHECKPOINT).unlink()
    before = contents(copy)
    with pytest.raises(PhgrError, match=r"cannot be resumed.*--warm-start"):
        train(None, copy, resume=True, epochs=3)
    assert contents(copy) == before


def test_an_extended_run_that_is_cut_short_loads_its_new_best(copy, unbroken):
    best = max(record["valid"]["ndcg@10"] for record in unbroken.curve)

    def stop_once_better(progress):
        if progress.record and progress.record["valid"]["ndcg@10"] > best:
            raise Killed

    with pytest.raises(Killed):
        train(None, copy, resume=True, epochs=30, patience=30, progress=stop_once_better)
    run = runs.Run(copy)
    assert_same_arrays(run.weights(), run.arrays(runs.CHECKPOINT, "best."))
    assert not run.has_metrics


def test_training_under_no_grad_into_a_home_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    with torch.no_grad():
        model = train(TINY, "~/run", **SMALL)
    assert model.run.path == tmp_path / "run" == phgr.load("~/run").run.path
    assert model.recommend([torch.tensor([7])])[0].unknown == ["7"]
