"""Every op as one registered PyTorch operator and its backward, for `torch.compile` and export.

An operator's schema is fixed, so a call travels as its tensors, floats and ints, with a string
that names the op and the backend and says in what order the arguments came.

A float in an operator's arguments is a constant of the graph. So one that `torch.compile` has seen
change travels as a *boxed* float: a float64 tensor on the CPU, which is read when the graph runs.
"""

import functools
import itertools
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

import hypkern
from hypkern import plan_cache, torch_private
from hypkern.backends import choose
from hypkern.dispatch.op import OPS, Backward, Op, Plan
from hypkern.dispatch.plan import has_no_plain_memory, new_plan, plain_backward, plan_for
from hypkern.torch_private import is_intercepted

Packed = tuple[str, list[Tensor], list[float], list[int]]

_LISTS = {"tensor": 0, "boxed": 0, "float": 1, "int": 2}  # the list that each word's value is in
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


class _Call:
    """What the string of a call says."""

    def __init__(self, text: str) -> None:
        _, name, self.backend_name, *words = text.split(" ")
        self.op, self.size = OPS[name], len(words)
        self.tensor_positions = [i for i, word in enumerate(words) if word in ("tensor", "boxed")]
        self._boxed = [i for i, word in enumerate(words) if word == "boxed"]
        # The arguments' positions, in the order in which `unpack` lines them up.
        order = sorted(range(len(words)), key=lambda i: _LISTS.get(words[i], len(_LISTS)))
        self._pick = plan_cache.picker([order.index(i) for i in range(len(words))])
        self._constants = [_CONSTANTS.get(word, word[1:]) for word in words if word not in _LISTS]

    def unpack(
        self, tensors: Sequence[Any], floats: Sequence[Any], ints: Sequence[Any], unbox: Any = float
    ) -> Sequence[Any]:
        """The op's flat arguments."""
        args = self._pick([*tensors, *floats, *ints, *self._constants])
        if not self._boxed:
            return args
        return [unbox(x) if i in self._boxed else x for i, x in enumerate(args)]

    def spread(self, needs: Sequence[bool]) -> list[bool]:
        """A flag for each tensor, as a flag for each argument."""
        flags = [False] * self.size
        for i, need in zip(self.tensor_positions, needs, strict=True):
            flags[i] = need
        return flags

    def plan(self, args: Sequence[Any]) -> Plan:
        # A subclass that has come this far holds its own values.
        op, backend_name = self.op, self.backend_name
        return plan_for(op, backend_name, args) or new_plan(op, backend_name, args)

    def gradients(self, plan: Plan, args: Sequence[Any], *rest: Any) -> list[Tensor]:
        """Those of the tensors that need one."""
        saved, grads, needs = rest
        flags = self.spread(needs)
        found = plan.backward(Backward(grads, saved, flags), args)
        return [g.contiguous() for g in itertools.compress(found, flags) if g is not None]


_parsed = functools.cache(_Call)


def _forward(text: str, *lists: Any) -> list[Tensor]:
    call = _parsed(text)
    args = call.unpack(*lists)
    return list(call.plan(args).forward(args))


def _forward_shortcut(dispatcher: Any, text: str, tensors: Any, floats: Any, ints: Any) -> Any:
    """What a compiled graph calls. torch's dispatcher would take longer than a small op does."""
    if not (torch.is_grad_enabled() or is_intercepted()):
        call, outline = _parsed(text), (text, tensors[0].shape)
        args = call.unpack(tensors, floats, ints)
        for are_alike, forward in plan_cache.repeaters(outline, ()):
            if are_alike(*tensors):
                return list(forward(args))
        if plan := plan_for(call.op, call.backend_name, args):
            results = plan.forward(args)
            plan_cache.keep_repeater(outline, tensors, plan.repeater(args, results))
            return list(results)
    return dispatcher(text, tensors, floats, ints)


def _fake_forward(text: str, *lists: Any) -> list[Tensor]:
    call = _parsed(text)
    # A boxed float is checked when the graph runs. Until then 1 stands in, which every op takes.
    op, args = call.op, call.unpack(*lists, unbox=lambda tensor: 1.0)  # type: ignore[misc]
    named = op.unflatten(args)
    op.check(*named)
    op.check_numbers(*named)
    specs = op.specs(choose(call.backend_name, args[0].device), *named)
    return [args[0].new_empty(shape, dtype=dtype) for shape, dtype in specs]


def _backward(text: str, *lists: Any) -> list[Tensor]:
    call = _parsed(text)
    args = call.unpack(*lists[:3])
    return call.gradients(call.plan(args), args, *lists[3:])


def _backward_shortcut(dispatcher: Any, text: str, *lists: Any) -> list[Tensor]:
    if not (torch.is_grad_enabled() or is_intercepted() or any(map(has_no_plain_memory, lists[4]))):
        call = _parsed(text)
        args = call.unpack(*lists[:3])
        if plan := plan_for(call.op, call.backend_name, args):
            return call.gradients(plan, args, *lists[3:])
    return dispatcher(text, *lists)


def _fake_backward(call: str, tensors: list[Tensor], *rest: Any) -> list[Tensor]:
    return [x.new_empty(x.shape) for x, need in zip(tensors, rest[-1], strict=True) if need]


class _Function(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, call: str, numbers: tuple[Any, Any], *tensors: Tensor) -> Any:
        op, results = _parsed(call).op, _FORWARD(call, tensors, *numbers)
        ctx.call, ctx.numbers, ctx.count = call, numbers, len(tensors)
        ctx.mark_non_differentiable(*results[op.num_outputs if op.differentiable else 0 :])
        ctx.save_for_backward(*tensors, *results[op.num_outputs :])
        return tuple(results)

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> Any:
        everything, needs = list(ctx.saved_tensors), list(ctx.needs_input_grad[2:])
        packed: Any = ctx.call, everything[: ctx.count], *ctx.numbers
        call = _parsed(ctx.call)
        grads = grads[: call.op.num_outputs]
        if torch.is_grad_enabled():
            spread = plain_backward(call.op, call.unpack(*packed[1:]), grads, call.spread(needs))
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
_BACKWARD = "Tensor[] saved, Tensor[] grads, bool[] needs"
for _schema, _function, _fake, _shortcut in (
    (f"forward({_CALL})", _forward, _fake_forward, None),
    (f"forward_only({_CALL})", _forward, _fake_forward, _forward_shortcut),
    (f"backward({_CALL}, {_BACKWARD})", _backward, _fake_backward, _backward_shortcut),
):
    _name = _library.define(f"{_schema} -> Tensor[]", tags=[torch.Tag.pt2_compliant_tag])
    if _shortcut:  # first, as it changes the operator's hash on torch 2.11
        torch_private.put_before_dispatcher(getattr(torch.ops.hypkern, _name).default, _shortcut)
    _library.impl(_name, _function, "CompositeExplicitAutograd")
    torch.library.register_fake(f"hypkern::{_name}", _fake, lib=_library)
_library.impl("forward", _with_autograd, "Autograd", with_keyset=True)
_FORWARD = torch.ops.hypkern.forward.default


def call(op: Op, backend_name: str, args: Sequence[Any]) -> list[Tensor]:
    return torch.ops.hypkern.forward(*pack(op, backend_name, args))
