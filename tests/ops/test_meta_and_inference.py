"""Tensors without values, and tensors that were made in inference mode."""

import pytest
import torch

import hypkern as hk
from tests.ops.support import OPS, RETRIEVAL_OPS, assert_same_bits, inputs, op, points


@pytest.mark.parametrize("name", [*OPS, *RETRIEVAL_OPS])
def test_meta_tensors_give_the_shape_and_dtype(name):
    args = inputs(name)
    want, got = op(name)(*args), op(name)(*[x.to("meta") for x in args])
    assert (got.shape, got.dtype, got.device.type) == (want.shape, want.dtype, "meta")


def test_a_catalogue_of_meta_tensors_has_gradients():
    u = torch.empty(4, 8, device="meta", requires_grad=True)
    catalogue = hk.Catalogue(torch.empty(1000, 8, device="meta"))
    values, indices = catalogue.topk(u, 3)
    assert catalogue.rank(u, indices[:, 0], exclude=indices).shape == (4,)
    assert torch.autograd.grad(values.sum() + catalogue.score(u).sum(), u)[0].shape == u.shape


@pytest.mark.parametrize("built_for_inference", [True, False])
def test_a_catalogue_serves_in_and_out_of_inference_mode(backend, built_for_inference):
    u, v = points(3, 4, device=backend).requires_grad_(), points(50, 4, device=backend)
    options = {"bias": v[:, 0].clone(), "c": v.new_tensor(0.5), "scale": v.new_tensor(2.0)}
    with torch.inference_mode(built_for_inference):
        catalogue = hk.Catalogue(v.clone(), **{name: x.clone() for name, x in options.items()})
    got = catalogue.topk(u, 3).values, catalogue.score(u)
    want = hk.poincare_topk(u, v, 3, **options).values, hk.poincare_score(u, v, **options)
    for a, b in zip(got, want, strict=True):
        torch.testing.assert_close(*([x, *torch.autograd.grad(x.sum(), u)] for x in (a, b)))
    with torch.inference_mode():
        assert_same_bits(catalogue.topk(u, 3).values, want[0])
