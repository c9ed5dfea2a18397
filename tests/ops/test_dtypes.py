"""The four dtypes, promotion and autocast."""

import pytest
import torch

import reference as references
from tests.ops.support import (
    CATALOGUE_OPS,
    HALF,
    OPS,
    RETRIEVAL_OPS,
    TOLERANCE,
    assert_matches_reference,
    assert_near,
    curvature,
    each_dtype,
    inputs,
    op,
    reference,
    value_and_grads,
)

pytestmark = pytest.mark.usefixtures("nan_buffers")

PAIR_OPS = [name for name, kinds in OPS.items() if len(kinds) == 2 and "factor" not in kinds]


def result_dtype(name, dtype):
    is_vector = references.OPS[name].returns != "scalar"
    return dtype if is_vector else torch.promote_types(dtype, torch.float32)


def check_dtypes(name, args):
    got = assert_matches_reference(name, *args, c=curvature(0.7, args[0]))
    promoted = torch.promote_types(args[0].dtype, args[-1].dtype)
    assert got["value"].dtype == result_dtype(name, promoted)


@each_dtype()
@pytest.mark.parametrize("name", OPS)
def test_values_gradients_and_result_dtype(fast_backend, name, dtype):
    check_dtypes(name, inputs(name, rows=(7,), d=19, dtype=dtype, device=fast_backend))


@each_dtype([torch.float64, *HALF])
@pytest.mark.parametrize("name", ["mobius_add", "dist", "poincare_score", "poincare_cross_entropy"])
def test_dtypes_on_every_backend(backend, name, dtype):
    check_dtypes(name, inputs(name, d=19, dtype=dtype, device=backend))


@pytest.mark.parametrize("name", PAIR_OPS)
def test_mixed_dtypes_promote(fast_backend, name):
    x, y = inputs(name, device=fast_backend)
    check_dtypes(name, [x.double(), y])
    check_dtypes(name, [x, y.bfloat16()])
    check_dtypes(name, [x.half(), y.bfloat16()])


@pytest.mark.parametrize("name", ["mobius_add", "poincare_cross_entropy"])
def test_mixed_dtypes_on_every_backend(backend, name):
    x, y = inputs(name, device=backend)
    check_dtypes(name, [x, y.bfloat16()])


@pytest.mark.parametrize("name", ["expmap0", "dist", "poincare_score", "poincare_cross_entropy"])
def test_a_scalar_curvature_does_not_promote(backend, name):
    args = inputs(name, device=backend)
    c = torch.tensor(0.7, dtype=torch.float64, device=backend)
    assert assert_matches_reference(name, *args, c=c)["value"].dtype == torch.float32


@pytest.mark.parametrize("name", ["dist", "poincare_score", "poincare_cross_entropy"])
def test_python_floats_keep_double_precision(backend, name):
    args = inputs(name, dtype=torch.float64, device=backend)
    options = {"c": 0.1} | ({"scale": 1 / 3} if name in CATALOGUE_OPS else {})
    want = reference(name)(*(x.cpu() for x in args), **options)
    assert_near(op(name)(*args, **options), want, 1e-12)


@pytest.mark.parametrize("name", [*OPS, *RETRIEVAL_OPS])
def test_autocast_does_not_lower_the_geometry(fast_backend, name):
    args = inputs(name, d=32, device=fast_backend)

    def run():
        if name in RETRIEVAL_OPS:
            return {"value": op(name)(*args)}
        return value_and_grads(op(name), *args)

    want = run()
    with torch.autocast(fast_backend.type, dtype=torch.bfloat16):
        got = run()
    for what in want:
        assert got[what].dtype == want[what].dtype
        assert_near(got[what], want[what], TOLERANCE[torch.float32], what)
