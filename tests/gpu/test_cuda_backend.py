"""What is particular to the `cuda` backend. It runs on a GPU, and in the emulator."""

import pytest
import torch

import hypkern as hk
from hypkern.backends.native import cuda
from tests.conftest import BACKENDS
from tests.ops.support import (
    FULL,
    HALF,
    SOME_KINDS,
    assert_matches_reference,
    assert_near,
    assert_same_bits,
    each_dtype,
    learned,
    points,
    reference,
    table_in,
)
from tests.ops.test_retrieval import Functions, check

pytestmark = [
    pytest.mark.skipif("cuda" not in BACKENDS, reason="needs a GPU or the emulator"),
    pytest.mark.usefixtures("nan_buffers"),
]


@pytest.fixture
def device():
    with hk.use_backend("cuda"):
        yield torch.device("cuda" if torch.cuda.is_available() else "cpu")


@pytest.fixture
def small_tiles(monkeypatch):
    """Tiles of 36 by 147 pairs in float32: more than one patch each way, and ragged."""
    monkeypatch.setattr(cuda, "TILE_BYTES", 4 * 5300)


def with_close_pairs(coords, queries, items, d, **placement):
    """Rows of which every fourth item lies beside a query."""
    u, v = (table_in(coords, n, d, **placement) for n in (queries, items))
    beside = u[torch.arange(0, items, 4) % queries]
    v[::4] = beside * (1 - 0.05 * torch.rand(beside.shape).to(u))
    return u, v


@pytest.mark.parametrize(("score", "coords"), SOME_KINDS)
def test_results_build_up_over_tiles(device, small_tiles, score, coords):
    u, v = with_close_pairs(coords, 41, 310, 11, device=device)
    options = {"score": score, "coords": coords, **learned(v)}
    assert_matches_reference("poincare_score", u, v, **options)
    assert_matches_reference("poincare_cross_entropy", u, v, label_smoothing=0.1, **options)
    check(Functions, u, v, 7, torch.randint(-1, 310, (41, 60)).to(device), **options)


@pytest.mark.parametrize("shape", [(1, 600, 150), (20, 40, 130)], ids=str)
def test_scores_are_multiplied_in_place_over_several_tiles(device, small_tiles, shape):
    groups, queries, items = shape
    u, v = with_close_pairs("ball", groups * queries, groups * items, 2, device=device)
    u, v = u.view(groups, queries, 2), v.view(groups, items, 2)
    got = hk.poincare_score(u, v)
    assert_near(got, reference("poincare_score")(u.double().cpu(), v.double().cpu()), 1e-5)


@pytest.mark.parametrize("shape", [(9, 33, 35), (2, 40, 200)], ids=str)
def test_groups_within_and_across_tiles(device, small_tiles, shape):
    groups, queries, items = shape
    u, v = (points(groups, n, 2, device=device) for n in (queries, items))
    assert_matches_reference("poincare_score", u, v, c=learned(v)["c"])


@each_dtype(FULL)
def test_warps_that_share_a_query(device, dtype):
    u, v = with_close_pairs("ball", 3, 3100, 70, dtype=dtype, device=device)
    assert_matches_reference("poincare_cross_entropy", u, v, label_smoothing=0.1, **learned(v))
    check(Functions, u, v, 12, slack=5)


@each_dtype()
@pytest.mark.parametrize("d", [3, 8, 30, 64, 260])
def test_equal_rows_give_equal_bits_at_any_alignment(device, dtype, d):
    x, y = (points(1, d, dtype=dtype, device=device) for _ in range(2))

    def copies(row, step):
        """Rows one element further from alignment each."""
        room = row.new_full((9 * (step * d + 1),), torch.nan)
        return room.as_strided((9, d), (step * d + 1, step)).copy_(row)

    for function in (hk.mobius_add, hk.dist):
        want = function(x, y)
        for step in (1, 2):
            got = function(copies(x, step), copies(y, step))
            assert_same_bits(got, want.expand_as(got))


@each_dtype([torch.float32, HALF[0]])
@pytest.mark.parametrize("coords", ["ball", "tangent"])
def test_topk_and_count_see_the_bits_of_the_row_kernel(device, small_tiles, coords, dtype):
    u, v = (table_in(coords, n, 21, dtype=dtype, device=device) for n in (2, 60))
    v = v.repeat(3, 1)
    values, indices = hk.poincare_topk(u, v, len(v), coords=coords)
    for place in (0, 50, 179):
        counts = hk.poincare_count(u, v, v[indices[:, place]], coords=coords)
        assert_same_bits(counts, (values >= values[:, place, None]).sum(1))
        assert (counts % 3 == 0).all()


def test_a_lowered_matmul_precision_leaves_the_order_exact(device):
    u, v = points(40, 32, device=device), points(300, 32, device=device)
    want, before = hk.poincare_topk(u, v, 10), torch.get_float32_matmul_precision()
    torch.set_float32_matmul_precision("medium")
    try:
        assert_same_bits(hk.poincare_topk(u, v, 10), want)
    finally:
        torch.set_float32_matmul_precision(before)
