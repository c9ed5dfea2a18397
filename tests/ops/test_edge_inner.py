"""Attention logits over a list of edges, against the scores of all pairs."""

import math

import pytest
import torch

import hypkern
from hypkern.rowwise import tangent
from tests.ops.support import assert_near, directions, uneven_weights, value_and_grads


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64, torch.bfloat16])
@pytest.mark.parametrize("heads", [(), (3,)])
def test_edges_pick_from_the_matrix_of_scores(backend, heads, dtype):
    u, v = (0.5 * torch.randn(n, *heads, 5, device=backend, dtype=dtype) for n in (4, 7))
    edges = torch.tensor([[6, 0, 2, 2, 6, 1], [3, 3, 0, 0, 1, 3]], device=backend)
    inputs = [x.requires_grad_() for x in (u, v, torch.tensor(0.7, device=backend))]
    got = hypkern.edge_inner(u, v, edges, c=inputs[2])
    with hypkern.use_backend("torch"):
        points = [hypkern.expmap0(x.double(), c=inputs[2]) for x in (u[edges[1]], v[edges[0]])]
        want = hypkern.poincare_inner(*points, c=inputs[2])
    weights = torch.randn_like(got)
    torch.testing.assert_close(got, want.to(got.dtype))
    ours, theirs = (torch.autograd.grad((x * weights).sum(), inputs) for x in (got, want))
    tolerance = 0.05 if dtype == torch.bfloat16 else 1e-5
    torch.testing.assert_close(ours, theirs, rtol=tolerance, atol=tolerance)


@pytest.mark.parametrize("norm", [12, 50])
def test_equal_and_nearly_parallel_rows_far_out(fast_backend, norm, monkeypatch):
    for name in ("_CPU_CHUNK", "_GPU_CHUNK"):
        monkeypatch.setattr(tangent, name, 32)
    u = (norm * directions(5, 16)).to(fast_backend, torch.float32)
    edges = torch.arange(5, device=fast_backend).repeat(2, 1)
    found = value_and_grads(hypkern.edge_inner, u, u, edges)
    assert_near(found["value"], 4 * u.square().sum(1), 1e-6)
    assert_near(found["grad 0"], 4 * u * uneven_weights(found["value"])[:, None], 1e-6)

    u, v = torch.tensor([[[norm, 0]], [[norm, 1e-8]]], device=fast_backend)
    dist = 2 * math.asinh(math.sinh(2 * norm) * 0.5e-8 / norm)
    got = hypkern.edge_inner(u, v, edges[:, :1])
    assert got.item() == pytest.approx(4 * norm**2 - dist**2 / 2, rel=1e-6)


@pytest.mark.parametrize("learned", [None, 0, 1, 2])
def test_scores_and_gradients_do_not_depend_on_what_else_is_learned(backend, learned):
    edges = torch.tensor([[2, 0, 2], [1, 1, 0]], device=backend)
    values = [torch.rand(shape, device=backend) for shape in ((2, 3, 5), (4, 3, 5), ())]
    every = [x.clone().requires_grad_() for x in values]
    some = [x.requires_grad_(i == learned) for i, x in enumerate(values)]
    got, want = (hypkern.edge_inner(u, v, edges, c=c) for u, v, c in (some, every))
    torch.testing.assert_close(got, want)
    if learned is not None:
        (got.sum() + want.sum()).backward()
        torch.testing.assert_close(some[learned].grad, every[learned].grad)


def test_no_edges_give_no_scores_and_zero_gradients(backend):
    u = torch.randn(3, 2, 4, device=backend, requires_grad=True)
    scores = hypkern.edge_inner(u, u, torch.zeros(2, 0, dtype=torch.long, device=backend))
    scores.sum().backward()
    assert scores.shape == (0, 2)
    assert not u.grad.any()


def test_bad_edges_and_shapes_are_refused():
    u = torch.randn(3, 4)
    with pytest.raises(IndexError, match=r"edge_index\[0\] holds 3"):
        hypkern.edge_inner(u, u, torch.tensor([[3], [0]]))
    with pytest.raises(ValueError, match=r"shape \[2, E\]"):
        hypkern.edge_inner(u, u, torch.tensor([0, 1]))
    with pytest.raises(ValueError, match="only in their first axis"):
        hypkern.edge_inner(u, u[:, None], torch.tensor([[0], [0]]))
