"""The study commands train what they name, once."""

import csv
import json
from dataclasses import replace

from bench.studies import __main__ as command
from bench.studies import rivals
from bench.studies.plans import STUDIES
from phgr import Config
from phgr.runs import Run
from tests.recommender.training_support import SMALL, small_log, train


def test_each_studys_variants_differ():
    for study in STUDIES.values():
        assert len({replace(Config(), **v.settings) for v in study.variants}) == len(study.variants)


def test_a_study_reports_its_runs_and_does_not_repeat_them(tmp_path, capsys, monkeypatch):
    (tmp_path / "log.txt").write_text("u a b c d e\nv b c d e a\nw e d c b a\n")
    (tmp_path / "small.json").write_text(json.dumps(SMALL))
    arguments = ["portability", tmp_path / "log.txt", "--format", "sequences", "--out", tmp_path]
    arguments += ["--config", tmp_path / "small.json", "--seeds", 2, "--only", "FPMC"]
    command.main(list(map(str, arguments)))
    table = capsys.readouterr().out

    rows = list(csv.DictReader((tmp_path / "portability.csv").read_text("utf-8").splitlines()))
    runs = [Run(tmp_path / "runs" / row["run"]) for row in rows]
    assert [(run.config.geometry, run.config.seed) for run in runs] == [
        (geometry, seed) for geometry in ("euclidean", "poincare") for seed in (0, 1)
    ]
    mean = sum(round(run.metrics["test"]["ndcg@10"], 6) for run in runs[2:]) / 2
    assert table.splitlines()[-1].split(" | ")[3].startswith(f"{mean:.4f} ±")
    assert (tmp_path / "portability.png").read_bytes().startswith(b"\x89PNG")

    monkeypatch.delattr(command, "train")
    command.main(list(map(str, arguments)))
    assert capsys.readouterr().out == table


def test_the_table_of_rivals_has_the_runs_own_figures(tmp_path, capsys):
    metrics = train(small_log(), tmp_path / "run", **SMALL | {"epochs": 1}).run.metrics
    rivals.main([f"small={tmp_path / 'run'}", "--out", str(tmp_path / "table.csv")])
    cells = capsys.readouterr().out.splitlines()[-1].split(" | ")
    rival = metrics["rivals"][metrics["best_rival"]["ndcg@10"]["name"]]
    tests = [entry["test"] for entry in (metrics["without_evidence"], metrics, rival)]
    for cell, test in zip(cells[3:], tests, strict=False):
        assert cell.startswith(f"{test['hr@10']:.4f} / {test['ndcg@10']:.4f}")
    assert cells[6].startswith(f"{tests[1]['ndcg@10'] / tests[2]['ndcg@10'] - 1:+.0%}")
