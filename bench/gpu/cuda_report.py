"""Registers, spills and hot loops of the CUDA kernels: `python -m bench.gpu.cuda_report`."""

import argparse
import re
import runpy
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from bench.gpu.sass import Function, disassemble
from bench.report import markdown

ROOT = Path(__file__).parents[2]
BUILD = runpy.run_path(str(ROOT / "setup.py"))
SOURCES = sorted(x for x in (ROOT / "csrc" / "cuda").glob("*.cu") if x.stem != "version")
TARGETS = (75, 90)

# The pairs that a lane takes in one turn of a kernel's main loop, and the most instructions that
# each may cost in float32.
_HOT_LOOPS = {"logits": (4, 100), "filter": (4, 140), "backward": (4, 230), "softmax": (16, 30)}
_MOST_REGISTERS = {"float": 200, "double": 255}
_MOST_SPILLED = {"float": 64, "double": 512}  # bytes; the assembler trades a few for occupancy


class Row(NamedTuple):
    kernel: str
    formula: str
    precision: str
    target: int
    registers: int
    shared: int
    spilled: int
    per_pair: float | None  # instructions on the cheapest path through the main loop


def _main_loop(function: Function) -> int:
    """Instructions on its cheapest path. BRA.DIV has no guard, but jumps only if lanes diverge."""
    code = [
        each._replace(conditional=True) if each.opcode == "BRA.DIV" else each
        for each in function.instructions
    ]
    loops = function._replace(instructions=code).loops()
    return max(loop.shortest for loop in loops if loop.opcodes["LDG"])


def _row(function: Function, name: str, target: int) -> Row:
    found = re.search(r"(\w+)_kernel<(?:(?:kernels::)?(\w+), )?(float|double)>", name)
    assert found, f"{name} is not named like a kernel"
    kernel, formula, precision = found.groups("")
    per_pair = None
    if kernel in _HOT_LOOPS:
        per_pair = _main_loop(function) / _HOT_LOOPS[kernel][0]
    used = (function.registers, function.static_shared, function.spilled)
    return Row(kernel, formula, precision, target, *used, per_pair)


def measure(source: Path, target: int) -> Iterator[Row]:
    """Compile one file as the build does, and describe each of its kernels."""
    with tempfile.TemporaryDirectory() as folder:
        cubin = Path(folder, "kernels.cubin")
        command = [BUILD["NVCC"], *BUILD["CUDA_FLAGS"], f"-arch=sm_{target}", "-cubin"]
        subprocess.run([*command, source, "-o", cubin], check=True)
        functions = disassemble(cubin.read_bytes())
    names = subprocess.check_output(["c++filt", *(each.name for each in functions)], text=True)
    for function, name in zip(functions, names.splitlines(), strict=True):
        yield _row(function, name, target)


def faults(row: Row) -> list[str]:
    """The limits that a kernel exceeds."""
    limits: dict[str, tuple[float, int]] = {
        "registers": (row.registers, _MOST_REGISTERS[row.precision]),
        "bytes of shared memory": (row.shared, 0),
        "spilled bytes": (row.spilled, _MOST_SPILLED[row.precision]),
    }
    if row.per_pair is not None and row.precision == "float":
        limits["instructions a pair"] = row.per_pair, _HOT_LOOPS[row.kernel][1]
    name = f"{row.kernel} {row.formula} in {row.precision} for sm_{row.target}"
    return [f"{name}: {x} {what}, over {most}" for what, (x, most) in limits.items() if x > most]


def main(argv: Sequence[str] | None = None) -> int:
    """Print the table; fail if a kernel exceeds a limit."""
    parser = argparse.ArgumentParser(prog="python -m bench.gpu.cuda_report", description=__doc__)
    parser.add_argument("--target", nargs="+", type=int, default=TARGETS, help="%(default)s")
    targets = parser.parse_args(argv).target
    if BUILD["NVCC"] is None:
        parser.error("nvcc is neither on the PATH nor under CUDA_HOME")
    rows = sorted(row for target in targets for each in SOURCES for row in measure(each, target))
    lines = [[*map(str, row[:-1]), f"{row.per_pair:.0f}" if row.per_pair else ""] for row in rows]
    print(markdown([*Row._fields[:-1], "instructions a pair"], lines))
    found = [fault for row in rows for fault in faults(row)]
    print("", *found or [f"All {len(rows)} kernels keep their limits."], sep="\n")
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
