"""The one place where kernels are launched."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch

from hypkern.backends.triton.language import INTERPRETED

Grid = tuple[int, int, int]
Relaunch = Callable[[Sequence[Any]], None]


class Gpu:
    """What the plans need to know of a device, and how to run a kernel on it."""

    def __init__(self, index: int, capability: int, processors: int) -> None:
        self.index, self.capability, self.processors = index, capability, processors

    def launch(
        self, kernel: Any, grid: Grid, args: Sequence[Any], **options: Any
    ) -> Relaunch | None:
        """Run on this device's current stream.

        The result repeats the launch without Triton's lookup, for arguments that differ only in
        their pointers, and not in which of those are multiples of 16.
        """
        with torch.cuda.device(self.index):
            compiled = kernel[grid](*args, **options)[grid]

        def relaunch(args: Sequence[Any]) -> None:
            with torch.cuda.device(self.index):
                compiled(*args)

        return relaunch


class Interpreter(Gpu):
    def launch(self, kernel: Any, grid: Grid, args: Sequence[Any], **options: Any) -> None:
        with np.errstate(all="ignore"):  # both branches of a `where` are evaluated
            kernel[grid](*args, **options)


@functools.cache
def gpu_of(device: torch.device) -> Gpu:
    if INTERPRETED:
        return Interpreter(-1, 0, 1)
    found = torch.cuda.get_device_properties(device)
    return Gpu(device.index, 10 * found.major + found.minor, found.multi_processor_count)
