"""What is particular to the CPU library: instruction sets, half precision and its product."""

import os
import subprocess
import sys

import pytest
import torch

import hypkern as hk
from hypkern.backends import choose
from hypkern.backends.native import cpu_library
from tests.ops.support import HALF, assert_near, each_dtype

WIDEST, *NARROWER = cpu_library.usable_instruction_sets()


@pytest.mark.other_build
@pytest.mark.parametrize("instruction_set", NARROWER)
def test_narrower_instruction_sets_pass_the_op_tests(instruction_set):
    if not cpu_library.is_built(instruction_set):
        pytest.skip("its library is not built; `make install` builds it")
    instruction_set = instruction_set.lower()  # torch ignores the upper case
    env = os.environ | {"ATEN_CPU_CAPABILITY": instruction_set, "HYPKERN_TEST_BACKENDS": "cpu"}
    names = ("accuracy", "cliffs", "cross_entropy", "linear", "retrieval", "rim", "score")
    files = [*(f"tests/ops/test_{name}.py" for name in names), __file__]
    command = [sys.executable, "-m", "pytest", "-qx", *files, "-k", "not narrower"]
    done = subprocess.run(command, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-3000:]


def test_the_library_matches_the_processor():
    name = os.path.basename(choose("cpu", torch.device("cpu")).library.path)
    asked = os.environ.get("ATEN_CPU_CAPABILITY", WIDEST).upper()
    assert name.startswith(f"{cpu_library.LIBRARIES[asked]}.")


@pytest.mark.parametrize(
    ("capability", "built", "loaded"),
    [
        ("AVX512", "AVX512 AVX2 DEFAULT", "_cpu_avx512"),
        ("AVX512", "AVX2 DEFAULT", "_cpu_avx2"),
        ("AVX2", "AVX512 AVX2", "_cpu_avx2"),
        ("DEFAULT", "AVX2 DEFAULT", "_cpu"),
        ("SVE256", "DEFAULT", "_cpu"),
        ("DEFAULT", "AVX512 AVX2", None),
    ],
)
def test_the_widest_library_that_can_run_is_loaded(monkeypatch, capability, built, loaded):
    monkeypatch.setattr(torch.backends.cpu, "get_cpu_capability", lambda: capability)
    monkeypatch.setattr(cpu_library, "is_built", lambda name: name in built.split())
    monkeypatch.setattr(cpu_library, "locate", lambda module: module)
    if loaded:
        assert cpu_library.widest_built() == loaded
    else:
        with pytest.raises(ImportError, match="HYPKERN_INSTRUCTION_SETS=all"):
            cpu_library.widest_built()


COUNT_THREADS = """
import os, torch, hypkern
torch.set_num_threads(3)
x = torch.zeros(64).expand(16384, 64)
with hypkern.use_backend("cpu"):
    for job in (lambda: None, lambda: hypkern.expmap0(x), x.exp):
        job()
        print(len(os.listdir("/proc/self/task")))
"""


@pytest.mark.skipif(sys.platform != "linux", reason="counts threads in /proc")
def test_the_library_starts_the_threads_that_torch_then_uses():
    counts = subprocess.check_output([sys.executable, "-c", COUNT_THREADS])
    at_first, after_ours, after_torch = map(int, counts.split())
    assert at_first + 2 == after_ours == after_torch


@each_dtype(HALF)
@pytest.mark.parametrize("step", [1, 2])
def test_every_half_value_is_read_and_rounded_as_torch_does(dtype, step):
    values = torch.arange(-(2**15), 2**15).to(torch.int16).view(dtype)
    values = values[values.float().abs() < 1e18]  # their squares stay finite
    x = values.repeat_interleave(step)[::step, None]
    y = (values.float() * torch.rand(len(values)) * 2**-3).to(dtype)[:, None]
    with hk.use_backend("cpu"):
        # At c = 0 Möbius addition is a plain sum, taken in float32 and rounded once.
        assert torch.equal(hk.mobius_add(x, y, c=0.0), x + y)


@each_dtype([torch.float32, torch.float64])
@pytest.mark.parametrize("shape", [(16, 1, 1), (97, 33, 70), (40, 1500, 24), (600, 300, 130)])
@pytest.mark.parametrize("transposed", ["", "a", "b", "ab"])
def test_the_product(threads, nan_buffers, dtype, shape, transposed):
    rows, depth, columns = shape
    a, b = torch.randn(rows, depth, dtype=dtype), torch.randn(depth, columns, dtype=dtype)
    a, b = (x.T.contiguous().T if n in transposed else x for n, x in zip("ab", (a, b), strict=True))
    out = torch.empty(rows, columns, dtype=dtype)
    choose("cpu", a.device).matmul(a, b, out)
    assert_near(out, a.double() @ b.double(), 20 * torch.finfo(dtype).eps)
