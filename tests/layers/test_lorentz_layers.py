"""Centroids, attention and the layers on the hyperboloid."""

import math
from dataclasses import replace
from functools import partial

import mpmath
import numpy as np
import pytest
import torch
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.nn.functional import pad

import hypkern
from hypkern import lorentz
from hypkern.catalogue import attention as blocks
from hypkern.lorentz import attend
from reference import FORMULAS, OPS, plain
from reference.accuracy import ALLOWED_ROUNDINGS, exact, roundings
from tests.ops.support import (
    FULL,
    assert_agrees,
    assert_keeps_promise,
    assert_near,
    curvature,
    directions,
    each_dtype,
    points,
    value_and_grads,
)
from tests.ops.test_bad_arguments import assert_refused
from tests.ops.test_lorentz import FAR_PAIRS, far_cases, far_rows

pytestmark = pytest.mark.usefixtures("nan_buffers")


def of_two_points(pair, weights, c):
    return lorentz.centroid(pair, weights[:, None], c=c[..., None])


def with_a_third(pair, weights):
    """It has no weight, but keeps the pair from the formula for two points."""
    return pad(pair, (0, 0, 0, 1)), pad(weights, (0, 1))


def one_centroid(pair, weights, c):
    return of_two_points(*with_a_third(pair, weights), c)


def two_centroids(pair, weights, c):
    rows = torch.stack([weights, torch.ones_like(weights)], 1)
    return lorentz.centroid(*with_a_third(pair, rows), c=c[..., None])[:, 0]


def result_over_c(pair, weights, c):
    """At c = 0.75 this allows the gradient for c one rounding of ‖centroid‖/c, and nothing else."""
    found = FORMULAS["lorentz_centroid"].function(pair, weights, c)
    return (found @ found) ** 0.5 * (c - 0.75) / c


@each_dtype(FULL)
@pytest.mark.parametrize("farthest", [8.1, 40])
@pytest.mark.parametrize("function", [of_two_points, one_centroid, two_centroids])
def test_centroid_at_radii_up_to_40(fast_backend, function, farthest, dtype):
    """On a CPU, float32 points that are all within a radius of 9 take plain sums."""
    x, y, labels = far_cases(0.75)
    pair = torch.stack([x, y], 1)
    kept = (lorentz.dist0(pair, c=0.75).amax(1) * 0.75**0.5 < 1.001 * farthest).nonzero()[:, 0]
    pair, labels = pair[kept].to(fast_backend, dtype), [labels[i] for i in kept]
    weights = pair.new_tensor([[1.0, 1.0], [0.25, 0.75], [3.0, 0.5]])[kept % 3]
    c = curvature([[0.75]] * len(pair), pair)
    formula = replace(FORMULAS["lorentz_centroid"], also_rounded=result_over_c)
    assert_keeps_promise(formula, function, [pair, weights], c, labels)


@each_dtype(FULL)
@pytest.mark.parametrize("c", [0.0, 1e-7])
@pytest.mark.parametrize("function", [of_two_points, one_centroid])
def test_centroid_in_nearly_flat_space(fast_backend, function, c, dtype):
    pair, weights = points(3, 2, 3, radius=2), 0.1 + torch.rand(3, 2)
    pair[0, 0] = 0
    args = [x.to(fast_backend, dtype) for x in (pair, weights, torch.full((3, 1), c))]
    errors = roundings(FORMULAS["lorentz_centroid"], function, args[:2], args[2])
    assert max(each.max() for each in errors.values()) <= ALLOWED_ROUNDINGS, errors


@each_dtype(FULL)
@pytest.mark.parametrize("count", [2, 7])
def test_centroid_shapes_and_special_weights(backend, count, dtype):
    x = points(2, count, 5, radius=3, dtype=dtype, device=backend)
    weights = torch.rand(4, count).to(x)
    for each in (x, x[0]):
        assert_agrees(lorentz.centroid, plain.lorentz_centroid, each, weights, c=curvature(0.7, x))
    assert_near(lorentz.centroid(x), lorentz.centroid(x, torch.ones_like(weights))[:, 0], 1e-6)
    assert_near(lorentz.centroid(x, -3 * weights), lorentz.centroid(x, weights), 1e-6)
    assert lorentz.centroid(x[:, :0]).tolist() == [[0] * 5] * 2
    found = value_and_grads(lorentz.centroid, x, 0 * weights)
    assert not found["value"].any()
    assert all(each.isfinite().all() for each in found.values())
    far = lorentz.expmap0(40 * x[0] / x[0].norm(dim=-1, keepdim=True))
    assert_near(lorentz.centroid(far, torch.eye(count).to(x)), far, 4 * torch.finfo(dtype).eps)


def attention_by_definition(query, key, value, mask=0.0, *, scale=None, c=1.0):
    times = [plain.lorentz_time(x, c=c) for x in (query, key)]
    products = query @ key.mT - times[0][..., None] * times[1][..., None, :]
    scale = query.shape[-1] ** -0.5 if scale is None else scale
    return plain.lorentz_centroid(value, (scale * products + mask).softmax(-1), c=c)


def sequences(*leading, **placement):
    return [points(*leading, n, d, radius=2, **placement) for n, d in [(5, 6), (7, 6), (7, 9)]]


@each_dtype()
def test_attention_matches_its_definition(backend, dtype):
    args = sequences(2, 3, dtype=dtype, device=backend)
    learned = {"c": curvature(0.7, args[0]), "scale": curvature(0.4, args[0])}
    got = assert_agrees(lorentz.attention, attention_by_definition, *args, **learned)
    assert got["value"].dtype == dtype


@pytest.mark.parametrize("leading", [(), (2,), (2, 3), (2, 1, 3)], ids=str)
def test_attention_takes_a_fused_kernel_at_any_rank(leading):
    q, k, v = sequences(*leading)
    seen = torch.rand(*leading[-1:], 5, 7) < 0.7
    seen[..., 0] = True
    causal = torch.full((5, 7), -math.inf).triu(1)
    added = torch.where(seen, 0.0, -math.inf)
    with sdpa_kernel(SDPBackend.FLASH_ATTENTION):
        for options, mask in [
            ({}, 0.0),
            ({"is_causal": True}, causal),
            ({"attn_mask": seen}, added),
            ({"attn_mask": seen, "is_causal": True}, added + causal),
            ({"attn_mask": added, "is_causal": True}, added + causal),
        ]:
            want = attention_by_definition(q, k, v, mask)
            assert_near(lorentz.attention(q, k, v, **options), want, 2e-5)


def exact_attention(query, key, value, c):
    """The textbook formula in mpmath, for one query."""

    def height(x):
        return (1 + c * (x @ x)) ** 0.5

    scores = [(query @ k - height(query) * height(k) / c) / 3**0.5 for k in key]
    weights = np.array([mpmath.exp(each - max(scores)) for each in scores])
    return FORMULAS["lorentz_centroid"].function(value, weights, c)


def around(radius, *shape, dtype):
    """Points that lie within a distance of about 1 of each other, at this radius for c = 1."""
    centre = lorentz.expmap0(radius * directions(shape[-1]))
    steps = lorentz.parallel_transport(0 * centre, centre, 0.7 * directions(*shape))
    return lorentz.expmap(centre, steps).to(dtype)


@each_dtype(FULL)
@pytest.mark.parametrize("radius", [4, 8, 12, 30])
def test_attention_far_from_the_origin(fast_backend, radius, dtype):
    """Close points, whose products cancel. At 30 only those along an axis can be stored."""
    x = around(radius, 5, 3, dtype=dtype)
    if radius == 30:
        x = lorentz.expmap0((radius + torch.rand(5, 1)) * torch.eye(1, 3)).to(dtype)
    x = x.to(fast_backend)
    args = x[:1], x[1:3], x[3:]
    formula = replace(FORMULAS["lorentz_centroid"], function=exact_attention, ranks=(1, 2, 2))
    errors = roundings(formula, lorentz.attention, args, curvature(1.0, x))
    del errors["grad c"]  # which has the exception of the centroid's
    assert max(each.max() for each in errors.values()) <= ALLOWED_ROUNDINGS, errors


@pytest.mark.parametrize(
    ("radius", "options", "used"),
    [
        (1.5, {}, [torch.float32]),
        (2.7, {}, [torch.float64]),
        (8, {}, [torch.float64]),
        (12, {}, []),
        (12, {"always_fused": True}, [torch.float32]),
    ],
)
def test_attention_takes_torchs_where_that_is_accurate(monkeypatch, radius, options, used):
    seen, theirs = [], attend.scaled_dot_product_attention

    def watched(q, *args, **kwargs):
        seen.append(q.dtype)
        return theirs(q, *args, **kwargs)

    monkeypatch.setattr(attend, "scaled_dot_product_attention", watched)
    x = around(radius, 4, 3, dtype=torch.float32)
    assert lorentz.attention(x, x, x, **options).dtype == torch.float32
    assert seen == used


@pytest.mark.parametrize("c", [0.0, 0.7, [[[0.5]], [[2.0]]]], ids=str)
def test_attention_that_cannot_read_its_points(fast_backend, monkeypatch, c):
    """As on a GPU. It goes in blocks, with masks, and with a query that has no key."""
    args = sequences(2, device=fast_backend)
    mask = torch.randn(5, 7).index_fill_(0, torch.tensor(3), -math.inf)
    given = {"attn_mask": mask, "scale": 0.2 + torch.rand(5, 1), "c": c}
    options = {name: curvature(x, args[0]) for name, x in given.items()} | {"is_causal": True}
    monkeypatch.setattr(attend, "may_read", lambda x: False)
    for name in ("_KEPT_UP_TO", "_FEWEST_QUERIES", "_CPU_PAIRS", "_GPU_PAIRS"):
        monkeypatch.setattr(blocks, name, 4)
    fused = partial(lorentz.attention, always_fused=True)
    assert_agrees(lorentz.attention, fused, *args, **options)


@pytest.mark.parametrize(("d", "norm"), [(16, 11.0), (64, 13.5)])
def test_attention_gradients_under_a_sharp_softmax(d, norm):
    x, v = (norm * torch.nn.functional.normalize(torch.randn(2, 32, d), dim=-1) for _ in range(2))
    incoming, found = torch.randn_like(v), []
    for dtype in (torch.float32, torch.float64):
        args = [each.to(dtype, copy=True).requires_grad_() for each in (x, x, v)]
        found.append(torch.autograd.grad(lorentz.attention(*args), args, incoming.to(dtype)))
    for got, want in zip(*found, strict=True):
        assert (got - want).abs().max() < 1e-5


def test_attention_in_flat_space_is_by_squared_distance():
    q, k, v = sequences(2)
    want = (-0.3 * torch.cdist(q, k).square() / 2).softmax(-1) @ v
    for c in (0.0, 1e-7):
        assert_near(lorentz.attention(q, k, v, scale=0.3, c=c), want, 1e-5)


def test_attention_to_one_far_value_or_to_none():
    q, k, v = sequences()
    v, seen = 1e6 * v, torch.eye(5, 7, dtype=torch.bool)
    seen[4] = False
    found = value_and_grads(lorentz.attention, q, k, v, seen)
    assert_near(found["value"], torch.cat([v[:4], 0 * v[:1]]), 1e-6)
    assert all(each.isfinite().all() for each in found.values())


def test_attention_with_a_curvature_per_head_under_autocast():
    args, c = sequences(2, 3), torch.tensor([0.5, 1.0, 2.0]).view(3, 1, 1)
    with torch.autocast("cpu", dtype=torch.bfloat16):
        got = lorentz.attention(*args, c=c)
    assert_near(got, attention_by_definition(*args, c=c), 2e-5)


def test_the_plain_attention_is_the_same_function():
    args = [points(2, 5, 6, radius=2) for _ in range(3)]
    assert_near(plain.lorentz_attention(*args, c=0.7), lorentz.attention(*args, c=0.7), 2e-5)


@each_dtype(FULL)
@pytest.mark.parametrize(
    ("name", "c"), [("lorentz_mlr", 0.0), ("lorentz_mlr", 0.75), ("lorentz_linear", 0.75)]
)
def test_dense_layer_at_hard_points(backend, name, c, dtype):
    labels = ["from the origin to far", "ordinary", "far"]
    x = far_rows({label: FAR_PAIRS[label] for label in labels} | {"farthest": (40, 0, 0)}, 0.75)[0]
    weight = torch.tensor([[0.3, 0.2, -0.1, 0.3], [-0.2, 0.1, 0.05, -0.15]])
    weight = weight if name == "lorentz_linear" else weight[:, 1:]
    x = x if c else x[:2]
    given = (x, weight, torch.tensor([0.4, -1.0]), torch.tensor(c))
    *args, c = (each.to(backend, dtype) for each in given)
    assert_keeps_promise(FORMULAS[name], OPS[name].call, args, c, [*labels, "farthest"][: len(x)])


@pytest.mark.parametrize(("name", "columns"), [("lorentz_mlr", 3), ("lorentz_linear", 4)])
def test_plain_layer_matches_the_textbook(name, columns):
    x, *rest = (points(*shape, dtype=torch.float64) for shape in [(1, 3), (2, columns), (2,)])
    want = exact(FORMULAS[name], [x[0], *rest], 0.7)
    assert_near(OPS[name].plain(x, *rest, c=0.7)[0], want, 1e-13)


@pytest.mark.parametrize("mlr", [lorentz.mlr, hypkern.nn.functional.poincare_mlr])
def test_second_derivatives_of_planes_with_no_offset(mlr):
    args = [points(rows, 3, dtype=torch.float64).requires_grad_() for rows in (2, 4)]
    assert torch.autograd.gradgradcheck(mlr, args)


def test_the_linear_layer_loads_torchs_and_starts_by_keeping_the_origin():
    layer, theirs, x = hypkern.nn.LorentzLinear(4, 3, c=0.5), torch.nn.Linear(5, 3), points(6, 4)
    assert not layer(0 * x).any()
    layer.load_state_dict(theirs.state_dict())
    assert_near(layer(x), theirs(torch.cat([lorentz.time(x, c=0.5)[:, None], x], -1)), 1e-6)


def test_the_attention_layer_ignores_padded_and_later_keys():
    layer, x = hypkern.nn.LorentzAttention(8, 2), points(3, 6, 8, radius=2)
    padding = (torch.arange(6) >= 4).expand(3, 6)
    assert_near(layer(x, key_padding_mask=padding), layer(x, x[:, :4]), 1e-5)
    assert_near(layer(x, is_causal=True)[:, :4], layer(x[:, :4], is_causal=True), 1e-5)
    dropping = hypkern.nn.LorentzAttention(8, 2, 0.5)
    assert not torch.equal(dropping(x), dropping(x))
    assert torch.equal(dropping.eval()(x), dropping(x))


def test_a_model_learns_c_and_compiles_to_one_graph():
    c = hypkern.nn.Curvature(0.7)
    layers = [hypkern.nn.LorentzAttention(4, 2, c=c), hypkern.nn.LorentzMLR(4, 3, c=c)]

    def model(x):
        return layers[1](lorentz.centroid(layers[0](x, is_causal=True), c=c()))

    x = points(2, 5, 4, radius=2)
    got = value_and_grads(torch.compile(model, fullgraph=True, backend="aot_eager"), x)
    for what, want in value_and_grads(model, x).items():
        assert_near(got[what], want, 1e-5, what)
    model(x).sum().backward()
    assert c.raw.grad != 0


def test_bad_arguments():
    q, k, v = sequences()
    assert_refused(lambda: lorentz.attention(q, v, v), "key", "9")
    assert_refused(lambda: lorentz.attention(q, k, v[:3]), "value", "3")
    assert_refused(lambda: lorentz.attention(q, k, v, torch.ones(5, 7).long()), "attn_mask", "int")
    assert_refused(lambda: lorentz.attention(q, q, q, c=torch.ones(5, 1)), "c", "5")
    assert_refused(lambda: lorentz.attention(q, k, v, c=-1.0), "c", "-1")
    assert_refused(lambda: lorentz.attention(q, k, v, dropout_p=-0.5), "dropout_p", "-0.5")
    assert_refused(lambda: lorentz.centroid(q, torch.ones(4)), "weights", "4")
    assert_refused(lambda: lorentz.linear(q, k), "weight", "6")
    assert_refused(lambda: lorentz.mlr(q, k, torch.ones(3)), "offset", "3")
    assert_refused(lambda: hypkern.nn.LorentzLinear(4, 4, c=0), "c", "0")
    assert_refused(lambda: hypkern.nn.LorentzAttention(8, 3), "num_heads", "3")
