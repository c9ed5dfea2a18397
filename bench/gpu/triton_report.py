"""Compiles the Triton kernels for GPUs that need not be present, and reads their machine code.

Each case calls the backend as an op would, on tensors with no storage. The launches go through
Triton's own argument handling, so the report shows what a real call compiles.
"""

import argparse
import json
import multiprocessing
import os
import sys
import traceback
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

import torch
import triton
from triton.backends.compiler import GPUTarget
from triton.errors import TritonError

from bench.gpu.sass import Function, disassemble
from hypkern.backends.problem import Needs, Pairs, Side, Softmax
from hypkern.backends.triton.backend import TritonBackend
from hypkern.backends.triton.gpu import Gpu, Grid
from hypkern.backends.triton.language import INTERPRETED
from hypkern.formulas.kernel import KERNELS, Kernel
from hypkern.formulas.rowop import compute_dtype

TARGETS = (80, 86, 90, 120)
SHARED_BYTES = {80: 166_912, 90: 232_448, 100: 232_448}
SMALL_SHARED_BYTES = 101_376
# Instructions a pair on the usual path, on sm_90 at d = 64.
LIMITS = {"softmax": 40, "topk": 15}
# Bytes a thread: the gradient kernels spill. The loops with a limit may not spill at all.
SPILL_ALLOWANCE = 1024
DTYPES = {"f32": torch.float32, "bf16": torch.bfloat16, "f16": torch.float16, "f64": torch.float64}
OPS = ("scores", "softmax", "memo", "pull", "smooth", "dense", "topk", "count")
_UNCOMPILED = "?"


class Row(NamedTuple):
    case: str
    kernel: str
    target: int
    registers: int
    shared: int
    spilled: int
    tensor_core: str
    per_pair: dict[str, float]  # instructions, by path through the loop over tiles


def _empty(*shape: int, dtype: torch.dtype) -> torch.Tensor:
    return torch.empty(shape, dtype=dtype, device="meta")


def _row_case(kernel: Kernel, dtype: torch.dtype, d: int, backend: TritonBackend) -> None:
    def operand(i: int, slot: str) -> Any:
        if slot == "row":
            return _empty(4096, d, dtype=dtype)
        if slot == "value":
            return _empty(4096, dtype=compute_dtype(dtype))
        return 1.0 if i < len(kernel.inputs) else _empty(4096, 1, dtype=compute_dtype(dtype))

    slots = kernel.inputs + kernel.outputs
    backend.launch(kernel, [operand(*each) for each in enumerate(slots)], (4096,))


def _catalogue_case(op: str, dtype: torch.dtype, d: int, backend: TritonBackend, *how: str) -> None:
    """`how` may hold a kind of score, a kind of coordinates, "learned", "mixed" and "few"."""
    wide, queries, items = compute_dtype(dtype), 1 if "few" in how else 512, 1 << 16
    u, v = (
        Side(_empty(1, n, d, dtype=each), _empty(5, 1, n, dtype=wide))
        for n, each in ((queries, dtype), (items, torch.float16 if "mixed" in how else dtype))
    )
    learned = "learned" in how
    number = _empty(dtype=wide) if learned else 1.0
    kind = next((x for x in how if x in ("projected", "neg_dist2", "neg_dist")), "inner")
    bias = _empty(1, items, dtype=wide) if learned else None
    pairs = Pairs(u, v, number, number, bias, kind, "tangent" if "tangent" in how else "ball")
    each, skip = _empty(queries, dtype=wide), _empty(queries, dtype=torch.int64)
    matrix, needs = _empty(1, queries, items, dtype=wide), Needs(True, True, *[learned] * 3)
    memo = _empty(queries, backend.memo_width(d), dtype=wide)
    calls: dict[str, Callable[[], Any]] = {
        "scores": lambda: backend.scores(pairs, matrix),
        "softmax": lambda: backend.softmax(pairs, skip, learned, False),
        "memo": lambda: backend.softmax(pairs, skip, False, True),
        "pull": lambda: backend.gradients(pairs, Softmax(each, each, None, skip, memo), needs),
        "smooth": lambda: backend.gradients(pairs, Softmax(each, each, each, skip, None), needs),
        "dense": lambda: backend.gradients(pairs, matrix, needs),
        "topk": lambda: backend.topk(pairs, 20, skip[:, None] if learned else None),
        "count": lambda: backend.count(pairs, each),
    }
    calls[op]()


def run_case(case: str, backend: TritonBackend) -> None:
    """A case is a row kernel or one of `OPS`, a dtype, d, and then options."""
    name, dtype, d, *how = case.split()
    if name in OPS:
        _catalogue_case(name, DTYPES[dtype], int(d), backend, *how)
    else:
        kernel = next(each for each in KERNELS.values() if each.name == name)
        _row_case(kernel, DTYPES[dtype], int(d), backend)


_SETTINGS = (
    "f32 64",
    "bf16 64",
    "f16 32 neg_dist learned",
    "f64 64 neg_dist2 learned",
    "f32 64 tangent learned",
    "f32 128 learned",
    "bf16 128 learned",
    "f32 300 projected mixed",
    "bf16 1024 learned",
    "f32 3 few",
)
CASES = (
    *(f"{op} {setting}" for setting in _SETTINGS for op in OPS),
    *(f"{kernel.name} f32 64" for kernel in KERNELS.values()),
    *(f"expmap_backward {each}" for each in ("f64 100", "bf16 1024", "f16 1", "f32 5000")),
)


def usual_targets(case: str) -> tuple[int, ...]:
    """Every kernel is compiled for every target. Its other settings are compiled for sm_90 and for
    one of the other targets in turn, which all have the same tiles.
    """
    if case not in CASES[len(OPS) : len(OPS) * len(_SETTINGS)]:
        return TARGETS
    others = [target for target in TARGETS if target != 90]
    return others[CASES.index(case) % len(others)], 90


# Every kernel, dtype and target at least once, and the cases that have limits.
COVERING = (
    ("softmax f32 64", 90),
    ("topk f32 64", 90),
    ("memo bf16 64", 90),
    ("pull f32 64", 86),
    ("dense f32 64 tangent learned", 80),
    ("scores f16 32 neg_dist learned", 120),
    ("count f32 300 projected mixed", 80),
    ("mobius_add f64 100", 90),
    ("dist_backward bf16 1024", 86),
)


class _Driver:
    """Stands in for the CUDA driver, with a target as the number of the device."""

    def __init__(self, target: int) -> None:
        self.target = target

    def get_current_device(self) -> int:
        return self.target

    def get_current_stream(self, device: int) -> int:
        return 0

    def get_current_target(self) -> GPUTarget:
        return GPUTarget("cuda", self.target, 32)


class Compiler(Gpu):
    """A device on which a launch only compiles. It keeps each kernel with its last argument."""

    def __init__(self, target: int) -> None:
        super().__init__(0, target, 132)
        self.compiled: dict[str, tuple[Any, Any]] = {}

    def launch(self, kernel: Any, grid: Grid, args: Sequence[Any], **options: Any) -> None:
        driver = triton.runtime.driver
        before = driver._active
        driver.set_active(_Driver(self.capability))
        try:
            found = kernel.run(*args, grid=grid, warmup=True, **options)
        finally:
            driver.set_active(before)
        self.compiled[found.hash] = found, args[-1]


def _per_pair(function: Function, plan: Any, threads: int) -> dict[str, float]:
    """The loops with a product are the usual variant's and the longer one of the general."""
    if not hasattr(plan, "depth") or plan.d > plan.depth or not function.tensor_core:
        return {}
    loops = [loop for loop in function.loops() if loop.opcodes[function.tensor_core]]
    loops.sort(key=lambda loop: loop.longest)
    pairs = plan.height * plan.width / threads
    found = {}
    for name, loop in zip(("usual", "general"), loops, strict=False):
        found[name] = round(loop.shortest / pairs, 1)
        if function.name == "screen_kernel" and plan.kind != "projected":
            found[f"{name}, crowded"] = round(loop.longest / pairs, 1)
    return found


def measure(case: str, target: int) -> list[Row]:
    """A row for each kernel that a case launches, or one that says that it does not compile."""
    if INTERPRETED:
        raise RuntimeError("kernels cannot be compiled while TRITON_INTERPRET is set")
    compiler, rows = Compiler(target), []
    try:
        run_case(case, TritonBackend(lambda _: compiler))
    except (RuntimeError, TritonError):
        traceback.print_exc()
        return [Row(case, _UNCOMPILED, target, 0, 0, 0, "", {})]
    for kernel, plan in compiler.compiled.values():
        (function,) = disassemble(kernel.asm["cubin"])
        name, threads = function.name.removesuffix("_kernel"), 32 * kernel.metadata.num_warps
        usage = function.registers, kernel.metadata.shared, function.spilled, function.tensor_core
        rows.append(Row(case, name, target, *usage, _per_pair(function, plan, threads)))
    return rows


def faults(row: Row) -> list[str]:
    """The limits that a kernel breaks."""
    op, dtype, d, *how = row.case.split()
    sweeps = row.kernel in ("scores", "sums", "seed", "screen")
    is_limited = sweeps and row.kernel != "seed" and op in LIMITS
    is_limited &= (row.target, d, how) == (90, "64", [])
    found = ["does not compile"] if row.kernel == _UNCOMPILED else []
    if row.shared > SHARED_BYTES.get(row.target, SMALL_SHARED_BYTES):
        found.append(f"{row.shared} bytes of shared memory")
    if row.spilled > (0 if is_limited else SPILL_ALLOWANCE):
        found.append(f"{row.spilled} bytes spilled")
    if sweeps and dtype != "f64" and not row.tensor_core:
        found.append("no tensor cores")
    if is_limited and row.per_pair["usual"] > LIMITS[op]:
        found.append(f"more than {LIMITS[op]} instructions a pair")
    return found


def line(row: Row) -> str:
    paths = "; ".join(f"{path} {count}" for path, count in row.per_pair.items())
    return (
        f"{row.case:<38} {row.kernel:<12} sm_{row.target:<4} {row.registers:>4} {row.shared:>7} "
        f"{row.spilled:>5}  {row.tensor_core:<7} {paths}"
        + "".join(f"  FAULT: {fault}" for fault in faults(row))
    ).rstrip()


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--covering", action="store_true", help="only the tests' subset")
    parser.add_argument("--target", type=int, nargs="+", help="such as 90, for every case")
    parser.add_argument("--match", default="", help="only the cases that hold this text")
    parser.add_argument("--case", nargs="+", default=CASES, help='such as "topk bf16 256"')
    parser.add_argument("--json", type=Path, help="also write the rows to this file")
    parser.add_argument("--jobs", type=int, default=min(os.cpu_count() or 1, 16), help="processes")
    options = parser.parse_args(argv)
    every = [(case, x) for case in options.case for x in options.target or usual_targets(case)]
    print(f"{'case':<38} {'kernel':<12} target  regs  shared spill  product instructions a pair")
    rows = []
    with ProcessPoolExecutor(options.jobs, multiprocessing.get_context("spawn")) as pool:
        jobs = [
            pool.submit(measure, case, target)
            for case, target in (COVERING if options.covering else every)
            if options.match in case and target in (options.target or TARGETS)
        ]
        for row in (row for job in jobs for row in job.result()):
            print(line(row), flush=True)
            rows.append(row)
    if options.json:
        options.json.write_text(json.dumps([row._asdict() for row in rows]), encoding="utf-8")
    return int(any(map(faults, rows)))


if __name__ == "__main__":
    sys.exit(main())
