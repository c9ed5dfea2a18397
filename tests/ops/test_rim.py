"""Points on, beside and beyond the rim, and NaN."""

import math

import pytest
import torch

import hypkern as hk
from reference.accuracy import margin
from tests.ops.support import (
    FULL,
    HALF,
    OPS,
    assert_near,
    assert_same_bits,
    curvature,
    directions,
    each_dtype,
    inputs,
    op,
    points,
    value_and_grads,
)

pytestmark = pytest.mark.usefixtures("nan_buffers")

TAKE_POINTS = [name for name, kinds in OPS.items() if "point" in kinds and name != "project"]
WIDEST_MARGIN = {torch.float32: 1e-5, torch.float64: 2e-14} | {
    dtype: 4 * torch.finfo(dtype).eps for dtype in HALF
}


def gap(x, c=1.0):
    return 1 - c * x.double().square().sum(-1)


def with_gaps(gaps, dtype, device):
    """Rows on the first axis whose 1 − ‖x‖² are `gaps`, in margins."""
    rows = [[math.sqrt(1 - g * margin(dtype)), 0, 0] for g in gaps]
    return torch.tensor(rows, dtype=dtype, device=device)


def row_results(name, *args, **options):
    if name == "poincare_cross_entropy":
        options["reduction"] = "none"
    return op(name)(*args, **options).reshape(len(args[OPS[name].index("point")]), -1)


@each_dtype()
@pytest.mark.parametrize("d", [2, 67])
def test_returned_points_lie_strictly_inside(backend, d, dtype):
    c = 0.7
    far = (100 * directions(32, d)).to(backend, dtype)
    edge = hk.project(far, c=c)
    results = {
        "project": edge,
        "expmap0": hk.expmap0(far, c=c),
        "expmap": hk.expmap(edge / 2, far.flip(0), c=c),
        "mobius_add": hk.mobius_add(edge, edge, c=c),
        "mobius_matvec": hk.mobius_matvec(9 * torch.eye(d).to(far), edge, c=c),
    }
    for name, x in results.items():
        assert x.dtype == dtype, name
        assert gap(x, c).min() > 0, name
        assert gap(x, c).max() <= WIDEST_MARGIN[dtype], name
    assert hk.dist0(torch.cat(list(results.values())), c=c).isfinite().all()


@each_dtype()
def test_project_keeps_inner_points_and_outer_directions(backend, dtype):
    x = points(9, 5, radius=0.9, dtype=dtype, device=backend)
    assert_same_bits(hk.project(x), x)
    outside = 20 * x
    unit = torch.nn.functional.normalize
    assert_near(unit(hk.project(outside).double()), unit(outside.double()), torch.finfo(dtype).eps)


@each_dtype()
def test_an_input_within_a_margin_of_the_rim_lies_on_the_margin(backend, dtype):
    x = with_gaps([0.5, 0, -0.5] if dtype in FULL else [0.5, 0], dtype, backend)
    radius = math.sqrt(1 - margin(dtype))
    want = torch.full((len(x),), 2 * math.atanh(radius))
    origin = torch.zeros_like(x)
    # The norm is at most one margin from that of a point on the margin.
    tolerance = max(margin(dtype), 1e-3)
    assert_near(hk.dist0(x), want, tolerance)
    assert_near(hk.dist(origin, x), want, tolerance)
    assert_near(hk.poincare_cdist(origin[:1], x)[0], want, tolerance)


@pytest.mark.parametrize("dtype", [torch.float64, *HALF], ids=str)
def test_each_input_has_the_margin_of_its_own_dtype(backend, dtype):
    x, y = with_gaps([0], dtype, backend), -with_gaps([0], torch.float32, backend)
    want = sum(2 * math.atanh(math.sqrt(1 - margin(z.dtype))) for z in (x, y))
    assert hk.dist(x, y).item() == pytest.approx(want, rel=3e-3)
    assert hk.poincare_cdist(y, x).item() == pytest.approx(want, rel=3e-3)


@pytest.mark.parametrize("name", TAKE_POINTS)
def test_gradients_are_finite_on_the_rim(backend, name):
    args = inputs(name, rows=(3,), d=3, items=3, device=backend)
    edge = with_gaps([0.5, 0, -0.5], torch.float32, backend)
    args = [edge if k in ("point", "table") else x for x, k in zip(args, OPS[name], strict=True)]
    if OPS[name][-1] != "tangent" and len(args) == 2:
        args[1] = torch.stack([edge[0], -edge[1], edge[2].roll(1)])
    for what, x in value_and_grads(op(name), *args, c=curvature(1.0, edge)).items():
        assert x.isfinite().all(), what


@pytest.mark.parametrize("name", TAKE_POINTS)
def test_a_bad_row_gives_nan_there_and_nowhere_else(backend, name):
    for position in (i for i, kind in enumerate(OPS[name]) if kind == "point"):
        args = inputs(name, d=3, device=backend)
        args[position][1] = with_gaps([-2], torch.float32, backend)
        args[position][2, 1] = torch.nan
        args[position][4] = 5.0
        is_nan = row_results(name, *args).isnan()
        assert is_nan[[1, 2, 4]].all()
        assert not is_nan[[0, 3]].any()


@each_dtype()
def test_two_margins_outside_is_nan_in_every_dtype(backend, dtype):
    outside = with_gaps([-2], dtype, backend)
    assert hk.dist0(outside).isnan().all()
    assert hk.dist0(hk.project(outside)).isfinite().all()


@pytest.mark.parametrize("name", ["expmap0", "project"])
def test_nan_passes_through_ops_that_accept_any_norm(backend, name):
    x = torch.tensor([[0.1, torch.nan], [3.0, 4.0]], device=backend)
    assert op(name)(x).isnan().any(-1).tolist() == [True, False]


@pytest.mark.parametrize("name", ["expmap0", "project"])
def test_a_norm_whose_square_overflows_keeps_its_direction(backend, name):
    for x in (torch.tensor([[3e4, -4e4]], dtype=torch.float16), torch.tensor([[3e25, -4e25]])):
        assert_near(op(name)(x.to(backend)), torch.tensor([[0.6, -0.8]]), 3e-3)


def test_a_bad_item_gives_nan_in_its_column_alone(backend):
    u, v = inputs("poincare_score", device=backend)
    v[3], v[7, 0] = 2.0, torch.nan
    is_nan = hk.poincare_score(u, v).isnan()
    assert is_nan[:, [3, 7]].all()
    assert is_nan.sum() == 2 * len(u)
    assert row_results("poincare_cross_entropy", u, v).isnan().all()


@pytest.mark.parametrize("name", OPS)
def test_negative_tensor_curvature_gives_nan(backend, name):
    args = inputs(name, device=backend)
    assert op(name)(*args, c=curvature(-0.01, args[0])).isnan().all()


@pytest.mark.parametrize("other", [torch.bfloat16, torch.float32], ids=str)
@pytest.mark.parametrize("name", ["mobius_add", "expmap"])
def test_a_step_inward_from_just_outside_the_rim_ends_inside(backend, name, other):
    x = torch.tensor([[1.0, 0.09]], dtype=torch.bfloat16, device=backend)
    lengths = torch.linspace(0, 0.9 if name == "mobius_add" else 0.03, 40, device=backend)
    found = getattr(hk, name)(x, (-lengths[:, None] * x).to(other))
    assert (found.double().square().sum(-1) < 1).all()


@pytest.mark.parametrize("factor", [1e20, -1e30])
def test_huge_factors(backend, factor):
    x = torch.tensor([[0.3, 0.4], [0.0, 0.0], [1e-25, 0.0]], device=backend)
    r = torch.tensor([factor], device=backend)
    for function in (
        lambda x: hk.mobius_scalar_mul(r, x),
        lambda x: hk.mobius_pointwise_mul(r.expand(2), x),
        lambda x: hk.geodesic(r, 0 * x, x),
    ):
        want = hk.expmap0(factor * hk.logmap0(x))
        torch.testing.assert_close(function(x), want, rtol=1e-5, atol=0)


@pytest.mark.parametrize("factor", [1e20, 1e37])
@pytest.mark.parametrize("norm", [1e-10, 0.5, 0.999])
def test_gradients_at_huge_factors(backend, norm, factor):
    """The result lies on the margin, so it moves only as its direction does."""
    x, r = norm * torch.tensor([0.6, 0.8], device=backend), torch.tensor([factor], device=backend)
    want = value_and_grads(lambda x: x / x.norm(), x.double())["grad 0"]
    for function in (
        lambda x: hk.mobius_scalar_mul(r, x),
        lambda x: hk.mobius_pointwise_mul(r.expand(2), x),
    ):
        assert_near(value_and_grads(function, x)["grad 0"], want, 1e-4)
    args = r, 0.99 * x, x
    found = value_and_grads(hk.geodesic, *args)
    for what, wide in value_and_grads(hk.geodesic, *(each.double() for each in args)).items():
        assert_near(found[what], wide, 1e-3, what)
