"""The benchmark runs end to end, its peers compute the right thing, and its verdicts are fair."""

import os
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest
import torch

from bench import cliffs, demo, scale, workloads
from bench.__main__ import main
from bench.harness import lower_bounds, results, unseen
from bench.harness.cases import FORWARD, OPS, STATEFUL, Case, Shape
from bench.harness.contenders import USUAL_PEERS, Contender
from bench.harness.inputs import VARIANTS
from bench.harness.measure import warm_step
from bench.peers import chunked
from bench.report import comparison

CPU = torch.device("cpu")


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Run the command with the compiled peers uncompiled, and give the rows of its CSV."""
    monkeypatch.setattr(lower_bounds, "best_product_rate", lambda *_: 1e11)
    monkeypatch.setattr(chunked, "CHUNK_PAIRS", {"cpu": 500, "cuda": 500})

    def run(*arguments):
        with torch.compiler.set_stance("force_eager"):
            main(["--seconds", "0", "--out", str(tmp_path / "ops.csv"), *arguments])
        return results.read(tmp_path / "ops.csv")

    return run


def test_every_contender_computes_every_op(run, tmp_path, capsys):
    rows = run("--shape", "8x4", "8x211x4")
    assert {row.op for row in rows} == set(OPS) - set(
        () if find_spec("geoopt") else {*STATEFUL} - {"nearest"}
    )
    assert {row.contender for row in rows} >= {"hypkern", "lower bound", "euclidean", *USUAL_PEERS}
    for row in rows:
        if row.note not in ("skipped: not installed", "skipped: has no such op"):
            assert 0 < row.q20_ms <= row.median_ms <= row.q80_ms, row
            # Rounding may put the target above itself in a peer's rank.
            bound = 0.05 if row.op == "poincare_rank" else 1e-4
            assert row.contender in ("lower bound", "euclidean") or row.error < bound, row
    assert "| poincare_topk" in capsys.readouterr().out
    assert (tmp_path / "ops.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize("variant", VARIANTS)
def test_every_variant_gives_right_answers(run, variant):
    ops = ["score"] if variant == "batched" else ["mobius_add", "cross_entropy", "topk"]
    case = ["--op", *ops, "--shape", "8x4", "8x150x4", "--variant", variant, "--dtype", "float64"]
    rows = [row for row in run(*case, "--peer", "eager", "chunked") if row.error is not None]
    assert {row.contender for row in rows} >= {"hypkern", "eager"}
    for row in rows:
        exact = row.contender in ("hypkern", "Catalogue")
        assert row.variant == variant and row.error < (1e-10 if exact else 1e-4), row


@pytest.mark.parametrize(("variant", "cosine"), [("", 0), ("collapsed", 0.97), ("cone", 0.99)])
def test_the_mean_cosine_of_queries_and_items(variant, cosine):
    u, v, _ = Case("poincare_rank", Shape(50, 400, 64), variant=variant).inputs(CPU)
    assert torch.cosine_similarity(u[:, None], v, -1).mean() == pytest.approx(cosine, abs=0.004)


def test_changing_sizes_differ_at_every_call():
    case = Case("dist0", Shape(400, 0, 4), variant="changing sizes")
    call = warm_step(case, Contender("eager", len, "", 0), case.inputs(CPU), FORWARD, {})
    assert sorted(call() for _ in range(100)) == list(range(301, 401))


@pytest.mark.skipif(not Path("/sys/kernel/mm/transparent_hugepage").exists(), reason="Linux only")
def test_the_command_gives_huge_pages_to_every_contender(tmp_path):
    """torch reads its setting once. Where that is on, it aligns large tensors to a page."""
    program = """if True:
        import runpy, sys
        sys.argv[1:] = "--op dist0 --size toy --seconds 0 --peer --out".split() + sys.argv[1:]
        runpy.run_module("bench", run_name="__main__")
        import torch
        assert torch.empty(2**24).data_ptr() % 4096 == 0
    """
    environment = {key: x for key, x in os.environ.items() if key != "THP_MEM_ALLOC_ENABLE"}
    command = [sys.executable, "-c", program, tmp_path / "ops.csv"]
    subprocess.run(command, cwd=Path(__file__).parents[2], env=environment, check=True)
    assert {row.huge_pages for row in results.read(tmp_path / "ops.csv")} == {"all"}


def test_a_results_file_of_the_first_release_is_read(tmp_path):
    header = "op,shape,dtype,direction,contender,median_ms,q20_ms,q80_ms,samples,peak_mib,error,"
    header += "twist,note,hardware,backend,versions,run"
    (tmp_path / "old.csv").write_text(
        f"{header}\ndist,8x4,float32,forward,floor,2,1,3,9,,,rim,,,,,\n"
    )
    (row,) = results.read(tmp_path / "old.csv")
    assert (row.contender, row.variant, row.median_ms) == ("lower bound", "rim", 2)
    assert row.huge_pages == "hypkern only"


def test_the_unseen_cases_have_every_op_variant_and_dtype():
    cases = unseen.cases()
    assert {case.name for case in cases} == set(OPS)
    assert {case.variant for case in cases} == {"", *VARIANTS}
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
        ({"geoopt": 9, "hypll": 9, "eager": 9, "compiled": 2, "lower bound": 0.1}, "peer"),
        ({"geoopt": 9, "hypll": 1.9, "eager": 9, "compiled": 2, "lower bound": 0.1}, "MISSED"),
        ({"geoopt": None, "hypll": 1.9, "eager": 9, "compiled": 2, "lower bound": 0.8}, "bound"),
        ({"eager": 9, "lower bound": 0.1}, "open"),
    ],
)
def test_the_fastest_peer_decides(times, verdict):
    rows = [
        results.Row("dist", "8x4", "float32", "forward", name, ms)
        for name, ms in (times | {"hypkern": 1}).items()
    ]
    assert [one.verdict for one in comparison.compare(rows)] == [verdict]


@pytest.mark.parametrize(("bound", "status"), [(200, 0), (-1, 1)])
def test_the_memory_study_fails_above_its_bound(tmp_path, monkeypatch, bound, status):
    monkeypatch.setattr(scale, "MEMORY_BOUND_MIB", bound)
    assert scale.main(["memory", "--shape", "8x200x4", "--out", str(tmp_path / "s.csv")]) == status
    assert len(results.read(tmp_path / "s.csv")) == 3


def test_every_cliff_is_timed_beside_its_baseline(tmp_path, capsys):
    with torch.compiler.set_stance("force_eager"):
        cliffs.main(["--shape", "8x60x4", "--seconds", "0", "--out", str(tmp_path / "c.csv")])
    timed = {(row.op, row.contender) for row in results.read(tmp_path / "c.csv") if row.median_ms}
    assert timed == {(name, side) for name in cliffs.CLIFFS for side in ("hard", "baseline")}
    assert "ratio to the baseline" in capsys.readouterr().out


def test_the_peers_of_every_workload_compute_what_hypkern_does(tmp_path, capsys):
    with torch.compiler.set_stance("force_eager"):
        workloads.main(["--shape", "40x40x8", "--seconds", "0", "--out", str(tmp_path / "w.csv")])
    peers = [row for row in results.read(tmp_path / "w.csv") if row.contender != workloads.OURS]
    assert {row.op for row in peers} == set(workloads.WORKLOADS)
    assert all(row.median_ms and row.error < 1e-3 for row in peers)
    printed = capsys.readouterr().out
    assert "speed-up" in printed
    assert workloads.MEMORY in printed


def test_demo(capsys):
    demo.main()
    assert "speed-up" in capsys.readouterr().out
