"""The table of logs: each run with and without its evidence, and its best trivial rival."""

import csv
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

from bench.report import markdown
from bench.studies.runner import Finished, Job, write_csv
from phgr.metrics import CHOSEN_BY, HEADLINE
from phgr.runs import Run


@dataclass(frozen=True)
class RivalsTable:
    """Labelled runs and their CSV file. Runs with the same label are seeds of one row."""

    rows: list[tuple[str, Job]]
    path: Path

    def jobs(self, finished: Finished) -> list[Job]:
        return sorted((job for _, job in self.rows), key=lambda job: job.config.seed)

    def save(self, finished: Finished) -> None:
        done = [record(label, finished[job]) for label, job in self.rows if job in finished]
        write_csv(self.path, done)


def record(label: str, run: Run) -> dict[str, object]:
    """One line of the CSV. All its metrics are of the test targets."""
    metrics, protocol = run.metrics, run.metrics["protocol"]
    best = metrics["best_rival"][CHOSEN_BY]
    entries = {
        "encoder": metrics.get("without_evidence", metrics),
        "served": metrics,
        "rival": metrics["rivals"][best["name"]],
    }
    return (
        {"label": label, "seed": run.config.seed, "epochs": len(run.curve)}
        | {key: protocol[key] for key in ("split", "repeats", "test_cases")}
        | {f"{who} {x}": round(entries[who]["test"][x], 6) for who in entries for x in HEADLINE}
        | {"rival": best["name"]}
        | {"lead low": round(-best["lead"]["high"], 6), "lead high": round(-best["lead"]["low"], 6)}
    )


def table(path: Path) -> str:
    """The means over each label's seeds. The interval is the first seed's."""
    by_label: dict[str, list[dict[str, str]]] = {}
    with path.open(encoding="utf-8", newline="") as file:
        for line in csv.DictReader(file):
            by_label.setdefault(line["label"], []).append(line)
    rows = []
    for label, lines in by_label.items():
        first = lines[0]
        mean = {x: fmean(float(line[x]) for line in lines) for x in first if "@" in x}
        encoder, served, rival = (
            " / ".join(f"{mean[f'{who} {name}']:.4f}" for name in HEADLINE)
            for who in ("encoder", "served", "rival")
        )
        base = mean[f"rival {CHOSEN_BY}"]
        low, high = (float(first[f"lead {end}"]) / base for end in ("low", "high"))
        lead = f"{mean[f'served {CHOSEN_BY}'] / base - 1:+.0%} ({low:+.0%} to {high:+.0%})"
        task = f"{first['split']}, {first['repeats']}, {int(first['test_cases']):,}"
        rows.append(
            [label, task, str(len(lines)), encoder, served, f"{rival}, {first['rival']}", lead]
        )
    header = ["run", "split, repeats, test users", "seeds", "encoder alone", "with evidence"]
    return markdown([*header, "best rival", "lead in NDCG@10"], rows)
