"""The one cache of plans. A plan is the checking and set-up that calls of one signature share.

A signature holds no batch size and no number's value, as those are given at launch. It does hold
which sizes are 0, 1 or equal to one another, so a check of shapes that passed once passes for all.

Working a signature out takes longer than a small kernel. So a call that has exactly the shapes and
strides of a recent one is recognised by one test in C++, and gets the signature of that call.
"""

import operator
from collections.abc import Callable, Collection, Hashable, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor

from hypkern.torch_private import is_lazy, tensor_guard

Picker = Callable[[Sequence[Any]], Sequence[Any]]


class _RecentCall(NamedTuple):
    """What tells a call from others with the same types of values and the same first shape."""

    tensors: Picker
    are_alike: Callable[..., bool]
    options: Picker
    chosen: Sequence[str | bool]
    signature: Hashable


_CAPACITY = 4096
_RECENT_OF_A_SHAPE = 8
_plans: dict[Hashable, Any] = {}
_signatures: dict[Hashable, Hashable] = {}  # a stand-in for each key, which is quicker to hash
_recent: dict[Hashable, tuple[_RecentCall, ...]] = {}
_repeaters: dict[Hashable, tuple[tuple[Callable[..., bool], Any], ...]] = {}

find, repeaters = _plans.get, _repeaters.get
_is_nested = operator.attrgetter("is_nested")


def _store[T](cache: dict[Hashable, Any], key: Hashable, value: T) -> T:
    if len(cache) >= _CAPACITY:
        cache.clear()
    cache[key] = value
    return value


def keep[T](key: Hashable, plan: T) -> T:
    """Store a plan for `find`, and give it back."""
    return _store(_plans, key, plan)


def keep_repeater(outline: Hashable, tensors: Sequence[Tensor], repeater: Any) -> None:
    """Store a `Plan.repeater` for `repeaters`, which gives each beside a test of its tensors."""
    are_alike = tensor_guard(*tensors)
    if are_alike(*tensors):
        others = _repeaters.get(outline, ())[: _RECENT_OF_A_SHAPE - 1]
        _store(_repeaters, outline, ((are_alike, repeater), *others))


def picker(positions: Collection[int]) -> Picker:
    """`operator.itemgetter`, but it gives a sequence for one position, or for none, too."""
    if len(positions) > 1:
        return operator.itemgetter(*positions)
    first = next(iter(positions), 0)
    return operator.itemgetter(slice(first, first + len(positions)))


def strided_layout(x: Tensor) -> Hashable:
    """What tells where the elements of a tensor that is not contiguous lie."""
    strides = x.stride()
    return (strides, x.shape[1:]) if any(strides) else strides


def _describe(owner: Hashable, values: Sequence[Any], sizes: Sequence[int]) -> Hashable:
    key: list[Any] = [owner, len(sizes), *map(type, values)]
    first, others = None, [sizes] if sizes else []
    for x in values:
        if x is None or type(x) is float:
            continue
        if type(x) is not str and isinstance(x, Tensor):
            shape, layout = x.shape, x.is_contiguous() or strided_layout(x)
            if first is None:
                first = shape
                key += (len(shape), shape[-1])
            elif shape != first:
                others.append(shape)
                key.append(len(shape))
            key += (x.dtype, x.device, layout, x.requires_grad, is_lazy(x))
        elif isinstance(x, (str, bool)):
            key.append(x)
    assert first is not None
    if others or len({0, 1, *first}) < 2 + len(first):
        # Each size as the place where its value first appears.
        everything = [0, 1, *first]
        for other in others:
            everything += other
        key += map(everything.index, everything[2:])
    return tuple(key)


def _recent_call(values: Sequence[Any], found: Hashable) -> _RecentCall | None:
    """None for values that the test cannot recognise, such as a tensor that is passed twice."""
    of_tensors, of_options = [], []
    for i, x in enumerate(values):
        if x is None or type(x) is float:
            continue
        if isinstance(x, (str, bool)):
            of_options.append(i)
        elif isinstance(x, Tensor):
            if x.layout != torch.strided:
                return None
            of_tensors.append(i)
    tensors, options = picker(of_tensors), picker(of_options)
    are_alike = tensor_guard(*tensors(values))
    if not are_alike(*tensors(values)):
        return None
    return _RecentCall(tensors, are_alike, options, options(values), found)


def signature(owner: Hashable, values: Sequence[Any], sizes: Sequence[int] = ()) -> Hashable:
    """The key of the plan that `owner` has for calls whose values are like these.

    The first value is a tensor of rows, whose width is part of the key. `sizes` count as a shape.
    """
    outline = (owner, values[0].shape, *sizes, *map(type, values))
    recent = _recent.get(outline, ())
    for tensors, are_alike, options, chosen, found in recent:
        given = tensors(values)
        if not any(map(_is_nested, given)) and are_alike(*given) and options(values) == chosen:
            return found
    key = _describe(owner, values, sizes)
    found = _signatures.get(key) or _store(_signatures, key, object())
    if call := _recent_call(values, found):
        _store(_recent, outline, (call, *recent[: _RECENT_OF_A_SHAPE - 1]))
    return found
