"""Values and gradients at the points that break hyperbolic libraries, against mpmath."""

import json
import math
from functools import partial
from pathlib import Path

import pytest
import torch

import hypkern
from reference import FORMULAS, score_formula
from reference.accuracy import ALLOWED_ROUNDINGS, margin
from tests.ops.support import (
    COORDS,
    FULL,
    ROW_OPS,
    SCORES,
    assert_keeps_promise,
    curvature,
    directions,
    each_dtype,
    op,
)

pytestmark = pytest.mark.usefixtures("nan_buffers")

CASES = Path(__file__).parents[1] / "cases" / "geometry.jsonl"
GEOMETRY = [json.loads(line) for line in CASES.read_text().splitlines()]

# Two norms in units of the ball's radius, and the angle between the rows.
INNER_PAIRS = {
    "both at the origin": (0, 0, 0),
    "from the origin": (0, 0.6, 1),
    "to the origin": (0.6, 0, 1),
    "tiny": (1e-3, 2e-3, 2),
    "small": (0.05, 0.12, 0.7),
    "ordinary": (0.3, 0.7, 1.2),
    "equal": (0.5, 0.5, 0),
    "close": (0.5, 0.5001, 1e-4),
    "fairly close": (0.6, 0.62, 0.27),
    "opposite": (0.5, 0.5, math.pi),
}
RIM_PAIRS = {
    "far apart at the rim": (0.9999, 0.999, 2),
    "equal at the rim": (0.9999, 0.9999, 0),
    "close at the rim": (0.9999, 0.9999, 1e-5),
    "collinear at the rim": (0.999, 0.9999, 0),
    "nearly opposite at the rim": (0.99, 0.99, math.pi - 1e-4),
    "from the rim inwards": (0.9999, 0.01, 1),
    "beside the margin": (0.4, 1 - 1e-10, 2.5),
}
UNEVEN_PAIRS = {"one tiny": (0.7, 1e-4, 1), "across": (0.9999, 0.9999, math.pi)}
LONG_PAIRS = {
    "long": (15, 32, 1),
    "long and equal": (20, 20, 0),
    "long and close": (8, 8.001, 1e-4),
    "long and short": (25, 0.01, 2),
    "long and opposite": (13, 13, math.pi),
}
PLANE = torch.tensor([[2, -3, 6], [6, -2, -3]], dtype=torch.float64) / 7


def hard_rows(pairs, c, dtype, device, in_ball=True):
    """Both rows of each pair, in a plane that no axis lies in, and clear of the dtype's margin."""
    first, second, angle = torch.tensor(list(pairs.values()), dtype=torch.float64).T[..., None]
    longest = math.sqrt(1 - 4 * margin(dtype)) if in_ball else math.inf
    # In a nearly flat space the same coordinates are kept, far from any rim.
    radius = c**-0.5 if c > 1e-3 else 1
    x = first.clamp(max=longest) * PLANE[0]
    y = second.clamp(max=longest) * (angle.cos() * PLANE[0] + angle.sin() * PLANE[1])
    return (radius * x).to(device, dtype), (radius * y).to(device, dtype)


@pytest.mark.parametrize("case", GEOMETRY, ids=lambda case: case["why"])
def test_recorded_case(backend, case):
    placement = {"dtype": getattr(torch, case["dtype"]), "device": backend, "requires_grad": True}
    args = [torch.tensor(x, **placement) for x in case["args"]]
    c = torch.tensor(case["c"], **placement)
    is_matrix_op = case["op"] in ("poincare_score", "poincare_cdist")
    out = getattr(hypkern, case["op"])(*(x[None] if is_matrix_op else x for x in args), c=c)
    out.sum().backward()

    grad_args = torch.cat([x.grad.flatten() for x in args])
    for key, got in {"value": out.detach(), "grad_args": grad_args, "grad_c": c.grad}.items():
        want = torch.tensor(case[key], dtype=torch.float64).flatten()
        error = (got.cpu().flatten() - want).norm()
        assert error <= case["rtol"] * max(want.norm(), 1), f"{key}: {got} instead of {want}"


def random_pairs(count=24):
    """Norms and angles whose distances from their extremes are log-uniform down to 1e-4."""
    offsets = 10 ** (-4 * torch.rand(count, 3, dtype=torch.float64))
    shares = offsets.where(torch.rand(count, 3) < 0.5, 1 - offsets).tolist()
    return {f"norms {a:.5f}, {b:.5f} at {t:.5f} pi": (a, b, math.pi * t) for a, b, t in shares}


def hard_arguments(groups, dtype, device):
    """Named arguments with one row for each pair; `groups` holds the pairs for each curvature."""
    rows = [hard_rows(pairs, c, dtype, device) for c, pairs in groups.items()]
    x, y = (torch.cat(side) for side in zip(*rows, strict=True))
    c = curvature([[c] for c, pairs in groups.items() for _ in pairs], x)

    def cycled(*values):
        return x.new_tensor(values)[torch.arange(len(x)) % len(values)]

    return {
        "x": x,
        "y": y,
        "c": c,
        "u": cycled([0.3, -0.2, 0.6], [-1.1, 0.4, 0.05]),
        "v": cycled([0.2, 0.5, -0.4]),
        # Of ordinary hyperbolic length at x, so that a step stays clear of the margin.
        "step": (y * (1 - c * x.double().square().sum(-1, keepdim=True))).to(dtype),
        "far": 1e4 * x,
        "m": x.new_tensor([[0.5, -0.25, 0.125], [0.75, 0.5, -0.375]]),
        "factor": cycled([1.0], [0.5], [-1.2], [0.0], [1e-3]),
        "within": cycled([0.3], [0.5], [0.9], [0.0], [1.0], [1e-3]),
        "beyond": cycled([-0.25], [1.5], [3.0]),
        "c_out": cycled([0.7], [0.2], [1e-3]),
        "pair": torch.stack([x, y], 1),
        "weights": cycled([1.0, 1.0], [0.2, 0.7], [3.0, 0.5]),
    }


def row_labels(groups):
    return [f"{label}, c={c}" for c, pairs in groups.items() for label in pairs]


def argument_choices(name):
    """Names from `hard_arguments`: one for each kind of argument, unless the op is listed here."""
    special = {
        "expmap": ["x step"],
        "geodesic": ["within x y", "beyond x y"],
        "norm": ["x y"],
        "tangent_add": ["x y"],
        "lorentz_expmap": ["x y"],
        "from_lorentz": ["x", "far"],
        "mobius_matvec": ["m y"],
        "mobius_pointwise_mul": ["u x"],
    }
    if name in special or len(ROW_OPS[name]) == 1:
        return special.get(name, ["x", "y"])
    unused = {"point": ["y", "x"], "tangent": ["u", "v"], "factor": ["factor"], "matrix": ["m"]}
    unused["space"] = unused["point"]
    return [" ".join(unused[kind].pop() for kind in ROW_OPS[name])]


each_row_op = pytest.mark.parametrize(
    ("name", "arguments"), [(name, each) for name in ROW_OPS for each in argument_choices(name)]
)


def check_row_op(name, arguments, groups, dtype, device):
    """One call, with a curvature for each row."""
    given = hard_arguments(groups, dtype, device)
    args = [given[each] for each in arguments.split()]
    assert_keeps_promise(FORMULAS[name], op(name), args, given["c"], row_labels(groups))


@each_dtype()
@each_row_op
def test_row_op_at_hard_points(backend, name, arguments, dtype):
    groups = {0.7: INNER_PAIRS | RIM_PAIRS | UNEVEN_PAIRS}
    if dtype in FULL:
        few = {key: INNER_PAIRS[key] for key in ("from the origin", "ordinary", "close")}
        far = {"far apart": (0.99, 0.9999, 2), "from the rim": RIM_PAIRS["far apart at the rim"]}
        groups |= {1e-7: few, 7.0: few | far} | (
            {} if FORMULAS[name].needs_curvature else {0.0: few}
        )
    check_row_op(name, arguments, groups, dtype, backend)


@each_row_op
def test_row_op_at_random_hard_points(fast_backend, name, arguments):
    check_row_op(name, arguments, {1.3: random_pairs()}, torch.float32, fast_backend)


@pytest.mark.parametrize("d", [100, 5000])
def test_wide_rows_at_the_rim(backend, d):
    # Equal elements make the errors of a careless sum of squares add up.
    x = torch.stack([directions(d), torch.full((d,), d**-0.5)]).mul(0.999).float()
    norm = x.double().norm(dim=-1)
    want = 2 * norm.atanh()
    rounding = 2**-24 * (want + 2 * norm / (1 - norm**2))
    x = x.to(backend)
    for got in (hypkern.dist0(x), hypkern.poincare_cdist(x, -x).diagonal() / 2):
        assert ((got.cpu() - want).abs() <= ALLOWED_ROUNDINGS * rounding).all()


@pytest.mark.parametrize("d", [300, 1024, 30_000])
@pytest.mark.parametrize("queries", [1, 8])
def test_wide_rows_whose_product_nearly_cancels(queries, d):
    lengths = torch.linspace(0.3, 0.99, 8)[-queries:, None]
    x, y = (ratio * lengths * torch.full((d,), d**-0.5) for ratio in (1, 0.74))
    a, b = x.double().norm(dim=-1), y.double().norm(dim=-1)
    want = 2 * (a.atanh() - b.atanh())
    rounding = 2**-24 * (want + 2 * a / (1 - a**2) + 2 * b / (1 - b**2))
    with hypkern.use_backend("cpu"):
        got = hypkern.poincare_cdist(x, y).diagonal()
    assert ((got - want).abs() <= ALLOWED_ROUNDINGS * rounding).all()


@each_dtype(FULL)
def test_expmap_from_the_rim_back_across_the_ball(backend, dtype):
    pairs = {"to the middle": (0.999, 0.1, 2), "to the far side": (0.99, 0.99, 3)}
    x, y = hard_rows(pairs, 1.0, torch.float64, "cpu")
    with hypkern.use_backend("torch"):
        u = hypkern.logmap(x, y)
    args = [x.to(backend, dtype), u.to(backend, dtype)]
    c = curvature([[1.0]] * len(pairs), args[0])
    assert_keeps_promise(FORMULAS["expmap"], hypkern.expmap, args, c, list(pairs))


@each_dtype(FULL)
def test_tangent_add_of_long_vectors(backend, dtype):
    pairs = {key: LONG_PAIRS[key] for key in ("long", "long and close")}
    pairs |= {"long and short": (15, 0.01, 2)}
    pairs |= {"short and long": (0.3, 14, 1), "nearly opposite": (3, 2.9, math.pi - 0.01)}
    args = hard_rows(pairs, 1.0, dtype, backend, in_ball=False)
    c = curvature([[1.0]] * len(pairs), args[0])
    assert_keeps_promise(FORMULAS["tangent_add"], hypkern.tangent_add, list(args), c, list(pairs))


def diagonal(u, v, **options):
    return hypkern.poincare_score(u, v, **options).diagonal()


def own_item(u, v, **options):
    index = torch.arange(len(u), device=u.device)[:, None]
    return hypkern.poincare_score_at(u, v, index, **options)


def check_score(function, pairs, c, dtype, device, score="inner", coords="ball"):
    u, v = hard_rows(pairs, c, dtype, device, in_ball=coords == "ball")
    function = partial(function, score=score, coords=coords)
    formula = score_formula(score, coords)
    assert_keeps_promise(formula, function, [u, v], curvature(c, u), list(pairs))


@each_dtype()
@pytest.mark.parametrize("function", [diagonal, own_item])
def test_inner_score_at_hard_points(backend, function, dtype):
    check_score(function, INNER_PAIRS | RIM_PAIRS, 0.7, dtype, backend)


@pytest.mark.parametrize("coords", COORDS)
@pytest.mark.parametrize("score", SCORES)
def test_every_score_at_hard_points(backend, score, coords):
    pairs = INNER_PAIRS | (RIM_PAIRS if coords == "ball" else LONG_PAIRS)
    check_score(diagonal, pairs, 0.7, torch.float32, backend, score, coords)


@pytest.mark.parametrize("coords", COORDS)
@pytest.mark.parametrize("score", SCORES)
def test_every_score_at_an_index_at_hard_points(fast_backend, score, coords):
    pairs = INNER_PAIRS | (RIM_PAIRS if coords == "ball" else LONG_PAIRS)
    check_score(own_item, pairs, 0.7, torch.float32, fast_backend, score, coords)


@pytest.mark.parametrize("coords", COORDS)
@pytest.mark.parametrize("score", SCORES)
@pytest.mark.parametrize("c", [0.0, 1e-7])
def test_every_score_in_nearly_flat_space(fast_backend, c, score, coords):
    pairs = {key: INNER_PAIRS[key] for key in ("from the origin", "ordinary", "close")}
    check_score(diagonal, pairs, c, torch.float32, fast_backend, score, coords)


@pytest.mark.parametrize("c", [0.0, 0.7])
def test_edge_inner_at_hard_points(backend, c):
    def own_edge(u, v, c, **_):
        return hypkern.edge_inner(u, v, torch.arange(len(u), device=u.device).repeat(2, 1), c=c)

    long = {"long": (15, 32, 1), "very long": (45, 60, 2), "long and close": (6, 6.001, 1e-4)}
    long |= {"very long and close": (12, 12.5, 1e-5)}
    check_score(own_edge, INNER_PAIRS | long, c, torch.float32, backend, coords="tangent")


@each_dtype(FULL)
def test_score_with_large_curvature(backend, dtype):
    check_score(diagonal, INNER_PAIRS, 7.0, dtype, backend)


@pytest.mark.parametrize("score", SCORES)
def test_score_at_random_hard_points(fast_backend, score):
    check_score(diagonal, random_pairs(), 1.3, torch.float32, fast_backend, score)
