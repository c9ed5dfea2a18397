"""torch.compile, torch.func, forward mode, second derivatives, streams and CUDA graphs."""

import pytest
import torch
from torch.autograd import forward_ad

import hypkern as hk
from tests.ops.support import (
    CATALOGUE_OPS,
    OPS,
    RETRIEVAL_OPS,
    assert_agrees,
    assert_near,
    assert_same_bits,
    curvature,
    inputs,
    item_indices,
    learned,
    op,
    reference,
    value_and_grads,
)

DOUBLE = {"dtype": torch.float64}
CLOSE = 1e-9


@pytest.fixture
def compiled():
    yield lambda function, **options: torch.compile(function, fullgraph=True, **options)
    torch.compiler.reset()


def with_curvature(name, device):
    """An op and its reference with c as a last positional argument, and float64 arguments."""
    args = inputs(name, rows=(3,), d=3, items=5, device=device, **DOUBLE)

    def positional(function):
        return lambda *args: function(*args[:-1], c=args[-1])

    return positional(op(name)), positional(reference(name)), (*args, curvature(0.7, args[0]))


def assert_all_near(got, want):
    for position, (a, b) in enumerate(zip(got, want, strict=True)):
        assert_near(a, b, CLOSE, f"result {position}")


def every_row_op(m, x, y, c):
    x = hk.mobius_add(hk.project(x, c=c), hk.expmap0(hk.logmap0(y, c=c) / 2, c=c), c=c)
    y = hk.expmap(y, hk.logmap(y, hk.mobius_matvec(m, x, c=c), c=c) / 2, c=c)
    return hk.dist(x, y, c=c) + hk.dist2(x, y, c=0.5) + hk.dist0(x) + hk.poincare_inner(x, y, c=c)


def every_catalogue_op(u, v, **options):
    target, index = item_indices(u, v), item_indices(u, v, 2)
    return (
        hk.poincare_score(u, v, **options).mean(-1)
        + hk.poincare_cdist(u, v, c=options["c"]).mean(-1)
        + hk.poincare_score_at(u, v, index, coords="tangent", **options).sum(-1)
        + hk.poincare_cross_entropy(u, v, target, label_smoothing=0.1, **options)
    )


def assert_same_results(function, eager, *args, **options):
    got, want = (value_and_grads(f, *args, **options) for f in (function, eager))
    for what in want:
        assert_near(got[what], want[what], 1e-5, what)


def test_row_ops_compile_whole(backend, compiled):
    m, x = inputs("mobius_matvec", d=4, device=backend)
    function = compiled(every_row_op, backend="aot_eager")
    assert_same_results(function, every_row_op, m, x / 2, x.flip(0) / 2, curvature(0.7, x))


def test_catalogue_ops_compile_whole(backend, compiled):
    u, v = inputs("poincare_score", device=backend)
    function = compiled(every_catalogue_op, backend="aot_eager")
    assert_same_results(function, every_catalogue_op, u, v, **learned(v))


def test_retrieval_compiles_whole(backend, compiled):
    def retrieve(u, v, target, exclude):
        return (
            hk.poincare_topk(u, v, 4, exclude=exclude),
            hk.poincare_rank(u, v, target, exclude=exclude),
        )

    u, v = inputs("poincare_topk", device=backend)
    args = u, v, item_indices(u, v), item_indices(u, v, 2)
    torch.testing.assert_close(compiled(retrieve, backend="aot_eager")(*args), retrieve(*args))


def training_loss(u, v, target):
    return hk.poincare_cross_entropy(hk.mobius_add(hk.expmap0(u), v[0]), v, target, scale=2.0)


def test_compiled_with_dynamic_shapes(fast_backend, compiled):
    function = compiled(training_loss, backend="aot_eager", dynamic=True)
    for rows, items in [(5, 11), (9, 40)]:
        u, v = inputs("poincare_score", rows=(rows,), items=items, device=fast_backend)
        assert_same_results(function, training_loss, u, v, item_indices(u, v))


def test_compiled_by_inductor(compiled):
    u, v = inputs("poincare_score", device="cuda" if torch.cuda.is_available() else "cpu")
    assert_same_results(compiled(training_loss), training_loss, u, v, item_indices(u, v))


@pytest.mark.parametrize("name", OPS)
def test_func_grad_and_jvp(backend, name):
    function, exact, args = with_curvature(name, backend)
    tangents = tuple(torch.randn_like(x) for x in args)

    def gradient(f):
        return torch.func.grad(lambda *xs: f(*xs).sin().sum(), tuple(range(len(args))))(*args)

    want = gradient(exact)
    assert_all_near(gradient(function), want)

    slope = sum((g * t).sum() for g, t in zip(want, tangents, strict=True))
    _, got = torch.func.jvp(lambda *xs: function(*xs).sin().sum(), args, tangents)
    assert_near(got, slope, CLOSE, "jvp")
    with forward_ad.dual_level():
        out = function(*map(forward_ad.make_dual, args, tangents)).sin().sum()
        assert_near(forward_ad.unpack_dual(out).tangent, slope, CLOSE, "forward mode")


@pytest.mark.parametrize("name", [*OPS, *RETRIEVAL_OPS])
def test_vmap_matches_a_loop(backend, name):
    function, exact, args = with_curvature(name, backend)
    batched = [torch.stack([x, x / 2]) for x in args]
    want = torch.stack([exact(*(x[i] for x in batched)) for i in range(2)])
    assert_near(torch.vmap(function)(*batched), want, CLOSE)

    want = torch.stack([exact(first, *args[1:]) for first in batched[0]])
    in_dims = (-1, *(None for _ in args[1:]))
    assert_near(torch.vmap(function, in_dims)(batched[0].movedim(0, -1), *args[1:]), want, CLOSE)


def test_per_sample_gradients_of_the_loss(backend):
    u, v = inputs("poincare_score", device=backend, **DOUBLE)
    target = item_indices(u, v)

    def loss(table, row, item):
        return hk.poincare_cross_entropy(row[None], table, item[None])

    per_sample = torch.vmap(torch.func.grad(loss), (None, 0, 0))(v, u, target)
    v.requires_grad_()
    hk.poincare_cross_entropy(u, v, target).backward()
    assert_near(per_sample.mean(0), v.grad, CLOSE)


@pytest.mark.parametrize("name", OPS)
def test_second_derivatives(backend, name):
    function, exact, args = with_curvature(name, backend)
    direction = [torch.randn_like(x) for x in args]

    def gradient(f, args, **options):
        args = [x.requires_grad_() for x in args]
        return torch.autograd.grad(f(*args).sin().sum(), args, **options)

    def beside(step):
        return gradient(
            exact, [x.detach() + step * t for x, t in zip(args, direction, strict=True)]
        )

    first = gradient(function, args, create_graph=True)
    along = sum((g * t).sum() for g, t in zip(first, direction, strict=True))
    second = torch.autograd.grad(along, args, materialize_grads=True)
    for got, ahead, behind in zip(second, beside(1e-6), beside(-1e-6), strict=True):
        assert_near(got, (ahead - behind) / 2e-6, 1e-6)


def test_hessians_at_the_origin_and_at_equal_points(backend):
    x = torch.tensor([0.3, 0.4], device=backend, **DOUBLE)
    identity = torch.eye(2, **DOUBLE)
    hessian = torch.autograd.functional.hessian
    assert_near(hessian(lambda y: hk.dist2(x, y), x), 8 / 0.75**2 * identity, CLOSE)
    assert_near(hessian(lambda y: hk.poincare_inner(y, y), 0 * x), 8 * identity, CLOSE)
    assert_near(
        hessian(lambda y: hk.poincare_score(y[None], y[None]).sum(), 0 * x), 8 * identity, CLOSE
    )


@pytest.mark.parametrize("name", ["mobius_add", *CATALOGUE_OPS])
def test_checkpointing_and_inference_mode(fast_backend, name):
    def checkpointed(*args):
        return torch.utils.checkpoint.checkpoint(op(name), *args, use_reentrant=False)

    args = inputs(name, device=fast_backend)
    got = assert_agrees(checkpointed, reference(name), *args)
    with torch.inference_mode():
        assert_near(op(name)(*(x.clone() for x in args)), got["value"], 1e-6)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
@pytest.mark.parametrize("name", [*OPS, *RETRIEVAL_OPS])
def test_side_stream_and_cuda_graph(backend, name):
    args = inputs(name, items=300, device=backend)
    if hk.backend_for(args[0]) in ("cpu", "torch"):
        pytest.skip("only the GPU kernels promise capture")
    args = [x.requires_grad_(name in OPS) for x in args]
    c = curvature(0.7, args[0])

    def step():
        out = op(name)(*args, c=c)
        with_gradient = name in OPS and name != "poincare_score_at"
        return out.detach(), torch.autograd.grad(out.sum(), args) if with_gradient else ()

    side, graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()
    side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):
        on_side = step()
    torch.cuda.current_stream().wait_stream(side)
    assert_same_bits(on_side, step())

    with torch.cuda.graph(graph):
        captured = step()
    c.fill_(0.4)
    args[-1].detach().mul_(0.5)
    graph.replay()
    assert_same_bits(captured, step())
