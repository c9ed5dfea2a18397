"""The manual's tables. Each is a function here, and a page names it with its arguments."""

import csv
from collections.abc import Callable
from functools import cache
from statistics import fmean, geometric_mean

from bench import cliffs, commands, reading, scale, workloads
from bench.harness import results
from bench.harness.cases import BOTH, FORWARD, GROUPS, OPS
from bench.harness.contenders import EUCLIDEAN, OURS, PREPARED
from bench.harness.inputs import VARIANTS
from bench.report import figure, markdown
from bench.report.comparison import Comparison, compare
from bench.studies import report as studies
from bench.studies import rivals

_GAPS = 12
_HEADLINE_SHAPE = "256x100000x64"
_HEADLINE = {
    "score": ("poincare_score", FORWARD),
    "loss and gradients": ("poincare_cross_entropy", BOTH),
    "top-20": ("poincare_topk", FORWARD),
}
_PEER_NAMES = {"compiled": "`torch.compile`", "chunked": "`torch.compile`, in chunks"}


def _saved(name: str) -> list[results.Row]:
    """The rows of a file from the machine that wrote to it last."""
    rows = results.read(results.FOLDER / f"{name}.csv")
    newest = max(rows, key=lambda row: row.run)
    return [row for row in rows if (row.hardware, row.backend) == (newest.hardware, newest.backend)]


def _records(name: str) -> list[dict[str, str]]:
    return list(csv.DictReader((results.FOLDER / f"{name}.csv").read_text("utf-8").splitlines()))


@cache
def _cases(*files: str) -> list[Comparison]:
    rows = [row for name in files or ("ops", "layers", "unseen") for row in _saved(name)]
    return [one for one in compare(rows) if one.fastest_peer]


def _label(one: Comparison) -> str:
    backward = ", with backward" if one.ours.direction == BOTH else ""
    return one.ours.label.replace("x", "×") + backward


def _speed_up(one: Comparison) -> str:
    return f"**{one.speed_up:.1f}**" if one.verdict == "MISSED" else f"{one.speed_up:.1f}"


def headline_cases() -> dict[str, Comparison]:
    found = {(x.ours.op, x.ours.direction, x.ours.label): x for x in _cases("ops")}
    return {title: found[*key, _HEADLINE_SHAPE] for title, key in _HEADLINE.items()}


def _peer_name(one: Comparison) -> str:
    return _PEER_NAMES.get(one.fastest_peer, one.fastest_peer)


def headline() -> str:
    """The README's figures, each beside its rival's."""
    cases, lines = headline_cases(), []
    for title, one in cases.items():
        ours, rival = (f"{figure(one.ms(name))} ms" for name in (OURS, one.fastest_peer))
        lines.append([f"Time: {title}", ours, f"{rival} ({_peer_name(one)})"])
    for family, title in (("catalogue", "ops on a catalogue"), ("rows", "ops on single points")):
        mean = geometric_mean(x.speed_up for x in _cases("ops") if x.ours.op in GROUPS[family])
        lines.append([f"Mean speed-up: {title}", f"{mean:.1f}×", "1× (the fastest in each case)"])
    loss = cases["loss and gradients"]
    peak = [f"{figure(loss.rows[name].peak_mib)} MiB" for name in (OURS, loss.fastest_peer)]
    lines.append(["Peak memory: loss and gradients", peak[0], f"{peak[1]} ({_peer_name(loss)})"])
    [close] = (row for row in _records("errors") if (row["op"], row["points"]) == ("dist", "close"))
    title = "Relative error: distance of close points"
    lines.append([title, close["hypkern, 32"], f"{close['geoopt, 32']} (geoopt)"])
    runs = [run for run in _records("evidence") if run["label"] == "Beauty"]
    ours, rival = (
        f"{fmean(float(run[f'{who} ndcg@10']) for run in runs):.4f}" for who in ("served", "rival")
    )
    rival += f" ({runs[0]['rival']}, the best simple rule)"
    lines.append(["phgr's NDCG@10 on Amazon Beauty (higher is better)", ours, rival])
    return markdown(["Measure", "hypkern", "Rival"], lines)


def machine(*files: str) -> str:
    newest = max((one.ours for one in _cases(*files)), key=lambda row: row.run)
    backend = f"backend `{newest.backend}`; huge pages for {newest.huge_pages}"
    return f"{newest.hardware}; {backend}; {newest.versions}."


def _summary_cells(group: list[Comparison]) -> list[str]:
    worst = min(group, key=lambda one: one.speed_up)
    means = [geometric_mean(getattr(x, name) for x in group) for name in ("speed_up", "over_bound")]
    met = f"{sum(one.verdict != 'MISSED' for one in group)} of {len(group)}"
    return [f"{means[0]:.1f}", f"{worst.speed_up:.2f}", _label(worst), f"{means[1]:.1f}", met]


def summary(*files: str) -> str:
    """Each op over all its cases in these files."""
    groups = {f"`{op}`": [one for one in _cases(*files) if one.ours.op == op] for op in OPS}
    groups["all"] = _cases(*files)
    lines = [[name, *_summary_cells(group)] for name, group in groups.items() if group]
    header = ["op", "mean speed-up", "worst", "worst case", "time ÷ lower bound", "goal met"]
    return markdown(header, lines)


def _in_detail(cases: list[Comparison]) -> str:
    header = ["op", "case", "ms", "`Catalogue`, ms", "fastest peer", "its ms", "Euclidean, ms"]
    lines = [
        [
            *(f"`{one.ours.op}`", _label(one), figure(one.ms(OURS)), figure(one.ms(PREPARED))),
            *(one.fastest_peer, figure(one.ms(one.fastest_peer)), figure(one.ms(EUCLIDEAN))),
            *(_speed_up(one), figure(one.over_bound)),
        ]
        for one in cases
    ]
    return markdown([*header, "speed-up", "time ÷ lower bound"], lines)


def presets(*ops: str) -> str:
    """Every preset case of these ops."""
    return _in_detail([one for op in ops for one in _cases("ops", "layers") if one.ours.op == op])


def gaps(*files: str) -> str:
    """For the ops that fall furthest short of their goals, the worst case."""
    missed = [one for one in _cases(*files) if one.verdict == "MISSED"]
    worst: dict[str, Comparison] = {}
    for one in sorted(missed, key=lambda one: one.speed_up / one.goal):
        worst.setdefault(one.ours.op, one)
    return _in_detail(list(worst.values())[:_GAPS])


def variants() -> str:
    measured = {one.ours.variant for one in _cases()}
    lines = [[*each, "" if each[0] in measured else "no"] for each in VARIANTS.items()]
    return markdown(["variant", "meaning", "in the saved results"], lines)


def cliff_ratios() -> str:
    return cliffs.table(results.read(results.FOLDER / "cliffs.csv"))


def workload_times() -> str:
    return workloads.table(results.read(results.FOLDER / "workloads.csv"))


def scaling() -> str:
    return scale.table(_saved("scale"))


def startup() -> str:
    return commands.table(results.FOLDER / "commands.csv")


def reading_times() -> str:
    return reading.table(results.FOLDER / "reading.csv")


def accuracy() -> str:
    header, *lines = csv.reader((results.FOLDER / "errors.csv").read_text("utf-8").splitlines())
    return markdown(header, lines)


def study(log: str, name: str) -> str:
    return studies.table(name, results.FOLDER / log / f"{name}.csv")


def tuned(log: str, name: str) -> str:
    return studies.tuned(results.FOLDER / log / f"{name}.csv")


def evidence() -> str:
    return rivals.table(results.FOLDER / "evidence.csv")


_TABLES: list[Callable[..., str]] = [
    headline,
    machine,
    summary,
    presets,
    gaps,
    variants,
    cliff_ratios,
    workload_times,
    scaling,
    startup,
    reading_times,
    accuracy,
    study,
    tuned,
    evidence,
]


def named(words: str) -> str:
    """The table that these words name: a function, then its arguments."""
    name, *arguments = words.split()
    return {table.__name__: table for table in _TABLES}[name](*arguments)
