"""`poincare_contrastive_loss` against the dense float64 answer."""

import pytest
import torch

import hypkern as hk
from hypkern.catalogue import contrastive
from reference import dense
from tests.ops.support import (
    SOME_KINDS,
    assert_agrees,
    assert_near,
    curvature,
    points,
    table_in,
    value_and_grads,
)

pytestmark = pytest.mark.usefixtures("nan_buffers")


def pairs(device, rows=7, d=5, coords="ball", **placement):
    u, v = (table_in(coords, rows, d, device=device, **placement) for _ in range(2))
    v[::3] = 0.99 * u[::3]  # matched rows end up close
    return u, v, {"c": curvature(0.7, u), "scale": curvature(1.5, u), "coords": coords}


def check(u, v, **options):
    exact = dense.poincare_contrastive_loss
    return assert_agrees(hk.poincare_contrastive_loss, exact, u, v, **options)


def test_on_every_backend(backend):
    u, v, options = pairs(backend, rows=3)
    check(u, v, label_smoothing=0.1, **options)


@pytest.mark.parametrize(("score", "coords"), SOME_KINDS)
def test_every_kind(fast_backend, score, coords):
    u, v, options = pairs(fast_backend, coords=coords)
    check(u, v, score=score, **options)


@pytest.mark.parametrize("reduction", ["mean", "sum", "none"])
@pytest.mark.parametrize("block", [1 << 24, 700], ids=["one block", "many blocks"])
def test_reductions_with_smoothing(fast_backend, monkeypatch, block, reduction):
    monkeypatch.setattr(contrastive, "BLOCK_PAIRS", block)
    u, v, options = pairs(fast_backend, 61, 9, dtype=torch.float64)
    check(u, v, reduction=reduction, label_smoothing=0.2, **options)


@pytest.mark.parametrize("shape", [(1, 3), (2, 1), (301, 33)], ids=str)
def test_ragged_shapes(fast_backend, threads, shape):
    u, v, options = pairs(fast_backend, *shape)
    check(u, v, **options)


def test_half_precision_rows(fast_backend):
    u, v, options = pairs(fast_backend, dtype=torch.bfloat16)
    check(u, v, **options)


def test_a_tiny_loss_is_accurate(backend):
    u = 0.8 * torch.eye(4, dtype=torch.float64, device=backend)
    got = hk.poincare_contrastive_loss(u, u, score="neg_dist", scale=30.0)
    rivals = 3 * (-30 * hk.dist(u[0], u[1])).exp()
    assert rivals < 1e-40 and abs(got / rivals - 1) < 1e-10


def test_an_empty_batch(fast_backend):
    u = points(0, 3, device=fast_backend)
    assert value_and_grads(hk.poincare_contrastive_loss, u, u)["value"].isnan()
    assert hk.poincare_contrastive_loss(u, u, reduction="sum") == 0


def test_the_backward_pass_can_run_twice(fast_backend):
    u, v, _ = pairs(fast_backend)
    loss = hk.poincare_contrastive_loss(u.requires_grad_(), v)
    first, second = (torch.autograd.grad(loss, u, retain_graph=True)[0] for _ in range(2))
    assert torch.equal(first, second)


def test_transforms_and_the_compiler():
    u, v, options = pairs("cpu", dtype=torch.float64)

    def loss(u):
        return hk.poincare_contrastive_loss(u, v, label_smoothing=0.1, **options)

    want = value_and_grads(loss, u)
    compiled = torch.compile(loss, fullgraph=True, backend="aot_eager")
    assert_near(value_and_grads(compiled, u)["grad 0"], want["grad 0"], 1e-12)
    assert_near(1.25 * torch.func.grad(loss)(u), want["grad 0"], 1e-10)
    assert torch.autograd.gradgradcheck(loss, u.requires_grad_(), fast_mode=True)


def test_unmatched_shapes_are_refused():
    with pytest.raises(ValueError, match=r"u and v must both have shape \[B, d\], got \(3, 2\)"):
        hk.poincare_contrastive_loss(points(3, 2), points(4, 2))
