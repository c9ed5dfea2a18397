"""The command line, from a log on disk to files for other programs."""

import csv
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import duckdb
import numpy as np
import pytest
import torch
from matplotlib.image import imread

import hypkern
import phgr
from phgr.cli import training
from phgr.export import inert, token
from phgr.lists import rank_lists
from phgr.metrics import paired_interval
from phgr.runs import Run
from tests.recommender.run_support import call

TINY = ["--epochs", "1", "--set", "dim=8", "--set", "blocks=1", "--device", "cpu"]
ODD_IDS = {"item00": "=1+1", "item01": "[red]a, b", "item02": "NA", "item03": "007", "item04": "茶"}


def answer(*args):
    return json.loads(call(*args, "--json").stdout)


def write_rows(path, rows):
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows(rows)
    return path


def read_rows(path, **dialect):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.reader(file, **dialect))[1:]


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    """A folder with log.csv, and the runs `phgr` and `popular` that were trained on it."""
    home = tmp_path_factory.mktemp("commands")
    rows = [
        (user, ODD_IDS.get(item, item), time)
        for user, history in phgr.synthetic_log(60, 40, 6).histories().items()
        for time, item in enumerate([*history, *(ODD_IDS if user == "user00" else ())])
    ]
    log = write_rows(home / "log.csv", [("who", "what", "when"), *rows])
    columns = ["--user", "who", "--item", "what", "--time", "when", "--repeats", "exclude"]
    printed = call("train", log, *columns, "--out", home / "phgr", *TINY).stdout
    (home / "printed").write_text(printed)
    call("train", log, *columns, "--out", home / "popular", "--model", "popularity")
    return home


@pytest.fixture
def no_pictures(monkeypatch):
    monkeypatch.setattr("phgr.training.api.draw_run", lambda path: [])


def test_inspect_runs_without_torch_or_pandas(tmp_path):
    log = write_rows(
        tmp_path / "log.csv", [("user", "item", "ts"), *zip("uuuv", "ABAA", "1123", strict=True)]
    )
    script = "import sys; sys.modules.update(torch=None, pandas=None); import phgr.__main__ as m"
    command = [sys.executable, "-c", f"{script}; m.main()", "inspect", log, "--json"]
    done = subprocess.run(
        command, capture_output=True, check=True, cwd=Path(phgr.__file__).parents[1]
    )
    summary = json.loads(done.stdout)
    assert [summary[key] for key in ("users", "items", "events", "repeat_share")] == [2, 2, 4, 0.25]
    assert summary["times"] == {"first": 1, "last": 3, "tied_share": 0.25}
    assert (summary["baskets"], summary["users_too_short_to_split"]) == (3, 2)


def test_inspect_shows_what_was_left_out():
    result = call("inspect", Path(__file__).parent / "logs/missing-item.csv", "--skip-bad-rows")
    assert "A, B" in result.stdout
    assert "Bad rows skipped: 1" in result.stderr


def test_train_prints_the_metrics_that_evaluate_finds_again(home):
    metrics = Run(home / "phgr").metrics
    assert f"{metrics['test']['ndcg@10']:.4f}" in (home / "printed").read_text()
    assert answer("evaluate", home / "phgr", "--device", "cpu")["test"] == metrics["test"]


def test_pictures(home):
    drawn = {run: sorted((home / run / "pictures").iterdir()) for run in ("phgr", "popular")}
    assert [x.stem for x in drawn["phgr"]] == [
        "breakdown",
        "learning",
        "long-tail",
        "radius",
    ]
    assert [x.stem for x in drawn["popular"]] == ["breakdown", "long-tail"]
    for path in drawn["phgr"]:
        assert np.ptp(imread(path)[..., :3], axis=-1).max() > 0.3, f"{path} shows no data"


def test_synthetic_training_takes_settings_and_resumes(tmp_path, monkeypatch, no_pictures):
    monkeypatch.setattr(training, "synthetic_log", lambda: phgr.synthetic_log(30, 20, 5))
    (tmp_path / "c.toml").write_text("dim = 4\nseed = 1\nepochs = 5\n")
    out = ["--out", tmp_path / "run"]
    result = call("train", *out, *TINY, "--config", tmp_path / "c.toml", "--set", "item_bias=False")
    assert "synthetic" in result.stderr
    assert "ndcg@10" in result.stdout
    config = Run(tmp_path / "run").config
    assert (config.dim, config.seed, config.epochs, config.item_bias) == (8, 1, 1, False)
    assert "--overwrite" in call("train", *out, code=1).stderr
    call("train", *out, "--resume", "--epochs", "2")
    assert len(Run(tmp_path / "run").curve) == 2


def test_resume_and_refit_need_no_log(home, tmp_path, no_pictures):
    shutil.copytree(home / "popular", tmp_path / "run")
    assert "synthetic" not in call("train", "--out", tmp_path / "run", "--resume").stderr
    call("refit", home / "phgr", "--out", tmp_path / "all", "--device", "cpu")
    assert Run(tmp_path / "all").split.train_mask().all()
    assert "all events" in call("evaluate", tmp_path / "all", code=1).stderr


def test_recommend_for_items(home):
    found = answer("recommend", home / "phgr", "--items", '007, "[red]a, b",7', "-k", "100")
    assert found["unknown"] == ["7"]
    assert set(found["items"]) == set(Run(home / "phgr").split.log.items) - {"007", "[red]a, b"}
    assert found["scores"] == sorted(found["scores"], reverse=True)
    table = call("recommend", home / "phgr", "--items", "007", "-k", "100", "--include-seen").stdout
    assert "[red]a, b" in table
    assert "007" in table
    assert "most popular" in call("recommend", home / "phgr", "--items", "new").stderr


def test_recommend_for_everyone(home, tmp_path):
    command = ["recommend", home / "phgr", "--all", "-k", "100", "--out"]
    assert "apostrophe" in call(*command, tmp_path / "all.csv").stderr
    call(*command, tmp_path / "all.parquet")
    exact = duckdb.read_parquet(str(tmp_path / "all.parquet")).fetchall()
    one = answer("recommend", home / "phgr", "--user", "user07", "-k", "100")
    rows = [row for row in exact if row[0] == "user07"]
    assert [row[1:3] for row in rows] == list(enumerate(one["items"], 1))
    assert [row[3] for row in rows] == pytest.approx(one["scores"], abs=1e-4)
    assert len({row[0] for row in exact}) == 60
    cells = [row[2] for row in read_rows(tmp_path / "all.csv")]
    assert cells == ["'=1+1" if row[2] == "=1+1" else row[2] for row in exact]
    assert "'=1+1" in cells
    assert "--overwrite" in call(*command, tmp_path / "all.csv", code=1).stderr
    assert sorted(path.name for path in tmp_path.iterdir()) == ["all.csv", "all.parquet"]


def test_only_and_block_files(home, tmp_path):
    only, block = tmp_path / "only.csv", tmp_path / "block.txt"
    text = 'item_id\r\n"[red]a, b"\r\n\'=1+1\r\n 007 \r\n\r\nNA\r\n茶\r\nnew'
    only.write_bytes(text.encode("utf-8-sig"))
    block.write_text("NA\n")
    filters, allowed = ["--only", only, "--block", block], {"[red]a, b", "=1+1", "007", "茶"}
    command = ["recommend", home / "phgr", *filters, "--include-seen"]
    for asked in (["--user", "user00"], ["--items", "007"]):
        assert set(answer(*command, *asked)["items"]) == allowed
    said = call(*command, "--all", "--out", tmp_path / "all.parquet").stderr
    assert "1 unknown ids are ignored, such as 'new'" in said
    rows = duckdb.read_parquet(str(tmp_path / "all.parquet")).fetchall()
    assert (len(rows), {row[2] for row in rows}) == (60 * 4, allowed)
    [near] = answer("similar", home / "phgr", "--items", "007", *filters)
    assert set(near["items"]) == allowed - {"007"}
    unseen = answer("recommend", home / "phgr", *filters, "--exclude-seen", "--items", "007")
    assert set(unseen["items"]) == allowed - {"007"}
    block.write_text("007.0\n")
    assert "as a float" in call(*command, "--items", "007", code=1).stderr


def test_similar(home):
    found = answer("similar", home / "phgr", "--items", "007,new,NA", "-k", "3")
    want = phgr.load(home / "phgr").similar(["007", "new", "NA"], 3)
    assert [(x["item"], x["items"]) for x in found] == [
        ("007", want[0].items),
        ("new", []),
        ("NA", want[2].items),
    ]
    result = call("similar", home / "phgr", "--items", "007,new")
    assert f"{-want[0].scores[0]:.3f}" in result.stdout
    assert "'new'" in result.stderr


def test_embeddings_are_points_of_the_ball_in_the_users_ids(home, tmp_path, monkeypatch):
    (tmp_path / "item_id=[x]").mkdir()  # neither a partition nor a pattern for DuckDB
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path / "item_id=[x]"))
    for name in ("items.parquet", "items.csv"):
        call("export", home / "phgr", "--embeddings", tmp_path / name)
    model = phgr.load(home / "phgr")
    items, rows = model.run.split.log.items, read_rows(tmp_path / "items.csv")
    table = duckdb.read_parquet(str(tmp_path / "items.parquet")).fetchnumpy()
    assert list(table) == ["item_id", *(f"x{axis}" for axis in range(8))]
    assert table.pop("item_id").tolist() == items
    assert [row[0] for row in rows] == list(map(inert, items))
    points = np.stack(list(table.values()), 1)
    np.testing.assert_array_equal(np.array([row[1:] for row in rows], np.float32), points)
    [near] = model.similar(items[:1], 3)
    others = points[list(map(items.index, near.items))]
    distances = hypkern.dist(torch.from_numpy(points[0]), torch.from_numpy(others))
    assert near.scores == pytest.approx((-distances).tolist(), abs=1e-5)


def test_what_the_terminal_cannot_show_is_escaped(home):
    command = ["recommend", home / "phgr", "--items", "007", "-k", "100"]
    assert "\\u8336" in call(*command, charset="ascii").stdout
    assert "Poincar\\xe9" in call("--help", charset="ascii").stdout


def test_spellings_for_other_programs():
    ids = ["=A1", "+1", "-1+1", "@x", "'=A1", "a;=A1", "-5", "a-b", "'a"]
    spelled = ["'=A1", "'+1", "'-1+1", "'@x", "''=A1", "a;'=A1", "-5", "a-b", "'a"]
    assert list(map(inert, ids)) == spelled
    assert list(map(token, ["B007", "a b", "NA", "[PAD]"])) == [
        "B007",
        "a%20b",
        "%4EA",
        "%5BPAD%5D",
    ]


def test_export_holds_the_split(home, tmp_path):
    call("export", home / "phgr", "--out", tmp_path / "shop")
    histories = Run(home / "phgr").split.log.histories()
    for part, ends in {
        "train": slice(1, -2),
        "valid": slice(-2, -1),
        "test": slice(-1, None),
    }.items():
        expected = [
            [user, " ".join(map(token, items[:end])), token(items[end])]
            for user, items in histories.items()
            for end in range(len(items))[ends]
        ]
        assert read_rows(tmp_path / f"shop/shop.{part}.inter", delimiter="\t") == expected
    events = read_rows(tmp_path / "shop/events.csv")
    assert len(events) == sum(map(len, histories.values()))
    tests = {user: item for user, item, _, part in events if part == "test"}
    assert tests == {user: inert(items[-1]) for user, items in histories.items()}


@pytest.mark.parametrize(("column", "spell"), [("rank", inert), ("score", token)])
def test_a_runs_own_lists_score_as_the_run_does(home, tmp_path, column, spell):
    model = phgr.load(home / "phgr")
    histories = model.run.split.log.histories()
    lists = model.recommend([items[:-1] for items in histories.values()], 100, exclude_seen=False)
    rows = [
        (user, spell(item), rank if column == "rank" else 1e-12 * np.exp(score))
        for user, found in zip(histories, lists, strict=True)
        for rank, (item, score) in enumerate(zip(found.items, found.scores, strict=True))
    ]
    path = write_rows(tmp_path / "lists.csv", [("user_id", "item_id", column), *rows[::-1]])
    report = answer("evaluate", home / "phgr", "--recommendations", path)
    assert report["test"] == pytest.approx(model.run.metrics["test"])
    difference = answer("compare", home / "phgr", path)["entries"][1]["difference"]
    assert difference["ndcg@10"] == {"mean": 0, "low": 0, "high": 0}


@pytest.mark.parametrize(("run", "name"), [("phgr", "all.csv"), ("popular", "all.parquet")])
def test_lists_from_whole_histories_are_not_scored(home, tmp_path, run, name):
    call("recommend", home / run, "--all", "--out", tmp_path / name)
    for command in ("evaluate", home / "phgr", "--recommendations"), ("compare", home / "phgr"):
        assert "whole histories" in call(*command, tmp_path / name, code=1).output


@pytest.mark.parametrize("score", [1.5, 1 / 3, np.float32(1 / 3), float(np.float32(1 / 3))])
def test_another_tools_lists_may_have_the_same_columns(tmp_path, score):
    split = phgr.split_log(phgr.Log.from_histories({"a": "ABC"}))
    rows = [("user_id", "rank", "item_id", "score"), ("a", 1, "C", score)]
    assert rank_lists(write_rows(tmp_path / "lists.csv", rows), split).filtered.tolist() == [1]


def test_lists_with_ties_gaps_and_strangers(tmp_path, caplog):
    split = phgr.split_log(phgr.Log.from_histories(dict.fromkeys("abcd", "ABC") | {"e": "D"}))
    rows = ["aA9", "aD5", "aC5", "bX9", "bC1", "cD1", "eC1", "zC1"]
    path = write_rows(tmp_path / "lists.csv", [("user", "item", "score"), *rows])
    ranks = rank_lists(path, split)
    assert ranks.filtered.tolist() == [2, 2, np.inf, np.inf]
    assert ranks.unfiltered.tolist() == [3, 2, np.inf, np.inf]
    assert "1 users with a test target have no list" in caplog.text
    for header, rows, message in [
        ("rank", ["aC1", "aC2"], "twice for the user 'a'"),
        ("rank", ["zC1"], "does not use the run's ids"),
        ("weight", ["aC1"], "rank or score"),
    ]:
        with pytest.raises(phgr.PhgrError, match=message):
            rank_lists(write_rows(path, [("user", "item", header), *rows]), split)


def test_compare(home):
    first, second = answer("compare", home / "popular", home / "phgr")["entries"]
    assert second["metrics"] == Run(home / "phgr").metrics["test"]
    difference = second["difference"]["hr@10"]
    assert difference["mean"] == pytest.approx(
        second["metrics"]["hr@10"] - first["metrics"]["hr@10"]
    )
    assert difference["low"] < difference["mean"] < difference["high"]
    assert f"{difference['low']:+.4f}" in call("compare", home / "popular", home / "phgr").stdout


def test_compare_refuses_another_protocol(home, tmp_path):
    phgr.train(phgr.synthetic_log(30, 20, 5), tmp_path, model="popularity", pictures=False)
    message = call("compare", home / "phgr", tmp_path, code=1).stderr
    assert "different protocols" in message
    assert "users: 60 against 30" in message


def test_paired_interval_agrees_with_the_normal_one():
    differences = np.random.default_rng(0).choice([-1, 0, 1], 20_000, p=[0.02, 0.95, 0.03])
    found, reach = paired_interval(differences), 1.96 * differences.std() / 20_000**0.5
    assert found["high"] - found["mean"] == pytest.approx(reach, rel=0.06)
    assert found["mean"] - found["low"] == pytest.approx(reach, rel=0.06)


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("inspect absent.csv", "No such file"),
        ("train log.csv", "'who', 'what', 'when'"),
        ("train --k-core 5", "--k-core needs a LOG"),
        ("train --set dims=8", "Did you mean 'dim'"),
        ("train --set dim", "NAME=VALUE"),
        ("train --model bert", "model must be one of"),
        ("train --config log.csv", "TOML"),
        ("evaluate .", "not a run folder"),
        ("recommend phgr", "exactly one of"),
        ("recommend phgr --all", "--out FILE"),
        ("recommend phgr --all --out all.xlsx", ".csv or .parquet"),
        ("recommend phgr --all --out log.csv/all.csv", "Cannot write"),
        ("recommend phgr --user nobody", "no user 'nobody'"),
        ("recommend phgr --user user00 --only absent.txt", "No such file"),
        ("recommend phgr --user user00 --only printed", "names no item"),
        ("recommend phgr --user user00 --block log.csv", "Line 2 of log.csv has several fields"),
        ("recommend phgr --user user00 --block phgr/model.safetensors", "not UTF-8"),
        ("similar phgr --items new", "no item 'new'"),
        ("similar popular --items 007", "no item embeddings"),
        ("export phgr", "exactly one of"),
        ("export phgr --embeddings items.npy", ".csv or .parquet"),
        ("export popular --embeddings items.csv", "no item embeddings"),
        ("compare phgr", "at least two"),
        ("compare phgr popular --metric auc", "Unknown metric"),
    ],
)
def test_mistake_gets_a_message_and_changes_nothing(home, monkeypatch, command, message):
    monkeypatch.chdir(home)
    before = sorted(os.listdir())
    result = call(*command.split(), code=1)
    assert message in result.stderr
    assert not result.stdout
    assert sorted(os.listdir()) == before


def test_a_model_too_large_for_memory_gets_a_message(tmp_path):
    result = call("train", "--out", tmp_path / "run", "--set", f"dim={2**44}", code=1)
    assert "out of memory" in result.stderr
    assert not (tmp_path / "run").exists()
