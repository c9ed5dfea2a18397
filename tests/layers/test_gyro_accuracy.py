"""The rest of the ball, the midpoints and the layers at hard points, against mpmath."""

import math
from functools import partial

import pytest
import torch

import hypkern
from hypkern.nn import functional
from reference import FORMULAS
from reference.accuracy import ALLOWED_ROUNDINGS, roundings
from tests.ops.support import FULL, assert_keeps_promise, each_dtype
from tests.ops.test_accuracy import INNER_PAIRS, RIM_PAIRS, hard_rows

pytestmark = pytest.mark.usefixtures("nan_buffers")

PAIRS = INNER_PAIRS | RIM_PAIRS | {"one tiny": (0.7, 1e-4, 1), "across": (0.9999, 0.9999, math.pi)}
HARD = ["from the origin", "to the origin", "tiny", "ordinary", "equal", "close", "one tiny"]
HARD += [*list(RIM_PAIRS)[:-1], "across"]
GROUPS = {0.7: HARD, 0.0: ["ordinary"], 1e-7: ["ordinary"], 7.0: ["far apart at the rim"]}
LABELS = [f"{label}, c={c:g}" for c, labels in GROUPS.items() for label in labels]


def hard_arguments(dtype, device):
    """Named arguments and c. They are float32 numbers in both dtypes, which shares the oracle."""
    rows = [
        hard_rows({label: PAIRS[label] for label in labels}, c, torch.float32, "cpu")
        for c, labels in GROUPS.items()
    ]
    x, y = (torch.cat(side) for side in zip(*rows, strict=True))

    def cycled(*values):
        return torch.tensor(values)[torch.arange(len(x)) % len(values)]

    found = {
        "x": x,
        "y": y,
        "u": cycled([0.3, -0.2, 0.6], [-1.1, 0.4, 0.05]),
        "v": cycled([0.2, 0.5, -0.4]),
        "far": 1e4 * x,
        "c": torch.tensor([[c] for c, labels in GROUPS.items() for _ in labels]),
        "c_out": cycled([0.7], [0.2], [1e-3]),
        "within": cycled([0.3], [0.5], [0.9], [0.0], [1.0], [1e-3]),
        "beyond": cycled([-0.25], [1.5], [3.0]),
        "factor": cycled([1.0], [0.5], [-1.2], [0.0], [1e-3]),
        "pair": torch.stack([x, y], 1),
        "weights": cycled([1.0, 1.0], [0.2, 0.7], [3.0, 0.5]),
    }
    return {name: each.to(device, dtype) for name, each in found.items()}


def one_midpoint(pair, weights, c):
    return hypkern.weighted_midpoint(pair, weights[:, None], c=c[..., None])


def two_midpoints(pair, weights, c):
    rows = torch.stack([weights, torch.ones_like(weights)], 1)
    return hypkern.weighted_midpoint(pair, rows, c=c[..., None])[:, 0]


def midpoint_over_edges(pair, weights, c):
    edges = torch.tensor([[0, 1], [0, 0]], device=pair.device)
    each = zip(pair, weights, c, strict=True)
    return torch.cat([hypkern.graph_midpoint(x, edges, w, size=1, c=k) for x, w, k in each])


CASES = [
    ("mobius_sub", "x y"),
    ("mobius_scalar_mul", "factor x"),
    ("mobius_pointwise_mul", "u x"),
    ("gyration", "x y v"),
    ("parallel_transport", "x y v"),
    ("parallel_transport0", "x v"),
    ("parallel_transport0back", "x v"),
    ("egrad2rgrad", "x v"),
    ("geodesic", "within x y"),
    ("geodesic", "beyond x y"),
    ("lambda_x", "x"),
    ("inner", "x u v"),
    ("norm", "x y"),
    ("dist2plane", "x y v"),
    ("signed_dist2plane", "x y v"),
    ("to_lorentz", "x"),
    ("from_lorentz", "x"),
    ("from_lorentz", "far"),
    ("mobius_relu", "y c_out"),
]
OURS = {
    "signed_dist2plane": partial(hypkern.dist2plane, signed=True),
    "mobius_relu": lambda x, c_out, c: functional.mobius_relu(x, c=c, c_out=c_out),
}


@each_dtype(FULL)
@pytest.mark.parametrize(("name", "arguments"), CASES)
def test_op_at_hard_points(backend, name, arguments, dtype):
    # An activation has a kink where a coordinate is 0.
    rows = slice(2, None) if name == "mobius_relu" else slice(None)
    given = hard_arguments(dtype, backend)
    args = [given[each][rows] for each in arguments.split()]
    function = OURS.get(name) or getattr(hypkern, name)
    assert_keeps_promise(FORMULAS[name], function, args, given["c"][rows], LABELS[rows])


@each_dtype(FULL)
@pytest.mark.parametrize("function", [one_midpoint, two_midpoints, midpoint_over_edges])
def test_midpoint_at_hard_points(fast_backend, function, dtype):
    pair, weights, c = map(hard_arguments(dtype, fast_backend).get, ("pair", "weights", "c"))
    errors = roundings(FORMULAS["weighted_midpoint"], function, [pair, weights], c)
    # The midpoint of equal points does not depend on c. There that gradient has an absolute error.
    together = (pair[:, 0] - pair[:, 1]).norm(dim=-1).cpu() < 1e-3
    errors["grad c"] = errors["grad c"][~together]
    assert max(each.max() for each in errors.values()) <= ALLOWED_ROUNDINGS, errors

    equal, c = pair[:, :1].expand_as(pair), c.clone().requires_grad_()
    (noise,) = torch.autograd.grad(function(equal, weights, c).sum(), c)
    assert (noise.abs() <= 32 * 2.0**-53 * hypkern.lambda_x(pair[:, :1], c=c[..., None]) ** 2).all()


@each_dtype(FULL)
@pytest.mark.parametrize("c", [0.0, 0.7])
@pytest.mark.parametrize("name", ["poincare_mlr", "poincare_linear"])
def test_hyperplane_layer_at_hard_points(backend, name, c, dtype):
    pairs = {label: PAIRS[label] for label in ("from the origin", "tiny", "ordinary", "across")}
    x = hard_rows(pairs, c, torch.float32, "cpu")[0]
    weight, offset = torch.tensor([[0.2, -0.1, 0.3], [0.1, 0.05, -0.15]]), torch.tensor([0.4, -1.0])
    *args, c = (each.to(backend, dtype) for each in (x, weight, offset, torch.tensor(c)))
    assert_keeps_promise(FORMULAS[name], getattr(functional, name), args, c, list(pairs))
