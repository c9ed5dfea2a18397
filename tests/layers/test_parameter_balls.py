"""A parameter keeps its ball, and stays inside it when a learned curvature grows."""

import copy
import io
import pickle

import pytest
import torch

import hypkern
from hypkern import nn
from hypkern.optim import RiemannianAdam, balls
from tests.layers.support import original_geoopt
from tests.ops.support import DTYPES, assert_same_bits, directions, each_dtype


def saved_and_loaded(value, weights_only=False):
    file = io.BytesIO()
    torch.save(value, file)
    return torch.load(io.BytesIO(file.getvalue()), weights_only=weights_only)


def assigned(model):
    model.load_state_dict(copy.deepcopy(model.state_dict()), assign=True)
    return model


CHANGES = {
    "deepcopy": copy.deepcopy,
    "pickle, then deepcopy": lambda model: copy.deepcopy(pickle.loads(pickle.dumps(model))),
    "torch.save": saved_and_loaded,
    "to": lambda model: model.to(torch.float64),
    "assign": assigned,
}


def marked_by_hand(c):
    model = torch.nn.Module()
    model.c, model.weight = c, nn.on_ball(torch.nn.Parameter(torch.zeros(3, 2)), c)
    return model


def tied(c):
    model = torch.nn.Module()
    model.table = nn.Embedding(3, 2, c=c)
    model.c, model.weight = c, model.table.weight
    return model


@pytest.mark.parametrize("change", CHANGES)
@pytest.mark.parametrize("build", [marked_by_hand, tied, lambda c: nn.Embedding(3, 2, c=c)])
def test_a_parameter_keeps_its_ball(build, change):
    model = CHANGES[change](build(nn.Curvature(4.0)))
    # torch's `assign` unties weights, so there only the table's own is still a point.
    x = getattr(model, "table", model).weight if change == "assign" else model.weight
    assert x.ball_curvature is model.c
    optimiser, x.grad = RiemannianAdam([x], lr=2.0), torch.ones_like(x)
    optimiser.step()
    assert 0.4 < x.norm(dim=1).min() <= x.norm(dim=1).max() < 0.5


def test_a_marked_parameter_is_an_ordinary_one_elsewhere():
    x = nn.on_ball(torch.nn.Parameter(torch.full((3, 2), 0.1)), 0.5)
    assert saved_and_loaded(x, weights_only=True).ball_curvature == 0.5
    compiled = torch.compile(lambda: hypkern.dist0(x).sum(), fullgraph=True, backend="aot_eager")
    found, want = (torch.autograd.grad(f, x) for f in (compiled(), hypkern.dist0(x).sum()))
    torch.testing.assert_close(found, want)


def test_an_assigned_curvature_reaches_the_optimiser():
    table = nn.Embedding.from_pretrained(torch.zeros(2, 2), freeze=False, c=3.0)
    assert balls.ball_of(table.weight).c == 3
    for c, want in ((0.1, 0.1), (nn.Curvature(2.0), 2), (4, 4)):
        table.c = c
        assert abs(balls.ball_of(table.weight).c - want) < 1e-6
    assert list(table.state_dict()) == ["weight"]
    with pytest.raises(ValueError, match="c must"):
        table.c = -1.0
    assert table.c == 4


def gradient(kind, x):
    outward = -x.detach()
    if kind == "sparse":
        outward[1:] = 0
    return {"dense": outward, "sparse": outward.to_sparse(1), "none": None}[kind]


@each_dtype(DTYPES)
@pytest.mark.parametrize("kind", ["dense", "sparse", "none"])
def test_points_are_inside_after_steps_that_raise_the_curvature(fast_backend, dtype, kind):
    c = nn.Curvature().to(fast_backend)
    start = torch.tensor([[0.5], [0.97], [0.9], [0.1]]) * directions(4, 5)
    x = nn.on_ball(torch.nn.Parameter(start.to(fast_backend, dtype)), c)
    optimiser = RiemannianAdam([{"params": c.parameters(), "lr": 0.1}, {"params": [x]}], lr=0.01)
    for _ in range(5):
        x.grad, c.raw.grad = gradient(kind, x), -torch.ones_like(c.raw)
        optimiser.step()
        assert (c().double() * x.double().square().sum(-1) < 1).all()
    if kind != "dense":
        assert_same_bits(x.detach()[3].cpu(), start[3].to(dtype))


@pytest.mark.parametrize("name", ["ours", "geoopt's", "scaled", "one c for each row"])
def test_a_learnable_ball_of_geoopt_keeps_its_points(name):
    geoopt = original_geoopt()
    c = torch.ones(3, 1) if name == "one c for each row" else 1.0
    ball = (geoopt if name == "geoopt's" else hypkern.geoopt).PoincareBall(c, learnable=True)
    manifold = geoopt.Scaled(ball, 2.0) if name == "scaled" else ball
    x = geoopt.ManifoldParameter(0.99 * directions(3, 5).float(), manifold=manifold)
    ball.isp_c.grad = -torch.ones_like(ball.isp_c)
    RiemannianAdam([x, ball.isp_c], lr=0.1).step()
    assert (ball.c > 1.05).all()
    assert (ball.c * x.square().sum(-1, keepdim=True) < 1).all()


def test_a_sparse_step_visits_the_table_only_when_a_row_may_be_outside(monkeypatch):
    table = nn.Embedding(50, 4, c=nn.Curvature(), sparse=True)
    optimiser, passes, project = (
        RiemannianAdam(table.parameters(), 0.1),
        [],
        balls._project_in_place,
    )
    monkeypatch.setattr(balls, "_project_in_place", lambda *args: passes.append(project(*args)))

    def step():
        optimiser.zero_grad()
        (table(torch.arange(3)).sum() - table.c()).backward()
        optimiser.step()

    for _ in range(4):
        step()
    assert len(passes) == 1
    with torch.no_grad():
        table.weight[40] = 0.499 / table.c().sqrt()
    step()
    assert hypkern.dist0(table.weight, c=table.c()).isfinite().all()


def test_a_row_written_through_data_stays_inside_a_shrinking_ball():
    c = nn.Curvature()
    table = nn.on_ball(torch.nn.Parameter(torch.zeros(50, 4)), c)
    optimiser = RiemannianAdam([table, c.raw], 0.1)
    for _ in range(3):
        optimiser.zero_grad()
        (torch.nn.functional.embedding(torch.arange(3), table, sparse=True).sum() - c()).backward()
        optimiser.step()
        assert hypkern.dist0(table, c=c()).isfinite().all()
        table.data[40] = 0.499 / c().item() ** 0.5


def test_a_sparse_embedding_trains_under_ddp(monkeypatch):
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo")
    store = torch.distributed.HashStore()
    torch.distributed.init_process_group("gloo", store=store, rank=0, world_size=1)
    try:
        table = nn.Embedding(100, 8, c=nn.Curvature(), sparse=True)
        wrapped, start = torch.nn.parallel.DistributedDataParallel(table), table.weight.clone()
        wrapped(torch.arange(5)).sum().backward()
        RiemannianAdam(wrapped.parameters()).step()
        assert table.weight.grad.is_sparse
        assert (table.weight != start).any(1).tolist() == [True] * 5 + [False] * 95
    finally:
        torch.distributed.destroy_process_group()
