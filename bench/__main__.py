"""Time hypkern's ops beside their peers and lower bounds: `python -m bench`."""

import os

if __name__ == "__main__":
    # hypkern asks for huge pages for its large results. This makes torch do so for every contender.
    os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")  # torch reads it at its first allocation

import argparse
import sys
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path

import torch

from bench.harness import cases, results, unseen
from bench.harness.cases import BOTH, FORWARD, GROUPS, OPS, STATEFUL, Shape
from bench.harness.contenders import BOUND, EUCLIDEAN, OURS, PEERS, PREPARED, USUAL_PEERS
from bench.harness.inputs import VARIANTS
from bench.harness.measure import Bench
from bench.harness.timing import default_device
from bench.report import comparison, figure

_SHORT_NAMES = {name.removeprefix("poincare_"): [name] for name in OPS}
_NAMES = GROUPS | _SHORT_NAMES | {name: [name] for name in OPS}


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="python -m bench",
        description="Time hypkern's ops beside their peers and lower bounds.",
        epilog=f"OP is one of {', '.join(GROUPS | _SHORT_NAMES)}. "
        "OMP_NUM_THREADS sets the CPU threads, and HYPKERN_BACKEND the backend.",
    )
    add, both, peers = parser.add_argument, (FORWARD, BOTH), (*USUAL_PEERS, EUCLIDEAN)
    add("--op", nargs="+", choices=_NAMES, default=OPS, metavar="OP", help="default: all")
    add("--size", nargs="+", choices=cases.PRESETS, default=cases.DEFAULT_PRESETS)
    add("--shape", nargs="+", type=Shape.parse, default=[], help="ROWSxD or ROWSxITEMSxD")
    add("--peer", nargs="*", choices=(*peers, "keops", "all"), default=peers, help="may be empty")
    add("--pass", dest="passes", nargs="+", choices=both, default=both)
    add("--dtype", choices=("float32", "float64", "bfloat16", "float16"), default="float32")
    add("--variant", choices=VARIANTS, default="", help="how the inputs differ from the usual ones")
    add("--unseen", action="store_true", help="run the cases that the kernels were not tuned on")
    add("--device", type=torch.device, default=default_device())
    add("--seconds", type=float, default=0.15, help="sampling time per contender (%(default)s)")
    add("--time-limit", type=float, default=4.0, help="seconds per call of an eager peer (4)")
    add("--memory-limit", type=float, help="GiB for a peer (8 on a CPU; at most 70%% of the free)")
    add("--out", type=Path, default=results.OWN / "ops.csv", help="merged into (%(default)s)")
    mode = parser.add_mutually_exclusive_group().add_argument
    mode("--warm", action="store_true", help="only fill torch.compile's disk cache")
    mode("--report", action="store_true", help="only print and plot what the CSV holds")
    return parser


def main(argv: list[str] | None = None) -> None:
    """Run the chosen cases, saving each as it ends, then print the table and draw the plot."""
    parser = _parser()
    args = parser.parse_args(argv)
    names = list(dict.fromkeys(name for given in args.op for name in _NAMES[given]))
    if not find_spec("geoopt"):  # hypkern's training steps run through its drop-in for geoopt
        names = [name for name in names if name == "nearest" or name not in STATEFUL]
    chosen = cases.select(names, args.size, args.shape, getattr(torch, args.dtype), args.variant)
    if args.unseen:
        chosen = [case for case in unseen.cases() if case.name in names]
    work = [(case, p) for case in chosen for p in case.passes if p in args.passes]
    if not work:
        parser.error("none of the chosen ops has that size, shape or pass")

    gib = args.memory_limit or (8 if args.device.type == "cpu" else float("inf"))
    wanted = (OURS, PREPARED, BOUND, *((*PEERS, EUCLIDEAN) if "all" in args.peer else args.peer))
    bench = Bench(args.device, wanted, args.seconds, args.time_limit, gib * 2**30)
    if args.warm:
        for done, (case, direction) in enumerate(work, 1):
            bench.warm(case, direction)
            print(f"[{done}/{len(work)}] {case.name} {case.shape} {direction}", file=sys.stderr)
        return

    where = results.setting(args.device)
    for done, (case, direction) in enumerate([] if args.report else work, 1):
        rows = results.merge(args.out, bench.measure(case, direction), where)
        times = ", ".join(f"{r.contender} {figure(r.median_ms) or 'skipped'}" for r in rows)
        what = f"{case.name} {rows[0].label} {direction}"
        print(f"[{done}/{len(work)}] {what}: {times}", file=sys.stderr)

    here = where["hardware"], where["backend"]
    rows = [row for row in results.read(args.out) if (row.hardware, row.backend) == here]
    stored = {one.ours.case: one for one in comparison.compare(rows)}
    keys = (replace(results.Row.of(case, p, OURS), **where).case for case, p in work)
    asked = [stored[key] for key in keys if key in stored]
    if not asked:
        parser.error(f"{args.out} holds none of these cases for {where['hardware']}")
    print(comparison.table(asked))
    comparison.plot(list(stored.values()), args.out.with_suffix(".png"))


if __name__ == "__main__":
    main()
