"""What is particular to the CPU library: instruction sets, half precision and its product."""

import os
import subprocess
import sys

import pytest
import torch

import hypkern as hk
from hypkern.backends import choose
from tests.ops.support import HALF, assert_near, each_dtype

INSTRUCTION_SETS = ["DEFAULT", "AVX2", "AVX512"]
CAPABILITY = torch.backends.cpu.get_cpu_capability()
NARROWER = INSTRUCTION_SETS[: INSTRUCTION_SETS.index(CAPABILITY)] if "AVX" in CAPABILITY else []


@pytest.mark.parametrize("instruction_set", NARROWER)
def test_narrower_instruction_sets_pass_the_op_tests(instruction_set):
    env = os.environ | {"ATEN_CPU_CAPABILITY": instruction_set, "HYPKERN_TEST_BACKENDS": "cpu"}
    names = ("accuracy", "cross_entropy", "linear", "retrieval", "rim", "score")
    files = [*(f"tests/ops/test_{name}.py" for name in names), __file__]
    command = [sys.executable, "-m", "pytest", "-qx", *files, "-k", "not narrower"]
    done = subprocess.run(command, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-3000:]


def test_the_library_matches_the_processor():
    name = os.path.basename(choose("cpu", torch.device("cpu")).library.path)
    suffix = f"_{CAPABILITY.lower()}" if "AVX" in CAPABILITY else ""
    assert name.startswith(f"_cpu{suffix}.")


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
