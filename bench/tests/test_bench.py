"""The benchmark runs end to end, its peers compute the right thing, and its verdicts are fair."""

from importlib.util import find_spec

import pytest
import torch

from bench import demo, scale
from bench.__main__ import main
from bench.harness import lower_bounds as floors
from bench.harness import results, survey
from bench.harness.cases import OPS, STEPS
from bench.harness.contenders import USUAL_PEERS
from bench.harness.variants import TWISTS
from bench.peers import chunked
from bench.report import comparison as report


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Run the command with the compiled peers uncompiled, and give the rows of its CSV."""
    monkeypatch.setattr(floors, "best_product_rate", lambda *_: 1e11)
    monkeypatch.setattr(chunked, "_CHUNK_PAIRS", {"cpu": 500, "cuda": 500})

    def run(*arguments):
        with torch.compiler.set_stance("force_eager"):
            main(["--seconds", "0", "--out", str(tmp_path / "ops.csv"), *arguments])
        return results.read(tmp_path / "ops.csv")

    return run


def test_every_contender_computes_every_op(run, tmp_path, capsys):
    rows = run("--shape", "8x4", "8x211x4")
    assert {row.op for row in rows} == set(OPS) - set(() if find_spec("geoopt") else STEPS)
    assert {row.contender for row in rows} >= {"hypkern", "floor", "euclidean", *USUAL_PEERS}
    for row in rows:
        if row.note not in ("skipped: not installed", "skipped: has no such op"):
            assert 0 < row.q20_ms <= row.median_ms <= row.q80_ms, row
            # Rounding may put the target above itself in a peer's rank.
            bound = 0.05 if row.op == "poincare_rank" else 1e-4
            assert row.contender in ("floor", "euclidean") or row.error < bound, row
    assert "| poincare_topk" in capsys.readouterr().out
    assert (tmp_path / "ops.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize("twist", TWISTS)
def test_every_twist_gives_right_answers(run, twist):
    ops = ["score"] if twist == "batched" else ["mobius_add", "topk"]
    case = ["--op", *ops, "--shape", "8x4", "8x50x4", "--twist", twist, "--dtype", "float64"]
    rows = [row for row in run(*case, "--peer", "eager") if row.contender == "hypkern"]
    assert rows and all(row.twist == twist and row.error < 1e-10 for row in rows)


def test_the_survey_has_every_op_twist_and_dtype():
    cases = survey.cases()
    assert {case.name for case in cases} == set(OPS)
    assert {case.twist for case in cases} == {"", *TWISTS}
    assert len({case.dtype for case in cases}) == 4


def test_a_later_run_merges_and_a_skip_gives_its_reason(run):
    case = ["--op", "topk", "--size", "toy"]
    first = {row.contender: row for row in run(*case, "--peer", "eager")}
    second = {r.contender: r for r in run(*case, "--peer", "compiled", "--memory-limit", "1e-9")}
    assert second["eager"] == first["eager"]
    assert second["compiled"].median_ms is None
    assert second["compiled"].note.startswith("skipped: needs about")


@pytest.mark.parametrize(
    ("times", "verdict"),
    [
        ({"geoopt": 9, "hypll": 9, "eager": 9, "compiled": 2, "floor": 0.1}, "peer"),
        ({"geoopt": 9, "hypll": 1.9, "eager": 9, "compiled": 2, "floor": 0.1}, "MISSED"),
        ({"geoopt": None, "hypll": 1.9, "eager": 9, "compiled": 2, "floor": 0.8}, "floor"),
        ({"eager": 9, "floor": 0.1}, "open"),
    ],
)
def test_the_fastest_peer_decides(times, verdict):
    rows = [
        results.Row("dist", "8x4", "float32", "forward", name, ms)
        for name, ms in (times | {"hypkern": 1}).items()
    ]
    assert [one.verdict for one in report.compare(rows)] == [verdict]


@pytest.mark.parametrize(("bound", "status"), [(200, 0), (-1, 1)])
def test_the_memory_study_fails_above_its_bound(tmp_path, monkeypatch, bound, status):
    monkeypatch.setattr(scale, "MEMORY_BOUND_MIB", bound)
    assert scale.main(["memory", "--shape", "8x200x4", "--out", str(tmp_path / "s.csv")]) == status
    assert len(results.read(tmp_path / "s.csv")) == 3


def test_demo(capsys):
    demo.main()
    assert "speed-up" in capsys.readouterr().out
