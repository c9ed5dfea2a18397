"""Every op passes `torch.library.opcheck` as the operator that tracers see."""

import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode

import hypkern as hk
from tests.ops.support import (
    OPS,
    RETRIEVAL_OPS,
    assert_same_bits,
    curvature,
    inputs,
    learned,
    op,
    points,
)


class Recorder(TorchDispatchMode):
    """Notes the arguments of hypkern's operator."""

    def __init__(self):
        super().__init__()
        self.calls = []

    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        if function is torch.ops.hypkern.forward.default:
            self.calls.append(args)
        return function(*args, **(kwargs or {}))


def opcheck(function, differentiable=True):
    with Recorder() as recorder:
        function()
    call, tensors, *numbers = recorder.calls[0]
    tensors = [x.detach().requires_grad_(differentiable and x.is_floating_point()) for x in tensors]
    report = torch.library.opcheck(torch.ops.hypkern.forward, (call, tensors, *numbers))
    assert set(report.values()) == {"SUCCESS"}


@pytest.mark.parametrize("name", [*OPS, *RETRIEVAL_OPS])
def test_opcheck(name):
    args = [x.requires_grad_() for x in inputs(name)]
    opcheck(lambda: op(name)(*args, c=curvature(0.7, args[0])), name not in RETRIEVAL_OPS)


@pytest.mark.parametrize("name", ["poincare_score", "poincare_cross_entropy", "poincare_logsumexp"])
def test_opcheck_with_every_keyword_on_every_backend(backend, name):
    u, v = points(2, 3, 4, device=backend).requires_grad_(), points(5, 4, device=backend)
    opcheck(lambda: op(name)(u, v, coords="tangent", **learned(v)))


def test_a_traced_function_computes_on_new_inputs():
    x, y = points(2, 4, 3)
    traced = torch.fx.experimental.proxy_tensor.make_fx(lambda x: hk.expmap0(x, c=0.5))(x)
    assert torch.equal(traced(y), hk.expmap0(y, c=0.5))


def test_a_traced_function_has_gradients():
    x = points(4, 3).requires_grad_()
    traced = torch.fx.experimental.proxy_tensor.make_fx(lambda x: hk.dist0(x).sum() + x.sum())(x)
    got, want = (torch.autograd.grad(y, x)[0] for y in (traced(x), hk.dist0(x).sum() + x.sum()))
    torch.testing.assert_close(got, want)


def test_a_subclass_that_holds_its_own_values():
    class Passing(torch.Tensor):
        __torch_function__ = torch._C._disabled_torch_function_impl

        @classmethod
        def __torch_dispatch__(cls, function, types, args=(), kwargs=None):
            return super().__torch_dispatch__(function, types, args, kwargs or {})

    x = points(4, 3)
    assert hk.dist0(x.as_subclass(Passing)).tolist() == hk.dist0(x).tolist()


def test_a_compiled_graphs_operator_is_seen_only_by_those_who_intercept_it():
    x, operator = points(4, 3), torch.ops.hypkern.forward_only.default
    with Recorder() as recorder:
        want = hk.dist0(x)
    call, _, *numbers = recorder.calls[0]
    with torch.no_grad():
        with torch.profiler.profile() as profile:
            assert torch.equal(operator(call, [x], *numbers)[0], want)
        traced = torch.fx.experimental.proxy_tensor.make_fx(lambda x: operator(call, [x], *numbers))
        assert operator in [node.target for node in traced(x).graph.nodes]
        assert operator(call, [x.to("meta")], *numbers)[0].is_meta
    assert not [event for event in profile.events() if "hypkern" in event.name]


def test_a_compiled_graphs_repeated_call_follows_its_arguments(fast_backend):
    x, y = points(2, 4, 4, device=fast_backend)
    with Recorder() as recorder:
        hk.mobius_add(x, y, c=1.0)
    call, operator = recorder.calls[0][0], torch.ops.hypkern.forward_only.default
    calls = [(x, y, 1.0), (y, x, 0.5), (x, x, 1.0), (x, y.t(), 0.1), (x, y[:1].double(), 1.0)] * 2
    with torch.no_grad():
        found = [operator(call, [a, b], [c], [])[0] for a, b, c in calls]
        with pytest.raises(ValueError, match="c must be finite and at least 0"):
            operator(call, [x, y], [-1.0], [])
    for got, (a, b, c) in zip(found, calls, strict=True):
        assert_same_bits(got, hk.mobius_add(a, b, c=c))
