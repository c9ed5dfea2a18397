"""Time hypkern's ops beside their peers and floors: `python -m bench`."""

import argparse
import sys
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path

import torch

from bench.harness import cases, results, survey
from bench.harness.cases import BLOCKS, BOTH, FORWARD, OPS, ROW_OPS, STEPS, Shape
from bench.harness.contenders import EUCLIDEAN, FLOOR, OURS, PEERS, PREPARED, USUAL_PEERS
from bench.harness.measure import Bench
from bench.harness.timing import default_device
from bench.harness.variants import TWISTS
from bench.report import comparison as report

_GROUPS = {
    "rows": list(ROW_OPS),
    "catalogue": [name for name in OPS if name not in ROW_OPS | BLOCKS],
    "blocks": list(BLOCKS),
}
_SHORT_NAMES = {name.removeprefix("poincare_"): [name] for name in OPS}
_NAMES = _GROUPS | _SHORT_NAMES | {name: [name] for name in OPS}


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="python -m bench",
        description="Time hypkern's ops beside their peers and floors. "
        "OMP_NUM_THREADS sets the CPU threads, and HYPKERN_BACKEND the backend.",
    )
    add = parser.add_argument
    add(
        "--op",
        nargs="+",
        choices=_NAMES,
        default=list(OPS),
        metavar="OP",
        help=f"{', '.join(_GROUPS | _SHORT_NAMES)} (default: all)",
    )
    add(
        "--size",
        nargs="+",
        choices=cases.PRESETS,
        default=cases.DEFAULT_PRESETS,
        help=f"default: {' '.join(cases.DEFAULT_PRESETS)}",
    )
    add(
        "--shape",
        nargs="+",
        type=Shape.parse,
        default=[],
        help="ROWSxD or ROWSxITEMSxD, in place of --size",
    )
    add(
        "--peer",
        nargs="*",
        choices=(*PEERS, EUCLIDEAN, "all"),
        default=(*USUAL_PEERS, EUCLIDEAN),
        help="default: all but keops; with no name, only hypkern and the floor run",
    )
    add("--pass", dest="passes", nargs="+", choices=(FORWARD, BOTH), default=(FORWARD, BOTH))
    add("--dtype", choices=("float32", "float64", "bfloat16", "float16"), default="float32")
    add("--twist", choices=TWISTS, default="", help="how the calls differ from the usual ones")
    add(
        "--survey",
        action="store_true",
        help="the cases of bench/survey.py, in place of --size, --shape, --dtype and --twist",
    )
    add("--device", type=torch.device, default=default_device())
    add("--seconds", type=float, default=0.15, help="sampling time a contender (%(default)s)")
    add(
        "--time-limit",
        type=float,
        default=4.0,
        metavar="SECONDS",
        help="skip an eager peer whose call would take longer (%(default)s)",
    )
    add(
        "--memory-limit",
        type=float,
        metavar="GIB",
        help="skip a peer that would need more (8 on a CPU; at most 70%% of what is free)",
    )
    add(
        "--out",
        type=Path,
        default=results.OWN / "ops.csv",
        help="the CSV to merge into (%(default)s); the plot goes beside it",
    )
    mode = parser.add_mutually_exclusive_group().add_argument
    mode("--warm", action="store_true", help="only fill torch.compile's disk cache")
    mode("--report", action="store_true", help="only print and plot what the CSV holds")
    return parser


def main(argv: list[str] | None = None) -> None:
    """Run the chosen cases, saving each as it ends, then print the table and draw the plot."""
    parser = _parser()
    args = parser.parse_args(argv)
    names = list(dict.fromkeys(name for given in args.op for name in _NAMES[given]))
    chosen = cases.select(names, args.size, args.shape, getattr(torch, args.dtype), args.twist)
    if args.survey:
        chosen = [case for case in survey.cases() if case.name in names]
    if not find_spec("geoopt"):
        chosen = [case for case in chosen if case.name not in STEPS]
    work = [(case, p) for case in chosen for p in case.op.passes if p in args.passes]
    if not work:
        parser.error("none of the chosen ops has that size, shape or pass")

    gib = args.memory_limit or (8 if args.device.type == "cpu" else float("inf"))
    wanted = (OURS, PREPARED, FLOOR, *((*PEERS, EUCLIDEAN) if "all" in args.peer else args.peer))
    bench = Bench(args.device, wanted, args.seconds, args.time_limit, gib * 2**30)
    if args.warm:
        for done, (case, direction) in enumerate(work, 1):
            bench.warm(case, direction)
            print(f"[{done}/{len(work)}] {case.name} {case.shape} {direction}", file=sys.stderr)
        return

    where = results.setting(args.device)
    for done, (case, direction) in enumerate([] if args.report else work, 1):
        rows = results.merge(args.out, bench.measure(case, direction), where)
        times = ", ".join(f"{r.contender} {report.figure(r.median_ms) or 'skipped'}" for r in rows)
        what = f"{case.name} {rows[0].label} {direction}"
        print(f"[{done}/{len(work)}] {what}: {times}", file=sys.stderr)

    stored = {one.ours.case: one for one in report.compare(results.read(args.out))}
    keys = (replace(results.Row.of(case, p, OURS), **where).case for case, p in work)
    asked = [stored[key] for key in keys if key in stored]
    if not asked:
        parser.error(f"{args.out} holds none of these cases for {where['hardware']}")
    print(report.table(asked))
    alike = [
        one
        for one in stored.values()
        if (one.ours.hardware, one.ours.backend) == (where["hardware"], where["backend"])
    ]
    report.plot(alike, args.out.with_suffix(".png"))


if __name__ == "__main__":
    main()
