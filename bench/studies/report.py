"""A study's results as a CSV of every run, a Markdown table and a plot."""

import csv
from pathlib import Path
from statistics import fmean, stdev

from matplotlib.figure import Figure

from bench.studies.plans import Study, Variant
from phgr.runs import PARTS, Run

SHOWN = ("hr@10", "ndcg@10", "map@10", "hr@20", "ndcg@20")
PLOTTED = "ndcg@10"

Results = list[tuple[Variant, list[Run]]]


def write_report(study: Study, results: Results, stem: Path) -> str:
    """Write `stem` with the suffixes .csv, .md and .png, and return the table."""
    _write_csv(results, stem.with_suffix(".csv"))
    _plot(study, results).savefig(stem.with_suffix(".png"), dpi=150)
    header = [study.axis, "seeds", *(f"test {name}" for name in SHOWN), f"valid {PLOTTED}"]
    rows = [header, ["---"] * len(header)]
    for variant, runs in results:
        cells = [_cell(runs, "test", name) for name in SHOWN] + [_cell(runs, "valid", PLOTTED)]
        rows.append([f"{variant.label} {variant.series}".strip(), str(len(runs)), *cells])
    table = "".join(f"| {' | '.join(row)} |\n" for row in rows)
    stem.with_suffix(".md").write_text(table, encoding="utf-8")
    return table


def _summary(runs: list[Run], part: str, name: str) -> tuple[float, float]:
    """The mean over the seeds, and the standard deviation if there are several."""
    values = [run.metrics[part][name] for run in runs]
    return fmean(values), stdev(values) if len(values) > 1 else 0.0


def _cell(runs: list[Run], part: str, name: str) -> str:
    mean, spread = _summary(runs, part, name)
    return f"{mean:.4f} ± {spread:.4f}" if len(runs) > 1 else f"{mean:.4f}"


def _write_csv(results: Results, path: Path) -> None:
    rows = [
        {"label": variant.label, "series": variant.series, "seed": run.config.seed}
        | {"run": run.path.name, "best_epoch": run.metrics["best_epoch"]}
        | {f"{part} {name}": value for part in PARTS for name, value in run.metrics[part].items()}
        for variant, runs in results
        for run in runs
    ]
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(rows)


def _plot(study: Study, results: Results) -> Figure:
    figure = Figure(figsize=(6.4, 3.6), layout="constrained")
    axes = figure.subplots(subplot_kw={"xlabel": f"test {PLOTTED}", "ylabel": study.axis})
    for series in dict.fromkeys(variant.series for variant, _ in results):
        own = {
            v.label: _summary(runs, "test", PLOTTED) for v, runs in results if v.series == series
        }
        means, spreads = zip(*own.values(), strict=True)
        axes.errorbar(means, list(own), xerr=spreads, fmt="o", label=series)
    if results[0][0].series:
        axes.legend()
    axes.invert_yaxis()
    axes.grid(alpha=0.3)
    return figure
