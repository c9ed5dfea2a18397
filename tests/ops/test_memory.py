"""The streaming ops never hold a batch-by-items matrix, nor `poincare_score_at` a gathered copy."""

import pytest

import hypkern as hk
from hypkern.catalogue import contrastive
from reference.memory import peak_bytes
from tests.ops.support import item_indices, points

ROWS, ITEMS, WIDTH = 512, 40_000, 4


def test_the_measure_sees_a_dense_matrix(fast_backend):
    u, v = points(ROWS, WIDTH, device=fast_backend), points(ITEMS, WIDTH, device=fast_backend)
    assert peak_bytes(lambda: (u @ v.T).sum(), fast_backend) > 0.9 * 4 * ROWS * ITEMS


@pytest.mark.parametrize("name", ["loss", "topk", "rank"])
def test_less_memory_than_the_score_matrix(fast_backend, name):
    u, v = points(ROWS, WIDTH, device=fast_backend), points(ITEMS, WIDTH, device=fast_backend)
    target = item_indices(u, v)
    run = {
        "loss": lambda: hk.poincare_cross_entropy(u, v.requires_grad_(), target).backward(),
        "topk": lambda: hk.poincare_topk(u, v, 20),
        "rank": lambda: hk.poincare_rank(u, v, target),
    }[name]
    if fast_backend.type == "cuda":
        run()  # cuBLAS allocates a workspace for each thread, once
    assert peak_bytes(run, fast_backend) < 0.75 * 4 * ROWS * ITEMS


def test_the_contrastive_loss_holds_a_few_blocks(monkeypatch):
    monkeypatch.setattr(contrastive, "BLOCK_PAIRS", 1 << 18)
    u, v = (points(4000, WIDTH).requires_grad_() for _ in range(2))
    hk.poincare_contrastive_loss(u[:9], v[:9]).backward()
    peak = peak_bytes(lambda: hk.poincare_contrastive_loss(u, v).backward(), u.device)
    assert peak < 0.5 * 4 * len(u) * len(v)


def test_less_memory_than_the_gathered_rows(fast_backend):
    u, v = (points(n, 256, device=fast_backend).requires_grad_() for n in (256, 1000))
    index = item_indices(u, v, 300)
    peak = peak_bytes(lambda: hk.poincare_score_at(u, v, index).sum().backward(), fast_backend)
    assert peak < 0.75 * 4 * index.numel() * 256
