"""The inputs that take paths of their own: many close pairs, zero queries, large k, one query."""

import math
from functools import partial

import pytest
import torch
from torch.nn.functional import normalize

import hypkern as hk
from hypkern.backends import choose, forced
from hypkern.backends.native.quantised import quantised
from hypkern.backends.problem import Problem
from hypkern.catalogue.op import serving
from hypkern.catalogue.retrieval import detached
from reference import dense, score_formula
from tests.ops.support import (
    COORDS,
    SCORES,
    assert_agrees,
    assert_keeps_promise,
    assert_matches_reference,
    assert_same_bits,
    curvature,
    directions,
    each_dtype,
    learned,
    points,
    table_in,
)
from tests.ops.test_accuracy import INNER_PAIRS, LONG_PAIRS, RIM_PAIRS, hard_rows

pytestmark = pytest.mark.usefixtures("nan_buffers")


def clustered(count, centres, length, spread=0.1):
    """Rows of about one length, whose directions gather around the `centres`."""
    around = centres[torch.randint(len(centres), (count,))]
    lengths = length * (1 + torch.rand(count, 1) / 50)
    return lengths * normalize(around + spread * directions(count, centres.shape[1]))


def partly_clustered(d, length, dtype, device):
    """Tiles with many close pairs and tiles with none take turns, along both sides."""
    centres = directions(3, d)
    u = [clustered(100, centres, length), length * directions(99, d), clustered(9, centres, length)]
    v = [clustered(260, centres, length), length * directions(520, d), u[0][:7], u[0] * 1.01]
    return [torch.cat(x).to(device, dtype) for x in (u, v)]


@pytest.mark.parametrize(
    ("name", "score", "coords", "d", "dtype"),
    [
        ("poincare_cross_entropy", "inner", "ball", 70, torch.float32),
        ("poincare_cross_entropy", "neg_dist2", "tangent", 19, torch.float64),
        ("poincare_cross_entropy", "inner", "tangent", 2, torch.float32),
        ("poincare_score", "neg_dist2", "lorentz", 33, torch.float32),
        ("poincare_score", "inner", "ball", 16, torch.bfloat16),
    ],
)
def test_clustered_rows(fast_backend, threads, name, score, coords, d, dtype):
    u, v = partly_clustered(d, 0.5 if coords == "ball" else 1.5, dtype, fast_backend)
    assert_matches_reference(name, u, v, score=score, coords=coords, **learned(v))
    assert_matches_reference(name, u[:2], v, score=score, coords=coords)


def test_clustered_rows_where_only_the_curvature_learns(fast_backend):
    u, v = partly_clustered(9, 1.5, torch.float32, fast_backend)
    target = torch.randint(len(v), (len(u),))

    def loss(library, c):
        rows = u.to(c), v.to(c), target.to(c.device)
        return library.poincare_cross_entropy(*rows, c=c, coords="tangent")

    assert_agrees(partial(loss, hk), partial(loss, dense), curvature(0.7, u))


def test_clustered_rows_in_the_contrastive_loss(fast_backend):
    u, v = partly_clustered(9, 0.5, torch.float32, fast_backend)

    def exact(u, v):
        scores, own = dense.poincare_score(u, v), torch.arange(len(u))
        return sum(torch.nn.functional.cross_entropy(x, own) for x in (scores, scores.T)) / 2

    assert_agrees(hk.poincare_contrastive_loss, exact, u, v[: len(u)])


# Close enough for the product to cancel, on both sides of where long rows need the polar formula.
_NARROW = {
    f"{r} at {angle}": (r, r * 1.001, angle) for r in (1.1, 4, 14) for angle in (0.012, 0.03)
}


@pytest.mark.parametrize(
    ("score", "coords"), [("inner", "ball"), ("neg_dist", "ball"), ("neg_dist", "tangent")]
)
@pytest.mark.parametrize("company", ["close", "far"])
@pytest.mark.parametrize("learns_c", [False, True])
def test_hard_pairs_keep_the_promise_in_any_company(fast_backend, score, coords, company, learns_c):
    pairs = INNER_PAIRS | (RIM_PAIRS if coords == "ball" else LONG_PAIRS | _NARROW)
    u, v = hard_rows(pairs, 0.7, torch.float32, fast_backend, in_ball=coords == "ball")
    others = (0.05 * directions(60, 3) + torch.tensor([0.5, 0, 0])).to(u)

    def one_at_a_time(u, v, c):
        """Each pair is the first of a problem of its own."""
        sides = (u, others), (v, others if company == "close" else -others)
        x, y = (torch.cat([a[:, None], b.expand(len(a), -1, -1)], 1) for a, b in sides)
        found = hk.poincare_score(x, y, c=c, score=score, coords=coords)[:, 0, 0]
        if learns_c:
            return found
        fixed = hk.poincare_score(x, y, c=c.detach(), score=score, coords=coords)[:, 0, 0]
        on_c = hk.poincare_score(x.detach(), y.detach(), c=c, score=score, coords=coords)[:, 0, 0]
        return fixed + (on_c - on_c.detach())

    formula = score_formula(score, coords)
    assert_keeps_promise(formula, one_at_a_time, [u, v], curvature(0.7, u), list(pairs))


def exact_logits(u, v, **options):
    """[B, N] logits with the bits that top-k and rank go by."""
    defaults = {"c": 1.0, "scale": 1.0, "bias": None, "score": "inner", "coords": "ball"}
    problem = detached(Problem(u, v, **defaults | options))
    backend = serving(choose(forced.name, u.device), problem)
    items = torch.arange(len(v), device=u.device).expand(len(u), -1)
    return backend.rescore(backend.precompute(problem), items)


def assert_exact_order(u, v, k, exclude=None, table=None, **options):
    """Top-k and rank give exactly what sorting the exact logits of all pairs gives."""
    logits = exact_logits(u, v, **options)
    if exclude is None:
        target = torch.randint(len(v), (len(u), 3)).to(u.device)
        rivals = ~(logits[:, None] < logits.gather(1, target)[..., None])
        rivals = (rivals & ~logits.isneginf()[:, None]).scatter(2, target[..., None], True)
        assert_same_bits(hk.poincare_rank(u, v, target, **options), rivals.sum(2))
        assert_same_bits(hk.poincare_rank(u, v, target[:, 0], **options), rivals.sum(2)[:, 0])
    else:
        logits = logits.scatter(1, exclude, -math.inf)
    want = logits.cpu().sort(dim=1, descending=True, stable=True)
    topk = table.topk if table else partial(hk.poincare_topk, v=v, **options)
    values, indices = topk(u, k=k, exclude=exclude)
    assert_same_bits(values.cpu(), want.values[:, :k])
    assert_same_bits(indices.cpu(), want.indices.masked_fill(want.values.isneginf(), -1)[:, :k])


@pytest.mark.parametrize("score", SCORES)
@pytest.mark.parametrize("coords", ["ball", "tangent", "tangent, with a c for each query"])
def test_zero_queries(fast_backend, score, coords):
    options = {"score": score, "coords": coords.split(",")[0]}
    u, v = (table_in(options["coords"], n, 5, device=fast_backend) for n in (7, 1400))
    u[1:6], u[6] = 0, torch.nan
    if "c for each" in coords:
        options["c"] = u.new_tensor([1, 0.5, 0, 2, -1, torch.nan, 1])[:, None]
    assert_exact_order(u, v, 20, **options)
    v[900, 1], bias = torch.nan, torch.randint(3, (1400,)).to(u).log()
    assert_exact_order(u, v, 300, bias=bias, **options)
    assert_exact_order(u, v, 9, torch.randint(30, (7, 20)).to(u.device), bias=bias, **options)


@pytest.mark.parametrize("coords", COORDS)
@pytest.mark.parametrize("spread", [0.2, 0.02, 0.002])
def test_the_order_within_a_narrow_cone(fast_backend, coords, spread):
    centre, length = directions(1, 12), {"ball": 0.99, "tangent": 11, "lorentz": 40}[coords]
    u, v = (clustered(n, centre, length / 1.02, spread).float().to(fast_backend) for n in (9, 1100))
    assert_exact_order(u, v, 10, coords=coords)
    assert_exact_order(u, v, 200, coords=coords, score="neg_dist")


@each_dtype([torch.float32, torch.float64])
@pytest.mark.parametrize("score", ["inner", "projected"])
def test_large_k(fast_backend, threads, dtype, score):
    u, v = (points(n, 6, dtype=dtype, device=fast_backend) for n in (40, 3001))
    u[3], u[4, 0], v[77, 0] = 0, torch.nan, torch.nan
    v[1000:2000] = 0.9 * normalize(u[:1])  # more ties than the first query has room for
    bias = torch.zeros(3001).masked_fill(torch.rand(3001) < 0.1, -math.inf).to(u)
    exclude = dense.poincare_topk(u, v, 60, score=score)[1][:, ::2]
    assert_exact_order(u, v, 300, score=score)
    assert_exact_order(u, v, 150, exclude, score=score, bias=bias)


def test_large_k_for_more_queries_than_are_taken_at_once():
    u, v = points(140, 3), points(9000, 3)
    with hk.use_backend("cpu"):
        assert_exact_order(u, v, 4000, torch.randint(9000, (140, 2)))


TABLES = {
    "spread": lambda n, d: points(n, d),
    "in bfloat16": lambda n, d: points(n, d).bfloat16(),
    "one cluster": lambda n, d: clustered(n, directions(1, d), 0.5).float(),
    "narrow clusters": lambda n, d: clustered(n, directions(2, d), 0.5, 1e-3).float(),
    "of all sizes": lambda n, d: points(n, d) * torch.logspace(0, -44, n).flip(0)[:, None],
    "one large column": lambda n, d: points(n, d) * torch.tensor([1] + [0.003] * (d - 1)),
}


@pytest.mark.parametrize("rows", TABLES)
@pytest.mark.parametrize(("score", "d"), [("inner", 21), ("neg_dist", 32), ("projected", 3)])
def test_few_queries_on_a_catalogue(threads, rows, score, d):
    v = TABLES[rows](20_011, d)
    v[5], v[3000, 0], v[9000, 1] = 0, torch.nan, math.inf
    u, options = 0.99 * v[-3:], {"score": score, "bias": 0.01 * torch.randn(len(v))}
    with hk.use_backend("cpu"):
        table, exclude = hk.Catalogue(v, **options), torch.tensor([[3000, 20_010]] * 3)
        assert_exact_order(u, v, 12, exclude, table, **options)
        assert_exact_order(u[:1], v, 12, exclude[:1], table, **options)


@pytest.mark.parametrize("rows", TABLES)
def test_the_8_bit_copy_states_its_error(rows):
    v = TABLES[rows](640, 16)
    packed = quantised(choose("cpu", v.device), v)
    centre, blocks = packed[:64].view(torch.float32), packed[64:].view(10, 24, 64)
    step, error = blocks[:, 16:].reshape(10, 2, 256).view(torch.float32).transpose(0, 1).flatten(1)
    copy = centre.double() + step[:, None].double() * blocks[:, :16].mT.reshape(640, 16)
    missed, length = (copy - v.double()).norm(dim=1), v.double().norm(dim=1)
    assert not (missed > error * length + 1e-42).any()
    assert error[length > 1e-10].max() < 0.02
