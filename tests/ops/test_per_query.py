"""One curvature per query, in every catalogue op."""

import pytest
import torch

import hypkern as hk
from hypkern.backends import score_blocks
from reference import dense, score_formula
from tests.ops.support import (
    FULL,
    SCORES,
    assert_agrees,
    assert_keeps_promise,
    assert_near,
    assert_same_bits,
    curvature,
    directions,
    each_dtype,
    item_indices,
    learned,
    op,
    points,
    reference,
    value_and_grads,
)

pytestmark = pytest.mark.usefixtures("nan_buffers")


def problem(device, rows=6, items=23, d=5, **placement):
    u, v = (points(n, d, radius=2.5, device=device, **placement) for n in (rows, items))
    v[0], v[1] = u[0], u[-1] + 0.03 * v[1]
    return u, v, learned(v, 0.1 + 2 * torch.rand(rows, 1)) | {"coords": "tangent"}


def check(name, *args, **options):
    return assert_agrees(op(name), reference(name), *args, **options)


@pytest.mark.parametrize("score", SCORES)
def test_scores_of_every_kind(backend, score):
    u, v, options = problem(backend)
    check("poincare_score", u, v, score=score, **options)


@pytest.mark.parametrize("name", ["cross_entropy", "logsumexp", "score_at", "topk"])
def test_every_op(backend, name):
    u, v, options = problem(backend)
    check(f"poincare_{name}", u, v, **options)


def test_distances_and_the_contrastive_loss(fast_backend):
    u, v, options = problem(fast_backend, items=6)
    check("poincare_cdist", u, v, c=options["c"], coords="tangent")
    del options["bias"]
    check("poincare_contrastive_loss", u, v, **options)


@pytest.mark.parametrize("shape", [(2, 3001, 3), (130, 300, 17)], ids=str)
def test_the_loss_over_many_tiles_with_every_option(fast_backend, threads, monkeypatch, shape):
    monkeypatch.setattr(score_blocks, "BLOCK_PAIRS", 1 << 13)
    u, v, options = problem(fast_backend, *shape, dtype=torch.float64)
    options |= {"label_smoothing": 0.1, "exclude": item_indices(u, v, 3), "reduction": "none"}
    check("poincare_cross_entropy", u, v, **options)


def test_curvatures_broadcast_over_batches(fast_backend):
    u, v = (points(*shape, 4, radius=2, device=fast_backend) for shape in ((3, 5), (2, 1, 7)))
    for shape in [(3, 1, 1), (5, 1)]:
        check("poincare_score", u, v, c=curvature(0.5 + torch.rand(shape), u), coords="tangent")
    c = curvature(0.5 + torch.rand(3, 1, 1), u)
    check("poincare_cross_entropy", u, v[0, 0], c=c, coords="tangent")


def test_half_precision_rows(fast_backend):
    u, v, options = problem(fast_backend, dtype=torch.bfloat16)
    check("poincare_cross_entropy", u, v, **options)


@each_dtype(FULL)
@pytest.mark.parametrize("score", SCORES)
def test_the_accuracy_promise(fast_backend, score, dtype):
    x, y = directions(2, 3)
    cases = {
        "ordinary": (0.7 * x, 1.3 * y),
        "query at the origin": (0 * x, y),
        "item at the origin": (x, 0 * y),
        "both at the origin": (0 * x, 0 * y),
        "short": (1e-4 * x, 2e-4 * y),
        "short and long": (1e-4 * x, 14 * y),
        "equal": (2 * x, 2 * x),
        "close": (2 * x, 2 * x + 1e-3 * y),
        "hardly close": (x, x + 0.3 * y),
        "along one ray": (x, 3 * x),
        "opposite": (3 * x, -3 * x),
        "far out": (9 * x, 8 * y),
        "very far out": (20 * x, 19 * y),
        "close and far out": (12 * x, 12 * x + 1e-2 * y),
    }

    def each_pair(u, v, c):
        """A call for each pair, so that no long row decides another's path."""
        c, options = c.expand(len(u), 1), {"score": score, "coords": "tangent"}
        twice = [(u[[i, i]], v[[i]], c[[i, i]]) for i in range(len(u))]
        return torch.stack([hk.poincare_score(u, v, c=c, **options)[0, 0] for u, v, c in twice])

    args = [torch.stack(side).to(fast_backend, dtype) for side in zip(*cases.values(), strict=True)]
    for c in (curvature(1.3, args[0]), curvature(1e-6, args[0])):
        assert_keeps_promise(score_formula(score, "tangent"), each_pair, args, c, list(cases))


def test_zero_and_negative_curvatures(backend):
    u, v, options = problem(backend)
    options["c"][1], options["c"][2] = 0, -1
    got = hk.poincare_score(u, v, c=options["c"], coords="tangent")
    assert_near(got[1], 4 * v @ u[1], 1e-5)
    assert got[2].isnan().all() and got[[0, 1, 3]].isfinite().all()


def test_an_ignored_query_may_hold_anything(fast_backend):
    u, v, options = problem(fast_backend)
    target = item_indices(u, v)
    u[1], options["c"][1], target[1] = torch.nan, torch.nan, -100
    got = value_and_grads(hk.poincare_cross_entropy, u, v, target, **options)
    assert all(x.isfinite().all() for x in got.values()) and got["grad c"][1] == 0


@pytest.mark.parametrize("score", ["inner", "neg_dist"])
def test_order_is_exact_and_identical_items_tie(fast_backend, threads, score):
    u, v, options = problem(fast_backend, 9, 1200)
    v[600:], options = v[:600], options | {"bias": None, "score": score}
    exclude = item_indices(u, v, 2)
    values, indices = hk.poincare_topk(u, v, 10, **options)
    assert_same_bits(indices[:, 1::2], indices[:, ::2] + 600)
    assert_near(values, dense.poincare_topk(u, v, 10, **options)[0], 1e-5)
    places = torch.tensor([2, 2, 4, 4, 6, 6, 8, 8, 10, 10], device=fast_backend).expand(9, 10)
    assert_same_bits(hk.poincare_rank(u, v, indices, **options), places)
    assert_same_bits(hk.poincare_count(u, v, v[indices[:, 2]], **options), places[:, 2])
    u, v, target = u.double(), v[:600].double(), item_indices(u, v[:600])
    got = hk.poincare_rank(u, v, target, exclude=exclude % 600, **options)
    assert_same_bits(got, dense.poincare_rank(u, v, target, exclude=exclude % 600, **options))


@pytest.mark.parametrize("name", ["poincare_cross_entropy", "poincare_score_at", "poincare_topk"])
def test_transforms_and_the_compiler(name):
    u, v, options = problem("cpu", dtype=torch.float64)
    c = options.pop("c")

    def total(c):
        return op(name)(u, v, c=c, **options).sum()

    want = value_and_grads(total, c)["grad 0"]
    compiled = torch.compile(total, fullgraph=True, backend="aot_eager")
    assert_near(value_and_grads(compiled, c)["grad 0"], want, 1e-12)
    assert_near(1.25 * torch.func.grad(total)(c), want, 1e-10)


def test_no_queries_or_no_items(fast_backend):
    u, v, options = problem(fast_backend)
    c = options["c"]
    for args, own in (((u[:0], v), c[:0]), ((u, v[:0]), c)):
        got = value_and_grads(hk.poincare_score, *args, c=own, coords="tangent")
        assert got["grad c"].shape == own.shape and not got["grad c"].any()


def test_bad_curvatures():
    u, v, options = problem("cpu")
    with pytest.raises(ValueError, match="needs coords='tangent', got coords='ball'"):
        hk.poincare_score(u, v, c=options["c"])
    with pytest.raises(ValueError, match=r"broadcasts to \(6, 1\), got shape \(5, 1\)"):
        hk.poincare_score(u, v, c=options["c"][:5], coords="tangent")
    with pytest.raises(ValueError, match="a Catalogue is prepared for one curvature"):
        hk.Catalogue(v, c=options["c"], coords="tangent")
