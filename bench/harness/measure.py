"""Time, peak memory and error of every contender in a case."""

import itertools
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor

from bench.harness import contenders, lower_bounds
from bench.harness.cases import BOTH, GROUPS, STATEFUL, Case
from bench.harness.contenders import BOUND, COMPILED, EUCLIDEAN, OURS, PEERS, Contender
from bench.harness.inputs import PER_ROW, is_float
from bench.harness.results import Row
from bench.harness.timing import Call, interleaved, seconds
from reference import FORMULAS, dense
from reference.accuracy import exact
from reference.memory import free_bytes, peak_bytes

_CHECKED_ROWS = 2
# A peer this slow, and this many times behind the fastest, cannot decide a ratio: one call will do.
_SLOW, _FAR_BEHIND = 0.1, 2.5
# With this much scratch memory, first-call costs are lost in the time of the call.
_NEEDS_NO_WARMING = 2**28


def step(
    function: Callable[..., Any], args: list, direction: str, ones: dict | None = None
) -> Call:
    """A call that gives the result or, with a backward pass, the gradients of its sum.

    Calls that are given one dictionary as `ones` keep one incoming gradient between them there.
    """
    if direction != BOTH:
        return partial(function, *args)
    args = [x.detach().requires_grad_() if is_float(x) else x for x in args]
    leaves = [x for x in args if is_float(x)]
    buffers, incoming = {} if ones is None else ones, list[Tensor]()

    def forward_and_backward() -> tuple[Tensor, ...]:
        out = function(*args)
        if not incoming:
            if out.dtype not in buffers or len(buffers[out.dtype]) < out.numel():
                buffers[out.dtype] = out.new_ones(out.numel())
            strides = torch.empty_like(out, device="meta").stride()
            incoming.append(buffers[out.dtype].as_strided(out.shape, strides))
        return torch.autograd.grad(out, leaves, incoming, allow_unused=True)

    return forward_and_backward


def _first_rows(case: Case, args: list, count: int) -> list:
    """The arguments for the first rows alone. A layer's cannot be cut, as its rows interact."""
    cut = () if case.name in GROUPS["layers"] else PER_ROW
    cut_all = case.variant == "batched"
    return [x[:count] if k in cut or cut_all else x for x, k in zip(args, case.kinds, strict=True)]


def warm_step(case: Case, one: Contender, args: list, direction: str, ones: dict) -> Call:
    """The contender's timed call, after whatever it must compile."""
    assert one.function
    if case.variant == "changing sizes":
        counts = range(case.shape.rows, 3 * case.shape.rows // 4, -1)
        sized = (_first_rows(case, args, count) for count in counts)
        steps = itertools.cycle([step(one.function, each, direction, ones) for each in sized])
        for _ in range(2):  # torch.compile makes sizes symbolic when it meets a second one
            next(steps)()
        return lambda: next(steps)()
    call = step(one.function, args, direction, ones)
    if one.name in COMPILED or case.name in STATEFUL or one.scratch_bytes < _NEEDS_NO_WARMING:
        call()
    return call


def _error_measure(case: Case, args: list, direction: str) -> Callable[[Any], float]:
    """The relative error of a step's result, or of the gradient of its first argument with rows."""
    few = [x.double() if is_float(x) else x for x in _first_rows(case, args, _CHECKED_ROWS)]
    position = 1 if case.kinds[0] == "matrix" and direction == BOTH else 0
    if case.name == "nearest":
        function: Any = partial(dense.poincare_topk, score="neg_dist")
    elif case.name == "poincare_cross_entropy":
        function = case.with_options(partial(dense.poincare_cross_entropy, reduction="none"))
    elif case.name in GROUPS["catalogue"]:
        function = case.with_options(getattr(dense, case.name))
    else:
        function = contenders.function_of(case, "eager", few)

    def checked(result: Any) -> Tensor:
        result = result[position] if isinstance(result, tuple) else result
        return (result if case.name in GROUPS["layers"] else result[:_CHECKED_ROWS]).flatten().cpu()

    if case.name in GROUPS["rows"] and direction != BOTH:
        rows = (
            [x[i % len(x)] if k in PER_ROW else x for x, k in zip(few, case.kinds, strict=True)]
            for i in range(min(case.shape.rows, _CHECKED_ROWS))
        )
        want = torch.cat([exact(FORMULAS[case.name], row, 1.0) for row in rows])
    else:
        want = checked(step(function, few, direction)()).double()
    return lambda result: float((checked(result) - want).norm() / want.norm())


def once(call: Call, device: torch.device) -> tuple[float, float, Any]:
    """The seconds, peak MiB and result of one call."""
    results, times = [], []
    peak = peak_bytes(lambda: times.append(seconds(lambda: results.append(call()), device)), device)
    return times[0], peak / 2**20, results.pop()


@dataclass
class Bench:
    """Runs cases on one device, and remembers how fast each peer was to skip hopeless runs."""

    device: torch.device
    wanted: tuple[str, ...]
    budget: float
    """Seconds of sampling for each contender and pass."""
    time_limit: float
    memory_limit: float
    _seconds_per_byte: dict[tuple[str, ...], float] = field(default_factory=dict)

    def warm(self, case: Case, direction: str) -> None:
        """Fill torch.compile's disk cache."""
        with self._arguments(case) as args:
            for one in contenders.of(case, args, tuple(set(self.wanted) & {OURS, *COMPILED})):
                if not self._skip_reason(case, direction, one):
                    warm_step(case, one, args, direction, {})

    def measure(self, case: Case, direction: str) -> list[Row]:
        """One row for each contender, measured or skipped."""
        with self._arguments(case) as args:
            return self._measure(case, direction, args)

    def _measure(self, case: Case, direction: str, args: list) -> list[Row]:
        error = _error_measure(case, args, direction)
        rows, calls, samples = {}, {}, {}
        ones: dict = {}
        for one in contenders.of(case, args, self.wanted):
            row = rows[one.name] = Row.of(case, direction, one.name)
            if reason := self._skip_reason(case, direction, one):
                row.note = f"skipped: {reason}"
                continue
            calls[one.name] = warm_step(case, one, args, direction, ones)
            elapsed, row.peak_mib, result = once(calls[one.name], self.device)
            row.error = None if one.name in (BOUND, EUCLIDEAN) else error(result)
            del result
            samples[one.name] = [elapsed]
            if elapsed > _SLOW and one.scratch_bytes:
                self._seconds_per_byte[case.name, direction, one.name] = elapsed / one.scratch_bytes

        fastest = min((samples[name][0] for name in samples if name in PEERS), default=np.inf)
        for name in PEERS:
            if name in calls and samples[name][0] > max(_SLOW, _FAR_BEHIND * fastest):
                del calls[name]
        samples |= interleaved(calls, self.device, self.budget)

        if flops := lower_bounds.product_flops(case, direction):
            rate = lower_bounds.best_product_rate(self.device, case.dtype, torch.get_num_threads())
            samples[BOUND] = [moving + flops / rate for moving in samples.get(BOUND, [0.0])]
            row = rows.setdefault(BOUND, Row.of(case, direction, BOUND))
            row.note = f"products computed at {rate / 1e9:.0f} GFLOP/s"
        for name, taken in samples.items():
            rows[name].record(taken)
        return list(rows.values())

    @contextmanager
    def _arguments(self, case: Case) -> Iterator[list]:
        torch.compiler.reset()  # so that no call pays for the guards of earlier shapes
        threads = torch.get_num_threads()
        torch.set_num_threads(1 if case.variant == "one thread" else threads)
        try:
            yield case.inputs(self.device)
        finally:
            torch.set_num_threads(threads)

    def _skip_reason(self, case: Case, direction: str, one: Contender) -> str:
        if one.unavailable_reason:
            return one.unavailable_reason
        needed = one.scratch_bytes * (3 if direction == BOTH else 1)
        if needed > (limit := min(self.memory_limit, 0.7 * free_bytes(self.device))):
            return f"needs about {needed / 2**30:.3g} GiB, limit {limit / 2**30:.3g}"
        pace = self._seconds_per_byte.get((case.name, direction, one.name), 0)
        if one.name not in COMPILED and (expected := pace * one.scratch_bytes) > self.time_limit:
            return f"needs about {expected:.0f} s per call, limit {self.time_limit:g}"
        return ""


def our_step(case: Case, direction: str, device: torch.device) -> Call:
    """hypkern's call for a case, on inputs of its own."""
    args = case.inputs(device)
    function = contenders.function_of(case, OURS, args)
    assert function
    return step(function, args, direction)
