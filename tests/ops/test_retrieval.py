"""`poincare_topk`, `poincare_rank` and `Catalogue` against the dense float64 answer."""

import pytest
import torch

import hypkern as hk
from reference import dense
from tests.ops.support import (
    COORDS,
    HALF,
    RAGGED,
    SCORES,
    SOME_KINDS,
    TOLERANCE,
    assert_matches_reference,
    assert_near,
    assert_same_bits,
    close_pairs_at_the_rim,
    directions,
    each_dtype,
    learned,
    points,
    table_in,
)

pytestmark = pytest.mark.usefixtures("nan_buffers")


class Functions:
    """The plain functions behind the interface of `Catalogue`."""

    def __init__(self, v, **options):
        self.v, self.options = v, options

    def topk(self, u, k, **options):
        return hk.poincare_topk(u, self.v, k, **self.options, **options)

    def rank(self, u, target, **options):
        return hk.poincare_rank(u, self.v, target, **self.options, **options)


@pytest.fixture(params=["functions", "Catalogue"])
def prepare(request):
    return Functions if request.param == "functions" else hk.Catalogue


def check(prepare, u, v, k, exclude=None, slack=1, **options):
    """Top-k and rank are right up to the order of scores that rounding cannot tell apart."""
    table = prepare(v, **options)
    values, indices = table.topk(u, k, exclude=exclude)
    want, _ = dense.poincare_topk(u, v, k, exclude=exclude, **options)
    tolerance = slack * TOLERANCE[values.dtype]
    assert_near(values, want, tolerance)

    scores = dense.poincare_score(u, v, **options)
    padding = indices < 0
    assert_same_bits(padding, want.isneginf())
    listed = scores.gather(-1, indices.clamp_min(0)).masked_fill(padding, -torch.inf)
    assert_near(listed, want, tolerance, "scores of the listed items")
    assert not (values.diff() > 0).any()
    in_order = indices.sort().values
    assert ((in_order.diff() > 0) | (in_order[..., 1:] < 0)).all(), "an item is listed twice"
    if exclude is not None:
        assert not ((indices[..., None] == exclude[..., None, :]).any(-1) & ~padding).any()

    # Half of the targets come from the list, whose order the rank must reproduce exactly.
    place = torch.randint(k, u.shape[:-1]).to(u.device)
    from_list = indices.gather(-1, place[..., None])[..., 0]
    is_listed = (from_list >= 0) & (torch.rand(place.shape) < 0.5).to(u.device)
    any_remaining = (torch.rand(scores.shape).to(u.device) * scores.isfinite()).argmax(-1)
    target = from_list.where(is_listed, any_remaining)
    rank = table.rank(u, target, exclude=exclude)
    own = values.gather(-1, place[..., None])
    tie_is_whole = (values[..., -1:] < own)[..., 0]
    assert (rank == (values >= own).sum(-1))[is_listed & tie_is_whole].all()

    doubt = tolerance * scores[scores.isfinite()].abs().max()
    nudge = torch.zeros_like(scores).scatter(-1, target[..., None], doubt.item())
    best, worst = (dense.rank_among(scores + x, target, exclude) for x in (nudge, -nudge))
    assert rank.dtype == indices.dtype == torch.int64
    assert ((best <= rank) & (rank <= worst)).all(), f"{rank} is not within {best} to {worst}"


@pytest.mark.parametrize("coords", COORDS)
@pytest.mark.parametrize("score", SCORES)
def test_every_kind_with_scale_and_bias(fast_backend, prepare, score, coords):
    u, v = (table_in(coords, n, 10, device=fast_backend) for n in (21, 2003))
    check(prepare, u, v, 10, score=score, coords=coords, c=0.7)
    check(prepare, u, v, 10, score=score, coords=coords, **learned(v))


@pytest.mark.parametrize(("score", "coords"), SOME_KINDS)
def test_kinds_on_every_backend(backend, score, coords):
    u, v = (table_in(coords, n, 5, device=backend) for n in (4, 150))
    check(Functions, u, v, 5, score=score, coords=coords, **learned(v))


@pytest.mark.parametrize("shape", [*RAGGED, (9, 70_001, 8)], ids=str)
def test_ragged_shapes(fast_backend, prepare, shape):
    rows, items, d = shape
    u, v = points(rows, d, device=fast_backend), points(items, d, device=fast_backend)
    check(prepare, u, v, 20, slack=5)  # wide random rows have scores far below their radii


@pytest.mark.parametrize("shape", [(1, 1, 1), (70, 20, 3), (2, 700, 17), (2, 20, 300)], ids=str)
def test_more_than_one_tile_on_every_backend(backend, shape):
    rows, items, d = shape
    check(Functions, points(rows, d, device=backend), points(items, d, device=backend), 3)


def test_shared_between_threads(fast_backend, prepare, threads):
    for rows, items in [(1, 30_011), (130, 3001)]:
        u, v = points(rows, 8, device=fast_backend), points(items, 8, device=fast_backend)
        check(prepare, u, v, 20, torch.randint(-1, items, (rows, 50)).to(fast_backend))


@pytest.mark.parametrize("k", [1, 7, 8, 33, 128, 129, 500, 1500, 1700])
def test_any_k(fast_backend, prepare, k):
    check(prepare, points(5, 6, device=fast_backend), points(1500, 6, device=fast_backend), k)


@each_dtype([torch.float64, *HALF])
def test_dtypes_and_leading_axes(backend, dtype):
    u, v = (points(*rows, 6, dtype=dtype, device=backend) for rows in [(2, 3), (40,)])
    check(Functions, u, v, 4, torch.randint(-1, 40, (2, 3, 5)).to(backend))


def test_strided_inputs_of_mixed_dtypes(fast_backend, prepare):
    u, v = points(7, 12, device=fast_backend), points(400, 12, device=fast_backend)
    exclude = torch.randint(-1, 200, (9, 7), dtype=torch.int32).to(fast_backend).T
    check(prepare, u.T.contiguous().T, v.bfloat16()[::2], 5, exclude)


@pytest.mark.parametrize("c", [0.0, 1e-8, 50.0])
def test_any_curvature(fast_backend, prepare, c):
    u, v = (points(n, 6, radius=0.14, device=fast_backend) for n in (9, 3000))
    check(prepare, u, v, 10, c=c)


@pytest.mark.parametrize("radius", [1e-4, 0.999])
def test_tables_near_the_origin_and_near_the_rim(fast_backend, prepare, radius):
    u, v = ((radius * directions(n, 4)).to(fast_backend, torch.float32) for n in (9, 3000))
    check(prepare, u, v, 10, slack=50)


@pytest.mark.parametrize("d", [64, 1024])
def test_layer_norm_outputs_as_tangent_rows(fast_backend, prepare, d):
    rows = torch.nn.functional.layer_norm(torch.randn(600, d), [d]).to(fast_backend)
    rows[::3] *= torch.rand(200, 1).to(fast_backend)
    check(prepare, rows[:7], rows[7:], 10, coords="tangent")
    check(prepare, rows[:7], rows[7:], 10, coords="tangent", score="neg_dist")


def test_close_pairs_at_the_rim_are_told_apart(backend, prepare):
    u, v = close_pairs_at_the_rim(backend)
    _, want = dense.poincare_topk(u, v, 9, score="neg_dist")
    table = prepare(v, score="neg_dist")
    assert_same_bits(table.topk(u, 9)[1], want)
    assert table.rank(u, want[:, 3]).tolist() == [4] * len(u)


@pytest.mark.parametrize("order", ["each item beats all before it", "radii alternate"])
def test_the_worst_order_for_a_filter(fast_backend, prepare, order):
    u, v = points(1, 8, device=fast_backend), points(9001, 8, radius=0.99, device=fast_backend)
    if order == "radii alternate":
        by_radius = v.norm(dim=-1).argsort()
        v = v[torch.stack([by_radius[:4500], by_radius[4501:].flip(0)], 1).flatten()]
    else:
        v = v[dense.poincare_score(u, v)[0].argsort()]
    check(prepare, u + 0.01 * points(5, 8, device=fast_backend), v, 20)


def test_rising_scores_on_every_backend(backend):
    u, v = points(2, 4, device=backend), points(400, 4, device=backend)
    check(Functions, u, v[dense.poincare_score(u, v)[0].argsort()], 5)


def test_duplicates_tie_wherever_they_stand(backend, prepare):
    u, v = points(3, 37, device=backend), points(301, 37, radius=0.3, device=backend)
    u[:] = 0.7 * u[0] / u[0].norm() + 0.05 * u
    copies = [0, 7, 16, 130, 255, 299, 300]
    v[copies] = u.mean(0)
    table = prepare(v)
    values, indices = table.topk(u, 5)
    assert indices.tolist() == [copies[:5]] * 3
    assert (values == values[:, :1]).all()
    assert table.rank(u, torch.tensor([0, 130, 300], device=backend)).tolist() == [7, 7, 7]


@pytest.mark.parametrize("score", SCORES)
def test_rank_counts_every_copy_of_every_item(fast_backend, prepare, score):
    u, v = points(40, 50, device=fast_backend), points(331, 50, device=fast_backend)
    target = torch.randint(331, (40,)).to(fast_backend)
    once = prepare(v, score=score).rank(u, target)
    assert_same_bits(prepare(v.repeat(3, 1), score=score).rank(u, target + 331), 3 * once)


def test_a_constant_scorer_lists_by_index_and_ranks_last(backend, prepare):
    u, v = points(2, 4, device=backend), points(1, 4, device=backend).repeat(150, 1)
    table = prepare(v)
    assert table.topk(u, 4)[1].tolist() == [[0, 1, 2, 3]] * 2
    assert table.rank(u, torch.tensor([0, 77], device=backend)).tolist() == [150, 150]


def test_exclude_with_repeats_padding_and_the_target(backend, prepare):
    u, v = points(3, 4, device=backend), points(30, 4, device=backend)
    _, order = dense.poincare_topk(u, v, 30)
    exclude = order[:, [0, 2, 0, 1, 2, 5, 20]]
    exclude[:, 3] = -1
    table = prepare(v)
    assert_same_bits(table.topk(u, 4, exclude=exclude)[1], order[:, [1, 3, 4, 6]])
    assert table.rank(u, order[:, 5], exclude=exclude).tolist() == [4, 4, 4]


def test_fewer_than_k_items_remain(backend, prepare):
    u, v = points(3, 4, device=backend), points(6, 4, device=backend)
    bias = v.new_tensor([0, -torch.inf, 0, 0, -torch.inf, 0])
    exclude = torch.tensor([[-1] * 4, [0, 1, 2, -1], [0, 2, 3, 5]], device=backend)
    values, indices = prepare(v, bias=bias).topk(u, 8, exclude=exclude)
    want_values, want_indices = dense.poincare_topk(u, v, 8, exclude=exclude, bias=bias)
    assert_same_bits(indices, want_indices)
    assert_near(values, want_values, 1e-5)
    assert (indices >= 0).sum(-1).tolist() == [4, 2, 0]


def test_most_items_removed_by_bias(fast_backend, prepare):
    u, v = points(9, 4, device=fast_backend), points(5000, 4, device=fast_backend)
    bias = torch.randn(5000).masked_fill(torch.rand(5000) < 0.99, -torch.inf)
    check(prepare, u, v, 20, bias=bias.to(fast_backend))


def test_nan_ranks_first_and_counts_against_the_target(backend, prepare):
    u, v = points(3, 4, device=backend), points(200, 4, device=backend)
    v[150, 0], v[20], u[2, 1] = torch.nan, 3.0, torch.nan
    table = prepare(v)
    values, indices = table.topk(u, 4)
    want_values, want_indices = dense.poincare_topk(u, v, 4)
    assert_near(values, want_values, 1e-5)
    assert_same_bits(indices, want_indices)
    assert indices[:, :2].tolist() == [[20, 150], [20, 150], [0, 1]]
    target = torch.tensor([indices[0, 2], 150, 5], device=backend)
    assert table.rank(u, target).tolist() == [3, 200, 200]


def test_empty_inputs(backend, prepare):
    u, v = points(3, 4, device=backend), points(9, 4, device=backend)
    nothing = torch.zeros(3, 0, dtype=torch.int64, device=backend)
    table = prepare(v)
    assert table.topk(u[:0], 2)[1].shape == (0, 2)
    assert table.topk(u, 0)[1].shape == (3, 0)
    assert table.rank(u[:0], nothing[0]).shape == (0,)
    assert_same_bits(table.topk(u, 2, exclude=nothing), table.topk(u, 2))
    values, indices = prepare(v[:0]).topk(u, 2)
    assert values.isneginf().all() and indices.tolist() == [[-1, -1]] * 3


def test_catalogue_is_a_snapshot(backend):
    u, v = points(3, 4, device=backend), points(50, 4, device=backend)
    options = learned(v)
    want_scores = dense.poincare_score(u, v, **options)
    want = hk.poincare_topk(u, v, 5, **options)
    catalogue = hk.Catalogue(v, **options)
    for x in (v, *options.values()):
        x.mul_(0.5)
    assert_same_bits(catalogue.topk(u, 5), want)
    assert_near(catalogue.score(u), want_scores, 1e-5)


def test_topk_values_have_gradients(backend):
    u, v = points(3, 4, device=backend), points(20, 4, device=backend)
    assert_matches_reference("poincare_topk", u, v, **learned(v))


def test_counts_over_shards_add_up_to_the_rank(backend):
    u, v = points(4, 5, device=backend), points(30, 5, device=backend).repeat(2, 1)
    target = torch.tensor([0, 7, 31, 59], device=backend)
    counts = sum(hk.poincare_count(u, shard, v[target]) for shard in v.split(41))
    assert_same_bits(counts, dense.poincare_rank(u, v, target))


def test_a_catalogue_ignores_the_default_dtype(fast_backend):
    u, v = points(7, 8, device=fast_backend), points(300, 8, device=fast_backend)
    torch.set_default_dtype(torch.float64)
    try:
        found = hk.Catalogue(v).topk(u, 3)
    finally:
        torch.set_default_dtype(torch.float32)
    assert torch.equal(found.indices, hk.poincare_topk(u, v, 3).indices)


def test_padding_brings_no_excluded_nan_into_the_gradient(fast_backend):
    u, v = points(1, 4, device=fast_backend).requires_grad_(), points(3, 4, device=fast_backend)
    v[0] = torch.nan
    first = torch.zeros(1, 1, dtype=torch.int64, device=fast_backend)
    [got] = torch.autograd.grad(hk.poincare_topk(u, v, 3, exclude=first).values[:, :2].sum(), u)
    torch.testing.assert_close(got, torch.autograd.grad(hk.poincare_score(u, v[1:]).sum(), u)[0])


@pytest.mark.parametrize("d", [2, 3, 4, 5])
def test_narrow_rows_at_the_rim_are_measured_alike_by_every_op(fast_backend, d):
    v = 0.9999 * torch.nn.functional.normalize(points(300, d, device=fast_backend), dim=-1)
    values, indices = hk.poincare_topk(0.9 * v[:50], v, 5)
    again = hk.poincare_score_at(0.9 * v[:50], v, indices)
    torch.testing.assert_close(again, values, rtol=0, atol=5e-5)


@pytest.mark.parametrize("coords", COORDS)
@pytest.mark.parametrize(
    ("shape", "dtype"),
    [((1, 9001, 4), torch.float32), ((70, 901, 21), torch.bfloat16), ((901, 70, 8), torch.float64)],
    ids=["one query", "more items", "more queries"],
)
def test_a_catalogue_gives_the_bits_of_the_functions(fast_backend, threads, shape, coords, dtype):
    u, v = (table_in(coords, n, shape[2], dtype=dtype, device=fast_backend) for n in shape[:2])
    table, named = hk.Catalogue(v, coords=coords), torch.randint(len(v), (len(u), 4)).to(u.device)
    assert_same_bits(table.score(u), hk.poincare_score(u, v, coords=coords))
    for got, want in zip(table.topk(u, 7), hk.poincare_topk(u, v, 7, coords=coords), strict=True):
        assert_same_bits(got, want)
    want = hk.poincare_rank(u, v, named[:, 0], exclude=named, coords=coords)
    assert_same_bits(table.rank(u, named[:, 0], exclude=named), want)


@pytest.mark.parametrize("score", ["inner", "neg_dist"])
def test_biases_that_spread_ever_wider(fast_backend, prepare, score):
    u, v = points(9, 6, device=fast_backend), points(5000, 6, device=fast_backend)
    bias = torch.randn(5000) * torch.logspace(-3, 1, 5000)
    bias[:600] = -torch.inf
    check(prepare, u, v, 20, score=score, bias=bias.to(fast_backend))


@pytest.mark.parametrize("size", [1e-22, 1e-21, 1e-20])
@pytest.mark.parametrize("far_items", [0, 1])
def test_far_queries_against_items_whose_radii_underflow(fast_backend, prepare, size, far_items):
    u = torch.linspace(23, 45, 64, device=fast_backend)[:, None]
    v = torch.cat([torch.linspace(0, size, 256), torch.full((far_items,), -0.5)])[:, None].to(u)
    table, first = prepare(v, coords="tangent"), torch.zeros(64, dtype=torch.int64, device=u.device)
    values, indices = table.topk(u, len(v))
    own = values[indices == 0][:, None]
    assert_same_bits(table.rank(u, first), (values >= own).sum(-1))
    assert_same_bits(table.topk(u, 5).indices, indices[:, :5])
