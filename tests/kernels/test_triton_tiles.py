"""The Triton kernels with many tiles, spans and windows, and the bits that they must share."""

import contextlib

import pytest
import torch

import hypkern as hk
from reference import dense
from tests.ops.support import assert_agrees, assert_same_bits, learned, points, table_in
from tests.ops.test_retrieval import Functions, check

pytest.importorskip("triton")
from hypkern.backends.triton import backend, job, tiles

pytestmark = pytest.mark.usefixtures("nan_buffers")


@pytest.fixture
def device():
    with hk.use_backend("triton"):
        yield torch.device("cuda" if torch.cuda.is_available() else "cpu")


@contextlib.contextmanager
def tiled(choose):
    with contextlib.ExitStack() as stack:
        for name in tiles.JOBS:
            stack.enter_context(tiles.override(name, choose(name)))
        yield


@pytest.fixture
def small_windows(monkeypatch):
    """Tiles that split rows of 20 columns, in windows that hold only a few tiles."""
    monkeypatch.setattr(job, "WINDOW_PAIRS", 1024)
    with tiled(lambda _: tiles.Tiles(16, 32, 16, 4, 1)):
        yield


def with_close_pairs(rows, items, d, device, coords="ball"):
    u, v = (table_in(coords, n, d, device=device) for n in (rows, items))
    v[31], v[-1], v[1] = u[0], 0.99 * u[0], u[-1]
    return u, v


@pytest.mark.parametrize("smoothing", [0.0, 0.2])
def test_loss_across_windows_and_columns(device, small_windows, smoothing):
    u, v = with_close_pairs(5, 140, 20, device)
    target = torch.tensor([3, 139, 64, 0, 1], device=device)
    options = learned(v) | {"label_smoothing": smoothing}
    assert_agrees(hk.poincare_cross_entropy, dense.poincare_cross_entropy, u, v, target, **options)


def test_scores_across_windows_of_both_sides(device, small_windows):
    u, v = with_close_pairs(35, 40, 9, device, "tangent")
    assert_agrees(hk.poincare_score, dense.poincare_score, u, v, coords="tangent", **learned(v))


def test_retrieval_across_windows(device, small_windows):
    u, v = with_close_pairs(9, 300, 8, device)
    check(Functions, u, v, 3, torch.randint(-1, 300, (9, 40)).to(device), **learned(v))


def test_a_list_of_several_blocks(device, small_windows):
    check(Functions, points(1, 4, device=device), points(200, 4, device=device), 40)


def test_a_sampled_threshold_with_the_tiles_of_a_gpu(device):
    u, v = points(2, 16, device=device), points(1100, 16, device=device)
    with tiled(lambda name: tiles.for_gpu(name, torch.float32, 16, 90)):
        assert_same_bits(hk.poincare_topk(u, v, 1)[1], dense.poincare_topk(u, v, 1)[1])


def test_the_usual_variant_with_the_tiles_of_a_gpu(device):
    u, v = (0.8 * torch.nn.functional.normalize(x) for x in with_close_pairs(5, 70, 16, device))
    target = torch.tensor([3, 69, 64, 0, 1], device=device)
    with tiled(lambda name: tiles.for_gpu(name, torch.float32, 16, 90)):
        assert_agrees(hk.poincare_cross_entropy, dense.poincare_cross_entropy, u, v, target)
        check(Functions, u, v, 4)


def test_sorted_lists_have_the_bits_of_merged_ones(device, monkeypatch):
    u, v = points(2, 40, device=device), points(50, 40, device=device)
    exclude = torch.tensor([[-1, 7], [3, 49]], device=device)
    merged = hk.poincare_topk(u, v, 6, exclude=exclude)
    monkeypatch.setattr(backend, "LONGEST_LIST", 5)
    assert_same_bits(hk.poincare_topk(u, v, 6, exclude=exclude), merged)


def test_equal_rows_give_equal_bits_anywhere(device):
    row = points(1, 37, device=device)
    shifted = torch.nn.functional.pad(row.repeat(300, 1), (1, 0))[:, 1:]
    assert_same_bits(hk.logmap0(shifted), hk.logmap0(row).expand(300, -1))
