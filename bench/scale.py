"""Memory and time of the streaming ops as the catalogue grows: `python -m bench.scale`."""

import argparse
import sys
from pathlib import Path

import torch

from bench import results
from bench.cases import OPS, Case, Shape
from bench.measure import sample_alone
from bench.report import figure, markdown
from bench.timing import default_device

MEMORY_BOUND_MIB = 200
_STREAMING = ("poincare_cross_entropy", "poincare_topk", "poincare_rank")
_SHAPES = {
    "memory": [Shape(1024, 2_000_000, 32)],
    "linear": [Shape(128, items, 32) for items in (100_000, 1_000_000, 3_000_000, 10_000_000)],
}


def main(argv: list[str] | None = None) -> int:
    """Print and save the figures; fail if an op exceeds the memory bound."""
    parser = argparse.ArgumentParser(prog="python -m bench.scale", description=__doc__)
    parser.add_argument(
        "study", choices=_SHAPES, help="memory: 1024x2000000x32; linear: up to 10M items"
    )
    parser.add_argument("--shape", nargs="+", type=Shape.parse, help="ROWSxITEMSxD, in their place")
    parser.add_argument("--device", type=torch.device, default=default_device())
    parser.add_argument("--out", type=Path, default=results.FOLDER / "scale.csv")
    args = parser.parse_args(argv)

    where, lines, over = results.setting(args.device), [], []
    for name in _STREAMING:
        for shape in args.shape or _SHAPES[args.study]:
            direction = OPS[name].passes[-1]
            row, gradients_mib = sample_alone(Case(name, shape), direction, args.device)
            results.merge(args.out, [row], where)
            assert row.median_ms is not None and row.peak_mib is not None
            extra = max(row.peak_mib - gradients_mib, 0)
            pace = 1e6 * row.median_ms / (shape.rows * shape.items)
            lines.append([name, str(shape), direction, *map(figure, (row.median_ms, pace, extra))])
            print(*lines[-1], file=sys.stderr)
            if args.study == "memory" and extra > MEMORY_BOUND_MIB:
                over.append(name)

    print(f"{where['hardware']}; backend {where['backend']}; {where['versions']}.\n")
    header = ["op", "shape", "pass", "ms", "ns a pair", "MiB beyond inputs and gradients"]
    print(markdown(header, lines))
    if over:
        print(f"\nOver the bound of {MEMORY_BOUND_MIB} MiB: {', '.join(over)}")
    return 1 if over else 0


if __name__ == "__main__":
    sys.exit(main())
