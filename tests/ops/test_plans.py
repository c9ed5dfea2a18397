"""One plan serves every batch size and every float, and gives each its own answer."""

import itertools

import pytest
import torch

import hypkern as hk
from hypkern import plan_cache, torch_private
from hypkern.backends import choose
from hypkern.backends.native import library
from tests.ops.support import assert_near, points

CALLS = {
    "rows": lambda x, y, c: hk.mobius_add(x, x.flip(0), c=c),
    "three axes": lambda x, y, c: hk.expmap0(x[:, None] * y, c=c),
    "broadcast": lambda x, y, c: hk.dist(x[:, None], y, c=c),
    "strided": lambda x, y, c: hk.logmap0(x[:, ::2], c=c),
    "linear": lambda x, y, c: hk.mobius_matvec(y[:4], x, c=c),
    "score": lambda x, y, c: hk.poincare_score(x, y, c=c, scale=c),
    "score at": lambda x, y, c: hk.poincare_score_at(x, y, first_item(x, len(y) - 7), c=c),
    "loss": lambda x, y, c: hk.poincare_cross_entropy(x, y, first_item(x), c=c, scale=c),
    "top-k": lambda x, y, c: hk.poincare_topk(x, y, 3, c=c).values,
}


def first_item(x, *columns):
    return torch.zeros(len(x), *columns, dtype=torch.long, device=x.device)


def run(name, batch, items, c, device):
    torch.manual_seed(batch)
    x, y = (points(n, 6, dtype=torch.float64).to(device).requires_grad_() for n in (batch, items))
    found = CALLS[name](x, y, c)
    return [found, *torch.autograd.grad(found.square().sum(), (x, y), materialize_grads=True)]


@pytest.mark.parametrize("name", CALLS)
def test_new_sizes_and_floats_need_no_new_plan(backend, monkeypatch, name):
    run(name, 9, 21, 0.5, backend)
    with monkeypatch.context() as patch:
        patch.setattr(plan_cache, "keep", lambda key, plan: pytest.fail(f"planned {key}"))
        found = run(name, 13, 37, 0.3, backend)
    with hk.use_backend("torch"):
        for got, want in zip(found, run(name, 13, 37, 0.3, "cpu"), strict=True):
            assert_near(got, want, 1e-10)


def test_every_mix_of_sizes_broadcasts_or_fails_as_torch_does(fast_backend):
    """In whatever order they come, so no call may take a plan that does not suit it."""
    shapes = [(*each, 3) for n in (1, 2) for each in itertools.product((3, 0, 1, 2, 4), repeat=n)]
    for a, b in itertools.product(shapes, repeat=2):
        x, y = (0.1 * torch.randn(shape, device=fast_backend) for shape in (a, b))
        try:
            want = x + y
        except RuntimeError:
            with pytest.raises(ValueError, match="do not broadcast"):
                hk.mobius_add(x, y, c=0.0)
        else:
            torch.testing.assert_close(hk.mobius_add(x, y, c=0.0), want)


@pytest.mark.parametrize(
    ("call", "good", "bad"),
    [
        (lambda x, value: hk.dist0(x, c=value), 0.5, -0.5),
        (lambda x, value: hk.mobius_matvec(x, x, c=value), 0.5, torch.inf),
        (lambda x, value: hk.poincare_score(x, x, scale=value), 0.5, 0.0),
        (lambda x, value: hk.poincare_cdist(x, x, c=value), 0.5, torch.nan),
        (lambda x, value: hk.poincare_topk(x, x, value), 2, -2),
        (
            lambda x, value: hk.poincare_cross_entropy(x, x, first_item(x), label_smoothing=value),
            0.5,
            2.0,
        ),
    ],
)
def test_a_number_is_checked_after_its_plan_is_made(call, good, bad):
    x = points(5, 3)
    call(x, good)
    with pytest.raises(ValueError, match=str(bad)):
        call(x, bad)


def test_a_library_from_other_sources_is_refused(monkeypatch):
    path = choose("cpu", torch.device("cpu")).library.path
    monkeypatch.setattr(library, "VERSION", "another")
    with pytest.raises(ImportError, match="built from other sources"):
        library.Library(path, torch.get_num_threads)


def test_this_torch_has_every_private_name():
    assert torch_private.MISSING == []


def test_a_recent_call_is_told_from_others_of_its_shape():
    """Each variant follows the others twice, so the second round meets what the first left."""
    x, y = points(2, 4, 4)
    variants = [
        (x, y),
        (x, x),
        (x, y.t().contiguous().t()),
        (x, y[:1]),
        (x, y[:1].expand(4, 4)),
        (x, y.double()),
        (x, torch.complex(x, y).conj().imag),  # negated by a flag, and not in memory
        (x, torch.stack([x, y], -1)[..., 1]),
        (x, y.clone().requires_grad_()),
    ]
    for a, b in 2 * variants:
        found = hk.mobius_add(a, b, c=0.0)
        torch.testing.assert_close(found, a + b)
        assert found.requires_grad == b.requires_grad
    for score, want in 2 * [("inner", 4 * x @ y.T), ("neg_dist", -2 * torch.cdist(x, y))]:
        torch.testing.assert_close(hk.poincare_score(x, y, c=0.0, score=score), want)


@pytest.mark.filterwarnings("ignore:The PyTorch API of nested tensors")
def test_a_nested_tensor_is_refused_after_a_call_of_its_outline():
    x, y = points(2, 4, 4)
    hk.dist(x, y)
    with pytest.raises(TypeError, match="y must be a dense tensor"):
        hk.dist(x, torch.nested.nested_tensor([y, y[:2]]))
