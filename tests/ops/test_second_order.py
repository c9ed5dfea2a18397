"""Second derivatives of scores and losses go tile by tile, and equal those of the whole formula."""

import pytest
import torch

import hypkern as hk
from hypkern.catalogue import second_order
from reference.memory import peak_bytes
from tests.ops.support import assert_near, item_indices, points


def loss(u, v, c, scale, bias, **options):
    target = item_indices(u, v)
    return hk.poincare_cross_entropy(u, v, target, c=c, scale=scale, bias=bias, **options)


CALLS = {
    "smoothed loss": lambda *args: loss(*args, label_smoothing=0.1),
    "a curvature per query": lambda u, v, c, *rest: loss(
        u, v, c + u[:, :1].square(), *rest, coords="tangent"
    ),
    "batched scores": lambda u, v, c, scale, bias: hk.poincare_score(
        u.view(2, 2, -1), v.view(2, 3, -1), c=c, scale=scale, bias=bias.view(2, 3)
    ),
    "one tensor twice": lambda u, v, c, scale, bias: hk.poincare_contrastive_loss(
        v, v, c=c, scale=scale
    ),
}


@pytest.mark.parametrize("name", CALLS)
def test_tiles_give_the_whole_second_derivative(fast_backend, monkeypatch, name):
    monkeypatch.setattr(second_order, "_LEAST_COST", 12)
    v = points(6, 3, dtype=torch.float64, device=fast_backend)
    u = torch.cat([-v[:2], 1.01 * v[4:]])  # with two close pairs
    args = [u, v, v.new_tensor(0.7), v.new_tensor(1.5), torch.randn_like(v[:, 0])]
    positions = tuple(range(len(args)))

    def value(*args):
        torch.manual_seed(0)
        return CALLS[name](*args).sin().sum()

    def penalty(gradients):
        return sum(x.square().sum() for x in gradients)

    gradient = torch.func.grad(value, positions)
    want = torch.func.grad(lambda *xs: penalty(gradient(*xs)), positions)(*args)
    args = [x.clone().requires_grad_() for x in args]
    first = torch.autograd.grad(value(*args), args, create_graph=True, materialize_grads=True)
    got = torch.autograd.grad(penalty(first), args, materialize_grads=True)
    for position in positions:
        assert_near(got[position], want[position], 1e-9, f"argument {position}")


def test_third_and_batched_derivatives_of_the_loss():
    u, v = (points(n, 2, dtype=torch.float64).requires_grad_() for n in (2, 3))

    def value(u):
        return hk.poincare_cross_entropy(u, v, torch.tensor([2, 0]))

    def gradient(u):
        return torch.autograd.grad(value(u), u, create_graph=True)[0]

    assert torch.autograd.gradgradcheck(gradient, (u,), fast_mode=True)
    hessian = torch.autograd.functional.hessian(value, u, vectorize=True)
    assert_near(hessian, torch.func.hessian(value)(u).detach(), 1e-9)


def test_a_gradient_penalty_holds_a_few_score_matrices(fast_backend):
    def penalised(rows, items):
        u, v = (points(n, 8, device=fast_backend).requires_grad_() for n in (rows, items))
        value = hk.poincare_cross_entropy(u, v, item_indices(u, v))
        torch.autograd.grad(value, u, create_graph=True)[0].square().sum().backward()

    penalised(3, 5)
    # The Euclidean loss holds ten such matrices, and the whole formula a hundred.
    assert peak_bytes(lambda: penalised(128, 4000), fast_backend) < 40 * 4 * 128 * 4000
