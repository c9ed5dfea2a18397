"""`hypkern.geoopt.PoincareBall` against geoopt's own."""

import copy
import importlib
import inspect
import io
import pkgutil
import subprocess
import sys
from functools import partial

import pytest
import torch

import hypkern
from tests.layers.support import original_geoopt
from tests.ops.support import FULL, assert_near, each_dtype, points, value_and_grads

geoopt = original_geoopt()
ours = hypkern.geoopt


@pytest.fixture
def device():
    """The drop-in only arranges calls, so the automatic backend is enough."""
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


# Arguments: p a point, v a vector, r a number for each row, m a matrix, f a function.
VECTORS = {
    "projx": "p",
    "retr": "pv",
    "egrad2rgrad": "pv",
    "expmap": "pv",
    "expmap0": "v",
    "logmap": "pp",
    "logmap0": "p",
    "transp": "ppv",
    "transp0": "pv",
    "transp0back": "pv",
    "gyration": "ppv",
    "mobius_add": "pp",
    "mobius_sub": "pp",
    "mobius_scalar_mul": "rp",
    "mobius_pointwise_mul": "vp",
    "mobius_fn_apply": "fp",
    "mobius_fn_apply_chain": "pff",
    "geodesic": "rpp",
    "geodesic_unit": "rpv",
}
NUMBERS = {
    "dist": "pp",
    "dist2": "pp",
    "dist0": "p",
    "dist2plane": "ppv",
    "lambda_x": "p",
    "norm": "pv",
    "inner": "pvv",
}
OVERRIDDEN = [name for name in vars(ours.PoincareBall) if not name.startswith("_")]


def arguments(kinds, dim, device):
    """Tensors with three axes, of which those after the first broadcast along one."""
    found = []
    for kind in kinds:
        rows = (3, 1) if any(isinstance(x, torch.Tensor) for x in found) else (3, 2)
        width, radius = {"r": (1, 1.5), "v": (4, 0.2)}.get(kind, (4, 0.7))
        tensor = points(*rows, width, radius=radius, dtype=torch.float64, device=device)
        found.append(torch.sin if kind == "f" else tensor.movedim(-1, dim).contiguous())
    return found


def assert_same_as_geoopt(call, *args, c=0.7, name="PoincareBall"):
    """`call(ball, *args)` has geoopt's value, and its gradients for the tensors and for c."""
    device = next(x.device for x in args if isinstance(x, torch.Tensor))

    def answers(library, learnable):
        ball = getattr(library, name)(torch.tensor(c, dtype=torch.float64), learnable).to(device)
        found = value_and_grads(partial(call, ball), *args)
        if learnable:
            total = call(ball, *args).sin().sum()
            (found["grad c"],) = torch.autograd.grad(total, ball.isp_c, materialize_grads=True)
        return found

    want = answers(geoopt, True)
    for learnable in (False, True):
        for what, got in answers(ours, learnable).items():
            assert got.shape == want[what].shape, what
            assert_near(got, want[what], 1e-9, what)  # geoopt adds 1e-10 to a midpoint's weight


def method(name, **options):
    return lambda ball, *args: getattr(ball, name)(*args, **options)


def test_every_overridden_method_is_compared_and_keeps_its_signature():
    assert {*OVERRIDDEN} == {*VECTORS, *NUMBERS, "mobius_matvec", "weighted_midpoint"}
    for name in OVERRIDDEN:
        got, want = (
            [(p.name, p.kind, p.default) for p in inspect.signature(each).parameters.values()]
            for each in (getattr(ours.PoincareBall, name), getattr(geoopt.PoincareBall, name))
        )
        assert got == want, name


@pytest.mark.parametrize("dim", [-1, 0, 1, -2])
@pytest.mark.parametrize("name", VECTORS)
def test_vector_method(device, name, dim):
    assert_same_as_geoopt(method(name, dim=dim), *arguments(VECTORS[name], dim, device))


@pytest.mark.parametrize(("dim", "keepdim"), [(-1, False), (2, True), (0, False), (-2, True)])
@pytest.mark.parametrize("name", NUMBERS)
def test_number_method(device, name, dim, keepdim):
    def call(ball, *args):
        if name == "inner" and type(ball) is geoopt.PoincareBall and not keepdim:
            # Without keepdim geoopt multiplies each row's product by every row's factor.
            return ball.inner(*args, dim=dim, keepdim=True).squeeze(dim)
        return getattr(ball, name)(*args, dim=dim, keepdim=keepdim)

    assert_same_as_geoopt(call, *arguments(NUMBERS[name], dim, device))


@pytest.mark.parametrize(("signed", "scaled"), [(True, False), (False, True), (True, True)])
def test_plane_options(device, signed, scaled):
    call = method("dist2plane", signed=signed, scaled=scaled)
    assert_same_as_geoopt(call, *arguments("ppv", -1, device))


@pytest.mark.parametrize("batch", [(), (3, 1)])
def test_matvec(device, batch):
    m = points(*batch, 5, 4, dtype=torch.float64, device=device)
    assert_same_as_geoopt(method("mobius_matvec"), m, *arguments("p", -1, device))


def test_matvec_along_another_axis(device):
    def call(ball, m, x):
        if type(ball) is geoopt.PoincareBall:  # which takes its norms along the wrong axis there
            return ball.mobius_matvec(m, x.movedim(1, -1)).movedim(-1, 1)
        return ball.mobius_matvec(m, x, dim=1)

    m = points(5, 4, dtype=torch.float64, device=device)
    assert_same_as_geoopt(call, m, *arguments("p", 1, device))


@pytest.mark.parametrize(
    ("rows", "weights", "options"),
    [
        ((3, 2), None, {}),
        ((3, 2), (3, 2), {"reducedim": [1]}),
        ((3, 2), (2,), {"reducedim": [1], "keepdim": True, "lincomb": True}),
        ((3, 2), (3, 2), {"reducedim": [1], "dim": 0}),
        ((3, 2), (3, 2), {"reducedim": [0, 2], "dim": 1, "keepdim": True}),
        ((3, 2), (3, 1), {"reducedim": [0], "posweight": True, "lincomb": True}),
        ((1, 5), (3, 5), {"reducedim": [1]}),
        ((5, 1, 2), (5, 3, 1), {"reducedim": [0]}),
        ((3, 2), None, {"reducedim": [0], "lincomb": True}),
    ],
)
def test_midpoint(device, rows, weights, options):
    placement = {"dtype": torch.float64, "device": device}
    args = [points(*rows, 4, **placement).movedim(-1, options.get("dim", -1))]
    if weights:
        args.append(torch.rand(weights, **placement) - 0.4 * options.get("posweight", False))
    assert_same_as_geoopt(method("weighted_midpoint", **options), *args)


@pytest.mark.parametrize("name", ["mobius_add", "dist", "weighted_midpoint"])
def test_one_curvature_for_each_slice(device, name):
    options = {"reducedim": [1]} if name == "weighted_midpoint" else {"dim": 1}
    options |= {} if name == "mobius_add" else {"keepdim": True}
    kinds = "p" if name == "weighted_midpoint" else "pp"
    args = arguments(kinds, options.get("dim", -1), device)
    assert_same_as_geoopt(method(name, **options), *args, c=[[[0.5]], [[0.9]], [[1.2]]])


def test_exact_ball_moves_along_geodesics(device):
    def call(ball, x, u, v):
        return sum(ball.retr_transp(x, u, v)) + ball.retr(x, u) + ball.transp_follow_retr(x, u, v)

    assert_same_as_geoopt(call, *arguments("pvv", -1, device), name="PoincareBallExact")


def test_scaled_and_product_manifolds(device):
    def call(ball, x, y, u):
        scaled = geoopt.Scaled(ball, 2.0).to(x)
        product = geoopt.ProductManifold((ball, 2), (scaled, 2))
        moved = scaled.expmap(scaled.expmap0(u), scaled.logmap(x, y)) + product.expmap(x, u)
        return moved * (scaled.dist(x, y) + product.dist(x, y) + scaled.dist0(x))[..., None]

    x, y, u = arguments("ppv", -1, device)
    assert_same_as_geoopt(call, x, y.expand_as(x).clone(), u.expand_as(x).clone())


def test_sampling():
    def samples(ball):
        torch.manual_seed(0)
        found = ball.random_normal(5, 3), ball.wrapped_normal(5, 3, mean=ball.random(3) / 2)
        assert all(x.manifold is ball for x in found)
        return torch.stack(found)

    assert_near(samples(ours.PoincareBall(0.7)), samples(geoopt.PoincareBall(0.7)), 1e-5)


@each_dtype(FULL)
def test_the_cases_that_geoopt_clamps(device, dtype):
    ball = ours.PoincareBall().to(device)
    x, p, a, rim = torch.tensor([[-0.996, 0], [0.95, 0], [1, 0], [0.9999, 0]], dtype=dtype).to(
        device
    )
    assert ball.dist2plane(x, p, a, signed=True).item() == pytest.approx(-9.876, abs=5e-4)
    assert_near(ball.weighted_midpoint(torch.stack([rim, rim])), rim, torch.finfo(dtype).eps)
    assert ball.check_point_on_manifold(rim)
    assert not ball.check_point_on_manifold(1.001 * rim)


@each_dtype(FULL)
def test_clip_gives_the_radius_of_geoopt(dtype):
    u = torch.tensor([[30.0, 40.0], [0.3, 0.4]], dtype=dtype)
    for name in ("expmap0", "projx"):
        got = getattr(ours.PoincareBall(0.7, clip=True).to(dtype), name)(u)
        assert_near(got, getattr(geoopt.PoincareBall(0.7).to(dtype), name)(u), 1e-6)


def test_a_growing_curvature_leaves_no_point_outside():
    ball = ours.PoincareBall(learnable=True)
    x = ball.expmap0(torch.tensor([[9.0, 0.0]])).detach()
    with torch.no_grad():
        ball.isp_c += 0.1
    assert ball.dist(x, -x).isfinite().all()


@pytest.mark.parametrize("c", [0.0, 1e-9, 200.0])
def test_any_curvature_is_kept(c):
    assert ours.PoincareBall(c).c.item() == pytest.approx(c, rel=1e-5, abs=0)


def test_checkpoints_load_both_ways_and_models_copy():
    def model(library, c):
        ball = library.PoincareBall(c, learnable=True)
        table = library.ManifoldParameter(ball.random(4, 3), manifold=ball)
        return torch.nn.ModuleDict({"ball": ball, "more": torch.nn.ParameterList([table])})

    old, new = model(geoopt, 0.3), model(ours, 2.0)
    new.load_state_dict(old.state_dict())
    old.load_state_dict(new.state_dict())
    file = io.BytesIO()
    torch.save(new, file)
    file.seek(0)
    for each in (new, copy.deepcopy(new), torch.load(file, weights_only=False)):
        assert type(each["ball"]) is ours.PoincareBall
        assert_near(each["ball"].dist0(each["more"][0]), old["ball"].dist0(old["more"][0]), 1e-5)


@pytest.mark.parametrize("name", ["RiemannianAdam", "RiemannianSGD"])
def test_the_optimisers_of_geoopt(name):
    start, goal = points(2, 6, 3, dtype=torch.float64)

    def trained(library):
        ball = library.PoincareBall(torch.tensor(0.7, dtype=torch.float64), learnable=True)
        x = library.ManifoldParameter(start.clone(), manifold=ball)
        optimiser = getattr(geoopt.optim, name)([x, ball.isp_c], lr=0.01, stabilize=2)
        for _ in range(4):
            optimiser.zero_grad()
            ball.dist2(x, goal).sum().backward()
            optimiser.step()
        return x

    assert_near(trained(ours), trained(geoopt), 1e-10)


def test_hypkern_works_without_geoopt():
    script = (
        "import sys; sys.modules['geoopt'] = None; import hypkern\n"
        "print(hypkern.nn.Embedding.__name__, hypkern.optim.RiemannianAdam.__name__)\n"
        "hypkern.geoopt"
    )
    run = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert run.stdout == "Embedding RiemannianAdam\n"
    assert 'pip install "hypkern[geoopt]"' in run.stderr


def test_a_layer_of_geoopt_on_images():
    from geoopt.layers.stereographic import Distance2StereographicHyperplanes

    old, new = (
        Distance2StereographicHyperplanes(3, 4, ball=library.PoincareBall(), ndim=2).double()
        for library in (geoopt, ours)
    )
    new.load_state_dict(old.state_dict())
    images = 0.3 * torch.rand(2, 3, 5, 5, dtype=torch.float64)
    assert_near(new(images), old(images), 1e-9)


def test_compile_with_no_graph_break():
    ball = ours.PoincareBall(learnable=True)

    def spread(x):
        return ball.dist(ball.weighted_midpoint(x, reducedim=[2], dim=1, keepdim=True), x, dim=1)

    x = points(3, 5, 4).mT
    got = value_and_grads(torch.compile(spread, fullgraph=True, backend="aot_eager"), x)
    for what, want in value_and_grads(spread, x).items():
        assert_near(got[what], want, 1e-6, what)


def test_every_module_of_geoopt_has_a_mirror_with_the_replaced_classes():
    ours = hypkern.geoopt
    replaced = {
        name: getattr(ours, name) for name in ("Lorentz", "PoincareBall", "PoincareBallExact")
    }
    replaced |= {
        name: getattr(ours.optim, name) for name in ("RiemannianAdam", "SparseRiemannianAdam")
    }
    for found in pkgutil.walk_packages(geoopt.__path__, "geoopt."):
        original, mirror = map(importlib.import_module, (found.name, f"hypkern.{found.name}"))
        assert original.__name__ == original.__spec__.name == found.name
        for name, value in vars(original).items():
            if callable(value) and name[0] != "_":
                assert getattr(mirror, name) is replaced.get(name, value), (found.name, name)
    assert ours.manifolds.stereographic.manifold.PoincareBall is ours.PoincareBall
    assert geoopt.manifolds.stereographic.PoincareBall is not ours.PoincareBall
    names = {}
    exec("from hypkern.geoopt.manifolds import *", names)
    assert (names["PoincareBall"], names["Sphere"]) == (ours.PoincareBall, geoopt.Sphere)
    with pytest.raises(ModuleNotFoundError):
        importlib.import_module("hypkern.geoopt.manifolds.missing")


def test_geoopt_runs_without_torchscript_and_leaves_torch_as_it_was():
    program = """
import torch
vars(torch.jit).pop("script", None)
from hypkern import geoopt
assert geoopt.linalg.sym_sqrtm(torch.tensor([[9.0]])) == 3
assert not hasattr(torch.jit, "script")
"""
    subprocess.run([sys.executable, "-c", program], check=True)
