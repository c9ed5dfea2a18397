"""The midpoints and the layers at hard points, against mpmath."""

from dataclasses import replace

import pytest
import torch

import hypkern
from hypkern.nn import functional
from reference import FORMULAS, rows
from reference.accuracy import ALLOWED_ROUNDINGS, roundings
from reference.arithmetic import relu
from tests.ops.support import FULL, assert_keeps_promise, each_dtype
from tests.ops.test_accuracy import (
    INNER_PAIRS,
    RIM_PAIRS,
    UNEVEN_PAIRS,
    hard_arguments,
    hard_rows,
    row_labels,
)

pytestmark = pytest.mark.usefixtures("nan_buffers")

PAIRS = INNER_PAIRS | RIM_PAIRS | UNEVEN_PAIRS
HARD = ["from the origin", "to the origin", "tiny", "ordinary", "equal", "close", "one tiny"]
HARD += [*list(RIM_PAIRS)[:-1], "across"]
CHOSEN = {0.7: HARD, 0.0: ["ordinary"], 1e-7: ["ordinary"], 7.0: ["far apart at the rim"]}
GROUPS = {c: {label: PAIRS[label] for label in labels} for c, labels in CHOSEN.items()}


def arguments(names, dtype, device):
    """They are float32 numbers in both dtypes, so that the oracle's answers serve both."""
    given = hard_arguments(GROUPS, torch.float32, "cpu")
    return [given[name].to(device, dtype) for name in names.split()]


def one_midpoint(pair, weights, c):
    return hypkern.weighted_midpoint(pair, weights[:, None], c=c[..., None])


def two_midpoints(pair, weights, c):
    rows = torch.stack([weights, torch.ones_like(weights)], 1)
    return hypkern.weighted_midpoint(pair, rows, c=c[..., None])[:, 0]


def midpoint_over_edges(pair, weights, c):
    edges = torch.tensor([[0, 1], [0, 0]], device=pair.device)
    each = zip(pair, weights, c, strict=True)
    return torch.cat([hypkern.graph_midpoint(x, edges, w, size=1, c=k) for x, w, k in each])


def relu_between_balls(x, c_out, c):
    return rows.expmap0(relu(rows.logmap0(x, c)), c_out[0])


@each_dtype(FULL)
def test_activation_at_hard_points(backend, dtype):
    def ours(x, c_out, c):
        return functional.mobius_relu(x, c=c, c_out=c_out)

    # The first two rows are left out, as an activation has a kink where a coordinate is 0.
    *args, c = (each[2:] for each in arguments("y c_out c", dtype, backend))
    formula = replace(FORMULAS["mobius_relu"], function=relu_between_balls)
    assert_keeps_promise(formula, ours, args, c, row_labels(GROUPS)[2:])


@each_dtype(FULL)
@pytest.mark.parametrize("function", [one_midpoint, two_midpoints, midpoint_over_edges])
def test_midpoint_at_hard_points(fast_backend, function, dtype):
    pair, weights, c = arguments("pair weights c", dtype, fast_backend)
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
