"""A study's results: a CSV of every run, and a table and a plot that are made from it."""

import csv
import textwrap
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean, stdev
from typing import Any

from matplotlib.figure import Figure

from bench.report import markdown
from bench.studies.plans import STUDIES, Study, Variant, combined
from bench.studies.runner import Finished, Job, write_csv
from phgr.metrics import CHOSEN_BY, HEADLINE
from phgr.runs import PARTS, Run

SHOWN = ("hr@10", "ndcg@10", "map@10", "hr@20", "ndcg@20")
PLOTTED = "ndcg@10"

Records = list[dict[str, str]]


@dataclass(frozen=True)
class StudyTable:
    """A study on one log, and its CSV file. Each variant changes some settings of `base`."""

    study: Study
    base: Job
    path: Path

    def jobs(self, finished: Finished) -> list[Job]:
        by_variant = [self._seeds(variant) for variant in self._variants(finished)]
        return [job for one_seed in zip(*by_variant, strict=True) for job in one_seed]

    def save(self, finished: Finished) -> None:
        rows = [
            _record(variant, finished[job])
            for variant in self._variants(finished)
            for job in self._seeds(variant)
            if job in finished
        ]
        write_csv(self.path, rows)
        plot(self.path.stem, self.path).savefig(self.path.with_suffix(".png"), dpi=110)

    def _seeds(self, variant: Variant) -> list[Job]:
        seeds = range(self.base.config.seed, self.base.config.seed + self.study.seeds)
        return [self.base.having(variant.settings | {"seed": seed}) for seed in seeds]

    def _variants(self, finished: Finished) -> list[Variant]:
        variants = list(self.study.variants)
        for series in dict.fromkeys(x.series for x in variants if self.study.tunes):
            own = [(x, self._seeds(x)) for x in self.study.variants if x.series == series]
            if all(job in finished for _, jobs in own for job in jobs):
                scored = [
                    (x, fmean(_encoder(finished[job])["valid"][CHOSEN_BY] for job in jobs))
                    for x, jobs in own
                ]
                variants.append(combined(scored))
        return variants


def _encoder(run: Run) -> dict[str, Any]:
    return run.metrics.get("without_evidence", run.metrics)


def _record(variant: Variant, run: Run) -> dict[str, object]:
    """One line of the CSV. A metric is the encoder's alone, unless its column says otherwise."""
    metrics = {f"{part} {name}": x for part in PARTS for name, x in _encoder(run)[part].items()}
    if run.has_evidence:
        metrics |= {f"{x} with evidence": run.metrics["test"][x] for x in HEADLINE}
    return (
        {"label": variant.label, "series": variant.series, "seed": run.config.seed}
        | {"run": run.path.name, "best_epoch": run.metrics["best_epoch"]}
        | {name: f"{value:.6f}" for name, value in metrics.items()}
    )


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
    if not runs[0].get(column):
        return ""
    mean, spread = _summary(runs, column)
    return f"{mean:.4f} ± {spread:.4f}" if len(runs) > 1 else f"{mean:.4f}"


def table(study: str, path: Path) -> str:
    columns = [*(f"test {name}" for name in SHOWN), f"valid {CHOSEN_BY}"]
    columns += [f"{name} with evidence" for name in HEADLINE]
    lines = [
        [" ".join(variant).strip(), str(len(runs)), *(_cell(runs, column) for column in columns)]
        for variant, runs in _by_variant(path).items()
    ]
    return markdown([STUDIES[study].axis, "seeds", *columns], lines)


def tuned(path: Path) -> str:
    """Each series of a tuning study, at the variant that validated best."""
    variants, lines = _by_variant(path), []
    columns = [f"valid {CHOSEN_BY}", *(f"test {name}" for name in HEADLINE)]
    for series in dict.fromkeys(series for _, series in variants):
        own = {key[0]: runs for key, runs in variants.items() if key[1] == series}
        label = max(own, key=lambda label: _summary(own[label], columns[0]))
        lines.append([series, str(len(own)), label, *(_cell(own[label], x) for x in columns)])
    return markdown(["geometry", "trials", "best change", *columns], lines)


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
