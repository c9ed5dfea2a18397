"""The one place where a call finds its route.

Eager calls take a cached plan and a classic autograd Function, which costs a few microseconds.
Tracers get a registered op. `torch.func` and forward mode get the plain formula.
"""

import numbers
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch._C import (
    _are_functorch_transforms_active,
    _get_tracing_state,
    _has_storage,
    _len_torch_dispatch_stack,
)
from torch.autograd import forward_ad
from torch.compiler import is_compiling

from hypkern.backends import forced
from hypkern.ops import registered
from hypkern.ops.op import Op
from hypkern.ops.plan import Plan, plan_for
from hypkern.ops.transforms import plain_backward


def _normalised(arg: Any) -> Any:
    """NumPy's numbers as Python's."""
    if isinstance(arg, Tensor | bool | int | float) or not isinstance(arg, numbers.Real):
        return arg
    return int(arg) if isinstance(arg, numbers.Integral) else float(arg)


class _Function(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, plan: Plan, *args: Any) -> Any:
        results = plan.forward(*args)
        ctx.plan = plan
        ctx.save_for_backward(*[args[i] for i in plan.positions], *results[plan.visible :])
        return results[0] if plan.visible == 1 else tuple(results[: plan.visible])

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> Any:
        plan, saved, needs = ctx.plan, ctx.saved_tensors, ctx.needs_input_grad[1:]
        args = plan.blanks.copy()
        for i, tensor in zip(plan.positions, saved, strict=False):
            args[i] = tensor
        if (
            torch.is_grad_enabled()
            or forward_ad._current_level >= 0
            or not all(map(_has_storage, grads))
        ):
            return None, *plain_backward(plan.op, args, grads, needs)
        incoming = [grad.resolve_neg() for grad in grads]
        return None, *plan.backward(args, saved[len(plan.positions) :], incoming, needs)


# `Function.apply` first looks for functorch wrappers, which `apply` below has ruled out.
_apply_function = super(torch.autograd.Function, _Function).apply


def _unpacked(op: Op, results: Sequence[Tensor]) -> Any:
    return results[0] if op.visible == 1 else tuple(results[: op.visible])


def is_learning(*args: Any) -> bool:
    """Whether autograd will record an op on these arguments."""
    return torch.is_grad_enabled() and any(
        [type(x) is not float and isinstance(x, Tensor) and x.requires_grad for x in args]
    )


def apply(op: Op, *args: Any) -> Any:
    """Run `op`. The result is a tensor, or a tuple if the op has several."""
    if _are_functorch_transforms_active() or forward_ad._current_level >= 0:
        op.check(*args)
        return _unpacked(op, op.plain(*args))
    if is_compiling():
        return _unpacked(op, registered.call(op, forced.name, args))
    if _len_torch_dispatch_stack() or _get_tracing_state():
        return _apply_traced(op, args)
    plan = plan_for(op, forced.name, args)
    if plan is None:
        return _apply_traced(op, args)
    if plan.tracks and torch.is_grad_enabled():
        return _apply_function(plan, *args)
    return _unpacked(op, plan.forward(*args))


def _apply_traced(op: Op, args: Sequence[Any]) -> Any:
    op.check(*args)
    return _unpacked(op, registered.call(op, forced.name, [_normalised(arg) for arg in args]))
