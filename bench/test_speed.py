"""Quick regression timings: `pytest bench/test_speed.py --benchmark-autosave`.

CI runs the toy size alone, untimed: `-k toy --benchmark-disable`.
"""

from collections.abc import Callable
from typing import Any

import pytest
import torch

from bench.harness.cases import OPS, Case, select
from bench.harness.measure import our_step
from bench.harness.timing import default_device, seconds

_WORK = [
    pytest.param(case, direction, id=f"{size}-{case.name}-{case.shape}-{direction}")
    for size in ("toy", "small")
    for case in select(OPS, [size], [], torch.float32)
    for direction in case.passes
]


@pytest.mark.benchmark(max_time=0.1, min_rounds=5)
@pytest.mark.parametrize(("case", "direction"), _WORK)
def test_speed(benchmark: Callable[..., Any], case: Case, direction: str) -> None:
    device = default_device()
    call = our_step(case, direction, device)
    result = call()
    assert all(x.isfinite().all() for x in (result if isinstance(result, tuple) else [result]))
    benchmark(seconds, call, device)
