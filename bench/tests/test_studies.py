"""The study commands train what they name, once."""

import csv
import json
from dataclasses import replace
from types import SimpleNamespace

import pytest

from bench.studies import __main__ as command
from bench.studies import report, rivals
from bench.studies.plans import PUBLISHED, STUDIES
from bench.studies.runner import Job
from phgr import Config
from phgr.runs import Run
from tests.recommender.training_support import SMALL, small_log, train


def test_each_studys_variants_differ():
    for study in STUDIES.values():
        assert len({replace(Config(), **v.settings) for v in study.variants}) == len(study.variants)


def rows_of(path):
    return list(csv.DictReader(path.read_text("utf-8").splitlines()))


def test_a_study_saves_each_run_that_ends_and_repeats_none(tmp_path, capsys):
    (tmp_path / "log.txt").write_text("u a b c d e\nv b c d e a\nw e d c b a\n")
    (tmp_path / "small.json").write_text(json.dumps(SMALL))
    arguments = ["portability", tmp_path / "log.txt", "--format", "sequences", "--out", tmp_path]
    arguments += ["--config", tmp_path / "small.json", "--jobs", 2, "--only", "FPMC"]
    base = Job(tmp_path / "log.txt", "sequences").having(PUBLISHED | SMALL | {"model": "fpmc"})
    obstacle = tmp_path / "runs" / base.having({"geometry": "euclidean"}).name
    obstacle.parent.mkdir()
    obstacle.touch()
    with pytest.raises(SystemExit, match="1"):
        command.main(list(map(str, arguments)))
    assert [row["series"] for row in rows_of(tmp_path / "portability.csv")] == ["Poincaré"]

    obstacle.unlink()
    model = tmp_path / "runs" / base.name / "model.safetensors"
    written = model.stat().st_mtime_ns
    command.main(list(map(str, arguments)))
    assert model.stat().st_mtime_ns == written
    runs = [Run(tmp_path / "runs" / row["run"]) for row in rows_of(tmp_path / "portability.csv")]
    assert [run.config.geometry for run in runs] == ["euclidean", "poincare"]
    last = capsys.readouterr().out.splitlines()[-1].split(" | ")
    assert last[3].strip() == f"{runs[1].metrics['test']['ndcg@10']:.4f}"
    assert (tmp_path / "portability.png").read_bytes().startswith(b"\x89PNG")


def test_tuning_ends_by_combining_what_validated_better(tmp_path):
    table = report.StudyTable(STUDIES["geometry"], Job(tmp_path, None), tmp_path / "geometry.csv")

    def run(config):
        flat = config.geometry == "euclidean"
        score = (config.scale - config.dropout) * flat + (config.weight_decay == 1) * (not flat)
        return SimpleNamespace(metrics={"valid": {"ndcg@10": score}})

    finished = {job: run(job.config) for job in table.jobs({})}
    assert [job.config for job in table.jobs(finished)[len(finished) :]] == [
        Config(geometry="euclidean", scale=4.0, dropout=0.25),
        Config(weight_decay=1.0),
    ]


def test_the_tables_have_the_runs_own_figures(tmp_path):
    run = train(small_log(), tmp_path / "run", **SMALL | {"epochs": 1}).run
    job, metrics = Job(tmp_path, None), run.metrics
    rivals.RivalsTable([("small", job)], tmp_path / "table.csv").save({job: run})
    cells = rivals.table(tmp_path / "table.csv").splitlines()[-1].split(" | ")
    rival = metrics["rivals"][metrics["best_rival"]["ndcg@10"]["name"]]
    tests = [entry["test"] for entry in (metrics["without_evidence"], metrics, rival)]
    for cell, test in zip(cells[3:], tests, strict=False):
        assert cell.startswith(f"{test['hr@10']:.4f} / {test['ndcg@10']:.4f}")
    assert cells[6].startswith(f"{tests[1]['ndcg@10'] / tests[2]['ndcg@10'] - 1:+.0%}")

    report.StudyTable(STUDIES["comparison"], job, tmp_path / "comparison.csv").save({job: run})
    (row,) = rows_of(tmp_path / "comparison.csv")
    found = float(row["test ndcg@10"]), float(row["ndcg@10 with evidence"])
    assert found == pytest.approx([test["ndcg@10"] for test in tests[:2]], abs=1e-6)
