"""The CUDA library as nvcc builds it: its targets, its loading, and each kernel's resources."""

import importlib.util
import os
import subprocess
import sys

import pytest
import torch

from bench.gpu.cuda_report import BUILD, ROOT, SOURCES, faults, measure
from hypkern.backends.native.cuda import CudaBackend
from hypkern.formulas.core.row_formula import row_kernels

needs_nvcc = pytest.mark.skipif(not BUILD["cuda_libraries"](), reason="needs nvcc")


@needs_nvcc
@pytest.mark.other_build
@pytest.mark.parametrize("source", SOURCES, ids=lambda path: path.name)
def test_kernels_keep_their_limits(source):
    rows = list(measure(source, 90))
    assert {row.precision for row in rows} == {"float", "double"}
    assert [fault for row in rows for fault in faults(row)] == []
    assert faults(rows[0]._replace(spilled=1024))


@needs_nvcc
def test_the_installed_library_has_every_kernel_and_says_if_it_cannot_run():
    library = CudaBackend().library
    numbers = [library.kernel_number(kernel) for kernel in row_kernels()]
    assert sorted(numbers) == list(range(len(numbers)))
    failure = library.dll.hk_probe()
    assert (failure is None) == torch.cuda.is_available(), failure


@pytest.fixture
def tools(tmp_path, monkeypatch):
    """Put shell scripts first on the PATH, under the given names."""

    def install(scripts):
        for name, script in scripts.items():
            (tmp_path / name).write_text(f"#!/bin/sh\n{script}\n")
            (tmp_path / name).chmod(0o755)

    if sys.platform != "linux":
        pytest.skip("the library is built on Linux alone")
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    return install


@pytest.mark.parametrize(
    ("listed", "cards", "codes", "unknown"),
    [
        ("", "", ["compute_75"], ""),
        ("", "9.0 9.0", ["compute_90", "sm_90"], ""),
        ("", "99.0", ["compute_75"], "99.0"),
        ("", "9.0 99.0", ["compute_75", "compute_90", "sm_90"], "99.0"),
        ("8.0;8.6 9.0a+PTX", "7.5", ["sm_80", "sm_86", "compute_90a", "sm_90a"], ""),
        ("7.0;8.0", "", ["compute_75", "sm_80"], "7.0"),
        ("Ampere 9.0", "", ["compute_75", "sm_90"], "Ampere"),
    ],
)
def test_the_choice_of_targets(tools, monkeypatch, capsys, listed, cards, codes, unknown):
    known = "compute_75 compute_80 compute_86 compute_90"
    tools({"nvcc": f"echo {known}", "nvidia-smi": f"echo {cards}"})
    monkeypatch.setenv("TORCH_CUDA_ARCH_LIST", listed)
    assert [flag.rpartition("=")[2] for flag in BUILD["cuda_targets"]("nvcc")] == codes
    warned = capsys.readouterr().err
    assert unknown in warned and bool(warned) == bool(unknown)


@pytest.mark.parametrize("required", ["0", "1"])
def test_a_failed_build_warns_or_fails(tools, tmp_path, required):
    tools({"nvcc": "exit 1"})
    (tmp_path / "csrc" / "cuda").mkdir(parents=True)
    (tmp_path / "csrc" / "cuda" / "rows.cu").touch()
    environment = os.environ | {
        "HYPKERN_REQUIRE_CUDA": required,
        "HYPKERN_INSTRUCTION_SETS": "none",
    }
    command = [sys.executable, ROOT / "setup.py", "--quiet", "build_ext"]
    run = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert run.returncode == int(required), run.stderr
    assert "nvcc failed" in run.stderr


def test_a_missing_library_is_blamed_on_nvcc(monkeypatch):
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None)
    with pytest.raises(ImportError, match="nvcc"):
        CudaBackend()
