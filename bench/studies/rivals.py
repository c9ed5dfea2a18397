"""Tabulate finished runs: each with and without its evidence, and against its best trivial rival.

Runs with the same label are seeds of one row.
"""

import argparse
import csv
from pathlib import Path
from statistics import fmean

from bench.report import markdown
from phgr.metrics import CHOSEN_BY, HEADLINE
from phgr.runs import Run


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


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.studies.rivals", description=__doc__)
    parser.add_argument("runs", nargs="+", metavar="LABEL=RUN")
    parser.add_argument("--out", type=Path, required=True, help="the CSV file to write")
    args = parser.parse_args(arguments)
    if not all("=" in text for text in args.runs):
        parser.error("give each run as LABEL=RUN")
    lines = [record(label, Run(path)) for label, path in (x.split("=", 1) for x in args.runs)]
    with args.out.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, lines[0], lineterminator="\n")
        writer.writeheader()
        writer.writerows(lines)
    print(table(args.out))


if __name__ == "__main__":
    main()
