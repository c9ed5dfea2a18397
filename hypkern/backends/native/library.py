"""Loads a library built from csrc/, and calls the entry points that both libraries have."""

import ctypes
import functools
import importlib.util
import struct
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

from hypkern.backends.base import Launch
from hypkern.backends.layout import AXES, Layout, picker
from hypkern.backends.native import structs
from hypkern.backends.native.generated import VERSION
from hypkern.backends.native.structs import DTYPES, address, number_fields, side_fields
from hypkern.backends.problem import Problem
from hypkern.formulas.catalogue.exact import RESCORE
from hypkern.formulas.core.row_formula import RowFormula

_BYTES, _POINTER, _INTEGER = ctypes.c_char_p, ctypes.c_void_p, ctypes.c_int64
_ENTRY_POINTS = {
    "hk_scores": (_BYTES, _POINTER),
    "hk_softmax": (_BYTES, _POINTER, _POINTER, _POINTER),
    "hk_backward": (_BYTES, _BYTES, _BYTES),
    "hk_topk": (_BYTES, _INTEGER, _POINTER, _INTEGER, _POINTER, _POINTER),
    "hk_count": (_BYTES, _POINTER, _POINTER),
}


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
        self.path, self.dll, self._queue = path, ctypes.CDLL(path), queue
        if not hasattr(self.dll, "hk_version") or self.declare("hk_version")() != VERSION.encode():
            raise ImportError(f"{path} was built from other sources; reinstall hypkern")
        find = self.declare("hk_kernel", _BYTES, returns=_INTEGER)
        self.kernel_number = functools.cache(lambda kernel: find(kernel.name.encode()))
        self.dll.hk_rows.restype = _BYTES  # ctypes passes bytes faster with no `argtypes`
        for name, argtypes in _ENTRY_POINTS.items():
            self.declare(name, *argtypes)

    def declare(self, name: str, *argtypes: Any, returns: Any = _BYTES) -> Any:
        """Tell ctypes an entry point's signature, and give the function."""
        function = getattr(self.dll, name)
        function.argtypes, function.restype = argtypes, returns
        return function

    def call(self, name: str, *args: Any) -> None:
        if failure := getattr(self.dll, name)(*args):
            raise RuntimeError(f"{name} failed: {failure.decode()}")

    def _pack_layout(self, layout: Layout) -> bytes:
        """An `hk_row_layout` and its operands. A call's words are strides, addresses, numbers."""
        tensors, groups = list(layout.tensors), layout.kernel.groups().values()
        words = {i: AXES * len(tensors) + n for n, i in enumerate(tensors + layout.numbers)}

        def operand(i: int) -> bytes:
            if place := layout.tensors.get(i):
                form = structs.GATHERED if place.gathered else structs.STRIDED
                fields = (DTYPES[place.dtype], place.step, words[i], AXES * tensors.index(i))
                return structs.OPERAND.pack(form, *fields)
            form = structs.CONSTANT if i in words else structs.ABSENT
            return structs.OPERAND.pack(form, 0, 0, words.get(i, 0), 0)

        number = self.kernel_number(layout.kernel)
        if number < 0:
            raise RuntimeError(
                f"{self.path} has no kernel {layout.kernel.name}: generate and build it"
            )
        head = (number, layout.dtype == torch.float64, layout.d, *map(len, groups))
        return structs.ROW_LAYOUT.pack(*head) + b"".join(
            operand(i) for each in groups for i in each
        )

    def bind(self, layout: Layout) -> Launch:
        packed, rows, queue = self._pack_layout(layout), self.dll.hk_rows, self._queue
        tensors, numbers, geometry = picker(layout.tensors), picker(layout.numbers), layout.geometry
        count, data_ptr = len(layout.tensors), Tensor.data_ptr
        words = f"{AXES * count}q{count}P{len(layout.numbers)}d"
        pack = struct.Struct(structs.ROW_CALL.format + words).pack

        def launch(operands: Sequence[Any], shape: Sequence[int], index: Tensor | None) -> None:
            gather = 0 if index is None else index.data_ptr()
            walk = geometry(operands, shape)
            call = pack(
                queue(), gather, *walk, *map(data_ptr, tensors(operands)), *numbers(operands)
            )
            if failure := rows(packed, call):
                raise RuntimeError(f"{layout.kernel.name} failed: {failure.decode()}")

        return launch

    def problem_fields(
        self, problem: Problem, product_error: float, rescore: RowFormula | None = None
    ) -> tuple[float, ...]:
        """The fields of an `hk_problem`."""
        (groups, _, d), rescore, bias = (
            problem.u.shape,
            rescore or RESCORE[problem.coords],
            problem.bias,
        )
        return (
            self._queue(),
            problem.dtype == torch.float64,
            problem.kind.number,
            self.kernel_number(rescore.forward),
            self.kernel_number(rescore.backward),
            groups,
            d,
            *side_fields(problem.u, problem.u_radial),
            *side_fields(problem.v, problem.v_radial),
            *number_fields(problem.c),
            *number_fields(problem.scale),
            address(bias),
            0 if bias is None else bias.stride(0),
            product_error,
        )
