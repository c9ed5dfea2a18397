"""The one place that launches kernels, and that asks Triton's driver about the device."""

import contextlib
import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from triton.runtime import driver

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

    def __init__(self, index: int, capability: int, processors: int) -> None:
        self.index, self.capability, self.processors = index, capability, processors

    def launch(
        self, kernel: Any, grid: Grid, args: Sequence[Any], **options: Any
    ) -> Relaunch | None:
        """Run on this device's current stream.

        The result repeats the launch without Triton's lookup, on any grid, for arguments that
        Triton would not specialise differently.
        """
        with _selected(self.index):
            compiled = kernel[grid](*args, **options)

        def relaunch(grid: Grid, args: Sequence[Any]) -> None:
            with _selected(self.index):
                compiled[grid](*args)

        return relaunch


class Interpreter(Gpu):
    def launch(self, kernel: Any, grid: Grid, args: Sequence[Any], **options: Any) -> None:
        with np.errstate(all="ignore"):  # both branches of a `where` are evaluated
            kernel[grid](*args, **options)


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
        return Interpreter(-1, 0, 1)
    index = _index(device)
    with _selected(index):
        capability = driver.active.get_current_target().arch
    processors = driver.active.utils.get_device_properties(index)["multiprocessor_count"]
    return Gpu(index, capability, processors)
