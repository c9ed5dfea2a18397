"""The references agree with recorded answers and each other, and the checker can fail."""

from inspect import isfunction

import pytest
import torch

import hypkern
import reference as references
from reference import FORMULAS, OPS, dense, plain, score_formula
from reference.accuracy import ALLOWED_ROUNDINGS, exact, roundings
from reference.scores import Pair
from tests.ops.support import COORDS, ROW_OPS, SCORES, assert_near, inputs, points
from tests.ops.test_accuracy import GEOMETRY


@pytest.mark.parametrize("case", GEOMETRY, ids=lambda case: case["why"])
def test_textbook_gives_the_recorded_value(case):
    dtype = getattr(torch, case["dtype"])
    name = {"poincare_score": "poincare_inner", "poincare_cdist": "dist"}.get(
        case["op"], case["op"]
    )
    args = [torch.tensor(x, dtype=dtype) for x in case["args"]]
    assert_near(exact(FORMULAS[name], args, case["c"]), torch.tensor(case["value"]), 1e-7)


@pytest.mark.parametrize("name", ROW_OPS)
def test_plain_formula_is_accurate_at_ordinary_points(name):
    args = inputs(name, rows=(2,), d=2, dtype=torch.float64)
    c = torch.full((2, 1), 0.7, dtype=torch.float64)
    for what, errors in roundings(FORMULAS[name], getattr(plain, name), args, c).items():
        assert errors.max() < 1000, what


@pytest.mark.parametrize(
    "name", ["mobius_relu", "mobius_linear", "poincare_mlr", "poincare_linear"]
)
def test_plain_layer_matches_the_textbook(name):
    shapes = {"point": (1, 3), "matrix": (2, 3), "normals": (2, 3), "bias": (2,), "offset": (2,)}
    x, *rest = (points(*shapes[kind], dtype=torch.float64) for kind in OPS[name].arguments)
    assert_near(
        OPS[name].plain(x, *rest, c=0.7)[0], exact(FORMULAS[name], [x[0], *rest], 0.7), 1e-13
    )


def test_every_public_function_has_an_entry():
    tested_apart = {"backend_for", "use_backend", "poincare_logsumexp", "poincare_count"}
    tested_apart |= {"poincare_contrastive_loss"}  # against `reference.dense`, in its own file
    public = {name for name in hypkern.__all__ if isfunction(getattr(hypkern, name))}
    public |= {f"lorentz_{name}" for name in hypkern.lorentz.__all__}
    assert public - tested_apart - set(OPS) == set(), "add an entry to reference/rows.py"


@pytest.mark.parametrize("coords", COORDS)
@pytest.mark.parametrize("score", SCORES)
def test_dense_score_matches_the_textbook(score, coords):
    u, v = points(2, 1, 3, radius=1.1 if coords == "ball" else 30, dtype=torch.float64)
    got = dense.poincare_score(u, v, c=0.7, score=score, coords=coords)
    assert_near(got[0], exact(score_formula(score, coords), [u[0], v[0]], 0.7), 1e-13)


@pytest.mark.parametrize("coords", COORDS)
@pytest.mark.parametrize("score", SCORES)
def test_plain_score_matches_the_dense_one(score, coords):
    u, v = points(2, 5, 3, dtype=torch.float64)
    options = {"score": score, "coords": coords, "scale": 1.5, "bias": v[:, 0]}
    want = dense.poincare_score(u, v, **options)
    assert_near(plain.poincare_score(u, v, **options), want, 1e-12)
    index = torch.tensor([[4, 1]]).expand(5, 2)
    assert_near(plain.poincare_score_at(u, v, index, **options), want[:, [4, 1]], 1e-12)


@pytest.mark.parametrize(
    ("score", "want"), [("inner", -0.5), ("projected", 3), ("neg_dist2", -9), ("neg_dist", -3)]
)
def test_the_definition_of_each_score(score, want):
    """Every reference shares these, so that none of them can check another."""
    pair = Pair(radii=lambda: (2, 2), distance=lambda: 3, projected=lambda: 3)
    assert references.SCORES[score].function(pair) == want


def test_checker_catches_a_formula_that_cancels():
    x, y = torch.tensor([[[0.3, 0.4]], [[0.3, 0.401]]])
    errors = roundings(FORMULAS["dist"], plain.poincare_cdist, [x, y], torch.tensor(1.0))
    assert errors["value"] > ALLOWED_ROUNDINGS


def test_checker_catches_a_wrong_gradient_beside_a_right_value():
    def skewed(x, c):
        out = plain.dist0(x, c=c)
        return out + 1e-4 * (out - out.detach())

    errors = roundings(FORMULAS["dist0"], skewed, [torch.tensor([[0.3, 0.4]])], torch.tensor(1.0))
    assert errors["value"] < ALLOWED_ROUNDINGS < errors["grad 0"]
