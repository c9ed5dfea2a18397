"""The one place that launches kernels, and that asks Triton's driver about the device."""

import contextlib
import functools
import warnings
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
import triton.language as tl
from torch import Tensor
from triton.runtime import driver

from hypkern.backends.triton.arguments import FIXED_TYPES, Multiple
from hypkern.backends.triton.language import INTERPRETED

Grid = tuple[int, int, int]
Relaunch = Callable[[Grid, Sequence[Any]], None]

_OLDEST_CAPABILITY = 80


def _selected(index: int) -> contextlib.AbstractContextManager[Any]:
    """Triton compiles for the current device and launches on it, wherever the tensors are."""
    if driver.active.get_current_device() == index:
        return contextlib.nullcontext()
    return driver.active.get_device_interface().device(index)


class Gpu:
    """What the plans need to know of a device, and how to run a kernel on it."""

    def __init__(self, device: torch.device, index: int, capability: int, processors: int) -> None:
        self.index, self.capability, self.processors = index, capability, processors
        self.no_indices = torch.empty(0, dtype=torch.int64, device=device)

    def launch(
        self, kernel: Any, grid: Grid, args: Sequence[Any], **options: Any
    ) -> Relaunch | None:
        """Run on this device's current stream.

        The result repeats the launch without Triton's lookup, on any grid, for arguments that
        Triton would not specialise differently.
        """
        with _selected(self.index):
            compiled = kernel[grid](*args, **options)

        return functools.partial(self.run, compiled)

    def run(self, compiled: Any, grid: Grid, args: Sequence[Any]) -> None:
        """Launch a kernel that Triton has compiled."""
        active = driver.active
        if active.get_current_device() == self.index:
            compiled[grid](*args, stream=active.get_current_stream(self.index))
        else:
            with _selected(self.index):
                compiled[grid](*args)


class Interpreter(Gpu):
    def launch(self, kernel: Any, grid: Grid, args: Sequence[Any], **options: Any) -> None:
        # Both branches of a `where` are evaluated, and a maximum may be of NaN alone.
        with np.errstate(all="ignore"), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "All-NaN", RuntimeWarning)
            kernel[grid](*args, **options)


def _add_types(args: Sequence[Any], found: list[Any]) -> list[Any]:
    """What a compiled kernel depends on: types, constants and the alignment of pointers."""
    for x in args:
        kind = type(x)
        if kind in FIXED_TYPES:
            found.append(kind)
        elif kind is tl.constexpr:
            found.append(x.value)
        elif isinstance(x, tuple):
            _add_types(x, found)
        elif kind is Tensor or isinstance(x, Tensor):
            found += (x.dtype, x.data_ptr() & 15 == 0)
        else:
            found.append(kind)
    return found


def _generic(x: Any) -> Any:
    """An argument like x whose integers are 64 bits wide, and have no special value."""
    if isinstance(x, tuple):
        return type(x)(*map(_generic, x))
    return (1 << 40) + (type(x) is not Multiple) if isinstance(x, int) else x


class Kernel:
    """A kernel with its last, constant arguments.

    Its calls skip Triton's lookup, and no integer among their arguments compiles it anew.
    """

    def __init__(
        self, gpu: Gpu, function: Any, constants: Sequence[Any], options: dict[str, Any]
    ) -> None:
        self._gpu, self._function, self._constants, self._options = (
            gpu,
            function,
            constants,
            options,
        )
        self._compiled: dict[tuple[Any, ...], Any] = {}

    def __call__(self, programs: int | tuple[int, int], *args: Any) -> None:
        grid = (programs, 1, 1) if isinstance(programs, int) else (*programs, 1)
        if INTERPRETED:
            self._gpu.launch(self._function, grid, (*args, *self._constants), **self._options)
            return
        key = tuple(_add_types(args, []))
        if (compiled := self._compiled.get(key)) is None:
            given = (*map(_generic, args), *self._constants)
            with _selected(self._gpu.index):
                compiled = self._function.warmup(*given, grid=grid, **self._options)
            self._compiled[key] = compiled
        self._gpu.run(compiled, grid, (*args, *self._constants))


def _index(device: torch.device) -> int:
    return driver.active.get_current_device() if device.index is None else device.index


def unavailable_reason(device: torch.device) -> str | None:
    """Why Triton cannot run kernels on tensors of `device`, or None if it can."""
    if INTERPRETED:
        return None if device.type in ("cpu", "cuda") else "it takes CUDA or CPU tensors"
    wrong_device = "it takes CUDA tensors, or CPU tensors with TRITON_INTERPRET=1"
    try:
        served = driver.active.get_active_torch_device()
    except Exception as error:  # there may be no GPU, or no C compiler to build Triton's launcher
        reason = " ".join(str(error).split())
        return f"Triton did not start: {reason}" if device.type == "cuda" else wrong_device
    if device.type != served.type:
        return wrong_device
    with _selected(_index(device)):
        target = driver.active.get_current_target()
    if target.backend != "cuda" or target.arch < _OLDEST_CAPABILITY:
        return "it needs an NVIDIA GPU of compute capability 8.0 or more"
    return None


@functools.cache
def gpu_of(device: torch.device) -> Gpu:
    if INTERPRETED:
        return Interpreter(device, -1, 0, 1)
    index = _index(device)
    with _selected(index):
        capability = driver.active.get_current_target().arch
    processors = driver.active.utils.get_device_properties(index)["multiprocessor_count"]
    return Gpu(device, index, capability, processors)
