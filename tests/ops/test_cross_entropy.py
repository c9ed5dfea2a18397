"""`poincare_cross_entropy` against the dense float64 answer."""

import pytest
import torch

import hypkern as hk
from reference import dense
from tests.ops.support import (
    COORDS,
    RAGGED,
    SCORES,
    assert_agrees,
    assert_near,
    close_pairs_at_the_rim,
    curvature,
    learned,
    table_in,
    value_and_grads,
)

pytestmark = pytest.mark.usefixtures("nan_buffers")

each_reduction = pytest.mark.parametrize("reduction", ["mean", "sum", "none"])


def problem(device, rows=6, items=23, d=5, coords="ball", **placement):
    u, v = (table_in(coords, n, d, device=device, **placement) for n in (rows, items))
    return u, v, torch.randint(items, (rows,)).to(device)


def check(*args, **options):
    return assert_agrees(hk.poincare_cross_entropy, dense.poincare_cross_entropy, *args, **options)


@pytest.mark.parametrize("coords", COORDS)
@pytest.mark.parametrize("score", SCORES)
def test_every_kind_with_scale_and_bias(backend, score, coords):
    u, v, target = problem(backend, coords=coords)
    check(u, v, target, score=score, coords=coords, **learned(v))


@pytest.mark.parametrize("coords", COORDS)
@pytest.mark.parametrize("score", SCORES)
def test_every_kind_smoothed_in_double(fast_backend, score, coords):
    u, v, target = problem(fast_backend, 19, 301, 12, coords, dtype=torch.float64)
    v[5] = u[2]
    check(u, v, target, score=score, coords=coords, label_smoothing=0.2, **learned(v))


@pytest.mark.parametrize("shape", [*RAGGED, (33, 40_009, 8)], ids=str)
def test_ragged_shapes(fast_backend, shape):
    u, v, target = problem(fast_backend, *shape)
    target[0] = len(v) - 1
    check(u, v, target, **learned(v))


def test_shared_between_threads(fast_backend, threads):
    for shape in [(1, 9001, 8), (301, 700, 8)]:
        u, v, target = problem(fast_backend, *shape)
        check(u, v, target, label_smoothing=0.1, reduction="none", **learned(v))


@pytest.mark.parametrize("shape", [(1, 1, 1), (140, 20, 3), (3, 600, 17), (3, 20, 300)], ids=str)
def test_more_than_one_tile_on_every_backend(backend, shape):
    u, v, target = problem(backend, *shape)
    check(u, v, target, label_smoothing=0.1, **learned(v))


@each_reduction
@pytest.mark.parametrize("smoothing", [0.0, 0.3])
def test_ignored_rows_as_in_torch(backend, reduction, smoothing):
    def by_torch(u, v, target, **options):
        return torch.nn.functional.cross_entropy(dense.poincare_score(u, v), target, **options)

    u, v, target = problem(backend)
    ignored = 4 if smoothing else -100
    target[[1, 5]] = ignored
    options = {"reduction": reduction, "label_smoothing": smoothing, "ignore_index": ignored}
    got = assert_agrees(hk.poincare_cross_entropy, by_torch, u, v, target, **options)
    assert not got["grad 0"][[1, 5]].any()


@each_reduction
def test_all_rows_ignored(backend, reduction):
    u, v, target = problem(backend)
    target[:] = -100
    got = value_and_grads(
        hk.poincare_cross_entropy, u, v, target, reduction=reduction, **learned(v)
    )
    value = got.pop("value")
    assert value.isnan() if reduction == "mean" else not value.any()
    for what, grad in got.items():
        assert not grad.any(), what


def test_leading_axes_and_a_strided_target(backend):
    u, v, target = problem(backend)
    check(u.view(2, 3, 5), v, target.view(3, 2).T, reduction="none")


@pytest.mark.parametrize("smoothing", [0.0, 0.2, 1.0])
def test_removed_items_are_as_if_absent(backend, smoothing):
    u, v, target = problem(backend, items=300)
    options = learned(v) | {"label_smoothing": smoothing}
    # Whole tiles at the start have no item left, so the running maximum starts at −inf.
    options["bias"][:270] = -torch.inf
    target = 270 + target % 30
    got = check(u, v, target, **options)
    assert not got["grad 1"][:270].any()

    options["bias"] = options["bias"][270:]
    assert_near(got["value"], hk.poincare_cross_entropy(u, v[270:], target - 270, **options), 1e-5)


def test_a_removed_target_costs_infinity(backend):
    u, v, _ = problem(backend, rows=2)
    bias = v.new_zeros(len(v))
    bias[3] = -torch.inf
    target = torch.tensor([3, 4], device=backend)
    losses = hk.poincare_cross_entropy(u, v, target, bias=bias, reduction="none")
    assert losses[0].isposinf() and losses[1].isfinite()


@pytest.mark.parametrize("rising", [True, False])
def test_scores_far_beyond_the_range_of_exp(backend, rising):
    u, v, target = problem(backend, items=300, dtype=torch.float64)
    bias = torch.linspace(-3000, 3000, 300).to(v) * (1 if rising else -1)
    check(u, v, target, scale=curvature(40.0, v), bias=bias, slack=100)


def test_small_gradients_are_not_dropped(backend):
    u, v, target = problem(backend)
    target %= 10
    bias = v.new_zeros(len(v))
    bias[10:] = -40
    got = value_and_grads(hk.poincare_cross_entropy, u, v, target, bias=bias)
    want = value_and_grads(dense.poincare_cross_entropy, u, v, target, bias=bias)
    for what in ("grad 1", "grad bias"):
        assert_near(1e18 * got[what][10:], 1e18 * want[what][10:], 1e-4, what)


def test_float16_gradients_survive_a_large_catalogue(fast_backend):
    u, v, target = problem(fast_backend, 16, 20_000, 16, dtype=torch.float16)
    check(u, v, target, reduction="sum")


@pytest.mark.parametrize("d", [64, 1024])
def test_layer_norm_outputs_as_tangent_rows(backend, d):
    u, v, target = problem(backend, rows=3, d=d)
    u = torch.nn.functional.layer_norm(u, [d], eps=0)
    v[:8] = torch.nn.functional.layer_norm(v[:8], [d], eps=0)
    check(u, v, target, coords="tangent", scale=0.01, c=curvature(1.0, u), slack=5)


@pytest.mark.parametrize("score", ["inner", "neg_dist"])
def test_close_pairs_at_the_rim(backend, score):
    u, v = close_pairs_at_the_rim(backend)
    check(u, v, 9 * torch.arange(4, device=backend) + 4, score=score, slack=50)


def test_duplicates_and_rows_at_the_origin(backend):
    u, v, target = problem(backend)
    u[0], v[0], v[1:4], target[:2] = 0, 0, u[1], torch.tensor([0, 2])
    check(u, v, target, **learned(v))


def test_flat_space_is_the_euclidean_loss(backend):
    def euclidean(u, v, target, c, scale, coords):
        return torch.nn.functional.cross_entropy(u @ v.T, target)

    u, v, target = problem(backend, coords="tangent")
    u[0], v[0] = 0, 0
    options = {"c": 0.0, "scale": 0.25, "coords": "tangent"}
    assert_agrees(hk.poincare_cross_entropy, euclidean, u, v, target, **options)


def test_the_same_loss_without_gradients(backend):
    u, v, target = problem(backend)
    options = learned(v) | {"label_smoothing": 0.1}
    with torch.no_grad():
        got = hk.poincare_cross_entropy(u.requires_grad_(), v, target, **options)
    assert_near(got, dense.poincare_cross_entropy(u, v, target, **options), 1e-5)


def test_logsumexp_leaves_out_the_skipped_item(backend):
    def exact(u, v, skip, **options):
        is_skipped = torch.arange(len(v)) == skip[:, None]
        return (
            dense.poincare_score(u, v, **options).masked_fill(is_skipped, -torch.inf).logsumexp(1)
        )

    u, v, skip = problem(backend)
    skip[::2] = -1
    assert_agrees(hk.poincare_logsumexp, exact, u, v, skip=skip, **learned(v))


@each_reduction
@pytest.mark.parametrize("ignore_index", [0, 3, 9, 22])
def test_an_item_may_be_the_ignored_index(fast_backend, reduction, ignore_index):
    u, v, _ = problem(fast_backend)
    target = torch.tensor([3, 9, 5, 3, 4, 8], device=fast_backend)
    check(u, v, target, reduction=reduction, ignore_index=ignore_index)
