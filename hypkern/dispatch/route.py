"""The one place where a call finds its route.

Eager calls take a cached plan and a classic autograd Function, which costs a few microseconds.
Tracers and meta tensors get a registered operator. `torch.func` and forward mode run plain torch.
"""

import numbers
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch.compiler import is_compiling

from hypkern.backends import forced, use_backend
from hypkern.dispatch import library
from hypkern.dispatch.op import Backward, Op, Plan
from hypkern.dispatch.plan import plain_backward, plan_for
from hypkern.torch_private import (
    direct_apply,
    dispatch_mode_count,
    forward_mode_is_active,
    functorch_is_active,
    has_storage,
    is_intercepted,
    is_lazy,
    jit_is_tracing,
    materialised,
)


def suit_kernels(grads: Sequence[Tensor]) -> bool:
    """Whether a backward pass has gradients that are neither batched nor dual."""
    return not forward_mode_is_active() and all(map(has_storage, grads))


class _Function(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, plan: Plan, *args: Any) -> Any:
        results, outputs = plan.forward(args), plan.op.num_outputs
        others, tensors = list(args), []
        for i in plan.tensor_positions:
            tensors.append(args[i])
            others[i] = None
        ctx.plan, ctx.others = plan, others
        ctx.save_for_backward(*tensors, *results[outputs:])
        return results[0] if outputs == 1 else tuple(results[:outputs])

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> Any:
        plan, saved, needs = ctx.plan, ctx.saved_tensors, ctx.needs_input_grad[1:]
        args = ctx.others.copy()
        for i, tensor in zip(plan.tensor_positions, saved, strict=False):
            args[i] = tensor
        if not suit_kernels(grads) or (torch.is_grad_enabled() and not plan.op.records_backward):
            with use_backend(plan.backend.name):
                return None, *plain_backward(plan.op, args, grads, needs)
        if any(map(is_lazy, grads)):
            grads = tuple(map(materialised, grads))
        call = Backward(grads, saved[len(plan.tensor_positions) :], needs)
        return None, *plan.backward(call, args)


_apply_function = direct_apply(_Function)


def needs_grad(*args: Any) -> bool:
    """Whether autograd will record an op on these arguments."""
    if torch.is_grad_enabled():
        for x in args:
            if x is not None and type(x) is not float and isinstance(x, Tensor) and x.requires_grad:
                return True
    return False


def is_plain_eager() -> bool:
    """Whether nothing traces or transforms this call, so that it may branch on a tensor's value."""
    return not (is_compiling() or is_intercepted())


def _as_python(arg: Any) -> Any:
    """NumPy's numbers as Python's."""
    if isinstance(arg, Tensor | bool | int | float) or not isinstance(arg, numbers.Real):
        return arg
    return int(arg) if isinstance(arg, numbers.Integral) else float(arg)


def _checked(op: Op, args: Sequence[Any]) -> Sequence[Any]:
    named = op.unflatten(args)
    op.check(*named)
    op.check_numbers(*named)
    return named


def apply(op: Op, *args: Any) -> Any:
    """Run `op` on flat arguments. The result is a tensor, or a tuple if the op has several."""
    if functorch_is_active() or forward_mode_is_active():
        results = op.plain(*_checked(op, args))
    elif is_compiling():
        results = library.call(op, forced.name, args)
    elif dispatch_mode_count() or jit_is_tracing() or not (plan := plan_for(op, forced.name, args)):
        _checked(op, args)
        results = library.call(op, forced.name, [_as_python(arg) for arg in args])
    elif plan.needs_grad and torch.is_grad_enabled():
        return _apply_function(plan, *args)
    else:
        results = plan.forward(args)
    return results[0] if op.num_outputs == 1 else tuple(results[: op.num_outputs])


def apply_eagerly(op: Op, *args: Any) -> Any:
    """`apply`, outside any compiled graph. A graph cannot hold sparse tensors."""
    return (torch.compiler.disable(apply) if is_compiling() else apply)(op, *args)
