"""The checks and set-up of a call, kept for every later call with the same signature."""

from collections.abc import Sequence
from typing import Any

from torch import Tensor

from hypkern.backends import choose
from hypkern.backends.base import CACHE_SIZE
from hypkern.ops.op import Op


class Plan:
    """All that is the same for calls with one signature."""

    __slots__ = ("backward", "blanks", "forward", "op", "positions", "tracks", "visible")

    def __init__(self, op: Op, backend_name: str, args: Sequence[Any]) -> None:
        op.check(*args)
        backend = choose(backend_name, args[0].device)
        self.op, self.visible = op, op.visible
        self.positions = [i for i, arg in enumerate(args) if isinstance(arg, Tensor)]
        self.blanks = [None if isinstance(arg, Tensor) else arg for arg in args]
        self.tracks = op.differentiable and any(args[i].requires_grad for i in self.positions)
        self.forward = op.bind(backend, args)
        self.backward = op.bind_backward(backend, args)


_plans: dict[tuple[Any, ...], Plan] = {}


def _is_wrapper(tensor: Tensor) -> bool:
    """Whether a tensor's values are somewhere other than behind its data pointer."""
    return type(tensor).__torch_dispatch__ is not Tensor.__torch_dispatch__ or tensor.is_neg()


def plan_for(op: Op, backend_name: str, args: Sequence[Any]) -> Plan | None:
    """The plan of a call, or None if a kernel cannot read one of its tensors."""
    key = (
        op,
        backend_name,
        *[
            (x.shape, x.stride(), x.dtype, x.device, x.requires_grad, x.is_neg(), type(x))
            if type(x) is not float and isinstance(x, Tensor)
            else (x, type(x))
            for x in args
        ],
    )
    try:
        return _plans[key]
    except (KeyError, TypeError):
        if any(isinstance(x, Tensor) and _is_wrapper(x) for x in args):
            return None
    plan = Plan(op, backend_name, args)
    if len(_plans) >= CACHE_SIZE:
        _plans.clear()
    _plans[key] = plan
    return plan
