"""Packs the numbers that a kernel takes, so that they arrive whole and cause no new compilation."""

import struct
from typing import Any

import torch
import triton.language as tl
from torch import Tensor

DTYPES = {torch.float32: tl.float32, torch.float64: tl.float64}
FIXED_TYPES: set[type] = {int, type(None)}


def fixed_types[T: type](record: T) -> T:
    """Marks a tuple of plain integers and of the backend's own buffers, which are aligned.

    Its types are the same at every call of a `gpu.Kernel`, which therefore does not look inside.
    """
    FIXED_TYPES.add(record)
    return record


def number(value: Tensor | float, dtype: torch.dtype) -> Tensor | float | int:
    """Triton rounds a Python float to float32, so a float64 kernel gets the bits instead."""
    if isinstance(value, Tensor) or dtype != torch.float64:
        return value
    # Triton turns the integer 1 into a constant; 3 stands for a number as close to zero.
    bits = struct.unpack("q", struct.pack("d", value))[0]
    return 3 if bits == 1 else bits


def packed_size(n: int) -> int:
    """A length as a large odd number.

    Triton compiles anew for integers that are 1, multiples of 16 or wider than 32 bits, and it
    cannot be told not to for those inside a tuple.
    """
    return 1 << 62 | n << 1 | 1


def stride(value: int, d: int) -> Any:
    """The usual strides become constants, which lets the compiler fold and widen the loads."""
    return tl.constexpr(value) if value in (0, 1, d) else value


class Multiple(int):
    """A multiple of 16, which `gpu.Kernel` lets the compiler know of."""


def aligned_stride(value: int, d: int) -> Any:
    """`stride` for a `gpu.Kernel`."""
    return tl.constexpr(value) if value in (0, 1, d) else value if value % 16 else Multiple(value)


def stride_class(value: int, d: int) -> int:
    """Equal for strides that one compiled kernel serves, once `stride` has packed them."""
    return value if value in (0, 1, d) else -1 - (value % 16 == 0) - 2 * (value >= 1 << 31)


def power_of_two(n: int) -> int:
    """The least that is not below n."""
    return 1 << max(n - 1, 0).bit_length()


def covering(n: int, size: int) -> int:
    """How many pieces of `size` cover n."""
    return -(-n // size)


def padded(n: int, size: int) -> int:
    """The least multiple of `size` that is not below n."""
    return n + -n % size
