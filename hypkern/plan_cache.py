"""The one cache of plans. A plan is the checking and set-up that calls of one signature share.

A signature holds no batch size and no number's value, as those are given at launch. It does hold
which sizes are 0, 1 or equal to one another, so a check of shapes that passed once passes for all.
"""

from collections.abc import Hashable, Sequence
from typing import Any, TypeVar

from torch import Tensor

T = TypeVar("T")

_CAPACITY = 4096
_plans: dict[Hashable, Any] = {}

find = _plans.get


def keep(key: Hashable, plan: T) -> T:
    """Store a plan for `find`, and give it back."""
    if len(_plans) >= _CAPACITY:
        _plans.clear()
    _plans[key] = plan
    return plan


def strided_layout(x: Tensor) -> Hashable:
    """What tells where the elements of a tensor that is not contiguous lie."""
    strides = x.stride()
    return (strides, x.shape[1:]) if any(strides) else strides


def signature(owner: Hashable, values: Sequence[Any], sizes: Sequence[int] = ()) -> Hashable:
    """The key of the plan that `owner` has for calls whose values are like these.

    The first value is a tensor of rows, whose width is part of the key. `sizes` count as a shape.
    """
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
            key += (x.dtype, x.device, layout, x.requires_grad, x.is_neg())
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
