"""The Triton kernels compile for real GPUs, within their limits."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

pytest.importorskip("triton")
from bench.gpu.sass import Function, Instruction
from bench.gpu.triton_report import COVERING, LIMITS, TARGETS, Row, faults


@pytest.fixture(scope="module")
def rows(tmp_path_factory):
    """Compiled in a process of its own, as this one may run Triton's interpreter."""
    path = tmp_path_factory.mktemp("report") / "rows.json"
    run = subprocess.run(
        [sys.executable, "-m", "bench.gpu.triton_report", "--covering", "--json", path],
        env={name: value for name, value in os.environ.items() if name != "TRITON_INTERPRET"},
        cwd=Path(__file__).parents[2],
        capture_output=True,
        text=True,
    )
    assert path.exists(), run.stderr
    return [Row(**row) for row in json.loads(path.read_text(encoding="utf-8"))]


def test_every_kernel_and_target_keeps_its_limits(rows):
    assert {(row.case, row.target) for row in rows} == set(COVERING)
    assert {row.target for row in rows} == set(TARGETS)
    sweeps = {"scores", "sums", "seed", "screen"}
    others = {"rows", "close_scores", "close_sums", "select", "count"}
    assert {row.kernel for row in rows} == sweeps | others
    assert [(row, faults(row)) for row in rows if faults(row)] == []
    for op, kernel in [("softmax", "sums"), ("topk", "screen")]:
        (row,) = (row for row in rows if row[:3] == (f"{op} f32 64", kernel, 90))
        assert (row.tensor_core, row.spilled) == ("HGMMA", 0)
        assert 5 < row.per_pair["usual"] <= LIMITS[op]


def test_each_broken_limit_is_a_fault():
    row = Row("topk f32 64", "screen", 90, 255, 300_000, 8, "", {"usual": 15.1})
    assert len(faults(row)) == 4


def test_paths_through_a_loop():
    code = [
        Instruction(0, False, "MOV", None),
        Instruction(1, True, "BRA", 4),
        Instruction(2, False, "MUFU.LG2", None),
        Instruction(3, False, "FMUL", None),
        Instruction(4, True, "BRA", 1),
    ]
    (loop,) = Function("kernel", 0, 0, 0, code).loops()
    assert (loop.shortest, loop.longest, loop.opcodes["MUFU"]) == (2, 4, 1)
