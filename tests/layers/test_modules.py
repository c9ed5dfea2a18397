"""The layers of `hypkern.nn` and the midpoints: their meaning, and their place in PyTorch."""

import copy
import pickle

import pytest
import torch

import hypkern
from hypkern import nn
from hypkern.nn import functional
from tests.ops.support import (
    DTYPES,
    HALF,
    TOLERANCE,
    assert_agrees,
    assert_near,
    each_dtype,
    points,
    value_and_grads,
)

EDGES = torch.tensor([[0, 1, 2, 2, 4, 1, 1], [1, 0, 0, 1, 1, 4, 4]])


def over_edges(x, weights, c):
    return hypkern.graph_midpoint(x, EDGES.to(x.device), weights, c=c)


# Each function, with the shapes of its arguments.
FUNCTIONS = {
    "mobius_scalar_mul": (hypkern.mobius_scalar_mul, (5, 1), (5, 19)),
    "geodesic": (hypkern.geodesic, (2, 1, 1), (5, 19), (19,)),
    "parallel_transport": (hypkern.parallel_transport, (5, 19), (19,), (5, 19)),
    "dist2plane": (hypkern.dist2plane, (5, 1, 19), (3, 19), (3, 19)),
    "weighted_midpoint": (
        lambda x, w, c: hypkern.weighted_midpoint(x, w * w, c=c),
        (5, 19),
        (3, 5),
    ),
    "graph_midpoint": (lambda x, w, c: over_edges(x, w * w, c), (5, 19), (7,)),
    "embedding": (lambda x, c: functional.embedding(EDGES.to(x.device), 2 * x, -1, c=c), (5, 19)),
    "mobius_relu": (lambda x, c: functional.mobius_relu(x, 0.1, c=c, c_out=2 * c), (5, 19)),
    "poincare_mlr": (functional.poincare_mlr, (2, 5, 19), (21, 19), (21,)),
    "poincare_linear": (functional.poincare_linear, (2, 5, 19), (21, 19), (21,)),
}


def case(name, **placement):
    function, *shapes = FUNCTIONS[name]
    return function, [points(*shape, **placement) for shape in shapes]


def plainly(function):
    def call(*args, **options):
        with hypkern.use_backend("torch"):
            return function(*args, **options)

    return call


@each_dtype([torch.float32, *HALF])
@pytest.mark.parametrize("name", FUNCTIONS)
def test_wide_broadcast_rows_in_narrow_dtypes(backend, nan_buffers, name, dtype):
    function, args = case(name, dtype=dtype, device=backend)
    found = assert_agrees(function, plainly(function), *args, c=torch.tensor(0.7, device=backend))
    is_number = name in ("dist2plane", "poincare_mlr")
    assert found["value"].dtype == (torch.float32 if is_number else dtype)


@pytest.mark.parametrize("name", FUNCTIONS)
def test_transforms_autocast_and_compile(name):
    function, args = case(name)
    want = value_and_grads(function, *args, c=0.7)
    compiled = torch.compile(function, fullgraph=True, backend="aot_eager")
    with torch.autocast("cpu"):
        lowered = value_and_grads(function, *args, c=0.7)
    for got in (value_and_grads(compiled, *args, c=0.7), lowered):
        for what in want:
            assert_near(got[what], want[what], 1e-6, what)

    def total(first):
        return function(first, *args[1:], c=0.7).sum()

    first = args[0].requires_grad_()
    assert_near(torch.func.grad(total)(first), *torch.autograd.grad(total(first), first), 1e-5)


@pytest.mark.parametrize("name", FUNCTIONS)
def test_second_derivatives(name):
    function, args = case(name, dtype=torch.float64)
    args = [x.requires_grad_() for x in (*args, torch.tensor(0.7, dtype=torch.float64))]
    assert torch.autograd.gradgradcheck(lambda *x: function(*x[:-1], c=x[-1]), args, fast_mode=True)


@each_dtype(DTYPES)
def test_the_midpoint_over_edges_is_the_dense_one(fast_backend, dtype):
    x, weights = (
        points(5, 3, dtype=dtype, device=fast_backend),
        torch.rand(7).to(fast_backend, dtype),
    )

    def dense(x, weights, c):
        matrix = weights.new_zeros(5, 5).index_put((EDGES[1], EDGES[0]), weights, accumulate=True)
        return hypkern.weighted_midpoint(x, matrix, c=c)

    found = assert_agrees(over_edges, dense, x, weights, c=0.7)
    assert not found["value"][[2, 3]].any()


@each_dtype([torch.float32, torch.float64])
def test_midpoints_of_nothing_of_the_rim_and_of_signed_weights(fast_backend, dtype):
    x = torch.tensor([[0.6, 0.0], [0.0, 0.3], [1.0, 0.0]], dtype=dtype, device=fast_backend)
    none = EDGES[:, :0].to(fast_backend)
    assert not hypkern.weighted_midpoint(x[:0]).any()
    assert not hypkern.graph_midpoint(x, none).any()
    assert hypkern.graph_midpoint(x[:0], none).shape == (0, 2)
    assert 0.99999 < hypkern.weighted_midpoint(x[[2, 2]])[0] < 1
    assert hypkern.weighted_midpoint(1.1 * x).isnan().all()

    weights = x.new_tensor([[1.0, -0.1], [-1.0, -2.0], [1.0, -1.5]])
    factor = hypkern.lambda_x(x[:2])[:, None]
    doubled = weights @ (factor * x[:2]) / (weights @ (factor - 1))
    found = hypkern.weighted_midpoint(x[:2], weights)
    assert_near(found[:2], hypkern.mobius_scalar_mul(0.5, doubled[:2]), TOLERANCE[dtype])
    assert_near(found[2], doubled[2] / doubled[2].norm(), 1e-5)  # this sum points at no point


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda x: hypkern.graph_midpoint(x[:4], EDGES), IndexError, r"edge_index\[0\] holds 4"),
        (
            lambda x: hypkern.graph_midpoint(x, EDGES, size=2),
            IndexError,
            r"edge_index\[1\] holds 4",
        ),
        (lambda x: hypkern.graph_midpoint(x.double(), -EDGES), IndexError, r"edge_index\[0\]"),
        (lambda x: hypkern.graph_midpoint(x, EDGES.T), ValueError, r"\[2, E\]"),
        (lambda x: hypkern.graph_midpoint(x, EDGES.float()), TypeError, "edge_index"),
        (lambda x: hypkern.graph_midpoint(x, EDGES, x[0]), ValueError, r"weights .* \[7\]"),
        (lambda x: hypkern.weighted_midpoint(x, x[0]), ValueError, "weights"),
        (lambda x: hypkern.weighted_midpoint(x, c=x[:, :1]), ValueError, "c must"),
        (lambda x: functional.poincare_mlr(x, x.T), ValueError, "x and weight"),
        (lambda x: functional.poincare_mlr(x, x, x[0]), ValueError, r"offset .* \[5\]"),
        (lambda x: functional.embedding(EDGES + 1, x), IndexError, "index holds 5"),
        (lambda x: functional.mobius_relu(x, c_out=-1.0), ValueError, "c_out"),
        (lambda x: nn.MobiusLinear(3, 3, c=torch.ones(())), TypeError, "Curvature"),
        (lambda x: nn.PoincareAttention(10, 3), ValueError, "num_heads"),
    ],
)
def test_bad_arguments_are_named(call, error, words):
    with pytest.raises(error, match=words):
        call(points(5, 3))


def test_the_hyperboloid_with_its_time_part():
    x = points(5, 3, dtype=torch.float64)
    lifted = hypkern.to_lorentz(x, time=True, c=0.7)
    assert_near(lifted[:, 0] ** 2 - lifted[:, 1:].square().sum(-1), x.new_full([5], 1 / 0.7), 1e-14)
    assert_near(hypkern.from_lorentz(lifted, time=True, c=0.7), x, 1e-14)


def test_long_results_stay_inside(backend):
    x, weight = 0.999 * torch.eye(3, device=backend), 50 * torch.randn(4, 3, device=backend)
    for function, args in (
        (functional.poincare_linear, (x, weight)),
        (hypkern.from_lorentz, (1e30 * x,)),
        (hypkern.mobius_pointwise_mul, (1e4 * x, x)),
    ):
        found = value_and_grads(function, *args)
        assert ((found["value"].double().norm(dim=-1) - 0.999995).abs() < 5e-6).all()
        assert all(each.isfinite().all() for each in found.values())


def test_a_model_shares_and_learns_its_curvature():
    c = nn.Curvature(0.7)
    model = torch.nn.Sequential(
        nn.Embedding(12, 4, c=c),
        nn.MobiusLinear(4, 6, c=c),
        nn.Activation(torch.nn.LeakyReLU(0.3), c=c, c_out=1.5),
        nn.PoincareLinear(6, 5, c=1.5),
        nn.PoincareMLR(5, 3, c=1.5),
    )
    assert c().item() == pytest.approx(0.7)
    items = torch.arange(12)
    optimiser = hypkern.optim.RiemannianAdam(model.parameters(), lr=0.05)
    for _ in range(40):
        optimiser.zero_grad()
        torch.nn.functional.cross_entropy(model(items), items % 3).backward()
        optimiser.step()
    assert (model(items).argmax(-1) == items % 3).all()
    assert c().item() != pytest.approx(0.7, rel=0.01)


@pytest.mark.parametrize("sparse", [False, True])
def test_an_embedding_is_a_lookup_and_a_projection(backend, sparse):
    table, index = points(5, 3, radius=2, device=backend), EDGES.to(backend)

    def ours(table, c):
        return functional.embedding(index, table, 2, sparse=sparse, c=c)

    def chain(table, c):
        return hypkern.project(torch.nn.functional.embedding(index, table, 2), c=c)

    got, want = (value_and_grads(f, table, c=table.new_tensor(0.7)) for f in (ours, chain))
    assert got["grad 0"].is_sparse == sparse
    for what in want:
        assert_near(got[what].to_dense(), want[what], 1e-6, what)
    assert functional.embedding(index[0, 1], table).shape == (3,)


def test_an_embedding_stays_marked_and_inside():
    table = nn.Embedding(4, 2, padding_idx=0, c=nn.Curvature())
    assigned = nn.Embedding(4, 2, c=nn.Curvature(), device="meta")
    assigned.load_state_dict(table.state_dict(), assign=True)
    emptied = nn.Embedding(4, 2, c=nn.Curvature(), device="meta").to_empty(device="cpu")
    for each in (copy.deepcopy(table), pickle.loads(pickle.dumps(table)), assigned, emptied):
        assert each.weight.ball_curvature is each.c
    table.weight.data[1:] = 5.0
    found = table(torch.arange(4))
    assert not found[0].any()
    assert (found.norm(dim=-1) < 1).all()


@pytest.mark.parametrize(
    "function", [torch.nn.ReLU(), torch.nn.LeakyReLU(0.2), torch.nn.Identity()]
)
def test_a_fused_activation_is_the_chain(fast_backend, function):
    x = points(7, 19, device=fast_backend)
    fused = nn.Activation(function, c=0.7, c_out=3.0)
    assert_agrees(fused, nn.Activation(function.forward, c=0.7, c_out=3.0), x)


def test_mobius_linear_takes_its_bias_as_a_tangent_vector():
    layer, x = nn.MobiusLinear(3, 4, c=0.7), points(5, 3)
    layer.bias.data.fill_(0.8)
    mapped = hypkern.mobius_matvec(layer.weight, x, c=0.7)
    assert_near(
        layer(x), hypkern.mobius_add(mapped, hypkern.expmap0(layer.bias, c=0.7), c=0.7), 1e-5
    )


def test_flat_attention_is_that_of_torch():
    theirs = torch.nn.MultiheadAttention(8, 2, batch_first=True)
    ours = nn.PoincareAttention(8, 2, c=0.0)
    ours.load_state_dict(theirs.state_dict())
    x, padding = torch.randn(3, 5, 8), torch.arange(5) >= torch.tensor([[5], [3], [1]])
    future = torch.ones(5, 5, dtype=torch.bool).triu(1)
    want = theirs(x, x, x, key_padding_mask=padding, attn_mask=future)[0]
    assert_near(ours(x, key_padding_mask=padding, is_causal=True), want, 1e-5)
    assert_near(ours(x, key_padding_mask=padding, attn_mask=future), want, 1e-5)
    assert_near(ours(x[:, :2], x), theirs(x[:, :2], x, x)[0], 1e-5)


def test_attention_weighs_by_d_and_a_query_with_no_key_gets_zeros(fast_backend):
    mask = torch.tensor([[1, 1, 0, 1], [0, 0, 0, 0], [1, 1, 1, 1]], dtype=torch.bool)

    def by_rows(q, k, v, attn_mask):
        pairs = (hypkern.expmap0(x) for x in (q[:, :, None], k[:, None]))
        weights = (hypkern.poincare_inner(*pairs) / 8).exp() * attn_mask
        return weights / weights.sum(-1, keepdim=True).clamp_min(1e-100) @ v

    args = (torch.randn(2, rows, 4, device=fast_backend) for rows in (3, 4, 4))
    assert_agrees(functional.poincare_attention, by_rows, *args, attn_mask=mask.to(fast_backend))


@pytest.mark.parametrize("coords", ["tangent", "ball"])
def test_the_head_agrees_with_its_own_scores(coords):
    head, u, target = (
        nn.CatalogueHead(4, 30, coords=coords),
        points(2, 3, 4),
        torch.tensor([[1, 7, 9]] * 2),
    )
    head.weight.data *= 3
    head.bias.data.normal_(std=0.1)
    scores = head(u)
    want = torch.nn.functional.cross_entropy(scores.mT, target, label_smoothing=0.1)
    loss = head.loss(u, target, label_smoothing=0.1)
    assert_near(loss, want, 1e-5)
    assert all(grad.any() for grad in torch.autograd.grad(loss, list(head.parameters())))
    best = head.topk(u, 5).indices
    assert torch.equal(best, scores.topk(5).indices)
    assert (head.rank(u, best[..., 2]) == 3).all()


def test_attention_takes_a_mask_for_each_head_and_refuses_integers():
    ours, theirs = nn.PoincareAttention(8, 2, c=0.0), torch.nn.MultiheadAttention(8, 2)
    ours.load_state_dict(theirs.state_dict())
    x, mask = torch.randn(3, 5, 8), torch.randn(6, 5, 5)
    want = theirs(*[x.transpose(0, 1)] * 3, attn_mask=mask)[0].transpose(0, 1)
    torch.testing.assert_close(ours(x, attn_mask=mask), want)
    with pytest.raises(TypeError, match=r"attn_mask must be boolean or float, got torch\.uint8"):
        ours(x, attn_mask=torch.ones(5, 5, dtype=torch.uint8))


@pytest.mark.parametrize(
    "layout", [torch.clone, lambda w: w.T.contiguous().T], ids=["rows", "cols"]
)
@each_dtype([torch.float32, torch.bfloat16])
def test_a_midpoint_of_many_blocks(fast_backend, threads, dtype, layout):
    x = points(700, 5, dtype=dtype, device=fast_backend)
    weights = layout(torch.rand(300, 700).to(fast_backend, dtype))
    assert_agrees(hypkern.weighted_midpoint, hypkern.weighted_midpoint, x, weights, c=0.7)


@pytest.mark.parametrize("d", [1, 15, 63, 64, 150])
def test_a_graph_with_a_hub_repeated_edges_and_bare_nodes(fast_backend, threads, d):
    x = points(300, d, device=fast_backend)
    source, target = torch.randint(300, (2, 30_000), device=fast_backend)
    target = torch.where(target < 150, 77, target - 100)
    edges = torch.stack([source, target], 1).T.int()

    def by_matrix(x, weights):
        matrix = weights.new_zeros(230, 300).index_put((target, source), weights, accumulate=True)
        return hypkern.weighted_midpoint(x, matrix)

    def by_edges(x, weights):
        return hypkern.graph_midpoint(x, edges, weights, size=230)

    got = assert_agrees(by_edges, by_matrix, x, torch.rand(30_000, device=fast_backend))["value"]
    assert not got[:50].any() and not got[200:].any() and got[50:200].any(-1).all()
