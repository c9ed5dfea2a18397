"""phgr replaces only what it wrote, or an output file named with --overwrite, and never the log."""

import json
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import duckdb
import pandas as pd
import pytest
from matplotlib.figure import Figure

import phgr
from phgr.pictures import draw_run
from tests.recommender.run_support import call, contents
from tests.recommender.training_support import SMALL, small_log, train

RELEASED = Path(__file__).parent / "released"
EVENTS = pd.DataFrame(
    [(u, item, t) for u, items in small_log().histories().items() for t, item in enumerate(items)],
    columns=["user_id", "item_id", "timestamp"],
)
WRITERS = {"lists": ["recommend", "--all", "--out"], "embeddings": ["export", "--embeddings"]}


@pytest.fixture
def project(tmp_path, monkeypatch):
    """A run trained into the folder of its log, which was named from inside that folder."""
    folder = tmp_path / "project"
    folder.mkdir()
    monkeypatch.chdir(folder)
    EVENTS.to_csv("events.csv", index=False)
    train(phgr.read_log("events.csv"), ".", **SMALL | {"epochs": 1})
    monkeypatch.chdir(tmp_path)
    return folder


def assert_refused(writer, run, target):
    """The refusal names the log, and does not advise --overwrite."""
    before = target.exists() and target.read_bytes()
    command, *options = WRITERS[writer]
    for overwrite in ([], ["--overwrite"]):
        message = call(command, run, *options, target, *overwrite, code=1).stderr
        assert "was trained on" in message
        assert "--overwrite" not in message
    assert (target.exists() and target.read_bytes()) == before


@pytest.mark.parametrize("writer", WRITERS)
def test_no_output_replaces_the_log_under_any_name(project, tmp_path, writer):
    log = project / "events.csv"
    (tmp_path / "soft.csv").symlink_to(log)
    (tmp_path / "linked").symlink_to(project)
    os.link(log, tmp_path / "hard.csv")
    for target in (log, "soft.csv", "hard.csv", "linked/events.csv", "linked/../hard.csv"):
        assert_refused(writer, project, Path(target))
    roundabout = project / "new" / ".." / "events.csv"
    assert_refused(writer, project, roundabout)
    assert len(pd.read_csv(log)) == len(EVENTS)


def test_the_log_is_known_after_a_copy_a_move_and_a_refit(project, tmp_path):
    copy = shutil.copytree(project, tmp_path / "copy")
    assert_refused("lists", copy, copy / "events.csv")
    phgr.refit(project, tmp_path / "refit", pictures=False)
    assert_refused("lists", tmp_path / "refit", project / "events.csv")
    moved = project.rename(tmp_path / "moved")
    assert_refused("lists", moved, moved / "events.csv")


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_a_run_from_a_dataframe_replaces_no_table_that_may_be_its_log(tmp_path, suffix):
    log, run, lists = tmp_path / f"[log].{suffix}", tmp_path / "run", tmp_path / f"next.{suffix}"
    duckdb.sql(f"COPY EVENTS TO '{log}'")
    train(phgr.read_log(EVENTS), run, model="popularity")
    assert_refused("lists", run, log)
    lists.touch()
    for _ in range(2):
        call("recommend", run, "--all", "--out", lists, "--overwrite")


def test_sigterm_leaves_no_draft_of_an_output(tmp_path):
    program = """
import pathlib, signal, sys
from phgr.export import _drafts
with _drafts(pathlib.Path(sys.argv[1]), ["next.csv"], False) as (draft,):
    draft.write_text("half")
    signal.raise_signal(signal.SIGTERM)
"""
    assert subprocess.run([sys.executable, "-c", program, tmp_path]).returncode == -signal.SIGTERM
    assert os.listdir(tmp_path) == []


def test_the_log_of_a_format_1_run_is_known_from_another_folder(tmp_path):
    run = shutil.copytree(RELEASED / "format-1", tmp_path / "runs" / "old")
    manifest = json.loads((run / "run.json").read_text())
    (run / "run.json").write_text(json.dumps(manifest | {"source": {"path": "data/log.csv"}}))
    (tmp_path / "shop" / "data").mkdir(parents=True)
    EVENTS.to_csv(tmp_path / "shop" / "data" / "log.csv")
    assert_refused("lists", run, tmp_path / "shop" / "data" / "log.csv")


def test_a_log_that_is_a_folder_neither_loses_nor_gains_a_part(tmp_path):
    log = tmp_path / "log"
    log.mkdir()
    duckdb.from_df(EVENTS).write_parquet(str(tmp_path / "part.parquet"))
    (log / "0.parquet").symlink_to(tmp_path / "part.parquet")
    train(phgr.read_log(log), log / "run", model="popularity")
    for name in ("log/0.parquet", "log/next.parquet", "log/new/next.parquet", "part.parquet"):
        assert_refused("lists", log / "run", tmp_path / name)
    call("recommend", log / "run", "--all", "--out", tmp_path / "next.parquet")
    assert phgr.read_log(log).histories() == small_log().histories()


@pytest.mark.parametrize("writer", WRITERS)
def test_a_named_file_is_replaced_only_with_overwrite_and_never_through_a_link(project, writer):
    command, *options = WRITERS[writer]
    mine = Path("mine.csv")
    mine.write_text("mine")
    Path("soft.csv").symlink_to(mine)
    Path("dangling.csv").symlink_to("absent.csv")
    os.link(mine, "events.csv")  # the log's name, in another folder
    for name in ("soft.csv", "dangling.csv", "events.csv"):
        assert "--overwrite" in call(command, project, *options, name, code=1).stderr
        call(command, project, *options, name, "--overwrite")
        assert "item_id" in Path(name).read_text()
    assert "--overwrite" in call(command, project, *options, "new/../mine.csv", code=1).stderr
    assert mine.read_text() == "mine"
    assert not Path("absent.csv").exists()


def test_an_export_never_replaces_the_source_log(project):
    before = contents(project)
    message = call("export", project, "--out", project, "--overwrite", code=1).stderr
    assert "was trained on" in message
    assert contents(project) == before


@pytest.mark.parametrize(
    ("name", "text"),
    [("events.csv", "user_id,item_id\n"), ("shop.yaml", "mine"), ("shop.item", "item_id:token\n")],
)
def test_an_export_replaces_only_an_earlier_export(project, name, text):
    shop = Path("shop")
    shop.mkdir()
    (shop / name).write_text(text)
    assert (
        "not from an export" in call("export", project, "--out", shop, "--overwrite", code=1).stderr
    )
    assert contents(shop) == {name: text.encode()}
    (shop / name).unlink()
    call("export", project, "--out", shop)
    assert "--overwrite" in call("export", project, "--out", shop, code=1).stderr
    call("export", project, "--out", shop, "--overwrite")


def test_an_exported_file_that_became_a_log_is_not_replaced(project):
    call("export", project, "--out", "shop")
    train(phgr.read_log("shop/events.csv", time="position"), "second", model="popularity")
    assert (
        "was trained on" in call("export", "second", "--out", "shop", "--overwrite", code=1).stderr
    )


def test_overwriting_a_run_replaces_only_the_pictures_that_phgr_drew(project, caplog):
    pictures, before = project / "pictures", (project / "events.csv").read_bytes()
    pictures.mkdir()
    (pictures / "product.png").write_text("mine")
    Figure().savefig(pictures / "breakdown.png")  # the user's own plot, with one of phgr's names
    (pictures / "radius.png").symlink_to("product.png")
    Figure(figsize=(9, 3.6), dpi=110).savefig(pictures / "learning.png")  # as release 0.1.0 drew it
    assert {path.stem for path in draw_run(project)} == {"long-tail", "learning"}
    assert "did not draw" in caplog.text
    shutil.copy(pictures / "learning.png", pictures / "march.png")
    drawn = contents(pictures)

    log = project / "events.csv"
    call("train", log, "--out", project, "--model", "popularity", "--overwrite")
    left = contents(pictures)
    assert drawn.keys() - left.keys() == {"learning.png"}
    for name in ("product.png", "breakdown.png", "radius.png", "march.png"):
        assert left[name] == drawn[name]
    assert log.read_bytes() == before
