"""Peak memory of a call: torch's allocator on a GPU, the resident set on a Linux CPU."""

import ctypes
import gc
import math
import re
import sys
from collections.abc import Callable
from pathlib import Path

import torch


def _kernel_figure(file: str, name: str) -> int:
    found = re.search(rf"{name}:\s*(\d+) kB", Path(file).read_text())
    assert found, f"{file} has no {name}"
    return 1024 * int(found[1])


def peak_bytes(call: Callable[[], object], device: torch.device) -> float:
    """The most memory that `call` holds beyond what was held before; NaN where unknown.

    The resident set also counts what native code allocates outside torch.
    """
    if device.type == "cuda":
        torch.cuda.reset_peak_memory_stats(device)
        before = torch.cuda.memory_allocated(device)
        call()
        return torch.cuda.max_memory_allocated(device) - before
    if sys.platform != "linux":
        return math.nan
    gc.collect(0)
    ctypes.CDLL(None).malloc_trim(0)  # or the call could reuse freed pages unseen
    Path("/proc/self/clear_refs").write_text("5")  # resets this process's high-water mark
    before = _kernel_figure("/proc/self/status", "VmRSS")
    result = call()
    peak = _kernel_figure("/proc/self/status", "VmHWM")
    del result
    return max(peak - before, 0)


def free_bytes(device: torch.device) -> float:
    """The memory that a call could still take."""
    if device.type == "cuda":
        torch.cuda.empty_cache()
        return torch.cuda.mem_get_info(device)[0]
    return _kernel_figure("/proc/meminfo", "MemAvailable") if sys.platform == "linux" else 2**33
