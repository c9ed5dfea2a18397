"""Identities of the geometry on seeded random points, and the paper's example."""

import math

import pytest
import torch

import hypkern as hk
from tests.ops.support import assert_near, directions, points

C = 0.7
CLOSE = 1e-11


@pytest.fixture
def xyz(backend):
    return points(3, 24, 5, radius=0.9 / math.sqrt(C), dtype=torch.float64, device=backend)


def add(x, y):
    return hk.mobius_add(x, y, c=C)


def gyration(x, y, z):
    return add(-add(x, y), add(x, add(y, z)))


def test_identity_inverse_and_left_cancellation(xyz):
    x, y, _ = xyz
    zero = torch.zeros_like(x)
    assert_near(add(zero, x), x, CLOSE)
    assert_near(add(x, zero), x, CLOSE)
    assert_near(add(-x, x), zero, CLOSE)
    assert_near(add(-x, add(x, y)), y, CLOSE)
    assert_near(add(-x, -y), -add(x, y), CLOSE)


def test_gyration_is_a_rotation_that_commutes_the_sum(xyz):
    x, y, z = xyz
    turned = gyration(x, y, z)
    assert_near(turned.norm(dim=-1), z.norm(dim=-1), 1e-9)
    assert_near(gyration(x, y, add(y, x)), add(x, y), 1e-9)
    assert_near(gyration(add(x, y), y, z), turned, 1e-8, "left loop property")
    assert_near(add(gyration(x, y, x), turned), gyration(x, y, add(x, z)), 1e-9, "automorphism")


def test_exp_and_log_are_inverses(xyz):
    x, y, _ = xyz
    assert_near(hk.expmap(x, hk.logmap(x, y, c=C), c=C), y, CLOSE)
    assert_near(hk.logmap(x, hk.expmap(x, y / 2, c=C), c=C), y / 2, CLOSE)
    assert_near(hk.expmap0(hk.logmap0(y, c=C), c=C), y, CLOSE)
    assert_near(hk.logmap0(hk.expmap0(3 * y, c=C), c=C), 3 * y, CLOSE)


def test_distance_is_a_metric_that_translation_keeps(xyz):
    x, y, z = xyz
    apart = hk.dist(x, y, c=C)
    assert_near(hk.dist(y, x, c=C), apart, CLOSE)
    assert_near(hk.dist(add(z, x), add(z, y), c=C), apart, CLOSE)
    assert_near(hk.dist0(add(-x, y), c=C), apart, CLOSE)
    assert_near(hk.dist2(x, y, c=C), apart**2, CLOSE)
    assert (apart <= hk.dist(x, z, c=C) + hk.dist(z, y, c=C)).all()
    assert (hk.dist(x, x, c=C) == 0).all()


def test_matvec_composes_and_keeps_rotations(xyz):
    x = xyz[0]
    first, second = xyz[1, :4], xyz[2, :3, :4]
    in_turn = hk.mobius_matvec(second, hk.mobius_matvec(first, x, c=C), c=C)
    assert_near(in_turn, hk.mobius_matvec(second @ first, x, c=C), CLOSE)
    rotation = torch.linalg.qr(xyz[1, :5]).Q
    assert_near(hk.mobius_matvec(rotation, x, c=C), x @ rotation.T, CLOSE)


def test_inner_is_at_most_the_projected_product(xyz):
    u, v, _ = xyz
    inner, projected = (hk.poincare_score(u, v, c=C, score=s) for s in ("inner", "projected"))
    assert (inner < projected).all()
    assert_near(hk.poincare_inner(u, v, c=C), inner.diagonal(), CLOSE)


@pytest.mark.parametrize("sign", [1, -1])
def test_inner_equals_the_projected_product_on_a_line(xyz, sign):
    u = xyz[0]
    v = sign * u * torch.linspace(0.1, 1, len(u)).to(u)[:, None]
    projected = sign * hk.dist0(u, c=C) * hk.dist0(v, c=C)
    assert_near(hk.poincare_inner(u, v, c=C), projected, CLOSE)


@pytest.mark.parametrize("c", [0.0, 1e-13])
def test_flat_space_is_euclidean(xyz, c):
    x, y = 3 * xyz[:2]
    assert_near(hk.mobius_add(x, y, c=c), x + y, CLOSE)
    assert_near(hk.expmap(x, y, c=c), x + y, CLOSE)
    assert_near(hk.logmap(x, y, c=c), y - x, CLOSE)
    assert_near(hk.project(x, c=c), x, CLOSE)
    assert_near(hk.dist(x, y, c=c), 2 * (x - y).norm(dim=-1), CLOSE)
    assert_near(hk.poincare_score(x, y, c=c, scale=0.25), x @ y.T, CLOSE)


def test_coordinates_describe_the_same_points(xyz):
    u, v, _ = xyz
    on_ball = hk.poincare_score(u, v, c=C)
    tangent = [hk.logmap0(x, c=C) for x in (u, v)]
    lorentz = [2 * x / (1 - C * x.square().sum(-1, keepdim=True)) for x in (u, v)]
    assert_near(hk.poincare_score(*tangent, c=C, coords="tangent"), on_ball, CLOSE)
    assert_near(hk.poincare_score(*lorentz, c=C, coords="lorentz"), on_ball, CLOSE)


def test_papers_example_rises_then_falls_with_the_norm(backend):
    norms = torch.tensor([[0.5], [0.6], [0.98]], device=backend)
    u = norms * norms.new_tensor([1, 0])
    v = norms * norms.new_tensor([math.sqrt(0.5), math.sqrt(0.5)])
    for middle, further, rim in (hk.poincare_inner(u, v), hk.poincare_score(u, v).diagonal()):
        assert rim < middle < further


def test_float32_distance_survives_a_round_trip_near_the_rim(backend):
    x = (0.999 * directions(16, 33)).to(backend, torch.float32)
    assert_near(hk.dist0(hk.expmap0(hk.logmap0(x))), hk.dist0(x), 1e-3)
