"""Time, peak memory and error of every contender in a case."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from importlib.util import find_spec
from typing import Any

import numpy as np
import torch
from torch import Tensor

from bench.harness import lower_bounds as floors
from bench.harness.cases import BLOCKS, BOTH, ROW_OPS, Case
from bench.harness.contenders import (
    COMPILED,
    EUCLIDEAN,
    FLOOR,
    MODULES,
    OURS,
    PEERS,
    Contender,
    contenders,
    ours,
)
from bench.harness.results import Row
from bench.harness.timing import interleaved, seconds
from bench.peers import libraries
from reference import FORMULAS, dense, plain
from reference.accuracy import exact
from reference.memory import free_bytes, peak_bytes

_CHECKED_ROWS = 2
_PER_ROW = ("point", "tangent", "target", "index")
_REFERENCES = {
    "nearest": ("poincare_topk", {"score": "neg_dist"}),
    "poincare_cross_entropy": ("poincare_cross_entropy", {"reduction": "none"}),
}
# A peer this slow, and this many times behind the fastest, cannot decide a ratio: one call will do.
_SLOW, _FAR_BEHIND = 0.1, 2.5
# With this much scratch memory, first-call costs are lost in the time of the call.
_NEEDS_NO_WARMING = 2**28


def _is_float(x: object) -> bool:
    return isinstance(x, Tensor) and x.is_floating_point()


def step(
    function: Callable[..., Any], args: list, direction: str, shared: dict | None = None
) -> Callable[[], Any]:
    """A call that gives the result or, with a backward pass, the gradients of its sum.

    Calls that are given one `shared` dictionary keep one incoming gradient between them.
    """
    if direction != BOTH:
        return partial(function, *args)
    args = [x.detach().requires_grad_() if _is_float(x) else x for x in args]
    leaves = [x for x in args if _is_float(x)]
    ones: list[Tensor] = []
    known = {} if shared is None else shared

    def forward_and_backward() -> tuple[Tensor, ...]:
        out = function(*args)
        if not ones:
            key = out.shape, out.stride(), out.dtype
            ones.append(known[key] if key in known else known.setdefault(key, torch.ones_like(out)))
        return torch.autograd.grad(out, leaves, ones, allow_unused=True)

    return forward_and_backward


def _block_error_measure(case: Case, args: list, direction: str) -> Callable[[Any], float]:
    """The relative error of the whole result, or of the first argument's gradient."""
    wide = [x.double() if _is_float(x) else x for x in args]
    found = step(libraries.reference(case.name, wide[0]), wide, direction)()
    want = found[0] if direction == BOTH else found
    return lambda got: float(((got[0] if direction == BOTH else got) - want).norm() / want.norm())


def _error_measure(case: Case, args: list, direction: str) -> Callable[[Any], float]:
    """The relative error of a step's first rows: of the result, or of the first row gradient."""
    if case.name in BLOCKS:
        return _block_error_measure(case, args, direction)
    kinds = case.op.arguments
    cut = kinds if case.twist == "batched" else _PER_ROW
    few = [x[:_CHECKED_ROWS] if k in cut else x for x, k in zip(args, kinds, strict=True)]
    few = [x.double() if _is_float(x) else x for x in few]
    position = next(i for i, kind in enumerate(kinds) if kind in _PER_ROW)
    name, options = _REFERENCES.get(case.name, (case.name, {}))
    function = partial(getattr(plain if case.name in ROW_OPS else dense, name), **options)

    if direction == BOTH:
        leaf = few[position] = few[position].detach().requires_grad_()
        (want,) = torch.autograd.grad(function(*few).sum(), leaf)
    elif case.name in ROW_OPS:
        rows = (
            [x[i % len(x)] if k in _PER_ROW else x for x, k in zip(few, kinds, strict=True)]
            for i in range(len(few[position]))
        )
        want = torch.stack([exact(FORMULAS[case.name], row, 1.0) for row in rows])
    else:
        want = function(*few)
    want = (want[0] if isinstance(want, tuple) else want).flatten().double().cpu()

    def error(result: Any) -> float:
        got = result[position] if isinstance(result, tuple) else result
        return float((got[:_CHECKED_ROWS].flatten().cpu() - want).norm() / want.norm())

    return error


def _once(call: Callable[[], Any], device: torch.device) -> tuple[float, float, Any]:
    """The seconds, peak MiB and result of one call."""
    results, times = [], []
    peak = peak_bytes(lambda: times.append(seconds(lambda: results.append(call()), device)), device)
    return times[0], peak / 2**20, results.pop()


def _record(row: Row, samples: list[float]) -> None:
    row.q20_ms, row.median_ms, row.q80_ms = 1e3 * np.quantile(samples, [0.2, 0.5, 0.8])
    row.samples = len(samples)


def sample_alone(case: Case, direction: str, device: torch.device) -> Row:
    """hypkern's row for a case too large for peers and references.

    The peak is the largest of all calls, the first included, so kept workspaces count.
    """
    small = Case(case.name, case.shape._replace(items=min(case.shape.items, 1000)), case.dtype)
    step(ours(case.name), small.inputs(device), direction)()
    call = step(ours(case.name), case.inputs(device), direction)
    calls = [_once(call, device)[:2] for _ in range(3)]
    row = Row.of(case, direction, OURS)
    _record(row, [elapsed for elapsed, _ in calls])
    row.peak_mib = max(peak for _, peak in calls)
    return row


@dataclass
class Bench:
    """Runs cases on one device, and remembers how fast each peer was to skip hopeless runs."""

    device: torch.device
    wanted: tuple[str, ...]
    budget: float
    """Seconds of sampling for each contender and pass."""
    time_limit: float
    memory_limit: float
    _seconds_a_byte: dict[tuple[str, ...], float] = field(default_factory=dict)

    def warm(self, case: Case, direction: str) -> None:
        """Fill torch.compile's disk cache."""
        with self._arguments(case) as args:
            for one in contenders(case, args, tuple(set(self.wanted) & {OURS, *COMPILED})):
                if one.function and not self._obstacle(case, direction, one):
                    step(one.function, args, direction)()

    def measure(self, case: Case, direction: str) -> list[Row]:
        """One row for each contender, measured or skipped."""
        with self._arguments(case) as args:
            return self._measure(case, direction, args)

    def _measure(self, case: Case, direction: str, args: list) -> list[Row]:
        error = _error_measure(case, args, direction)
        rows, calls, samples = {}, {}, {}
        shared: dict = {}
        for one in contenders(case, args, self.wanted):
            row = rows[one.name] = Row.of(case, direction, one.name)
            row.note = self._obstacle(case, direction, one)
            if row.note or not one.function:
                continue
            call = calls[one.name] = step(one.function, args, direction, shared)
            if one.name in COMPILED or one.scratch_bytes < _NEEDS_NO_WARMING:
                call()
            elapsed, row.peak_mib, result = _once(call, self.device)
            row.error = None if one.name in (FLOOR, EUCLIDEAN) else error(result)
            del result
            samples[one.name] = [elapsed]
            if elapsed > _SLOW and one.scratch_bytes:
                self._seconds_a_byte[case.name, direction, one.name] = elapsed / one.scratch_bytes

        fastest = min((samples[name][0] for name in samples if name in PEERS), default=np.inf)
        for name in PEERS:
            if name in calls and samples[name][0] > max(_SLOW, _FAR_BEHIND * fastest):
                del calls[name]
        samples |= interleaved(calls, self.device, self.budget)

        if case.op.floor is None:
            rate = floors.best_product_rate(self.device, case.dtype, torch.get_num_threads())
            products = 3 if direction == BOTH else 1
            samples[FLOOR] = [products * 2 * float(np.prod(case.shape)) / rate]
            rows[FLOOR] = Row.of(case, direction, FLOOR)
            rows[FLOOR].note = f"computed: {products} x product at {rate / 1e9:.0f} GFLOP/s"
        for name, taken in samples.items():
            _record(rows[name], taken)
        return list(rows.values())

    @contextmanager
    def _arguments(self, case: Case) -> Iterator[list]:
        torch.compiler.reset()  # so that no call pays for the guards of earlier shapes
        threads = torch.get_num_threads()
        torch.set_num_threads(1 if case.twist == "one thread" else threads)
        try:
            yield case.inputs(self.device)
        finally:
            torch.set_num_threads(threads)

    def _obstacle(self, case: Case, direction: str, one: Contender) -> str:
        if one.function is None:
            absent = one.name in MODULES and not find_spec(MODULES[one.name])
            return "skipped: not installed" if absent else "skipped: has no such op"
        needed = one.scratch_bytes * (3 if direction == BOTH else 1)
        if needed > (limit := min(self.memory_limit, 0.7 * free_bytes(self.device))):
            return f"skipped: needs about {needed / 2**30:.3g} GiB, limit {limit / 2**30:.3g}"
        pace = self._seconds_a_byte.get((case.name, direction, one.name), 0)
        if one.name not in COMPILED and (expected := pace * one.scratch_bytes) > self.time_limit:
            return f"skipped: needs about {expected:.0f} s a call, limit {self.time_limit:g}"
        return ""
