"""The tools that compile Triton kernels with no GPU. `make gpu-compile` runs them on every op."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

pytest.importorskip("triton")
import hypkern
from bench.gpu import calls
from bench.gpu.sass import Function, Instruction
from bench.gpu.triton_report import Row, faults

# An op whose kernel compiles unless the gradient of c alone is wanted.
PLANTED = """
import sys, torch, triton, triton.language as tl
import hypkern
from bench.gpu import calls, compile_check

@triton.jit
def planted_kernel(x, broken: tl.constexpr):
    tl.static_assert(not broken, "the planted fault")

def dist0(x, *, c=1.0):
    wanted = getattr(c, "requires_grad", False) and not x.requires_grad
    planted_kernel[(1,)](x, wanted)
    return hypkern.dist0(x, c=c)

calls.OPS["dist0"] = dist0
sys.exit(compile_check.main(["--match", "dist0", "--jobs", "1"]))
"""


def test_the_check_finds_a_fault_in_one_subset_of_gradients(tmp_path):
    """It runs in a process of its own, as this one may run Triton's interpreter."""
    (script := tmp_path / "planted.py").write_text(PLANTED)
    inherited = {name: x for name, x in os.environ.items() if name != "TRITON_INTERPRET"}
    environment = inherited | {"PYTHONPATH": str(Path(__file__).parents[2])}
    run = subprocess.run([sys.executable, script], env=environment, capture_output=True, text=True)
    assert run.returncode == 1
    assert "planted_kernel does not compile, in the call 'dist0 c grad=c'" in run.stdout, run.stderr
    assert "the planted fault" in run.stdout
    assert "of which 1 fail" in run.stdout


def test_the_calls_cover_every_op_and_subset_of_gradients():
    every = set(calls.every_form())
    assert {"mobius_add", "nn.poincare_mlr", "adam", "phgr"} <= {x.split()[0] for x in every}
    assert hypkern.poincare_rank in calls.OPS.values()
    assert {"expmap0", "expmap0 grad=u", "expmap0 c grad=u", "expmap0 c grad=u,c"} <= every
    learned = {x for x in every if x.startswith("poincare_cross_entropy c scale bias grad=")}
    assert len(learned - {"poincare_cross_entropy c scale bias grad=all"}) == 2**5 - 1


def test_each_broken_limit_is_a_fault():
    good = Row(["Catalogue.topk"], "filter", 90, 255, 1000, 0, "f32", "HGMMA", [(9.0, 9.0)])
    assert faults([good]) == []
    for change in [
        {"shared": 300_000},
        {"loop_spills": 99},
        {"spilled": 2000, "calls": ["dist"]},
        {"tensor_core": ""},
        {"per_pair": [(99.0, 99.0)]},
        {"per_pair": [(9.0, 99.0)]},
        {"per_pair": []},
    ]:
        assert len(faults([good._replace(**change)])) == 1, change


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
