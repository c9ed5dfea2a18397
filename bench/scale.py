"""Memory and time of the streaming ops as the catalogue grows: `python -m bench.scale`."""

import argparse
import sys
from pathlib import Path

import torch

from bench.harness import results
from bench.harness.cases import BOTH, Case, Shape
from bench.harness.contenders import OURS
from bench.harness.measure import once, our_step
from bench.harness.timing import default_device
from bench.report import figure, markdown

MEMORY_BOUND_MIB = 200
_STREAMING = ("poincare_cross_entropy", "poincare_topk", "poincare_rank")
_SHAPES = {
    "memory": [Shape(1024, 2_000_000, 32)],
    "linear": [Shape(128, items, 32) for items in (100_000, 1_000_000, 3_000_000, 10_000_000)],
}


def _measure(case: Case, device: torch.device) -> results.Row:
    """The peak is the largest of all calls, the first included, so kept workspaces count."""
    direction = case.passes[-1]
    our_step(Case(case.name, case.shape._replace(items=1000)), direction, device)()
    call = our_step(case, direction, device)
    times, peaks = zip(*(once(call, device)[:2] for _ in range(3)), strict=True)
    row = results.Row.of(case, direction, OURS).record(list(times))
    row.peak_mib = max(peaks)
    return row


def extra_mib(row: results.Row) -> float:
    """The peak less the float32 gradients of both sides."""
    queries, items, d = Shape.parse(row.shape)
    gradients = 4 * (queries + items) * d / 2**20 if row.direction == BOTH else 0
    return max((row.peak_mib or 0) - gradients, 0)


def table(rows: list[results.Row]) -> str:
    lines = []
    for row in sorted(rows, key=lambda row: (row.op, Shape.parse(row.shape))):
        queries, items, _ = Shape.parse(row.shape)
        pace = 1e6 * (row.median_ms or 0) / (queries * items)
        cells = [figure(row.median_ms), figure(pace), f"{extra_mib(row):.0f}"]
        lines.append([f"`{row.op}`", row.shape.replace("x", "×"), *cells])
    return markdown(["op", "shape", "ms", "ns per pair", "MiB beyond inputs and gradients"], lines)


def main(argv: list[str] | None = None) -> int:
    """Print and save the figures; fail if an op exceeds the memory bound."""
    parser = argparse.ArgumentParser(prog="python -m bench.scale", description=__doc__)
    parser.add_argument(
        "study", choices=_SHAPES, help="memory: 1024x2000000x32; linear: up to 10M items"
    )
    parser.add_argument("--shape", nargs="+", type=Shape.parse, help="ROWSxITEMSxD, in their place")
    parser.add_argument("--device", type=torch.device, default=default_device())
    parser.add_argument("--out", type=Path, default=results.OWN / "scale.csv")
    args = parser.parse_args(argv)

    where, rows = results.setting(args.device), []
    for name in _STREAMING:
        for shape in args.shape or _SHAPES[args.study]:
            row = _measure(Case(name, shape), args.device)
            rows += results.merge(args.out, [row], where)
            print(name, shape, figure(row.median_ms), "ms", file=sys.stderr)

    print(f"{where['hardware']}; backend {where['backend']}; {where['versions']}.\n")
    print(table(rows))
    over = [r.op for r in rows if args.study == "memory" and extra_mib(r) > MEMORY_BOUND_MIB]
    if over:
        print(f"\nOver the bound of {MEMORY_BOUND_MIB} MiB: {', '.join(over)}")
    return 1 if over else 0


if __name__ == "__main__":
    sys.exit(main())
