"""A study's results: a CSV of every run, and a table and a plot that are made from it."""

import csv
import textwrap
from pathlib import Path
from statistics import fmean, stdev

from matplotlib.figure import Figure

from bench.report import markdown
from bench.studies.plans import STUDIES, Variant
from phgr.runs import PARTS, Run

SHOWN = ("hr@10", "ndcg@10", "map@10", "hr@20", "ndcg@20")
PLOTTED = "ndcg@10"

Results = list[tuple[Variant, list[Run]]]
Records = list[dict[str, str]]


def write_csv(results: Results, path: Path) -> None:
    rows = [
        {"label": variant.label, "series": variant.series, "seed": run.config.seed}
        | {"run": run.path.name, "best_epoch": run.metrics["best_epoch"]}
        | {
            f"{part} {name}": f"{value:.6f}"
            for part in PARTS
            for name, value in run.metrics[part].items()
        }
        for variant, runs in results
        for run in runs
    ]
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, rows[0], lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows)


def _by_variant(path: Path) -> dict[tuple[str, str], Records]:
    found: dict[tuple[str, str], Records] = {}
    with path.open(encoding="utf-8", newline="") as file:
        for record in csv.DictReader(file):
            found.setdefault((record["label"], record["series"]), []).append(record)
    return found


def _summary(runs: Records, column: str) -> tuple[float, float]:
    """The mean over the seeds, and the standard deviation if there are several."""
    values = [float(run[column]) for run in runs]
    return fmean(values), stdev(values) if len(values) > 1 else 0.0


def _cell(runs: Records, column: str) -> str:
    mean, spread = _summary(runs, column)
    return f"{mean:.4f} ± {spread:.4f}" if len(runs) > 1 else f"{mean:.4f}"


def table(study: str, path: Path) -> str:
    columns = [*(f"test {name}" for name in SHOWN), f"valid {PLOTTED}"]
    lines = [
        [" ".join(variant).strip(), str(len(runs)), *(_cell(runs, column) for column in columns)]
        for variant, runs in _by_variant(path).items()
    ]
    return markdown([STUDIES[study].axis, "seeds", *columns], lines)


def plot(study: str, path: Path) -> Figure:
    variants, column = _by_variant(path), f"test {PLOTTED}"
    figure = Figure(figsize=(6.4, 3.6), layout="constrained")
    axes = figure.subplots(subplot_kw={"xlabel": column, "ylabel": STUDIES[study].axis})
    for series in dict.fromkeys(series for _, series in variants):
        own = {key[0]: _summary(runs, column) for key, runs in variants.items() if key[1] == series}
        means, spreads = zip(*own.values(), strict=True)
        axes.errorbar(
            means, [textwrap.fill(x, 30) for x in own], xerr=spreads, fmt="o", label=series
        )
    if any(series for _, series in variants):
        axes.legend()
    axes.invert_yaxis()
    axes.grid(alpha=0.3)
    return figure
