"""Quick regression timings: `pytest bench/test_speed.py --benchmark-autosave`."""

from collections.abc import Callable
from typing import Any

import pytest
import torch

from bench.harness.cases import OPS, Case, select
from bench.harness.contenders import ours
from bench.harness.measure import step
from bench.harness.timing import default_device, seconds

_WORK = [
    pytest.param(case, direction, id=f"{case.name}-{case.shape}-{direction}")
    for case in select(list(OPS), ["small"], [], torch.float32)
    for direction in case.op.passes
]


@pytest.mark.benchmark(max_time=0.1, min_rounds=5)
@pytest.mark.parametrize(("case", "direction"), _WORK)
def test_speed(benchmark: Callable[..., Any], case: Case, direction: str) -> None:
    device = default_device()
    call = step(ours(case.name), case.inputs(device), direction)
    result = call()
    assert all(x.isfinite().all() for x in (result if isinstance(result, tuple) else [result]))
    benchmark(seconds, call, device)
