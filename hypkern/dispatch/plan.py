"""Finds the plan of a call, and the plain form for the calls that no kernel can serve."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from hypkern import plan_cache
from hypkern.backends import choose
from hypkern.backends.torch.plain import no_autocast
from hypkern.dispatch.op import Op, Plan
from hypkern.torch_private import is_lazy


def has_no_plain_memory(x: Any) -> bool:
    """Whether x is a tensor whose values are not simply behind its data pointer."""
    if not isinstance(x, Tensor):
        return False
    return type(x).__torch_dispatch__ is not Tensor.__torch_dispatch__ or is_lazy(x) or x.is_meta


def new_plan(op: Op, backend_name: str, args: Sequence[Any]) -> Plan:
    op.check(*op.unflatten(args))
    return op.plan(choose(backend_name, args[0].device), args)


def plan_for(op: Op, backend_name: str, args: Sequence[Any]) -> Plan | None:
    """The cached plan of a call, or None if a kernel cannot read one of its tensors."""
    try:
        key = plan_cache.signature((op, backend_name), args)
        plan = plan_cache.find(key)
    except (AssertionError, AttributeError, IndexError, RuntimeError, TypeError):
        return None  # such as sparse tensors and lists, which the other route's check describes
    if plan is not None or any(map(has_no_plain_memory, args)):
        return plan
    return plan_cache.keep(key, new_plan(op, backend_name, args))


def plain_backward(
    op: Op, args: Sequence[Any], grads: Sequence[Tensor], needs: Sequence[bool]
) -> list[Tensor | None]:
    """`Plan.backward` from the plain form: differentiable again, and good for batched `grads`."""
    create_graph = torch.is_grad_enabled()
    with torch.enable_grad():
        # A view for each position, so that a tensor passed twice gets each gradient once.
        args = [x.view_as(x) if need else x for x, need in zip(args, needs, strict=True)]
        results = op.plain(*op.unflatten(args))
    wanted = [x for x, need in zip(args, needs, strict=True) if need]
    # One of several results may not depend on the arguments that need a gradient.
    used = [i for i, result in enumerate(results) if result.requires_grad]
    results, grads = [results[i] for i in used], [grads[i] for i in used]
    with no_autocast(args[0].device):
        found = iter(
            torch.autograd.grad(
                results, wanted, grads, create_graph=create_graph, materialize_grads=True
            )
        )
    return [next(found) if need else None for need in needs]
