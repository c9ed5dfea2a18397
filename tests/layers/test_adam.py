"""`hypkern.optim.RiemannianAdam` against geoopt's and torch's optimisers."""

import copy

import pytest
import torch

import hypkern
from hypkern.backends import base
from hypkern.optim import RiemannianAdam
from reference.accuracy import margin
from tests.layers.support import original_geoopt
from tests.ops.support import DTYPES, assert_near, assert_same_bits, directions, each_dtype, points

geoopt = original_geoopt()

OPTIONS = [{}, {"amsgrad": True, "weight_decay": 0.1, "betas": (0.8, 0.5)}]


def run(optimiser, x, grads):
    for grad in grads:
        x.grad = grad.clone()
        optimiser.step()
        optimiser.param_groups[0]["lr"] *= 0.9
    return x.detach()


def gradients(like, steps=4):
    return [torch.randn_like(like) / (step + 1) for step in range(steps)]


def sparse_gradients(like):
    rows = torch.tensor([[4, 1, 4], [0, 1, 6], [6, 4, 4]], device=like.device)
    values = torch.randn(3, 3, *like.shape[1:]).to(like)
    return [
        torch.sparse_coo_tensor(i[None], v, like.shape, check_invariants=True)
        for i, v in zip(rows, values, strict=True)
    ]


def on(name, start, library=geoopt):
    ball = getattr(library, name)(torch.tensor(0.7, dtype=torch.float64)).to(start.device)
    return geoopt.ManifoldParameter(start.clone(), manifold=ball)


@pytest.mark.parametrize("options", OPTIONS)
@pytest.mark.parametrize("name", ["PoincareBall", "PoincareBallExact"])
def test_dense_steps_match_geoopt(backend, name, options):
    start = points(3, 7, 19, dtype=torch.float64, device=backend)
    x, y, grads = on(name, start, hypkern.geoopt), on(name, start), gradients(start)
    ours, theirs = (
        RiemannianAdam([x], 0.3, **options),
        geoopt.optim.RiemannianAdam([y], 0.3, **options),
    )
    assert_near(run(ours, x, grads), run(theirs, y, grads), 1e-12)
    assert_near(ours.state[x]["exp_avg"], theirs.state[y]["exp_avg"], 1e-12)


def test_long_steps_near_the_rim_keep_their_accuracy(backend):
    start = 0.99 * directions(9, 5).to(backend)
    x, y = (
        hypkern.nn.on_ball(torch.nn.Parameter(start.float())),
        on("PoincareBallExact", start / 0.7**0.5),
    )
    # Straight inwards, past the middle: Adam's first step has the length lr.
    want = run(geoopt.optim.RiemannianAdam([y], 7 / 0.7**0.5), y, [start]) * 0.7**0.5
    assert_near(run(RiemannianAdam([x], 7.0), x, [start.float()]), want, 1e-4)


@pytest.mark.parametrize("shape", [(7, 5), (7, 2, 5)])
def test_sparse_steps_match_geoopt_and_leave_other_rows(backend, shape):
    start = points(*shape, dtype=torch.float64, device=backend)
    x, grads = hypkern.nn.on_ball(torch.nn.Parameter(start.clone()), 0.7), sparse_gradients(start)
    y = on("PoincareBallExact", start.view(-1, 5))
    flat = [grad.to_dense().view(-1, 5).to_sparse(1) for grad in grads]
    want = run(geoopt.optim.SparseRiemannianAdam([y], 0.1), y, flat)
    assert_near(run(RiemannianAdam([x], 0.1), x, grads), want.view(shape), 1e-12)
    assert_same_bits(x.detach()[[2, 3, 5]], start[[2, 3, 5]])


@pytest.mark.parametrize("kind", ["ball", "flat", "sphere"])
def test_a_sparse_gradient_of_every_row_acts_as_a_dense_one(fast_backend, kind):
    start = torch.nn.functional.normalize(torch.randn(5, 3, device=fast_backend))

    def trained(grads):
        x = torch.nn.Parameter(start / 2)
        if kind == "sphere":
            x = geoopt.ManifoldParameter(start.clone(), manifold=geoopt.Sphere())
        x = hypkern.nn.on_ball(x) if kind == "ball" else x
        return run(RiemannianAdam([x], 0.1, **OPTIONS[1]), x, grads)

    grads = gradients(start)
    assert_near(trained([grad.to_sparse(1) for grad in grads]), trained(grads), 1e-6)


@pytest.mark.parametrize("options", OPTIONS)
@pytest.mark.parametrize("transposed", [False, True])
def test_ordinary_parameters_take_the_adam_of_torch(options, transposed):
    start = torch.randn(4, 6).T if transposed else torch.randn(6, 4)
    x, y = (torch.nn.Parameter(start.clone()) for _ in range(2))
    grads = gradients(start.contiguous())
    want = run(torch.optim.Adam([y], 0.1, **options), y, grads)
    assert_near(run(RiemannianAdam([x], 0.1, **options), x, grads), want, 1e-6)


@pytest.mark.parametrize("name", ["sphere", "scaled", "product", "ball of geoopt"])
def test_other_manifolds_step_as_in_geoopt(name):
    ball = hypkern.geoopt.PoincareBall().double()
    manifold = {
        "sphere": geoopt.Sphere(),
        "scaled": geoopt.Scaled(ball, 2.0),
        "product": geoopt.ProductManifold((ball, 2), (geoopt.Euclidean(), 2)),
        "ball of geoopt": geoopt.PoincareBall().double(),
    }[name]
    start = manifold.projx(points(6, 4, dtype=torch.float64))
    x, y = (geoopt.ManifoldParameter(start.clone(), manifold=manifold) for _ in range(2))
    # Steps this long reach the radius to which geoopt's own ball projects.
    grads, options = gradients(start), {"lr": 3 if "ball" in name else 0.1, "stabilize": 2}
    want = run(geoopt.optim.RiemannianAdam([y], **options), y, grads)
    assert_near(run(RiemannianAdam([x], **options), x, grads), want, 1e-9)


def test_a_permuted_parameter(fast_backend):
    start = points(2, 3, 2, 3, 4, device=fast_backend).permute(3, 2, 1, 0, 4)
    x, y = (hypkern.nn.on_ball(torch.nn.Parameter(p)) for p in (start.clone(), start.contiguous()))
    grads = gradients(y, 2)
    assert_near(run(RiemannianAdam([x]), x, grads), run(RiemannianAdam([y]), y, grads), 1e-6)


@each_dtype(DTYPES)
@pytest.mark.parametrize("lr", [0.5, 1e3])
def test_points_stay_inside_and_come_back(fast_backend, dtype, lr):
    curvature = hypkern.nn.Curvature().to(fast_backend)
    x = torch.nn.Parameter(points(9, 5, dtype=dtype, device=fast_backend))
    optimiser = RiemannianAdam([hypkern.nn.on_ball(x, curvature)], lr, betas=(0.5, 0.5))

    def gaps():
        return 1 - curvature().double() * x.double().square().sum(-1)

    for _ in range(6):
        curvature.raw.data += 0.05
        run(optimiser, x, [-x.detach()])
        assert (gaps() >= margin(dtype) / 4).all()
    assert all(
        each.isfinite().all() for each in optimiser.state[x].values() if torch.is_tensor(each)
    )
    if lr < 1:
        before = gaps().mean()
        optimiser = RiemannianAdam([x], 1.0)
        run(optimiser, x, [x.detach().clone()] * 2)
        assert gaps().mean() > 2 * before


def test_nan_is_not_hidden_and_zero_moves_nothing(backend):
    start = points(2, 3, device=backend)
    x = hypkern.nn.on_ball(torch.nn.Parameter(start.clone()))
    grad = torch.tensor([[0.0] * 3, [torch.nan] * 3], device=backend)
    found = run(RiemannianAdam([x]), x, [grad])
    assert_same_bits(found[0], start[0])
    assert found[1].isnan().all()


def test_a_schedule_needs_no_new_launch_plans(monkeypatch):
    x = hypkern.nn.on_ball(torch.nn.Parameter(points(5, 3)))
    optimiser = RiemannianAdam([x])
    run(optimiser, x, gradients(x, 1))
    backend = hypkern.backends.choose(hypkern.backend_for(x), x.device)
    assert isinstance(backend, base.Backend)
    monkeypatch.setattr(backend, "prepare", lambda *args: pytest.fail("planned again"))
    run(optimiser, x, gradients(x))


def test_autograd_sees_the_update():
    x = hypkern.nn.on_ball(torch.nn.Parameter(points(5, 3)))
    stale = hypkern.dist0(x).sum()
    run(RiemannianAdam([x]), x, gradients(x, 1))
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        stale.backward()


@each_dtype([torch.float32, torch.bfloat16])
def test_a_resumed_run_gives_the_same_bits(dtype):
    model = torch.nn.Sequential(hypkern.nn.Embedding(5, 3), hypkern.nn.PoincareMLR(3, 2)).to(dtype)

    def step(model, optimiser):
        optimiser.zero_grad()
        optimiser.step(lambda: model(torch.arange(5)).sin().sum().backward())

    optimiser = RiemannianAdam(model.parameters(), 0.1, amsgrad=True)
    step(model, optimiser)
    twin = copy.deepcopy(model)
    resumed = RiemannianAdam(twin.parameters())
    resumed.load_state_dict(optimiser.state_dict())
    step(model, optimiser)
    step(twin, resumed)
    assert_same_bits(twin.state_dict(), model.state_dict())


def test_a_checkpoint_of_geoopt_resumes():
    start = points(5, 3, dtype=torch.float64)
    y, grads = on("PoincareBall", start), gradients(start)
    theirs = geoopt.optim.RiemannianAdam([y], 0.1)
    x = on("PoincareBall", run(theirs, y, grads), hypkern.geoopt)
    ours = RiemannianAdam([x])
    ours.load_state_dict(theirs.state_dict())
    assert_near(run(ours, x, grads), run(theirs, y, grads), 1e-12)


@pytest.mark.parametrize("bad", [{"lr": -1}, {"eps": torch.nan}, {"betas": (0.9, 1.0)}])
def test_bad_options_are_named(bad):
    with pytest.raises(ValueError, match=next(iter(bad))):
        RiemannianAdam([torch.nn.Parameter(torch.zeros(1))], **bad)


def test_a_table_that_grew_is_refused():
    x = hypkern.nn.on_ball(torch.nn.Parameter(points(5, 3)))
    optimiser = RiemannianAdam([x])
    run(optimiser, x, gradients(x, 1))
    x.grad, x.data = None, points(50, 3)
    with pytest.raises(ValueError, match=r"\(50, 3\).*\(5, 3\)"):
        run(optimiser, x, gradients(x, 1))


def test_one_curvature_for_each_head():
    start, c = points(7, 2, 3, dtype=torch.float64), torch.tensor([[0.5], [1.2]]).double()
    x, y = (
        geoopt.ManifoldParameter(start.clone(), manifold=library.PoincareBall(c.clone()))
        for library in (hypkern.geoopt, geoopt)
    )
    grads = gradients(start)
    want = run(geoopt.optim.RiemannianAdam([y], 0.1), y, grads)
    assert_near(run(RiemannianAdam([x], 0.1), x, grads), want, 1e-12)


def test_the_other_entry_points_of_geoopt():
    x = geoopt.ManifoldParameter(directions(5, 3), manifold=geoopt.Sphere())
    optimiser = hypkern.geoopt.optim.SparseRiemannianAdam([x], 0.1, (0.9, 0.99), 1e-8, True)
    assert (optimiser.defaults["amsgrad"], optimiser.defaults["weight_decay"]) == (True, 0)
    run(optimiser, x, gradients(x, 1))
    x.data *= 1.1
    optimiser.stabilize()
    assert x.manifold.check_point_on_manifold(x)


def test_flat_parameters_under_a_float64_default(backend):
    torch.set_default_dtype(torch.float64)
    try:
        ours, theirs = (torch.ones(3, device=backend, requires_grad=True) for _ in range(2))
        for x, kind in ((ours, hypkern.optim.RiemannianAdam), (theirs, torch.optim.Adam)):
            optimiser, x.grad = kind([x], lr=0.1), torch.arange(3.0, device=backend)
            optimiser.step()
            optimiser.step()
    finally:
        torch.set_default_dtype(torch.float32)
    torch.testing.assert_close(ours, theirs)


def test_a_gradient_of_zeros_that_have_no_memory():
    layer = hypkern.nn.Embedding(5, 3)
    before = layer.weight.detach().clone()
    layer.weight.sgn().sum().backward()
    RiemannianAdam(layer.parameters()).step()
    assert_near(layer.weight.detach(), before, 1e-6)
