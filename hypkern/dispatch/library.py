"""Every op as one registered PyTorch operator and its backward, for `torch.compile` and export.

An operator's schema is fixed, so a call travels as its tensors, floats and ints, with a string
that names the op and the backend and says in what order the arguments came.

A float in an operator's arguments is a constant of the graph. So one that `torch.compile` has seen
change travels as a *boxed* float: a float64 tensor on the CPU, which is read when the graph runs.
"""

import functools
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

import hypkern
from hypkern import torch_private
from hypkern.backends import choose
from hypkern.dispatch.op import OPS, Backward, Op, Plan
from hypkern.dispatch.plan import new_plan, plain_backward, plan_for

Packed = tuple[str, list[Tensor], list[float], list[int]]

_CONSTANTS = {"None": None, "True": True, "False": False}


def _word(arg: Tensor | float) -> str:
    if isinstance(arg, Tensor):
        return "tensor"
    if not isinstance(arg, (float, torch.SymFloat)):
        return "int"
    if not torch.compiler.is_compiling():
        return "float"
    from torch.fx.experimental.symbolic_shapes import has_static_value  # slow to import

    return "float" if has_static_value(arg) else "boxed"


def pack(op: Op, backend_name: str, args: Sequence[Any]) -> Packed:
    """The arguments of `torch.ops.hypkern.forward` for this call."""
    # The version keeps torch's disk cache from serving a graph that another release traced.
    words = [hypkern.__version__, op.name, backend_name]
    lists: dict[str, list[Any]] = {"tensor": [], "float": [], "int": []}
    for arg in args:
        if arg is None or isinstance(arg, bool):
            words.append("None" if arg is None else "True" if arg else "False")
        elif isinstance(arg, str):
            words.append("=" + arg)
        else:
            word = _word(arg)
            words.append(word)
            if word == "boxed":  # the compiler turns a product with a float into a tensor op
                lists["tensor"].append(torch.ones((), dtype=torch.float64, device="cpu") * arg)
            else:
                lists[word].append(arg)
    return " ".join(words), lists["tensor"], lists["float"], lists["int"]


@functools.cache
def _parsed(call: str) -> tuple[Op, str, list[str]]:
    _, name, backend_name, *words = call.split(" ")
    return OPS[name], backend_name, words


def _unpack(
    call: str,
    tensors: Sequence[Any],
    floats: Sequence[Any],
    ints: Sequence[Any],
    unbox: Any = float,
) -> tuple[Op, str, list[Any]]:
    op, backend_name, words = _parsed(call)
    sources = {"tensor": iter(tensors), "float": iter(floats), "int": iter(ints)}
    sources["boxed"] = map(unbox, sources["tensor"])
    args = [next(sources[w]) if w in sources else _CONSTANTS.get(w, w[1:]) for w in words]
    return op, backend_name, args


def _spread(call: str, needs: Sequence[bool]) -> list[bool]:
    """A flag for each tensor, as a flag for each argument."""
    flags = iter(needs)
    return [word in ("tensor", "boxed") and next(flags) for word in _parsed(call)[2]]


def _planned(*packed: Any) -> tuple[Plan, list[Any]]:
    op, backend_name, args = _unpack(*packed)
    # A subclass that has come this far holds its own values.
    return plan_for(op, backend_name, args) or new_plan(op, backend_name, args), args


def _forward(*packed: Any) -> list[Tensor]:
    plan, args = _planned(*packed)
    return list(plan.forward(args))


def _fake_forward(*packed: Any) -> list[Tensor]:
    # A boxed float is checked when the graph runs. Until then 1 stands in, which every op takes.
    op, backend_name, args = _unpack(*packed, unbox=lambda tensor: 1.0)  # type: ignore[misc]
    named = op.unflatten(args)
    op.check(*named)
    op.check_numbers(*named)
    specs = op.specs(choose(backend_name, args[0].device), *named)
    return [args[0].new_empty(shape, dtype=dtype) for shape, dtype in specs]


def _backward(*arguments: Any) -> list[Tensor]:
    *packed, saved, grads, needs = arguments
    (plan, args), flags = _planned(*packed), _spread(packed[0], needs)
    found = plan.backward(Backward(grads, saved, flags), args)
    return [g.contiguous() for g, flag in zip(found, flags, strict=True) if flag and g is not None]


def _fake_backward(call: str, tensors: list[Tensor], *rest: Any) -> list[Tensor]:
    return [x.new_empty(x.shape) for x, need in zip(tensors, rest[-1], strict=True) if need]


class _Function(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, call: str, numbers: tuple[Any, Any], *tensors: Tensor) -> Any:
        op, results = _parsed(call)[0], _FORWARD(call, tensors, *numbers)
        ctx.call, ctx.numbers, ctx.count = call, numbers, len(tensors)
        ctx.mark_non_differentiable(*results[op.num_outputs if op.differentiable else 0 :])
        ctx.save_for_backward(*tensors, *results[op.num_outputs :])
        return tuple(results)

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> Any:
        everything, needs = list(ctx.saved_tensors), list(ctx.needs_input_grad[2:])
        packed: Any = ctx.call, everything[: ctx.count], *ctx.numbers
        grads = grads[: _parsed(ctx.call)[0].num_outputs]
        if torch.is_grad_enabled():
            op, _, args = _unpack(*packed)
            spread = plain_backward(op, args, grads, _spread(ctx.call, needs))
            found = [g for g in spread if g is not None]
        else:
            saved = everything[ctx.count :]
            found = torch.ops.hypkern.backward(*packed, saved, grads, needs)
        each = iter(found)
        return None, None, *[next(each) if need else None for need in needs]


def _with_autograd(keys: Any, call: str, tensors: list[Tensor], *numbers: Any) -> list[Tensor]:
    if torch.is_grad_enabled() and any([x.requires_grad for x in tensors]):
        return list(_Function.apply(call, numbers, *tensors))
    with torch_private.below_autograd():
        # A compiled graph has no use for this function, which would double an operator's cost.
        if torch.compiler.is_compiling() and not torch.compiler.is_exporting():
            return torch.ops.hypkern.forward_only(call, tensors, *numbers)
        return _FORWARD.redispatch(
            keys & torch_private.keys_after_autograd, call, tensors, *numbers
        )


# `torch.library.custom_op` would wrap each call in several more Python functions.
_library = torch.library.Library("hypkern", "FRAGMENT")
_CALL = "str call, Tensor[] tensors, float[] floats, SymInt[] ints"
for _schema, _function, _fake in (
    (f"forward({_CALL})", _forward, _fake_forward),
    (f"forward_only({_CALL})", _forward, _fake_forward),
    (f"backward({_CALL}, Tensor[] saved, Tensor[] grads, bool[] needs)", _backward, _fake_backward),
):
    _name = _library.define(f"{_schema} -> Tensor[]", tags=[torch.Tag.pt2_compliant_tag])
    _library.impl(_name, _function, "CompositeExplicitAutograd")
    torch.library.register_fake(f"hypkern::{_name}", _fake, lib=_library)
_library.impl("forward", _with_autograd, "Autograd", with_keyset=True)
_FORWARD = torch.ops.hypkern.forward.default


def call(op: Op, backend_name: str, args: Sequence[Any]) -> list[Tensor]:
    return torch.ops.hypkern.forward(*pack(op, backend_name, args))
