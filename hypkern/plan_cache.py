"""The one cache of plans. A plan is the checking and set-up that calls of one signature share.

A signature holds no batch size and no number's value, as those are given at launch. It does hold
which sizes are 0, 1 or equal to one another, so a check of shapes that passed once passes for all.
"""

from collections.abc import Hashable, Iterable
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


def signature(values: Iterable[Any], *sizes: int) -> tuple[Hashable, ...]:
    """The key for calls with values like these, and with `sizes` that relate to them alike."""
    key: list[Any] = []
    sizes = (0, 1, *sizes)
    for x in values:
        kind = type(x)
        if kind is float or x is None:
            key.append(kind)
        elif isinstance(x, Tensor):
            shape = x.shape
            sizes += (*shape, -1)  # −1 marks where a shape ends
            layout = x.is_contiguous() or strided_layout(x)
            key.append((kind, x.dtype, x.device, layout, x.requires_grad, x.is_neg()))
        else:
            key.append(x if isinstance(x, str | bool) else kind)
    # Each size as the place where its value first appears.
    return (*key, *map(sizes.index, sizes))
