"""`exclude` in both forms in every op, and several targets per query."""

import pytest
import torch

import hypkern as hk
from hypkern.backends import score_blocks
from reference import dense
from tests.ops.support import assert_agrees, assert_near, assert_same_bits, learned, points

pytestmark = [
    pytest.mark.usefixtures("nan_buffers"),
    pytest.mark.filterwarnings("ignore:Sparse (CSR|invariant)"),
]
each_form = pytest.mark.parametrize("form", ["padded", "csr"])


def problem(device, rows=6, items=23, d=5, dtype=torch.float32):
    u, v = (points(n, d, device=device, dtype=dtype) for n in (rows, items))
    return u, v, torch.randint(items, (rows,)).to(device)


def lists(target, items, width=9):
    """Unsorted, with repeats, padding, the target itself, and one empty list."""
    padded = torch.randint(items, (len(target), width)).to(target.device)
    padded[torch.rand(padded.shape) < 0.3] = -1
    padded[:, 1], padded[::2, 2], padded[-1] = padded[:, 0], target[::2], -1
    return padded


def in_form(form, padded, items):
    """The CSR form keeps the order and the repeats, and stores zeros."""
    if form == "padded":
        return padded
    starts = torch.nn.functional.pad((padded >= 0).sum(1).cumsum(0), (1, 0))
    columns = padded[padded >= 0]
    arrays = starts.int(), columns.int(), torch.zeros_like(columns)
    return torch.sparse_csr_tensor(*arrays, (len(padded), items), check_invariants=False)


def check(name, form, padded, u, v, *args, **options):
    def ours(*args, **options):
        return getattr(hk, name)(*args, exclude=in_form(form, padded, len(v)), **options)

    def exact(*args, **options):
        return getattr(dense, name)(*args, exclude=padded.cpu(), **options)

    return assert_agrees(ours, exact, u, v, *args, **options)


@each_form
@pytest.mark.parametrize("smoothing", [0.0, 0.3])
def test_the_loss(backend, form, smoothing):
    u, v, target = problem(backend)
    padded, options = lists(target, len(v)), learned(v)
    options["bias"][padded[:, 0][(padded[:, :1] != target).all(1)]] = -torch.inf
    options["bias"][target], target[1] = 0, -100
    check(
        "poincare_cross_entropy", form, padded, u, v, target, label_smoothing=smoothing, **options
    )


@each_form
def test_the_loss_over_many_tiles(fast_backend, threads, monkeypatch, form):
    monkeypatch.setattr(score_blocks, "BLOCK_PAIRS", 1 << 15)
    u, v, target = problem(fast_backend, 101, 700, dtype=torch.float64)
    padded = lists(target, len(v), 40)
    check("poincare_cross_entropy", form, padded, u, v, target, reduction="none", **learned(v))


def test_excluded_items_that_dominate_the_sum_leave_no_trace(backend):
    u, v, target = problem(backend)
    bias, padded = v.new_zeros(len(v)), torch.arange(3, device=backend).expand(len(u), 3)
    bias[:3], target = 200, target.clamp(min=3)
    got = check("poincare_cross_entropy", "csr", padded, u, v, target, bias=bias)
    assert not got["grad 1"][:3].any()
    check("poincare_logsumexp", "padded", padded, u, v, bias=bias)


def test_excluding_everything(fast_backend):
    u, v, target = problem(fast_backend)
    exclude = torch.ones(len(u), len(v), device=fast_backend).to_sparse_csr()
    loss = hk.poincare_cross_entropy(u.requires_grad_(), v, target, exclude=exclude)
    lse = hk.poincare_logsumexp(u, v, exclude=exclude)
    assert loss == 0 and lse.isneginf().all()
    assert not torch.autograd.grad(loss + lse.sum(), u)[0].any()
    assert (hk.poincare_topk(u, v, 3, exclude=exclude).indices == -1).all()
    assert (hk.poincare_rank(u, v, target, exclude=exclude) == 1).all()


def test_csr_gives_the_bits_of_padded_lists(fast_backend):
    u, v, target = problem(fast_backend, rows=12, items=40)
    padded = lists(target, len(v), 50)
    padded[2:, 4:] = -1  # two lists are far longer than the others
    u, target, csr = u.view(3, 4, -1), target.view(3, 4), in_form("csr", padded, len(v))
    for call in (
        lambda exclude: hk.poincare_topk(u, v, 5, exclude=exclude),
        lambda exclude: hk.Catalogue(v).rank(u, target, exclude=exclude),
        lambda exclude: hk.poincare_count(u, v, v[target], exclude=exclude),
    ):
        assert_same_bits(call(csr), call(padded.view(3, 4, -1)))


def test_topk_with_csr_on_every_backend(backend):
    u, v, target = problem(backend, rows=5, items=9, dtype=torch.float64)
    padded = lists(target, len(v), 3)
    got = hk.poincare_topk(u, v, 2, exclude=in_form("csr", padded, len(v))).indices
    assert_same_bits(got, dense.poincare_topk(u, v, 2, exclude=padded)[1])


def targets(rows, items, width, device):
    target = torch.randint(items, (rows, width)).to(device)
    target[0], target[1, -1], target[2, 1:] = -1, target[1, 0], -1
    return target


@pytest.mark.parametrize("width", [1, 5, 70])
def test_several_targets_are_ranked_as_each_alone(backend, width):
    u, v, _ = problem(backend, items=40, dtype=torch.float64)
    target, options = targets(len(u), len(v), width, backend), learned(v)
    padded = lists(target[:, 0], len(v))
    options["bias"][target[3, 0]] = -torch.inf
    got = hk.poincare_rank(u, v, target, exclude=in_form("csr", padded, len(v)), **options)
    assert_same_bits(got, dense.poincare_rank(u, v, target, exclude=padded, **options))


@pytest.mark.parametrize("score", ["inner", "projected", "neg_dist"])
@pytest.mark.parametrize("shape", [(4, 9001, 7), (150, 300, 7), (4, 300, 70)], ids=str)
def test_several_targets_with_ties_close_pairs_and_nan(fast_backend, threads, shape, score):
    rows, items, width = shape
    u, v, _ = problem(fast_backend, rows, items)
    v[100:200], v[200:220], u[1] = v[:100], u[3] + 1e-6 * v[200:220], 0
    v[5], target = torch.nan, targets(rows, 220, width, fast_backend)
    target[3, :2], padded = torch.tensor([5, 205]), lists(target[:, 0], items)
    options = {"exclude": padded, "score": score}
    got = hk.poincare_rank(u, v, target, **options)
    for column in range(7):
        alone = hk.poincare_rank(u, v, target[:, column].clamp(min=0), **options)
        assert_same_bits(got[:, column], alone.masked_fill(target[:, column] < 0, -1))


def test_several_references(fast_backend):
    u, v, _ = problem(fast_backend)
    target, bias = torch.randint(len(v), (len(u), 4)).to(fast_backend), learned(v)["bias"]
    got = hk.poincare_count(u, v, v[target], reference_bias=bias[target], bias=bias)
    assert_same_bits(got, hk.poincare_rank(u, v, target, bias=bias))


@each_form
def test_under_transforms(form):
    u, v, target = problem("cpu", dtype=torch.float64)
    exclude, several = in_form(form, lists(target, len(v)), len(v)), targets(6, len(v), 3, "cpu")

    def results(u):
        loss = hk.poincare_cross_entropy(u, v, target, exclude=exclude, label_smoothing=0.1)
        ranks = hk.poincare_rank(u, v, several, exclude=exclude)
        return loss + hk.poincare_logsumexp(u, v, exclude=exclude).sum(), ranks

    got, ranks = torch.func.grad(results, has_aux=True)(u)
    u.requires_grad_()
    compiled = torch.compile(results, backend="aot_eager", fullgraph=form == "padded")
    for function in (results, compiled):
        total, want = function(u)
        assert_near(got, torch.autograd.grad(total, u)[0], 1e-10)
        assert_same_bits(ranks, want)


def test_bad_arguments():
    u, v, target = problem("cpu")
    with pytest.raises(ValueError, match=r"exclude must have shape \(6, 23\).*got \(6, 22\)"):
        hk.poincare_topk(u, v, 2, exclude=torch.ones(6, 22).to_sparse_csr())
    with pytest.raises(TypeError, match="to_sparse_csr"):
        hk.poincare_cross_entropy(u, v, target, exclude=torch.ones(6, 23).to_sparse())
    with pytest.raises(IndexError, match="exclude holds 23"):
        hk.poincare_logsumexp(u, v, exclude=torch.full((6, 1), 23))
    with pytest.raises(IndexError, match="target holds -2"):
        hk.poincare_rank(u, v, torch.full((6, 2), -2))
