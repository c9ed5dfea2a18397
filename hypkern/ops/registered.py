"""Every op as one registered PyTorch operator and its backward, for `torch.compile` and export.

An operator's schema is fixed, so a call travels as its tensors, floats and ints, with a string
that names the op and the backend and says in what order the arguments came.
"""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from hypkern.backends import choose
from hypkern.backends.base import Backend
from hypkern.ops.op import OPS, Op
from hypkern.ops.transforms import plain_backward

Packed = tuple[str, list[Tensor], list[float], list[int]]


def pack(op: Op, backend_name: str, args: Sequence[Any]) -> Packed:
    """The arguments of `torch.ops.hypkern.forward` for this call."""
    words = [op.name, backend_name]
    lists: dict[str, list[Any]] = {"tensor": [], "float": [], "int": []}
    for arg in args:
        if arg is None or isinstance(arg, str):
            words.append("none" if arg is None else "=" + arg)
        else:
            word = (
                "tensor"
                if isinstance(arg, Tensor)
                else "float"
                if isinstance(arg, float)
                else "int"
            )
            words.append(word)
            lists[word].append(int(arg) if isinstance(arg, bool) else arg)
    return " ".join(words), lists["tensor"], lists["float"], lists["int"]


def _unpack(
    call: str, tensors: Sequence[Any], floats: Sequence[Any], ints: Sequence[Any]
) -> tuple[Op, str, list[Any]]:
    name, backend_name, *words = call.split(" ")
    sources = {"tensor": iter(tensors), "float": iter(floats), "int": iter(ints)}
    args = [next(sources[w]) if w in sources else None if w == "none" else w[1:] for w in words]
    return OPS[name], backend_name, args


def _resolve(*packed: Any) -> tuple[Op, Backend, list[Any]]:
    op, backend_name, args = _unpack(*packed)
    return op, choose(backend_name, args[0].device), args


def _spread(call: str, needs: Sequence[bool]) -> list[bool]:
    """A flag for each tensor, as a flag for each argument."""
    flags = iter(needs)
    return [word == "tensor" and next(flags) for word in call.split(" ")[2:]]


@torch.library.custom_op("hypkern::forward", mutates_args=())
def forward(call: str, tensors: list[Tensor], floats: list[float], ints: list[int]) -> list[Tensor]:
    op, backend, args = _resolve(call, tensors, floats, ints)
    op.check(*args)
    return list(op.forward(backend, *args))


@forward.register_fake
def _(call: str, tensors: list[Tensor], floats: list[float], ints: list[int]) -> list[Tensor]:
    op, backend, args = _resolve(call, tensors, floats, ints)
    op.check(*args)
    return [tensors[0].new_empty(shape, dtype=dtype) for shape, dtype in op.specs(backend, *args)]


@torch.library.custom_op("hypkern::backward", mutates_args=())
def backward(
    call: str,
    tensors: list[Tensor],
    floats: list[float],
    ints: list[int],
    saved: list[Tensor],
    grads: list[Tensor],
    needs: list[bool],
) -> list[Tensor]:
    op, backend, args = _resolve(call, tensors, floats, ints)
    flags = _spread(call, needs)
    found = op.backward(backend, args, saved, grads, flags)
    return [g.contiguous() for g, flag in zip(found, flags, strict=True) if flag and g is not None]


@backward.register_fake
def _(call: str, tensors: list[Tensor], *rest: Any) -> list[Tensor]:
    return [x.new_empty(x.shape) for x, need in zip(tensors, rest[-1], strict=True) if need]


def _setup_context(ctx: Any, inputs: Packed, output: list[Tensor]) -> None:
    ctx.call, tensors, ctx.floats, ctx.ints = inputs
    op = _unpack(*inputs)[0]
    ctx.count, ctx.visible = len(tensors), op.visible
    ctx.mark_non_differentiable(*output[op.visible if op.differentiable else 0 :])
    ctx.save_for_backward(*tensors, *output[op.visible :])


def _backward(ctx: Any, grads: list[Tensor]) -> tuple[Any, ...]:
    everything, grads = list(ctx.saved_tensors), grads[: ctx.visible]
    packed = ctx.call, everything[: ctx.count], ctx.floats, ctx.ints
    needs = list(ctx.needs_input_grad[1])
    if torch.is_grad_enabled():
        op, _, args = _unpack(*packed)
        found = [
            g for g in plain_backward(op, args, grads, _spread(ctx.call, needs)) if g is not None
        ]
    else:
        found = backward(*packed, everything[ctx.count :], grads, needs)
    each = iter(found)
    # An empty list counts as a list of tensors, and so wants a list of gradients.
    numbers = (None if values else [] for values in (ctx.floats, ctx.ints))  # type: ignore[var-annotated]
    return None, [next(each) if need else None for need in needs], *numbers


forward.register_autograd(_backward, setup_context=_setup_context)


def call(op: Op, backend_name: str, args: Sequence[Any]) -> list[Tensor]:
    return torch.ops.hypkern.forward(*pack(op, backend_name, args))
