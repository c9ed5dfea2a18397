"""The Triton kernels with many tiles, splits and windows, and how many pairs they defer."""

import contextlib

import pytest
import torch

import hypkern as hk
from reference import dense
from tests.ops.support import (
    assert_agrees,
    assert_same_bits,
    directions,
    learned,
    points,
    table_in,
)
from tests.ops.test_retrieval import Functions, check

pytest.importorskip("triton")
from hypkern.backends.triton import retrieval, sweep, tiles

pytestmark = pytest.mark.usefixtures("nan_buffers")


@pytest.fixture
def device():
    with hk.use_backend("triton"):
        yield torch.device("cuda" if torch.cuda.is_available() else "cpu")


@pytest.fixture
def small_windows(monkeypatch):
    """Products that take rows of 20 features in two steps, in windows of two tiles and splits."""
    monkeypatch.setattr(sweep, "WINDOW_PAIRS", 64 * 128)
    monkeypatch.setattr(sweep.Sweep, "_splits", lambda self, blocks, tiles: min(tiles, 2))
    with contextlib.ExitStack() as stack:
        for job in tiles.JOBS:
            stack.enter_context(tiles.override(job, tiles.Tiles(64, 16, 4, 1)))
        yield


@pytest.fixture
def deferred_share(monkeypatch):
    """Runs an op of one window, and gives the largest share of the pairs that a sweep deferred."""
    made, new_lists = [], sweep.Sweep.new_lists

    def recorded(self):
        lists = new_lists(self)
        made.append((lists.entries.zero_(), self.shape))
        return lists

    def run(op, *args, **options):
        made.clear()
        op(*args, **options)
        bits = [sum((entries >> i & 1).sum() for i in range(16)) for entries, _ in made]
        return max(int(n) / (shape[1] * shape[2]) for n, (_, shape) in zip(bits, made, strict=True))

    monkeypatch.setattr(sweep.Sweep, "new_lists", recorded)
    return run


def with_close_pairs(rows, items, d, device, coords="ball"):
    u, v = (table_in(coords, n, d, device=device) for n in (rows, items))
    v[31], v[-1], v[1] = u[0], 0.99 * u[0], u[-1]
    return u, v


def clustered(count, centre, cosine=0.99):
    """Rows about as long as `centre`, whose mean cosine with each other is `cosine`."""
    noise = centre.norm() * directions(count, len(centre)).to(centre)
    return cosine**0.5 * centre + (1 - cosine) ** 0.5 * noise


def check_loss(u, v, target, **options):
    assert_agrees(hk.poincare_cross_entropy, dense.poincare_cross_entropy, u, v, target, **options)


@pytest.mark.parametrize(("d", "smoothing"), [(20, 0.0), (9, 0.0), (9, 0.2)])
def test_loss_across_windows_and_splits(device, small_windows, d, smoothing):
    u, v = with_close_pairs(5, 200, d, device)
    target = torch.tensor([31, 199, 64, 0, 3], device=device)
    check_loss(u, v, target, label_smoothing=smoothing, **learned(v))


def test_scores_across_windows_of_groups_and_rows(device, small_windows):
    u, v = with_close_pairs(130, 40, 9, device, "tangent")
    u, v = torch.stack([u, -u]), torch.stack([v, -v])
    assert_agrees(hk.poincare_score, dense.poincare_score, u, v, coords="tangent", **learned(v))


@pytest.mark.parametrize(("prepare", "few"), [(Functions, 16), (Functions, 0), (hk.Catalogue, 16)])
def test_retrieval_across_windows(device, small_windows, monkeypatch, prepare, few):
    monkeypatch.setattr(retrieval, "FILTER_FROM", 0)
    monkeypatch.setattr(tiles, "FEW_QUERIES", few)
    u, v = with_close_pairs(2, 200, 20, device)
    check(prepare, u, v, 3, torch.randint(-1, 200, (2, 9)).to(device), **learned(v))


def test_a_pair_that_is_close_for_its_longer_row_alone(device):
    # Each side's sweep makes a part of c's gradient, and only one of them defers this pair.
    u = torch.tensor([[1.2, 0.0], [0.1, -0.3]], device=device)
    v = torch.tensor([[0.78, 0.0], [0.97, 0.14], [0.98, 0.19], [-1.0, 0.0]], device=device)
    check_loss(u, v, torch.tensor([3, 0], device=device), coords="tangent", **learned(v, 1.0))


def test_more_candidates_than_their_buffer_holds(device):
    u, v = points(1, 4, device=device), points(2, 4, device=device).repeat(150, 1)
    assert_same_bits(hk.poincare_topk(u, v, 2).indices, dense.poincare_topk(u, v, 2)[1])


def test_lists_sorted_by_torch_have_the_bits_of_the_kernel(device, monkeypatch):
    u, v = points(2, 40, device=device), points(25, 40, device=device).repeat(2, 1)
    exclude = torch.tensor([[-1, 7], [3, 49]], device=device)
    by_kernel = hk.poincare_topk(u, v, 50, exclude=exclude)
    monkeypatch.setattr(retrieval, "LONGEST_SORTED", 5)
    assert_same_bits(hk.poincare_topk(u, v, 50, exclude=exclude), by_kernel)


# The sample is half of the items, so even a perfect filter passes about 2k for each query. In a
# cluster the offsets differ more than the distances, and the tile with the highest passes whole.
@pytest.mark.parametrize(
    ("data", "most"), [("spread radii", 20), ("trained", 20), ("clustered", 84)]
)
def test_few_pairs_pass_the_filter(device, deferred_share, data, most):
    items, k, options = 2048, 2, {}
    u, v = (points(n, 32, radius=0.95, device=device) for n in (4, items))
    if data == "trained":
        u, v = u / u.norm(dim=1, keepdim=True), 0.55 * v / v.norm(dim=1, keepdim=True)
        bias = 0.3 * (0.45 * torch.randn(items)).exp().to(device)
        options = {"coords": "tangent", "scale": 3.0, "bias": bias}
    elif data == "clustered":
        u, v = (clustered(n, 0.7 * u[0] / u[0].norm()) for n in (4, items))
    assert k / items <= deferred_share(hk.Catalogue(v, **options).topk, u, k) < most / items


@pytest.mark.parametrize("coords", ["ball", "tangent"])
def test_clustered_rows_are_not_close(device, deferred_share, coords):
    u, v = (clustered(n, torch.full((32,), 0.16, device=device)) for n in (20, 128))
    target = torch.arange(20, device=device)
    assert deferred_share(hk.poincare_cross_entropy, u, v, target, coords=coords) == 0
    assert deferred_share(hk.poincare_rank, u, v, target, coords=coords) < 3 / 128
    check_loss(u, v, target, coords=coords, slack=5)


@pytest.mark.parametrize("score", ["inner", "projected"])
def test_zero_queries_defer_nothing(device, small_windows, deferred_share, score):
    u, v = torch.zeros(2, 8, device=device), points(100, 8, device=device)
    target, bias = torch.tensor([5, 70], device=device), torch.arange(100.0, device=device) // 40
    assert deferred_share(hk.poincare_rank, u, v, target, score=score) == 0
    assert hk.poincare_rank(u, v, target, score=score, bias=bias).tolist() == [100, 60]
    exclude = torch.tensor([[80], [-1]], device=device)
    found = hk.Catalogue(v, score=score, bias=bias).topk(u, 2, exclude=exclude)
    assert found.indices.tolist() == [[81, 82], [80, 81]] and (found.values == 2).all()


def test_equal_rows_give_equal_bits_anywhere(device):
    row = points(1, 37, device=device)
    shifted = torch.nn.functional.pad(row.repeat(300, 1), (1, 0))[:, 1:]
    assert_same_bits(hk.logmap0(shifted), hk.logmap0(row).expand(300, -1))
