"""Tests that need the emulator's controls. pytest collects them only when this file is named."""

import ctypes

import pytest
import torch

import hypkern as hk
from hypkern.backends import choose
from tests.emulator.plugin import EmulatedBackend
from tests.gpu.test_cuda_backend import with_close_pairs
from tests.ops.support import assert_same_bits, learned, op, points, value_and_grads


def test_the_order_of_warps_and_lanes_changes_no_bit(backend):
    u, v = with_close_pairs("ball", 35, 270, 20)
    few, many = with_close_pairs("ball", 2, 2100, 4)
    options = learned(v)

    def results():
        return [
            value_and_grads(hk.expmap, u, u.flip(0), c=options["c"]),
            value_and_grads(op("poincare_score"), u, v, **options),
            value_and_grads(op("poincare_cross_entropy"), u, v, **options),
            *(f(few, many) for f in map(op, ("poincare_cross_entropy", "poincare_rank"))),
            hk.poincare_topk(few, many, 5),
        ]

    want = results()
    backwards = ctypes.c_int.in_dll(choose("cuda", backend).library.dll, "emulator_runs_backwards")
    backwards.value = 1
    try:
        assert_same_bits(results(), want)
    finally:
        backwards.value = 0


@pytest.mark.parametrize("name", ["dist", "poincare_score", "poincare_topk"])
def test_a_failed_launch_raises(backend, monkeypatch, name):
    healthy, broken = choose("cuda", backend), EmulatedBackend(stream=1)
    monkeypatch.setattr(healthy.library, "call", broken.library.call)
    monkeypatch.setattr(healthy.library, "problem_fields", broken.library.problem_fields)
    if name == "dist":
        monkeypatch.setattr(healthy, "bind", broken.bind)
    x = points(13, 23, dtype=torch.float64)  # a shape for which nothing is prepared yet
    with pytest.raises(RuntimeError, match="invalid resource handle"):
        op(name)(x, x)
