"""`torch.compile` keeps one graph while floats and sizes change."""

import pytest
import torch
from torch._dynamo.testing import CompileCounterWithBackend

import hypkern as hk
from tests.ops.support import assert_same_bits, points

F = hk.nn.functional
TARGET = torch.arange(8)


def with_gradients(function, *args):
    found = function(*args)
    leaves = [x for x in args if isinstance(x, torch.Tensor) and x.requires_grad]
    return [found, *(torch.autograd.grad(found.sum(), leaves) if found.requires_grad else ())]


def graphs(function, calls, compiler="aot_eager", **options):
    """How many graphs the calls need. Each must give the bits of the eager call."""
    torch.compiler.reset()
    counter = CompileCounterWithBackend(compiler)
    compiled = torch.compile(function, fullgraph=True, backend=counter, **options)
    for args in calls:
        assert_same_bits(with_gradients(compiled, *args), with_gradients(function, *args))
    return counter.frame_count


def rows(count, dtype=torch.float32):
    return (0.5 * points(count, 4, dtype=dtype)).requires_grad_()


WITH_A_FLOAT = {
    "scale": lambda u, v, x: hk.poincare_cross_entropy(u, v, TARGET, scale=x),
    "label smoothing": lambda u, v, x: hk.poincare_cross_entropy(u, v, TARGET, label_smoothing=x),
    "c of top-k": lambda u, v, x: hk.poincare_topk(u, v, 3, c=x).values,
    "c of row ops": lambda u, v, x: hk.dist(hk.expmap0(u, c=x), v[:8], c=x),
    "c of a linear map": lambda u, v, x: hk.mobius_matvec(v, u, c=x),
    "c of a midpoint": lambda u, v, x: hk.weighted_midpoint(u, v[:8, 0], c=x),
    "a time": lambda u, v, x: hk.geodesic(x, u, v[:8]),
    "c_out": lambda u, v, x: F.mobius_relu(u + v[:8], x, c_out=x),
}


@pytest.mark.parametrize("name", WITH_A_FLOAT)
def test_a_changing_float_compiles_once_more(name):
    u, v = rows(8), rows(20)
    assert graphs(WITH_A_FLOAT[name], [(u, v, 0.1 + step / 7) for step in range(5)]) <= 2


def test_a_changing_float_keeps_its_digits_under_inductor():
    u, v = rows(8, torch.float64), rows(20, torch.float64)
    calls = [(u, v, 0.1 + step / 7) for step in range(4)]
    assert graphs(lambda u, v, c: hk.poincare_score(u, v, c=c), calls, "inductor") <= 2


def test_a_changing_float_is_still_checked():
    torch.compiler.reset()
    compiled = torch.compile(lambda x, c: hk.dist0(x, c=c), fullgraph=True, backend="aot_eager")
    for c in (0.5, 0.6):
        compiled(rows(3), c)
    with pytest.raises(ValueError, match="c must be finite and at least 0"):
        compiled(rows(3), -0.7)


WITH_SIZES = {
    "loss": lambda u, v, at: hk.poincare_cross_entropy(u, v, at, label_smoothing=0.1),
    "logsumexp": lambda u, v, at: hk.poincare_logsumexp(u, v, skip=at),
    "score": lambda u, v, at: hk.poincare_score(u, v),
    "score at": lambda u, v, at: hk.poincare_score_at(u, v, at[:, None]),
    "top-k": lambda u, v, at: hk.poincare_topk(u, v, 3, exclude=at[:, None]).values,
    "rank": lambda u, v, at: hk.poincare_rank(u, v, at),
    "lookup": lambda u, v, at: hk.mobius_add(u, F.embedding(at, v, padding_idx=0)),
    "graph": lambda u, v, at: hk.graph_midpoint(v, torch.stack([at, at]), u[:, 0]),
    "planes": lambda u, v, at: F.poincare_mlr(u, v),
}


@pytest.mark.parametrize("name", WITH_SIZES)
def test_changing_sizes_compile_once(name):
    calls = [(rows(8 + n), rows(50 + 3 * n), torch.arange(8 + n)) for n in range(3)]
    assert graphs(WITH_SIZES[name], calls, dynamic=True) == 1


def test_default_floats_do_not_restart_a_dynamic_compilation():
    calls = [(rows(8), rows(50 + n), TARGET) for n in range(3)]
    assert graphs(hk.poincare_cross_entropy, calls, dynamic=True) == 1
