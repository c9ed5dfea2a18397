"""The CUDA library as nvcc builds it: its targets, its loading, and each kernel's resources."""

import os
import sys

import pytest
import torch

from bench.gpu.cuda_report import BUILD, SOURCES, faults, measure
from hypkern.backends.native.cuda import CudaBackend
from hypkern.formulas.kernel import KERNELS

needs_nvcc = pytest.mark.skipif(not BUILD["cuda_libraries"](), reason="needs nvcc")


@needs_nvcc
@pytest.mark.parametrize("source", SOURCES, ids=lambda path: path.name)
def test_kernels_keep_their_limits(source):
    rows = list(measure(source, 90))
    assert {row.precision for row in rows} == {"float", "double"}
    assert [fault for row in rows for fault in faults(row)] == []
    assert faults(rows[0]._replace(spilled=1024))


@needs_nvcc
def test_the_installed_library_has_every_kernel_and_says_if_it_cannot_run():
    library = CudaBackend().library
    assert len({library.kernel(kernel.name) for kernel in KERNELS.values()}) == len(KERNELS)
    failure = library.dll.hk_probe()
    assert (failure is None) == torch.cuda.is_available(), failure


@pytest.mark.skipif(sys.platform != "linux", reason="the library is built on Linux alone")
@pytest.mark.parametrize(
    ("listed", "cards", "codes"),
    [
        ("", "", ["compute_75"]),
        ("", "9.0 9.0", ["compute_90", "sm_90"]),
        ("", "99.0", ["compute_75"]),
        ("8.0;8.6 9.0a+PTX", "7.5", ["sm_80", "sm_86", "compute_90a", "sm_90a"]),
    ],
)
def test_the_choice_of_targets(tmp_path, monkeypatch, listed, cards, codes):
    for tool, output in {"nvcc": "compute_75 compute_90", "nvidia-smi": cards}.items():
        (tmp_path / tool).write_text(f"#!/bin/sh\necho {output}\n")
        (tmp_path / tool).chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    monkeypatch.setenv("TORCH_CUDA_ARCH_LIST", listed)
    assert [flag.rpartition("=")[2] for flag in BUILD["cuda_targets"]("nvcc")] == codes
