"""`poincare_score`, `poincare_cdist` and `poincare_score_at` against the dense float64 answer."""

import pytest
import torch

import hypkern as hk
from reference import dense
from tests.ops.support import (
    COORDS,
    RAGGED,
    SCORES,
    SOME_KINDS,
    assert_agrees,
    assert_matches_reference,
    assert_near,
    assert_same_bits,
    close_pairs_at_the_rim,
    curvature,
    item_indices,
    learned,
    points,
    table_in,
    value_and_grads,
)

pytestmark = pytest.mark.usefixtures("nan_buffers")

each_op = pytest.mark.parametrize("name", ["poincare_score", "poincare_score_at"])


@each_op
@pytest.mark.parametrize("coords", COORDS)
@pytest.mark.parametrize("score", SCORES)
def test_every_kind_with_scale_and_bias(fast_backend, name, score, coords):
    for dtype in (torch.float32, torch.float64):
        u, v = (table_in(coords, n, 10, dtype=dtype, device=fast_backend) for n in (13, 77))
        assert_matches_reference(name, u, v, score=score, coords=coords, **learned(v))


@pytest.mark.parametrize(("score", "coords"), SOME_KINDS)
def test_kinds_at_an_index_on_every_backend(backend, score, coords):
    u, v = (table_in(coords, n, 10, device=backend) for n in (5, 9))
    assert_matches_reference("poincare_score_at", u, v, score=score, coords=coords, **learned(v))


@each_op
@pytest.mark.parametrize("shape", RAGGED, ids=str)
def test_ragged_shapes(fast_backend, name, shape):
    rows, items, d = shape
    u, v = points(rows, d, device=fast_backend), points(items, d, device=fast_backend)
    assert_matches_reference(name, u, v, **learned(v))


@each_op
@pytest.mark.parametrize("shape", [(1, 1, 1), (70, 150, 17), (3, 20, 300)], ids=str)
def test_more_than_one_tile_on_every_backend(backend, name, shape):
    rows, items, d = shape
    u, v = points(rows, d, device=backend), points(items, d, device=backend)
    assert_matches_reference(name, u, v, **learned(v))


@pytest.mark.parametrize("coords", COORDS)
def test_cdist(backend, coords):
    u, v = (table_in(coords, n, 10, device=backend) for n in (5, 9))
    v[2] = u[3]
    got = assert_matches_reference("poincare_cdist", u, v, c=curvature(0.7, u), coords=coords)
    assert got["value"][3, 2] == 0


@pytest.mark.parametrize("name", ["poincare_score", "poincare_cdist"])
def test_batch_axes_broadcast_as_in_matmul(fast_backend, name):
    for first, second in [((2,), (2,)), ((2, 3), ()), ((), (3,)), ((2, 1), (3,)), ((0,), (1,))]:
        u, v = points(*first, 4, 5, device=fast_backend), points(*second, 7, 5, device=fast_backend)
        assert_matches_reference(name, u, v, c=curvature(0.7, u))


def test_attention_shapes_on_every_backend(backend):
    u, v = (points(2, n, 2, 5, device=backend).transpose(1, 2) for n in (4, 7))
    assert_matches_reference("poincare_score", u, v, **learned(v))


def test_leading_axes_at_an_index(backend):
    u, v = points(2, 3, 5, device=backend), points(9, 5, device=backend)
    assert_matches_reference("poincare_score_at", u, v, **learned(v))


@each_op
@pytest.mark.parametrize("d", [64, 1024])
def test_layer_norm_outputs_as_tangent_rows(fast_backend, name, d):
    rows = torch.nn.functional.layer_norm(torch.randn(30, d), [d]).to(fast_backend)
    rows[-5:] *= 0.01
    assert_matches_reference(name, rows[:7], rows[7:], coords="tangent", c=curvature(1.0, rows))


@pytest.mark.parametrize("name", ["poincare_score", "poincare_cdist"])
def test_close_pairs_at_the_rim(backend, name):
    u, v = close_pairs_at_the_rim(backend)
    assert_matches_reference(name, u, v, slack=50)


@each_op
def test_a_bias_of_minus_infinity_removes_the_item(backend, name):
    u, v = points(4, 5, device=backend), points(9, 5, device=backend)
    options = learned(v)
    options["bias"][[0, 3]] = -torch.inf
    assert assert_matches_reference(name, u, v, **options)["value"].isneginf().any()


def test_repeated_indices_add_their_gradients(backend):
    u, v = points(6, 5, device=backend), points(9, 5, device=backend)
    index = torch.tensor([[8, 8, 0, 8, 2]], dtype=torch.int32, device=backend).expand(6, 5)

    def exact(u, v, index, **options):
        return dense.poincare_score_at(u, v, index.long(), **options)

    assert_agrees(hk.poincare_score_at, exact, u, v, index, **learned(v))


@pytest.mark.parametrize("coords", ["ball", "tangent"])
def test_sparse_gradient_holds_the_rows_used(backend, coords):
    u, v = points(6, 5, device=backend), points(500, 5, device=backend)
    index = item_indices(u, v, 3) % 50
    options = learned(v) | {"coords": coords}
    want = value_and_grads(hk.poincare_score_at, u, v, index, **options)
    got = value_and_grads(hk.poincare_score_at, u, v, index, sparse_grad=True, **options)
    assert got["grad 1"].is_sparse
    assert_same_bits(got["grad 1"].coalesce().indices()[0], index.unique())
    for what in want:
        assert_near(got[what].to_dense(), want[what], 1e-5, what)


def test_no_columns_at_an_index(backend):
    u, v = points(3, 5, device=backend), points(9, 5, device=backend)
    got = value_and_grads(hk.poincare_score_at, u, v, item_indices(u, v, 0))
    assert got["value"].shape == (3, 0)
    assert not got["grad 0"].any() and not got["grad 1"].any()


def test_a_few_rows_of_a_long_half_precision_table(fast_backend):
    u, v = (points(n, 6, dtype=torch.bfloat16, device=fast_backend) for n in (4, 200))
    index = torch.tensor([[199, 0, 7], [7, 7, 3], [3, 0, 50], [7, 1, 2]], device=fast_backend)
    assert_agrees(hk.poincare_score_at, dense.poincare_score_at, u, v, index, **learned(v))


@pytest.mark.parametrize(("coords", "factor"), [("ball", 4), ("tangent", 4), ("lorentz", 1)])
def test_flat_space_gives_the_dot_product(backend, coords, factor):
    u, v = points(5, 6, device=backend), points(40, 6, device=backend)
    for c in (0.0, 0, torch.zeros((), device=backend)):
        assert_agrees(
            lambda u, v, c=c: hk.poincare_score(u, v, c=c, coords=coords),
            lambda u, v: factor * u @ v.T,
            u,
            v,
        )


@pytest.mark.parametrize("coords", ["tangent", "lorentz"])
@pytest.mark.parametrize("d", [5, 16, 40])
def test_equal_rows_far_out_are_at_distance_zero(fast_backend, coords, d):
    u = torch.nn.functional.normalize(torch.randn(50, d, device=fast_backend))
    u = u * (12 if coords == "tangent" else 1e9)
    own = torch.arange(50, device=fast_backend)[:, None]
    assert hk.poincare_cdist(u, u, coords=coords).diagonal().abs().max() < 1e-4
    assert hk.poincare_score_at(u, u, own, score="neg_dist", coords=coords).abs().max() < 1e-4
