"""`hypkern.geoopt.Lorentz` and its fused Adam step against geoopt's own."""

import inspect

import pytest
import torch

import hypkern
from tests.layers.support import original_geoopt
from tests.ops.support import assert_near, points, value_and_grads

geoopt = original_geoopt()
ours = hypkern.geoopt

# Arguments: p a point, t a tangent vector at the first point, o one at the origin, v any vector.
METHODS = {
    "dist": "pp",
    "dist2": "pp",
    "dist0": "p",
    "projx": "v",
    "expmap": "pv",
    "retr": "pt",
    "expmap0": "v",
    "logmap": "pp",
    "logmap0": "p",
    "logmap0back": "p",
    "transp": "ppt",
    "transp0": "po",
    "transp0back": "pt",
}
OVERRIDDEN = [name for name in vars(ours.Lorentz) if not name.startswith("_")]


def manifolds(k=1.7, learnable=False):
    return [m.Lorentz(torch.tensor(k, dtype=torch.float64), learnable) for m in (ours, geoopt)]


def with_time_parts(kinds, spaces, k):
    """The arguments as geoopt takes them, differentiable in their space parts and in k."""
    found = []
    for kind, x in zip(kinds, spaces, strict=True):
        if kind == "t":
            time = (spaces[0] * x).sum(-1, keepdim=True) / found[0][..., :1]
        else:
            first = x[..., :1]
            time = {"p": (k + x.square().sum(-1, keepdim=True)).sqrt(), "o": 0 * first}.get(
                kind, first / 2
            )
        found.append(torch.cat([time, x], -1))
    return found


def test_every_override_is_tested_and_keeps_its_signature():
    assert set(OVERRIDDEN) == set(METHODS)
    for name in set(OVERRIDDEN) - {"dist2"}:  # geoopt's dist2 takes no `dim`
        got, want = (inspect.signature(getattr(m, name)).parameters for m in manifolds())
        assert [(p.name, p.kind, p.default) for p in got.values()] == [
            (p.name, p.kind, p.default) for p in want.values()
        ]


@pytest.mark.parametrize("name", METHODS)
def test_values_and_gradients_match_geoopt(name):
    kinds = METHODS[name]
    spaces = [points(3, 2, 4, radius=2.5, dtype=torch.float64) for _ in kinds]

    def results(manifold):
        def call(*spaces):
            return getattr(manifold, name)(*with_time_parts(kinds, spaces, manifold.k))

        (grad_k,) = torch.autograd.grad(call(*spaces).sum(), manifold.k)
        return value_and_grads(call, *spaces) | {"grad k": grad_k}

    got, want = map(results, manifolds(learnable=True))
    for what in want:
        assert_near(got[what], want[what], 1e-9, what)


@pytest.mark.parametrize("name", METHODS)
def test_any_axis_with_broadcasting(name):
    kinds, manifold = METHODS[name], manifolds()[0]
    spaces = [points(3, 2, 4, dtype=torch.float64) for _ in kinds]
    *args, last = with_time_parts(kinds, spaces, manifold.k)
    args.append(last[:, :1])
    keep = {"keepdim": True} if name.startswith("dist") else {}
    got = getattr(manifold, name)(*(x.movedim(-1, 1) for x in args), dim=1, **keep)
    assert_near(got, getattr(manifold, name)(*args, **keep).movedim(-1, 1), 1e-14)


def test_float32_far_from_the_origin():
    """Where geoopt's distance is wrong by its own size, and it refuses its own points."""
    manifold, step = ours.Lorentz(), torch.tensor([0.0, 0.6, 0.8])
    x, y = manifold.expmap0(8 * step), manifold.expmap0(8.01 * step)
    assert manifold.dist(x, y).item() == pytest.approx(0.01, rel=1e-3)
    assert geoopt.Lorentz().dist(x, y).item() != pytest.approx(0.01, rel=0.5)
    assert manifold.dist(manifold.expmap(x, manifold.logmap(x, y)), y) < 1e-3
    assert manifold.check_point_on_manifold(x)
    assert not manifold.check_point_on_manifold(x * torch.tensor([1.01, 1, 1]))


def test_the_origin_and_equal_points_have_finite_gradients():
    manifold = ours.Lorentz()
    x = manifold.projx(torch.tensor([[0.0, 0.0, 0.0], [0.0, 3.0, 4.0]]))
    for function in (manifold.dist, manifold.logmap, lambda x, y: manifold.transp(x, y, 0 * x)):
        assert all(each.isfinite().all() for each in value_and_grads(function, x, x).values())
    assert_near(
        value_and_grads(manifold.expmap0, 0 * x)["grad 0"][0], torch.tensor([0, 1.5, 1.75]), 0
    )


def test_checkpoints_and_bad_k():
    manifold = ours.Lorentz()
    manifold.load_state_dict(geoopt.Lorentz(2.0).state_dict())
    assert manifold.origin(3).tolist() == pytest.approx([2**0.5, 0, 0])
    with pytest.raises(ValueError, match=r"k must be above 0, got -1"):
        ours.Lorentz(-1.0)


def tables(*shape, k=1.7, device="cpu", radius=3):
    """The same points as a parameter of our manifold and of geoopt's."""
    start = manifolds(k)[1].projx(points(*shape, radius=radius, dtype=torch.float64))
    ours_, theirs = manifolds(k)
    return (
        geoopt.ManifoldParameter(start.to(device, copy=True), manifold=ours_.to(device)),
        geoopt.ManifoldParameter(start, manifold=theirs),
    )


def take_steps(parameters, optimisers, steps=4):
    for _ in range(steps):
        grad = torch.randn(parameters[0].shape, dtype=torch.float64)
        for x, optimiser in zip(parameters, optimisers, strict=True):
            x.grad = grad.to(x.device, x.dtype, copy=True)
            optimiser.step()


@pytest.mark.parametrize("options", [{}, {"amsgrad": True, "weight_decay": 0.1}], ids=str)
@pytest.mark.parametrize("shape", [(5,), (9, 20), (2, 3, 2, 2, 4)], ids=str)
def test_adam_matches_geoopt(backend, shape, options):
    x, y = tables(*shape, device=backend)
    pair = [m.optim.RiemannianAdam([p], 0.1, **options) for m, p in ((ours, x), (geoopt, y))]
    take_steps((x, y), pair)
    assert_near(x, y, 1e-9)
    assert_near(pair[0].state[x]["exp_avg"], pair[1].state[y]["exp_avg"], 1e-9)
    assert pair[0].state[x]["exp_avg_sq"].shape == (*shape[:-1], 1)  # so the step was the fused one


def test_a_sparse_step_is_the_dense_step_of_its_rows(backend):
    (x, y), rows = tables(9, 6, device=backend), torch.tensor([1, 4, 5])
    start, chosen = y.detach().clone(), geoopt.ManifoldParameter(y.data[rows], manifold=y.manifold)
    pair = [
        m.optim.RiemannianAdam([p], 0.1, amsgrad=True) for m, p in ((ours, x), (geoopt, chosen))
    ]
    for grad in torch.randn(3, 3, 6, dtype=torch.float64):
        x.grad = torch.zeros_like(start).index_put((rows,), grad).to_sparse(1).to(backend)
        chosen.grad = grad.clone()
        for optimiser in pair:
            optimiser.step()
    assert_near(x, start.index_put((rows,), chosen), 1e-9)


def test_adam_resumes_from_geoopts_state():
    x, y = tables(9, 6)
    pair = [m.optim.RiemannianAdam([p], 0.1) for m, p in ((ours, x), (geoopt, y))]
    take_steps([y], pair[1:])
    x.data.copy_(y.data)
    pair[0].load_state_dict(pair[1].state_dict())
    take_steps((x, y), pair)
    assert_near(x, y, 1e-9)


def test_adam_walks_to_a_far_target_in_float32(fast_backend):
    manifold = ours.Lorentz().to(fast_backend)
    target = manifold.expmap0(10 * torch.tensor([0.0, 0.6, 0.8], device=fast_backend))
    x = geoopt.ManifoldParameter(manifold.origin(3), manifold=manifold)
    optimiser = ours.optim.RiemannianAdam([x], 0.1)
    for _ in range(300):
        optimiser.zero_grad()
        manifold.dist2(x, target).backward()
        optimiser.step()
    assert manifold.dist(x, target) < 0.1


def test_points_stay_on_a_learned_hyperboloid():
    manifold = ours.Lorentz(1.0, learnable=True)
    x = geoopt.ManifoldParameter(manifold.projx(points(6, 4)).detach(), manifold=manifold)
    optimiser = ours.optim.RiemannianAdam([x, manifold.k], 0.05)
    for _ in range(3):
        optimiser.zero_grad()
        manifold.dist(x[:3], x[3:]).sum().backward()
        optimiser.step()
    assert abs(manifold.k.item() - 1) > 0.1
    assert manifold.check_point_on_manifold(x)
