"""Compile what the public ops launch for GPUs that need not be present, and read the machine code.

It prints each kernel's resources, and fails if one does not compile or breaks a limit.
"""

import argparse
import multiprocessing
import operator
import re
import sys
from collections.abc import Sequence
from typing import NamedTuple

import triton

from bench.gpu import CORES, calls
from bench.gpu.capture import Kernel, capture, in_parallel
from bench.gpu.sass import Function, disassemble

TARGETS = (90, 80, 86, 120)
SHARED_BYTES = {80: 166_912, 90: 232_448, 100: 232_448}
SMALL_SHARED_BYTES = 101_376
# For each call on sm_90, its main kernel and the most instructions per pair on that loop's cheapest
# and dearest paths. A trained model's rows take the cheapest in nearly every tile, and rows near
# the origin add a series to it. tests/kernels checks that few pairs of either are deferred.
LIMITS = {
    "poincare_score": ("scores", 23, 40),
    "poincare_cross_entropy grad=all": ("sums", 44, 71),
    "poincare_cross_entropy dtype=bfloat16 grad=all": ("sums", 38, 66),
    "poincare_rank": ("compare", 25, 46),
    "Catalogue.topk": ("filter", 10, 10),
}
LOOP_SPILLS = 16  # loads and stores of spilled registers in those loops
SPILL_ALLOWANCE = 1024  # bytes a thread, in any kernel

# What CI compiles: every kernel on sm_90, and one op on each other target.
QUICK = {
    90: [
        *LIMITS,
        "poincare_cross_entropy bias label_smoothing=0.1 coords=tangent grad=all",
        "poincare_score c scale dtype=bfloat16 grad=u",
        "poincare_rank exclude bias coords=tangent",
        "dist dtype=float64 d=100 grad=all",
    ],
    80: ["poincare_rank d=300 score=projected item_dtype=float16"],
    86: ["poincare_cross_entropy grad=v"],
    120: ["poincare_score dtype=float16 d=32 score=neg_dist c scale bias"],
}

# The first product in a kernel scores a tile, so its result has an entry for each pair.
_PRODUCT = re.compile(r"tt\.dot .*-> tensor<(\d+)x(\d+)x(\w+)>")


class Row(NamedTuple):
    calls: list[str]
    kernel: str
    target: int
    registers: int
    shared: int
    spilled: int
    product: str  # its result's type, such as f32, if the kernel has a matrix product
    tensor_core: str
    # For each loop with a product, the instructions a pair on its cheapest and dearest path.
    per_pair: list[tuple[float, float]]
    loop_spills: int = 0  # loads and stores of spilled registers in those loops


def calls_for(target: int) -> list[str]:
    """sm_90 takes every call. The other targets have the same tiles, and share the settings out."""
    if target == 90 or target not in TARGETS:
        return [*LIMITS, *calls.usual_calls(), *calls.every_tile()]
    others = TARGETS[1:]
    return [*calls.SWEEPS, *calls.every_tile()[others.index(target) :: len(others)]]


def _per_pair(function: Function, pairs: float) -> list[tuple[float, float]]:
    loops = (loop for loop in function.loops() if loop.opcodes[function.tensor_core])
    return sorted((round(x.shortest / pairs, 1), round(x.longest / pairs, 1)) for x in loops)


def measure(kernel: Kernel) -> Row:
    compiled = kernel.compile()
    (function,) = disassemble(compiled.asm["cubin"])
    product, per_pair = "", []
    if found := _PRODUCT.search(compiled.asm["ttir"]):
        threads, product = 32 * compiled.metadata.num_warps, found[3]
        per_pair = _per_pair(function, int(found[1]) * int(found[2]) / threads)
    usage = function.registers, compiled.metadata.shared, function.spilled
    where = kernel.calls, kernel.name.removesuffix("_kernel"), kernel.target.arch
    loops = [loop for loop in function.loops() if loop.opcodes[function.tensor_core]]
    spills = sum(loop.opcodes["LDL"] + loop.opcodes["STL"] for loop in loops)
    return Row(*where, *usage, product, function.tensor_core, per_pair, spills)


def _kernel_faults(row: Row) -> list[str]:
    found = []
    if row.shared > SHARED_BYTES.get(row.target, SMALL_SHARED_BYTES):
        found.append(f"{row.shared} bytes of shared memory")
    if row.spilled > SPILL_ALLOWANCE:
        found.append(f"{row.spilled} bytes spilled")
    if row.product not in ("", "f64") and not row.tensor_core:
        found.append("a product without tensor cores")
    return found


def faults(rows: Sequence[Row]) -> list[str]:
    """The limits that the kernels of one target break."""
    found = [f"{row.kernel} in {row.calls[0]!r}: {x}" for row in rows for x in _kernel_faults(row)]
    for call, (kernel, *limits) in LIMITS.items():
        own = [row for row in rows if call in row.calls and row.target == 90]
        main = [row for row in own if row.kernel == kernel]
        within = [x.per_pair and all(map(operator.le, x.per_pair[0], limits)) for x in main]
        if own and not (main and all(within)):
            found.append(f"{call!r} has no {kernel} loop within {limits} instructions per pair")
        if any(row.loop_spills > LOOP_SPILLS for row in main):
            found.append(f"{call!r} spills in its main loop")
    return found


def _line(row: Row) -> str:
    loops = "; ".join(f"{cheapest} to {dearest}" for cheapest, dearest in row.per_pair)
    usage = f"{row.registers:>5} {row.shared:>7} {row.spilled:>6}"
    return f"  {row.kernel:<16} {usage}  {row.tensor_core:<8} {loops}".rstrip()


def report(wanted: Sequence[str], target: int, jobs: int) -> int:
    """Print each kernel under the first call that launches it. Give the number of faults."""
    print(f"\nTriton {triton.__version__}, sm_{target}")
    print(f"  {'kernel':<16}  regs  shared  spill  product  instructions a pair", flush=True)
    kernels, rows, found, heading = capture(wanted, target), [], [], ""
    for kernel, (row, error) in zip(kernels, in_parallel(measure, kernels, jobs), strict=True):
        if row is None:
            found.append(f"{kernel.name} in {kernel.calls[0]!r} does not compile:\n{error}")
            continue
        if row.calls[0] != heading:
            print(heading := row.calls[0])
        print(_line(row), flush=True)
        rows.append(row)
    found += faults(rows)
    for fault in found:
        print("FAULT:", fault)
    return len(found)


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="python -m bench.gpu.triton_report", description=__doc__)
    add = parser.add_argument
    add("--target", type=int, nargs="+", default=TARGETS, help="%(default)s")
    add("--jobs", type=int, default=CORES, help="processes (%(default)s)")
    choice = parser.add_mutually_exclusive_group().add_argument
    choice("--quick", action="store_true", help="only the calls that CI compiles")
    choice("--call", nargs="+", help='such as "poincare_topk d=256"; see bench/gpu/calls.py')
    args = parser.parse_args(argv)

    def report_and_exit(target: int) -> None:
        wanted = args.call or (QUICK.get(target, QUICK[90]) if args.quick else calls_for(target))
        sys.exit(1 if report(wanted, target, args.jobs) else 0)

    failed = False
    for target in args.target:  # each in a process of its own, which `capture` needs
        process = multiprocessing.get_context("fork").Process(None, report_and_exit, args=[target])
        process.start()
        process.join()
        failed |= process.exitcode != 0
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
