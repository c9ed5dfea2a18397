"""Run formats: damage is refused by checksum, and folders of the first release open whole.

The folders in `released/` and the lists beside them were written by release 0.1.0. Never write
them again: users have such runs.
"""

import json
import re
import shutil
from dataclasses import replace
from itertools import count
from pathlib import Path

import pytest

import phgr
from phgr import PhgrError, runs
from phgr.pictures import draw_run
from phgr.training.loop import Loop
from tests.recommender.run_support import (
    Killed,
    assert_every_file_passes,
    call,
    contents,
    dying_at,
    read_file,
)
from tests.recommender.training_support import SMALL, cases_of, metrics_of_lists, small_log, train

RELEASED = Path(__file__).parent / "released"
FORMAT_1 = ["format-1", "format-1-baskets"]  # the second has repeats, tied times and global-time
JSON_FILES = [name for name in runs.FILES if name.endswith(".json")]


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    return train(small_log(), tmp_path_factory.mktemp("trained"), **SMALL).run.path


@pytest.fixture
def folder(trained, tmp_path):
    return shutil.copytree(trained, tmp_path / "run")


@pytest.fixture
def old(tmp_path):
    return shutil.copytree(RELEASED / "format-1", tmp_path / "old")


def change_a_value(path):
    """Damage that leaves the file well formed."""
    data = bytearray(path.read_bytes())
    if path.suffix == ".json":
        data[re.search(rb'(?:"(?:dim|epoch|best_epoch)": |"user)(\d)', data).start(1)] += 1
    else:
        data[-1] ^= 1
    path.write_bytes(data)


def assert_serves_the_released_lists(model, name):
    for case in map(json.loads, (RELEASED / f"{name}.lists.jsonl").read_text().splitlines()):
        [answer] = getattr(model, case["method"])([case["asked"]], 5, **case["options"])
        assert answer.items == case["items"], case
        assert answer.scores == pytest.approx(case["scores"], abs=1e-4), case


@pytest.mark.parametrize("name", runs.FILES)
def test_a_changed_value_in_any_file_is_refused(folder, name):
    change_a_value(folder / name)
    with pytest.raises(PhgrError, match=f"Cannot read .*{name}: it does not match its checksum"):
        read_file(folder, name)


def test_damaged_weights_are_neither_served_nor_trained_on(folder, tmp_path):
    change_a_value(folder / runs.MODEL)
    change_a_value(folder / runs.CHECKPOINT)
    user = small_log().users[0]
    assert runs.MODEL in call("recommend", folder, "--user", user, code=1).stderr
    assert runs.MODEL in call("export", folder, "--embeddings", tmp_path / "x.csv", code=1).stderr
    with pytest.raises(PhgrError, match=runs.MODEL):
        train(small_log(), tmp_path / "warm", warm_start=folder)
    with pytest.raises(PhgrError, match=runs.CHECKPOINT):
        train(None, folder, resume=True, epochs=3)
    assert train(small_log(), folder, overwrite=True, model="popularity").run.has_metrics


def test_the_weights_of_an_earlier_epoch_are_refused(folder):
    earlier = (folder / runs.CHECKPOINT).read_bytes()
    opened = runs.Run(folder)
    train(None, folder, resume=True, epochs=3)
    assert len(opened.curve) == 3  # a run that is open follows its training
    (folder / runs.CHECKPOINT).write_bytes(earlier)
    with pytest.raises(PhgrError, match="checksum"):
        opened.arrays(runs.CHECKPOINT)


@pytest.mark.parametrize("name", [runs.MANIFEST, runs.IDS, runs.DATA, runs.MODEL])
def test_a_cut_off_file_is_named(folder, name):
    (folder / name).write_bytes((folder / name).read_bytes()[:-9])
    with pytest.raises(PhgrError, match=f"Cannot read .*{name}"):
        phgr.load(folder)


def test_other_line_ends_in_json_are_not_damage(folder):
    for name in JSON_FILES:
        (folder / name).write_bytes((folder / name).read_bytes().replace(b"\n", b"\r\n"))
    assert_every_file_passes(folder)


@pytest.mark.parametrize("name", JSON_FILES)
@pytest.mark.parametrize("run", ["folder", "old"])
def test_broken_json_gets_a_message(request, run, name):
    folder = request.getfixturevalue(run)
    for text in ["", "null", "{}", "[7]", '{"format": 1}', '{"format": "1"}', "[" * 10**5, "\xff"]:
        (folder / name).write_bytes(text.encode("latin-1"))
        with pytest.raises(PhgrError, match=f"Cannot read .*{name}"):
            read_file(folder, name)
    if name in (runs.MANIFEST, runs.IDS):
        assert name in call("compare", folder, folder, code=1).stderr


def test_a_newer_format_is_refused(folder):
    (folder / runs.MANIFEST).write_text(json.dumps({"format": runs.FORMAT + 1}))
    with pytest.raises(PhgrError, match="Upgrade"):
        phgr.load(folder)


@pytest.mark.parametrize("name", FORMAT_1)
def test_a_format_1_run_opens_whole_and_serves_the_same_lists(tmp_path, name, caplog):
    folder = shutil.copytree(RELEASED / name, tmp_path / "run")
    model = phgr.load(folder)
    assert_serves_the_released_lists(model, name)
    assert_every_file_passes(folder)
    stored = json.loads((folder / runs.METRICS).read_text())
    for part in runs.PARTS:
        assert model.run.metrics[part] == stored[part]
        # Format 1 let a repeat be a hit. Scored again, the run gets the figures of its lists.
        histories, targets = cases_of(model.run.split, part)
        lists = [answer.items for answer in model.recommend(histories, 20)]
        want = stored[part] | metrics_of_lists(lists, targets)
        assert model.evaluate()[part] == pytest.approx(want)
        assert model.run.ranks(part).metrics() == pytest.approx(want)
    assert (model.run.config.repeats, model.run.config.ties) == ("exclude", "file-order")
    assert "let a repeated target be a hit" in caplog.text
    assert contents(folder) == contents(RELEASED / name)


@pytest.mark.parametrize("name", FORMAT_1)
def test_a_format_1_run_that_is_resumed_becomes_format_2(tmp_path, name):
    folder = shutil.copytree(RELEASED / name, tmp_path / "run")
    model = train(None, folder, resume=True)  # it has no epoch left to train
    assert json.loads((folder / runs.MANIFEST).read_text())["format"] == runs.FORMAT == 2
    assert set(model.run.checksums()) == set(runs.FILES) - {runs.MANIFEST, runs.EVIDENCE}
    assert_serves_the_released_lists(model, name)
    curve = model.run.curve
    assert train(None, folder, resume=True, epochs=4).run.curve[:-1] == curve


def test_a_resumed_format_1_run_judges_its_old_best_epoch_by_the_served_lists(old, monkeypatch):
    """A new epoch that scores between the served and the stored figure of the old best is best."""
    model = phgr.load(old)
    served, stored = (x["valid"]["ndcg@10"] for x in (model.evaluate(), model.run.metrics))
    scores = iter([served, (served + stored) / 2])
    monkeypatch.setattr(Loop, "_validate", lambda *_: {"ndcg@10": next(scores)})
    config = replace(model.run.config, epochs=4, split="auto", repeats="auto", ties="basket")
    assert train(None, old, config=config, resume=True).run.metrics["best_epoch"] == 4


def test_a_migration_that_is_cut_short_loses_nothing(tmp_path, monkeypatch):
    for moment in count():
        folder = shutil.copytree(RELEASED / "format-1", tmp_path / str(moment))
        try:
            with dying_at(moment, monkeypatch):
                train(None, folder, resume=True)
            break
        except Killed:
            assert_every_file_passes(folder)
            assert_serves_the_released_lists(phgr.load(folder), "format-1")
            assert train(None, folder, resume=True).run.has_metrics
    assert moment > 2


def test_a_format_1_run_is_refitted_compared_exported_and_drawn(old, tmp_path):
    assert phgr.refit(old, tmp_path / "refit", pictures=False).run.split.train_mask().all()
    assert "+0.0000" in call("compare", old, RELEASED / "format-1").stdout
    call("export", old, "--out", tmp_path / "split")
    assert len(draw_run(old)) == 4
