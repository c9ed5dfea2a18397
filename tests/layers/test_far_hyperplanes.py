"""The hyperplane layers at large logits and far planes, where sinh and cosh overflow."""

from functools import partial

import mpmath
import numpy as np
import pytest
import torch

import hypkern
from hypkern.lorentz.precision import dtype_for_planes
from hypkern.nn import functional
from tests.ops.support import DTYPES, FULL, assert_agrees, each_dtype

pytestmark = pytest.mark.usefixtures("nan_buffers")


def exact_logits(x, weight, offset, c):
    """The formula of HNN++, which mpmath's unbounded exponents keep from overflowing."""
    root, factor, found = mpmath.sqrt(c), 2 / (1 - c * (x @ x)), []
    for z, r in zip(weight, offset, strict=True):
        length = mpmath.sqrt(z @ z)
        height = factor * root * (x @ z) / length * mpmath.cosh(2 * root * r)
        found.append(
            2 * length / root * mpmath.asinh(height - (factor - 1) * mpmath.sinh(2 * root * r))
        )
    return np.array(found)


def exact_point(x, weight, offset, c):
    root = mpmath.sqrt(c)
    space = np.array([mpmath.sinh(root * v) / root for v in exact_logits(x, weight, offset, c)])
    return space / (1 + mpmath.sqrt(1 + c * (space @ space)))


EXACT = {functional.poincare_mlr: exact_logits, functional.poincare_linear: exact_point}


def assert_right(layer, args, tolerance):
    """The value, and the derivative along a random direction in each argument."""
    leaves = [each.clone().requires_grad_() for each in args]
    out = layer(*leaves[:3], c=leaves[3])
    seed = torch.randn_like(out)
    grads = torch.autograd.grad(out, leaves, seed)
    with mpmath.workdps(60):
        wide = [np.array(each.double().tolist(), dtype=object) * mpmath.mpf(1) for each in args]
        want = EXACT[layer](*wide)
        error = np.abs(np.array(out.tolist()) - want).max()
        assert error <= tolerance * np.abs(want).max(), "value"
        for i, grad in enumerate(grads):
            direction = np.array(torch.randn(grad.shape).tolist(), dtype=object)
            moved = [*wide[:i], wide[i] + direction * mpmath.mpf(1e-25), *wide[i + 1 :]]
            slope = (EXACT[layer](*moved) - want) @ np.array(seed.tolist()) / mpmath.mpf(1e-25)
            terms = np.array(grad.tolist()) * direction
            assert abs(np.sum(terms) - slope) <= tolerance * (1 + np.sum(np.abs(terms))), (
                f"grad {i}"
            )


def arguments(weight, offset, c, dtype, device):
    given = torch.tensor([0.6, 0.59]) / c**0.5, weight, torch.tensor(offset) / c**0.5
    return [each.to(device, dtype) for each in (*given, torch.tensor(c))]


@each_dtype(FULL)
@pytest.mark.parametrize("gain", [1, 5, 8, 100])
@pytest.mark.parametrize("planes", [2, 19])
def test_poincare_linear_keeps_the_direction_of_large_logits(backend, dtype, gain, planes):
    weight = torch.cat([0.2 * torch.randn(planes - 2, 2), torch.diag(torch.tensor([1.0, -1.0]))])
    args = arguments(gain * weight, [0.0] * planes, 0.7, dtype, backend)
    assert_right(functional.poincare_linear, args, 200 * gain * torch.finfo(dtype).eps)


@each_dtype(FULL)
@pytest.mark.parametrize("c", [1e-4, 1.0, 9.0])
@pytest.mark.parametrize("r", [10, 12.4766493, 25, 29.8053288, 1000])  # two are at the caps
@pytest.mark.parametrize("layer", EXACT)
def test_far_hyperplanes(backend, layer, r, c, dtype):
    # With small weights too, for which the result of `poincare_linear` is well inside the ball.
    for gain in (1, 0.25 / r):
        args = arguments(gain * torch.eye(2).flip(1), [r, -r + 1.0], c, dtype, backend)
        assert_right(layer, args, 200 * r * torch.finfo(dtype).eps)


@pytest.mark.parametrize(("radius", "compiled"), [(5.0, False), (8.0, False), (8.0, True)])
def test_points_beside_the_nearest_point_of_a_far_plane(radius, compiled):
    """A compiled layer cannot read its offsets, and neither can one on a GPU."""
    normal, offset = torch.tensor([[0.6, 0.8]]), torch.tensor([radius])
    x = hypkern.lorentz.expmap0((radius + torch.linspace(-1, 1, 5))[:, None] * normal)
    for mlr, args in [
        (hypkern.lorentz.mlr, (x, normal, offset)),
        (functional.poincare_mlr, (hypkern.from_lorentz(x), normal, offset / 2)),
    ]:
        ours = torch.compile(mlr, fullgraph=True, backend="aot_eager") if compiled else mlr
        assert assert_agrees(ours, mlr, *args)["value"].dtype == torch.float32


def test_planes_that_cannot_be_read_follow_torchs_matmul_precision(request):
    offset = torch.zeros(3, device="meta")
    assert dtype_for_planes(torch.float32, offset, 1.0) == torch.float64
    assert dtype_for_planes(torch.float32, None, 1.0) == torch.float32
    choose = partial(setattr, torch.backends.mkldnn.matmul, "fp32_precision")
    request.addfinalizer(partial(choose, torch.backends.mkldnn.matmul.fp32_precision))
    choose("tf32")
    assert dtype_for_planes(torch.float32, offset, 1.0) == torch.float32


@each_dtype(DTYPES)
@pytest.mark.parametrize("c", [0.0, 1.0])
@pytest.mark.parametrize("layer", EXACT)
def test_extreme_arguments_give_finite_values_and_gradients(backend, layer, c, dtype):
    x = hypkern.project(torch.tensor([[0.0, 0.0], [0.6, 0.8], [-1.0, 0.0]]).to(dtype))
    weight = torch.tensor([[1.0, 0.0], [0.0, 0.0], [0.0, 3.0], [-1e-3, 1e-3]])
    given = x, weight, torch.tensor([60.0, 60.0, -60.0, 400.0])
    leaves = [each.to(backend, dtype).requires_grad_() for each in given]
    leaves.append(torch.tensor(c, device=backend, requires_grad=True))
    out = layer(*leaves[:3], c=leaves[3])
    for each in (out, *torch.autograd.grad(out, leaves, torch.full_like(out, 0.01))):
        assert each.isfinite().all()


@each_dtype([torch.bfloat16, torch.float16])
def test_half_precision_keeps_the_direction_too(backend, dtype):
    x, weight = torch.tensor([0.75, 0.5], device=backend), 12 * torch.eye(2, device=backend)
    found = functional.poincare_linear(x.to(dtype), weight.to(dtype)).float().cpu()
    torch.testing.assert_close(found, torch.tensor([1.0, 0.0]), atol=1e-2, rtol=0)


def test_each_row_is_lowered_by_its_own_amount(backend):
    x = torch.linspace(0, 0.99, 37)[:, None] * torch.nn.functional.normalize(torch.randn(37, 3))
    for planes in (3, 21):
        weight = 4 * torch.randn(planes, 3)
        length, factor = weight.double().norm(dim=1), 2 / (1 - x.double().square().sum(1, True))
        space = torch.sinh(2 * length * torch.asinh(factor * (x @ weight.T) / length))
        want = space / (1 + (1 + space.square().sum(1, keepdim=True)).sqrt())
        found = functional.poincare_linear(x.to(backend), weight.to(backend))
        torch.testing.assert_close(found.cpu(), want.float(), atol=2e-4, rtol=0)
