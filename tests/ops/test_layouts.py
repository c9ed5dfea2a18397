"""Widths, strides, broadcasting, empty inputs and repeatability."""

import pytest
import torch

import hypkern as hk
from tests.ops.support import (
    CATALOGUE_OPS,
    OPS,
    RETRIEVAL_OPS,
    ROW_OPS,
    assert_agrees,
    assert_matches_reference,
    assert_near,
    assert_same_bits,
    curvature,
    inputs,
    op,
    points,
    reference,
    uneven_weights,
    value_and_grads,
)

pytestmark = pytest.mark.usefixtures("nan_buffers")

BROADCASTING = [
    name
    for name, kinds in ROW_OPS.items()
    if len(kinds) == 2 and {*kinds} <= {"point", "space", "tangent"}
]
ONE_OF_EACH_KIND = ["mobius_add", "dist", "poincare_score", "poincare_cross_entropy"]


def between_nan(x):
    """`x` as a view whose neighbours in memory are NaN, off any alignment."""
    return torch.nn.functional.pad(x, (1, 2, 1, 1), value=torch.nan)[1:-1, 1:-2]


LAYOUTS = {
    "column-major": lambda x: x.T.contiguous().T,
    "every other element": lambda x: torch.stack([x, x * torch.nan], -1)[..., 0],
    "window": between_nan,
    "repeated row": lambda x: x[:1].expand_as(x),
}


@pytest.mark.parametrize("name", ROW_OPS)
def test_row_op_at_every_width(fast_backend, name):
    for d in (1, 2, 3, 8, 15, 16, 17, 40, 64, 100, 129, 1024):
        args = inputs(name, rows=(19,), d=d, dtype=torch.float64, device=fast_backend)
        assert_matches_reference(name, *args, c=curvature(0.7, args[0]), slack=100)
        if d > 1:  # on a line, random rows are close pairs
            assert_matches_reference(name, *(x.float() for x in args), c=0.7)


@pytest.mark.parametrize("shape", [(3, 1), (150, 3), (37, 100), (2, 5000)], ids=str)
@pytest.mark.parametrize("name", ["expmap", "dist2"])
def test_row_op_across_blocks(backend, name, shape):
    args = inputs(name, rows=shape[:1], d=shape[1], device=backend)
    assert_matches_reference(name, *args, c=curvature(0.7, args[0]))


@pytest.mark.parametrize("name", ["mobius_add", "dist2"])
def test_enough_rows_to_share_between_threads(fast_backend, name, threads):
    x, y = inputs(name, rows=(20_011,), d=10, device=fast_backend)
    assert_matches_reference(name, x, y, c=curvature(0.7, x))
    assert_matches_reference(name, x, y[0])


@pytest.mark.parametrize("name", OPS)
def test_any_strides(fast_backend, name):
    for layout in LAYOUTS.values():
        args = inputs(name, rows=(9,), d=17, device=fast_backend)
        assert_matches_reference(name, *map(layout, args))
        assert_matches_reference(name, *args[:-1], layout(args[-1]))


@pytest.mark.parametrize("name", ONE_OF_EACH_KIND)
def test_strides_on_every_backend(backend, name):
    x, y = inputs(name, device=backend)
    assert_matches_reference(name, LAYOUTS["column-major"](x), between_nan(y))


@pytest.mark.parametrize("name", ["mobius_add", "dist", "poincare_score", "poincare_score_at"])
def test_a_strided_incoming_gradient(backend, name):
    def through_a_view(function):
        return lambda *args: function(*args).transpose(0, -1).contiguous().sum(-1)

    args = inputs(name, device=backend)
    assert_agrees(through_a_view(op(name)), through_a_view(reference(name)), *args)


@pytest.mark.parametrize("name", [*ONE_OF_EACH_KIND, "poincare_score_at"])
def test_offsets_past_two_to_the_31(fast_backend, name):
    x, y = inputs(name, rows=(3,), items=3, dtype=torch.float16, device=fast_backend)
    # On a CPU only the pages that are written take memory.
    spread = y.new_empty(2**31 + 64).as_strided(y.shape, (2**30 + 8, 1)).copy_(y)
    assert_matches_reference(name, x, spread)


@pytest.mark.parametrize("name", BROADCASTING)
def test_broadcasting(fast_backend, name):
    for first, second in [((), ()), ((4,), ()), ((1,), (4,)), ((3, 1), (4,)), ((2, 1, 3), (4, 1))]:
        x, y = (points(*rows, 5, radius=0.6, device=fast_backend) for rows in (first, second))
        assert_matches_reference(name, x, y, c=curvature(0.7, x))


@pytest.mark.parametrize("name", ["mobius_add", "dist"])
def test_broadcasting_on_every_backend(backend, name):
    x, y = points(3, 1, 5, device=backend), points(4, 5, device=backend)
    assert_matches_reference(name, x, y, c=curvature(0.3 + torch.rand(2, 1, 1, 1), x))
    assert_matches_reference(name, y, x[0, 0])


@pytest.mark.parametrize("name", ROW_OPS)
def test_curvature_per_row_with_leading_axes(fast_backend, name):
    args = inputs(name, rows=(2, 3), device=fast_backend)
    for shape in [(2, 3, 1), (3, 1), (2, 1, 1), (1,)]:
        assert_matches_reference(name, *args, c=curvature(0.3 + torch.rand(shape), args[0]))


@pytest.mark.parametrize("name", OPS)
def test_no_rows(backend, name):
    args = inputs(name, rows=(0,), device=backend)
    got = value_and_grads(op(name), *args, c=curvature(0.7, args[0]))
    assert_same_bits(got.pop("value").cpu(), reference(name)(*(x.cpu() for x in args)).float())
    assert not any(grad.any() for grad in got.values())


@pytest.mark.parametrize("name", ["poincare_score", "poincare_cdist"])
def test_no_items(backend, name):
    got = value_and_grads(op(name), *inputs(name, items=0, device=backend))
    assert got["value"].shape == (5, 0)
    assert not got["grad 0"].any()


def test_rows_of_no_width_are_the_origin(backend):
    x = torch.zeros(3, 0, device=backend)
    assert hk.mobius_add(x, x).shape == (3, 0)
    assert hk.dist(x, x).tolist() == [0, 0, 0]
    assert hk.poincare_score(x, x[:2]).tolist() == [[0, 0]] * 3


@pytest.mark.parametrize("name", ONE_OF_EACH_KIND)
def test_one_input_alone_can_need_a_gradient(backend, name):
    x, y = inputs(name, device=backend)
    given = {"grad 0": x, "grad 1": y, "grad c": curvature(0.7, x)}
    want = value_and_grads(op(name), x, y, c=given["grad c"])
    for what in given:
        x, y, c = (z.detach().requires_grad_(key == what) for key, z in given.items())
        leaf = dict(zip(given, (x, y, c), strict=True))[what]
        out = op(name)(x, y, c=c)
        (got,) = torch.autograd.grad(out, leaf, uneven_weights(out))
        assert_near(got, want[what], 2e-5, what)


@pytest.mark.parametrize("name", OPS)
def test_backward_can_repeat_and_changes_no_input(fast_backend, name):
    args = [x.requires_grad_() for x in inputs(name, device=fast_backend)]
    out = op(name)(*args)
    weight = uneven_weights(out)
    before = [x.detach().clone() for x in (*args, out, weight)]
    first = [g.clone() for g in torch.autograd.grad(out, args, weight, retain_graph=True)]
    for got, want in zip(torch.autograd.grad(out, args, weight), first, strict=True):
        assert_near(got, want, 1e-6)
    assert_same_bits([x.detach() for x in (*args, out, weight)], before)


@pytest.mark.parametrize("name", ["mobius_add", "poincare_inner", *CATALOGUE_OPS, *RETRIEVAL_OPS])
def test_the_same_call_gives_the_same_bits(fast_backend, name, threads, deterministic):
    rows = 5003 if name in ROW_OPS else 70
    args = inputs(name, rows=(rows,), d=24, items=2003, device=fast_backend)

    def run():
        if name in RETRIEVAL_OPS:
            return op(name)(*args)
        return value_and_grads(op(name), *args, c=curvature(0.7, args[0]))

    first = run()
    for _ in range(2):
        assert_same_bits(run(), first)


@pytest.fixture
def deterministic(name):
    """Only the gradient of `poincare_score_at` may need torch's deterministic mode."""
    before = torch.are_deterministic_algorithms_enabled()
    torch.use_deterministic_algorithms(name == "poincare_score_at", warn_only=True)
    yield
    torch.use_deterministic_algorithms(before)


def test_a_tensor_curvature_over_axes_that_cannot_be_merged(backend):
    x, y = points(2, 1, 3, 1, 4, device=backend), points(1, 3, 1, 3, 4, device=backend)
    assert_matches_reference("dist", x, y, c=torch.tensor(0.7, device=backend))


def test_negated_views_keep_their_sign(fast_backend):
    real, imaginary, y = points(3, 4, 8, device=fast_backend)
    z = torch.complex(real, imaginary)
    hk.dist(z.imag, y)  # the same signature but for the sign
    assert torch.equal(hk.dist(z.conj().imag, y), hk.dist(-imaginary, y))
    out = hk.expmap0(y.requires_grad_())
    got, want = (torch.autograd.grad(out, y, g, True)[0] for g in (z.conj().imag, -imaginary))
    assert torch.equal(got, want)


@pytest.mark.parametrize("name", ["mobius_add", "poincare_score"])
def test_zeros_that_have_no_memory(fast_backend, name):
    """The gradient of `sgn` is such a tensor."""
    x, y = (points(4, 8, device=fast_backend).requires_grad_() for _ in range(2))
    (zeros,) = torch.autograd.grad(y.sgn().sum(), y)
    want = op(name)(x, torch.zeros_like(y))
    assert torch.equal(op(name)(x, zeros), want)
    assert not torch.autograd.grad(op(name)(x, y).sgn().sum(), x)[0].any()


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64, torch.bfloat16], ids=str)
@pytest.mark.parametrize("d", [1, 2, 3, 4, 5, 40])
def test_narrow_and_wide_rows_in_every_layout(fast_backend, d, dtype):
    x, u = inputs("expmap", rows=(70,), d=d, dtype=dtype, device=fast_backend)
    for layout in (torch.clone, *LAYOUTS.values()):
        assert_matches_reference("expmap", layout(x), layout(u))
    assert_matches_reference("expmap", x.view(2, 35, d), u[:35], c=curvature(0.7, x))


@pytest.mark.parametrize("queries", [1, 9])
@pytest.mark.parametrize("name", CATALOGUE_OPS)
def test_what_lies_between_the_rows_of_a_long_table_is_not_used(fast_backend, name, queries):
    u, v = inputs(name, rows=(queries,), d=17, items=600, device=fast_backend)
    assert_matches_reference(name, u, between_nan(v))
