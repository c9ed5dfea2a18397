"""Wall-clock timing, interleaved so that drift in the machine's speed reaches every call alike."""

import math
import time
from collections.abc import Callable, Mapping
from typing import Any

import torch

Call = Callable[[], Any]

_SHORTEST_SAMPLE = 2e-3
_FEWEST_SAMPLES, _MOST_SAMPLES = 3, 25


def seconds(call: Call, device: torch.device, repeats: int = 1) -> float:
    """The mean time of `repeats` calls in a row, waiting for the device."""
    if device.type == "cuda":
        torch.cuda.synchronize(device)
    start = time.perf_counter()
    for _ in range(repeats):
        call()
    if device.type == "cuda":
        torch.cuda.synchronize(device)
    return (time.perf_counter() - start) / repeats


def interleaved(
    calls: Mapping[str, Call], device: torch.device, budget: float
) -> dict[str, list[float]]:
    """Seconds per call, sampled in turn for about `budget` seconds each. The calls must be warm."""
    repeats = dict.fromkeys(calls, 1)
    samples: dict[str, list[float]] = {name: [] for name in calls}
    for name, call in calls.items():
        first = seconds(call, device)
        if first < _SHORTEST_SAMPLE:
            repeats[name] = math.ceil(_SHORTEST_SAMPLE / seconds(call, device, 3))
        else:
            samples[name].append(first)
    for turn in range(_MOST_SAMPLES):
        for name, call in calls.items():
            taken = samples[name]
            typical = repeats[name] * min(taken, default=_SHORTEST_SAMPLE)
            wanted = min(max(budget / typical, _FEWEST_SAMPLES), _MOST_SAMPLES)
            # A slow call's few samples are spread over all the turns.
            if len(taken) < wanted * (turn + 1) / _MOST_SAMPLES:
                taken.append(seconds(call, device, repeats[name]))
    return samples


def default_device() -> torch.device:
    """The GPU where there is one."""
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")
