"""Loads a library built from csrc/, and packs its arguments as csrc/hypkern.h declares them."""

import ctypes
import functools
import importlib.util
import struct
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

from hypkern.backends.base import Runner
from hypkern.backends.layout import Layout, Placement
from hypkern.backends.problem import Gradients, Pairs, Side, Softmax
from hypkern.formulas.exact import RESCORE
from hypkern.formulas.radial import KINDS, PROLOGUES
from hypkern.formulas.rim import MARGINS

DTYPES = {torch.float32: 0, torch.float64: 1, torch.bfloat16: 2, torch.float16: 3}
_ABSENT, _CONSTANT, _STRIDED, _GATHERED = range(4)

_OPERAND = struct.Struct("3qd4q")
_PAIRS = struct.Struct("8q" + 2 * "P5qP3qd" + 2 * "Pd" + "Pqd")
_WEIGHTS = struct.Struct("P3q4P")
_GRADIENTS = struct.Struct("7P")

_BYTES, _POINTER, _INTEGER = ctypes.c_char_p, ctypes.c_void_p, ctypes.c_int64
_ENTRY_POINTS = {
    "hk_rows": (_BYTES, _BYTES),
    "hk_scores": (_BYTES, _POINTER),
    "hk_softmax": (_BYTES, _POINTER, _POINTER, _POINTER),
    "hk_pull_back": (_BYTES, _BYTES, _BYTES),
    "hk_topk": (_BYTES, _INTEGER, _POINTER, _INTEGER, _POINTER, _POINTER),
    "hk_count": (_BYTES, _POINTER, _POINTER),
}


def address(tensor: Tensor | None) -> int:
    return 0 if tensor is None else tensor.data_ptr()


def _side(side: Side) -> tuple[float, ...]:
    rows, radial, pending = side
    described = (rows.data_ptr(), DTYPES[rows.dtype], rows.shape[1], *rows.stride())
    return (*described, radial.data_ptr(), *radial.stride()[:2], pending, MARGINS[rows.dtype])


def _number(value: Tensor | float) -> tuple[int, float]:
    return (0, value) if type(value) is float else (value.data_ptr(), 0.0)  # type: ignore[union-attr]


def pack_weights(weights: Tensor | Softmax) -> bytes:
    if isinstance(weights, Softmax):
        return _WEIGHTS.pack(0, 0, 0, 0, *map(address, weights[:4]))
    return _WEIGHTS.pack(weights.data_ptr(), *weights.stride(), 0, 0, 0, 0)


def pack_gradients(gradients: Gradients) -> bytes:
    return _GRADIENTS.pack(*map(address, gradients))


def locate(module: str) -> str:
    """The path of a library that the build put into this package."""
    spec = importlib.util.find_spec(f"{__package__}.{module}")
    if spec is None or spec.origin is None:
        compiler = "nvcc, the CUDA compiler," if module == "_cuda" else "a C++ compiler"
        raise ImportError(f"its library was not built; put {compiler} on PATH and reinstall")
    return spec.origin


class Library:
    """`queue` gives what every call passes along: the thread count, or the device's stream."""

    def __init__(self, path: str, queue: Callable[[], int]) -> None:
        self.dll, self._queue = ctypes.CDLL(path), queue
        self.dll.hk_kernel.argtypes, self.dll.hk_kernel.restype = (_BYTES,), _INTEGER
        self.kernel = functools.cache(self._kernel)
        for name, argtypes in _ENTRY_POINTS.items():
            function = getattr(self.dll, name)
            function.argtypes, function.restype = argtypes, _BYTES

    def _kernel(self, name: str) -> int:
        number = self.dll.hk_kernel(name.encode())
        if number < 0:
            raise RuntimeError(f"{self.dll._name} has no kernel {name}: build hypkern again")
        return number

    def call(self, name: str, *args: Any) -> None:
        if failure := getattr(self.dll, name)(*args):
            raise RuntimeError(f"{name} failed: {failure.decode()}")

    def pack_layout(self, layout: Layout) -> tuple[bytes, list[int]]:
        """An `hk_row_layout`, and the positions of the operands whose pointers a call passes."""
        kernel = layout.kernel
        positions: list[int] = []
        groups: list[list[bytes]] = [[], [], [], []]
        slots = kernel.inputs + kernel.outputs
        for i, (slot, operand) in enumerate(zip(slots, layout.operands, strict=True)):
            if isinstance(operand, Placement):
                form = _GATHERED if operand.gathered else _STRIDED
                fields = (form, DTYPES[operand.dtype], len(positions), 0.0, operand.step)
                packed = _OPERAND.pack(*fields, *operand.strides)
                positions.append(i)
            else:
                form = _ABSENT if operand is None else _CONSTANT
                packed = _OPERAND.pack(form, 0, 0, operand or 0.0, 0, 0, 0, 0)
            groups[2 * (i >= len(kernel.inputs)) + (slot != "row")].append(packed)
        head = (self.kernel(kernel.name), layout.dtype == torch.float64, layout.d, *layout.sizes)
        counts = struct.pack("10q", *head, *map(len, groups))
        return counts + b"".join(packed for group in groups for packed in group), positions

    def bind(self, layout: Layout) -> Runner:
        packed, positions = self.pack_layout(layout)
        pack, rows, queue = (
            struct.Struct(f"q{1 + len(positions)}P").pack,
            self.dll.hk_rows,
            self._queue,
        )

        def run(operands: Sequence[Any], index: Tensor | None) -> None:
            gather = 0 if index is None else index.data_ptr()
            if failure := rows(
                packed, pack(queue(), gather, *[operands[i].data_ptr() for i in positions])
            ):
                raise RuntimeError(f"{layout.kernel.name} failed: {failure.decode()}")

        return run

    def pack_pairs(self, pairs: Pairs, slack: float | None = None) -> bytes:
        u, v, c, scale, bias, kind, coords = pairs
        (groups, _, d), rescore = u.rows.shape, RESCORE[coords].name
        return _PAIRS.pack(
            self._queue(),
            pairs.dtype == torch.float64,
            KINDS.index(kind),
            self.kernel(PROLOGUES[coords].name),
            self.kernel(rescore),
            self.kernel(f"{rescore}_backward"),
            groups,
            d,
            *_side(u),
            *_side(v),
            *_number(c),
            *_number(scale),
            address(bias),
            0 if bias is None else bias.stride(0),
            pairs.slack if slack is None else slack,
        )
