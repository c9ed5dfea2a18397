"""Attention in the ball: its scores, and long sequences in blocks of queries."""

import sys
from functools import partial

import pytest
import torch

from hypkern import nn
from hypkern.catalogue import attention
from hypkern.nn.functional import poincare_attention
from reference import dense
from reference.memory import peak_bytes
from tests.ops.support import SCORES, assert_agrees, assert_near, curvature, points, value_and_grads


def exact(query, key, value, attn_mask=None, is_causal=False, **scoring):
    scores = dense.poincare_score(query, key, coords="tangent", **scoring)
    if is_causal:
        scores = scores + torch.full(scores.shape[-2:], -torch.inf).triu(1)
    return (scores if attn_mask is None else scores + attn_mask).softmax(-1) @ value


def sequences(device, queries=11, keys=11):
    return [points(2, n, 4, radius=2, device=device) for n in (queries, keys, keys)]


@pytest.fixture
def small_blocks(monkeypatch):
    for name in ("_KEPT_UP_TO", "_FEWEST_QUERIES", "_CPU_PAIRS", "_GPU_PAIRS"):
        monkeypatch.setattr(attention, name, 4)


@pytest.mark.parametrize("score", SCORES)
def test_every_score(fast_backend, score):
    assert_agrees(poincare_attention, exact, *sequences(fast_backend), score=score, scale=0.5)


def test_the_layer_takes_a_score():
    layer, x = nn.PoincareAttention(4, score="neg_dist"), points(5, 4)
    q, k, v = torch.nn.functional.linear(x, layer.in_proj_weight).chunk(3, -1)
    want = layer.out_proj(exact(q, k, v.double(), score="neg_dist", scale=0.125).float())
    assert_near(layer(x), want, 1e-5)


@pytest.mark.parametrize("is_causal", [False, True])
@pytest.mark.parametrize("lengths", [(11, 11), (6, 11), (11, 6)], ids=str)
def test_blocks_with_masks_and_curvatures(fast_backend, small_blocks, lengths, is_causal):
    args, (queries, keys) = sequences(fast_backend, *lengths), lengths
    for mask, c in [((queries, keys), ()), ((2, 1, keys), (queries, 1))]:
        options = {"attn_mask": torch.randn(mask), "c": 0.5 + torch.rand(c), "scale": 0.5}
        options = {name: curvature(x, args[0]) for name, x in options.items()}
        assert_agrees(poincare_attention, exact, *args, is_causal=is_causal, **options)


def test_blocks_drop_the_same_weights_in_both_passes(fast_backend, small_blocks):
    query, key, _ = sequences(fast_backend)
    value = torch.eye(11, device=fast_backend).requires_grad_()
    weights = poincare_attention(query, key, value, dropout_p=0.5)
    (grad,) = torch.autograd.grad(weights.sum(), value)
    assert (weights == 0).any()
    assert_near(grad[:, 0], weights.sum((0, 1)), 1e-5)


def test_blocks_under_transforms_and_the_compiler(small_blocks):
    query, key, value = (x.double() for x in sequences("cpu", 7, 7))

    def total(query):
        return poincare_attention(query, key, value, is_causal=True).square().sum()

    want = value_and_grads(total, query)["grad 0"]
    compiled = torch.compile(total, fullgraph=True, backend="aot_eager")
    assert_near(value_and_grads(compiled, query)["grad 0"], want, 1e-12)
    assert_near(1.25 * torch.func.grad(total)(query), want, 1e-10)
    assert torch.autograd.gradgradcheck(total, query.requires_grad_(), fast_mode=True)


def test_what_is_kept_for_the_backward_pass_is_linear_in_the_length():
    x, kept = points(1, 1200, 4).requires_grad_(), []
    with torch.autograd.graph.saved_tensors_hooks(
        lambda x: kept.append(x.numel()) or x, lambda x: x
    ):
        poincare_attention(x, x, x, is_causal=True)
    assert sum(kept) < 10 * x.numel()


def test_blocks_hide_no_wrong_length(small_blocks):
    query, key, value = sequences("cpu")
    with pytest.raises(ValueError, match="value must have a row for each row of key"):
        poincare_attention(query, key, value[:, :10], is_causal=True)
    with pytest.raises(ValueError, match=r"attn_mask must broadcast to \[..., 11, 11\]"):
        poincare_attention(query, key, value, torch.zeros(12, 12), is_causal=True)


def test_blocks_have_second_and_batched_derivatives(small_blocks):
    x = 0.3 * torch.randn(7, 2, dtype=torch.float64, requires_grad=True)
    mask, c = torch.randn_like(x[:, 0], requires_grad=True), x.new_tensor(0.7).requires_grad_()

    def attend(x, mask, c):
        return poincare_attention(x, x.flip(0), x, mask, is_causal=True, c=c)

    assert torch.autograd.gradcheck(attend, (x, mask, c), fast_mode=True, check_batched_grad=True)
    assert torch.autograd.gradgradcheck(attend, (x, mask, c), fast_mode=True)


@pytest.mark.skipif(sys.platform != "linux", reason="it reads the resident set")
def test_the_process_does_not_grow_with_every_block():
    x = 0.1 * torch.randn(4, 3072, 2)
    attend = partial(poincare_attention, is_causal=True)
    attend(x[:, :600], x[:, :600], x[:, :600])
    x.requires_grad_()
    # All the scores would take 144 MiB, and those of the largest block take 6.
    assert peak_bytes(lambda: attend(x, x, x), x.device) < 72 * 2**20
