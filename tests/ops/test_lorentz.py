"""The hyperboloid far from the origin, against mpmath, and its agreement with the ball.

The ops' entries in `reference.OPS` give them every other test of this folder.
"""

import math

import pytest
import torch

import hypkern as hk
from hypkern import lorentz
from reference import FORMULAS
from tests.ops.support import (
    FULL,
    ROW_OPS,
    assert_keeps_promise,
    assert_near,
    curvature,
    each_dtype,
    op,
    points,
    value_and_grads,
)
from tests.ops.test_accuracy import PLANE
from tests.ops.test_bad_arguments import assert_refused

pytestmark = pytest.mark.usefixtures("nan_buffers")

LORENTZ_OPS = [name for name, kinds in ROW_OPS.items() if "space" in kinds]
AXES = torch.eye(3, dtype=torch.float64)[:2]
# Two distances from the origin in units of 1/√c, and the angle between the points.
FAR_PAIRS = {
    "near the origin": (0.9, 1.1, 0.3),
    "ordinary": (2, 3, 1),
    "ordinary and narrow": (2, 3, 0.2),
    "close": (3, 3.001, 1e-4),
    "close, at one radius": (3, 3, 1e-4),
    "near points at radius 8": (8, 8.01, 1e-5),
    "far": (15, 32, 1),
    "far and narrow": (12, 14, 1e-3),
    "far and equal": (40, 40, 0),
    "far, outward": (20, 21, 0),
    "far, inward": (40, 33, 0),
    "far and opposite": (13, 13, math.pi),
    "farther": (31, 33, 2),
    "farthest": (40, 39, 2),
    "farthest and narrow": (40, 40, 1e-3),
    "from far to the origin": (40, 0, 0),
    "from far to near": (25, 0.01, 2),
    "from the origin to far": (0, 40, 1),
    "from near to far": (0.5, 30, 0.1),
}
# Here a rounding does not move a point off the axis, so the promise is much stricter.
ON_AN_AXIS = {
    "outward": (30, 31, 0),
    "inward": (40, 10, 0),
    "close": (20, 20.001, 0),
    "across": (20, 15, math.pi),
    "to the origin": (35, 0, 0),
    "just off it": (30, 30.5, 1e-13),
}


def far_rows(pairs, c, plane=PLANE):
    """Both space parts of each pair, as float32 numbers so that the oracle serves both dtypes."""
    first, second, angle = torch.tensor(list(pairs.values()), dtype=torch.float64).T[..., None]
    sine = angle.sin().where(angle != math.pi, 0.0)
    x, y = first.sinh() * plane[0], second.sinh() * (angle.cos() * plane[0] + sine * plane[1])
    return (x / c**0.5).float(), (y / c**0.5).float()


def far_cases(c):
    labels = [*FAR_PAIRS, *(f"on an axis, {label}" for label in ON_AN_AXIS)]
    sides = zip(far_rows(FAR_PAIRS, c), far_rows(ON_AN_AXIS, c, AXES), strict=True)
    return *(torch.cat(side) for side in sides), labels


def tangents_at(x, c, along, across):
    """Vectors of the Minkowski lengths `along` outward and `across` in the third direction."""
    x = x.double()
    outward = torch.nn.functional.normalize(x, dim=-1, eps=1e-300)
    sideways = torch.linalg.cross(outward, x.new_tensor([[0.0, 1.0, 0.0]]))
    height = (1 + c * x.square().sum(-1, keepdim=True)).sqrt()
    return ((along * height * outward + across * sideways) / c**0.5).float()


def far_arguments(name, c):
    """Lists of the op's arguments, each with a label for each row."""
    x, y, labels = far_cases(c)
    if name == "lorentz_expmap0":
        return [([lorentz.logmap0(x.double(), c=c).float()], labels)]
    if name == "lorentz_expmap":
        # Beyond a radius of 15, rounding a vector that lies on no axis makes it far longer.
        kept = [i for i, label in enumerate(labels) if x[i].norm() < 1e6 or "axis" in label]
        x, labels = x[kept], [labels[i] for i in kept]
        steps = [(0.0, 0.0), (1e-3, 2e-3), (0.8, 0.5), (-0.7, 1.0), (-9.0, 1e-3)]
        return [([x, tangents_at(x, c, *step)], labels) for step in steps]
    if name == "lorentz_parallel_transport":
        return [([x, y, tangents_at(x, c, *parts)], labels) for parts in [(0.6, 0.8), (0.0, 1.0)]]
    return [([x, y][: len(ROW_OPS[name])], labels)]


@each_dtype(FULL)
@pytest.mark.parametrize("name", LORENTZ_OPS)
def test_row_op_at_radii_up_to_40(backend, name, dtype):
    c = 0.75
    for args, labels in far_arguments(name, c):
        args = [x.to(backend, dtype) for x in args]
        per_row = curvature([[c]] * len(labels), args[0])
        assert_keeps_promise(FORMULAS[name], op(name), args, per_row, labels)


def test_near_points_far_out_have_an_exact_distance(backend):
    """Better than the promise, which would allow the error that rounding x and y causes."""
    x, y = far_rows({"radial": (8, 8.01, 0), "sideways": (8, 8, 1e-5), "both": (8, 8.001, 1e-6)}, 1)
    got = lorentz.dist(x.to(backend), y.to(backend)).cpu()
    want = lorentz.dist(x.double().to(backend), y.double().to(backend)).cpu()
    assert ((got - want).abs() < 1e-4 * want).all()


def test_the_two_models_agree(backend):
    x, y = points(2, 9, 5, dtype=torch.float64, device=backend)
    c = 1.3
    p, q = hk.to_lorentz(x, c=c), hk.to_lorentz(y, c=c)
    for name in ("dist", "dist2", "exterior_angle"):
        assert_near(getattr(lorentz, name)(p, q, c=c), getattr(hk, name)(x, y, c=c), 1e-12, name)
    assert_near(lorentz.half_aperture(p, 0.3, c=c), hk.half_aperture(x, 0.3, c=c), 1e-12)
    assert_near(lorentz.centroid(p, c=c), hk.to_lorentz(hk.weighted_midpoint(x, c=c), c=c), 1e-12)
    assert_near(lorentz.expmap0(2 * x, c=c), hk.to_lorentz(hk.expmap0(x, c=c), c=c), 1e-12)
    cdist = hk.poincare_cdist(p, q, c=c, coords="lorentz")
    assert_near(lorentz.dist(p[:, None], q, c=c), cdist, 1e-12)


@pytest.mark.parametrize("angle", [hk.exterior_angle, lorentz.exterior_angle])
def test_the_exterior_angle_where_it_has_no_gradient(backend, angle):
    x = torch.tensor([[0.0, 0.0], [0.3, 0.1], [0.3, 0.1], [0.3, 0.1]], device=backend)
    y = torch.tensor([[0.2, 0.5], [0.3, 0.1], [0.6, 0.2], [0.0, 0.0]], device=backend)
    found = value_and_grads(angle, x, y, c=curvature(1.0, x))
    assert_near(found.pop("value"), torch.tensor([math.pi / 2, 0, 0, math.pi]), 1e-7)
    assert not any(grad.any() for grad in found.values())


def test_the_hessian_of_dist2_at_equal_points_is_twice_the_metric(backend):
    for x in torch.tensor(
        [[0.0, 0.0], [0.3, 0.4], [3.0, 4.0]], dtype=torch.float64, device=backend
    ):
        metric = torch.eye(2).to(x) - x.outer(x) / (1 + x @ x)
        hessian = torch.autograd.functional.hessian(lambda y, x=x: lorentz.dist2(x, y), x)
        assert_near(hessian, 2 * metric, 1e-12)


@pytest.mark.parametrize("name", LORENTZ_OPS)
def test_nan_stays_in_its_row(backend, name):
    for position in range(len(ROW_OPS[name])):
        args = [points(3, 4, radius=3, device=backend) for _ in ROW_OPS[name]]
        args[position][1, 2] = torch.nan
        assert op(name)(*args).reshape(3, -1).isnan().any(-1).tolist() == [False, True, False]


@pytest.mark.parametrize("name", ["dist", "logmap", "exterior_angle"])
def test_a_norm_whose_square_overflows_gives_no_finite_answer(backend, name):
    far, near = torch.tensor([[3e19, 4e19], [1.0, 2.0]], device=backend)
    assert not getattr(lorentz, name)(far, near).isfinite().any()
    assert not getattr(lorentz, name)(near, far).isfinite().any()


def test_bad_arguments():
    x = torch.ones(3, 4)
    assert_refused(lambda: lorentz.time(x, c=0.0), "c", "0")
    for half_aperture in (lorentz.half_aperture, hk.half_aperture):
        assert_refused(lambda f=half_aperture: f(x / 4, -0.1), "k", "-0.1")
        assert_refused(lambda f=half_aperture: f(x / 4, torch.tensor(0.1)), "k", "0.1")
