"""Argument checks whose messages name the argument and its value."""

import math
import numbers
from collections.abc import Collection, Sequence
from typing import Any

import torch
from torch import Tensor

from hypkern import torch_private
from hypkern.formulas.core.rim import MARGINS

_LISTED_UP_TO = 32  # integers, for which Python is quicker than a torch op


def _tensor(name: str, value: Any, device: torch.device | None) -> None:
    if not isinstance(value, Tensor):
        raise TypeError(f"{name} must be a tensor, got {type(value).__name__}")
    if value.layout != torch.strided or value.is_nested:
        raise TypeError(f"{name} must be a dense tensor, got layout {value.layout}")
    if device is not None and value.device != device:
        raise ValueError(f"{name} is on {value.device}, but the first argument is on {device}")


def floats(name: str, value: Any, device: torch.device | None = None, axes: int = 1) -> None:
    """`value` is a float tensor with at least `axes` axes."""
    _tensor(name, value, device)
    if value.dtype not in MARGINS:
        raise TypeError(f"{name} must be float32, float64, bfloat16 or float16, got {value.dtype}")
    if value.ndim < axes:
        raise ValueError(f"{name} must have {axes} or more axes, got shape {tuple(value.shape)}")


def same_width(names: Sequence[str], rows: Sequence[Tensor]) -> None:
    for name, each in zip(names[1:], rows[1:], strict=True):
        if each.shape[-1] != rows[0].shape[-1]:
            raise ValueError(
                f"{names[0]} and {name} must have the same last axis, "
                f"got shapes {tuple(rows[0].shape)} and {tuple(each.shape)}"
            )


def broadcast(
    names: Sequence[str], tensors: Sequence[Tensor], own_axes: Sequence[int]
) -> list[int]:
    """The broadcast shape of what comes before each tensor's own last axes."""
    shape: list[int] = []
    for tensor, own in zip(tensors, own_axes, strict=True):
        leading = list(tensor.shape[: max(tensor.ndim - own, 0)])
        shape = [1] * (len(leading) - len(shape)) + shape
        for axis in range(-len(leading), 0):
            if shape[axis] == 1:
                shape[axis] = leading[axis]
            elif leading[axis] != 1 and leading[axis] != shape[axis]:
                listed = (f"{n} {tuple(x.shape)}" for n, x in zip(names, tensors, strict=True))
                raise ValueError(f"the leading axes do not broadcast: {', '.join(listed)}")
    return shape


def scalar(name: str, value: Any, device: torch.device, per_row: bool) -> None:
    """`value` is a real number, a one-element tensor or, with `per_row`, a tensor [..., 1]."""
    if not isinstance(value, Tensor):
        if not isinstance(value, numbers.Real | torch.SymInt | torch.SymFloat):
            raise TypeError(f"{name} must be a number or a tensor, got {value!r}")
        return
    # As in torch, a CPU tensor with no axes goes with tensors on any device.
    floats(name, value, None if value.ndim == 0 and value.is_cpu else device, axes=0)
    if value.numel() != 1 and not (per_row and value.shape[-1] == 1):
        wanted = "one element or shape [..., 1]" if per_row else "one element"
        raise ValueError(f"{name} must have {wanted}, got shape {tuple(value.shape)}")


def curvature(c: Any, name: str = "c") -> None:
    """A tensor's value is not read, so that no call waits for a GPU."""
    if (type(c) is float or not isinstance(c, Tensor)) and not 0 <= c < math.inf:
        raise ValueError(f"{name} must be finite and at least 0, got {c}")


def mask(name: str, value: Tensor | None) -> None:
    if value is not None and value.dtype != torch.bool and not value.is_floating_point():
        raise TypeError(f"{name} must be boolean or float, got {value.dtype}")


def one_of(name: str, value: Any, allowed: Collection[str]) -> None:
    if not isinstance(value, str) or value not in allowed:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, allowed))}, got {value!r}")


def integer(name: str, value: Any) -> None:
    if isinstance(value, bool) or not isinstance(value, numbers.Integral | torch.SymInt):
        raise TypeError(f"{name} must be an integer, got {value!r}")


def integers(name: str, value: Any, device: torch.device) -> None:
    _tensor(name, value, device)
    if value.dtype not in (torch.int64, torch.int32, torch.int16, torch.int8, torch.uint8):
        raise TypeError(f"{name} must hold integers, got {value.dtype}")


def edges(value: Any, device: torch.device) -> None:
    integers("edge_index", value, device)
    if value.ndim != 2 or len(value) != 2:
        raise ValueError(f"edge_index must have shape [2, E], got {tuple(value.shape)}")


def indices(name: str, value: Any, u: Tensor, listed: bool) -> None:
    """`value` holds one index for each row of `u` or, with `listed`, a list of them."""
    integers(name, value, u.device)
    if value.ndim != u.ndim - 1 + listed or value.shape[: u.ndim - 1] != u.shape[:-1]:
        wanted = ", ".join([*map(str, u.shape[:-1]), *(["K"] if listed else [])])
        raise ValueError(
            f"{name} must have shape [{wanted}] to go with u {tuple(u.shape)}, "
            f"got {tuple(value.shape)}"
        )


def extremes(index: Tensor) -> tuple[int, int]:
    """The least and the greatest of some integers, read on the host. There must be one."""
    if index.ndim == 1 and index.numel() <= _LISTED_UP_TO:
        values = index.tolist()
        return min(values), max(values)
    least, most = index.aminmax()
    return int(least), int(most)


def in_range(name: str, index: Tensor, items: int, lowest: int = 0) -> Tensor:
    """`index` as int64 that is safe to use, having failed for any outside [lowest, items)."""
    index = (index if index.dtype is torch.int64 else index.long()).contiguous()
    if not index.numel():
        return index
    if index.is_cpu or items <= lowest:
        for extreme in extremes(index):
            if not lowest <= extreme < items:
                raise IndexError(f"{name} holds {extreme}, out of range for {items} items")
        return index
    clamped = index.clamp(lowest, items - 1)
    torch_private.assert_async(
        (clamped == index).all(), f"{name} holds an index that is out of range"
    )
    return clamped
