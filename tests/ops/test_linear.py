"""`mobius_linear` is `mobius_matvec` and `mobius_add` in one."""

import pytest
import torch

import hypkern as hk
from reference import plain
from tests.ops.support import assert_agrees, curvature, each_dtype, points


def composed(x, weight, bias, c):
    return plain.mobius_add(plain.mobius_matvec(weight, x, c=c), bias, c=c)


def arguments(device, rows=(7,), d=5, out=3, dtype=torch.float32):
    shapes = ((*rows, d), (out, d), (out,))
    return [points(*shape, radius=0.6, dtype=dtype, device=device) for shape in shapes]


@each_dtype()
@pytest.mark.parametrize("rows", [(), (7,), (2, 3)], ids=str)
def test_agrees_with_its_parts(backend, dtype, rows):
    args = arguments(backend, rows, dtype=dtype)
    assert_agrees(hk.mobius_linear, composed, *args, c=curvature(0.7, args[0]))


@pytest.mark.parametrize(("rows", "d", "out"), [(333, 70, 41), (50, 300, 128), (1200, 16, 16)])
def test_ragged_shapes(fast_backend, threads, nan_buffers, rows, d, out):
    args = arguments(fast_backend, (rows,), d, out)
    assert_agrees(hk.mobius_linear, composed, *args, c=curvature(0.7, args[0]))


def test_a_curvature_for_each_row_broadcasts(backend):
    args = arguments(backend)
    c = curvature(0.5 + torch.rand(2, 1, 1), args[0])
    assert_agrees(hk.mobius_linear, composed, *args, c=c)


def test_inference_gives_the_same_bits_and_keeps_its_input(backend):
    x, weight, bias = arguments(backend, out=5)
    before = x.clone()
    learning = hk.mobius_linear(x, weight.clone().requires_grad_(), bias)
    assert torch.equal(hk.mobius_linear(x, weight, bias), learning)
    assert torch.equal(x, before)


def test_a_huge_weight_gives_a_point_inside(backend):
    x, weight, bias = arguments(backend)
    gaps = 1 - hk.mobius_linear(x, weight * 1e25, bias).double().square().sum(-1)
    assert ((gaps > 0) & (gaps < 1e-5)).all()


def test_a_bias_of_another_width_is_refused():
    x, weight, _ = arguments("cpu")
    with pytest.raises(ValueError, match=r"bias must have shape \[3\], got \(5,\)"):
        hk.mobius_linear(x, weight, x[0])
