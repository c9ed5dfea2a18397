"""Run one of the paper's studies on a log. Repeat the command to go on after an interruption."""

import argparse
import sys
from dataclasses import asdict, replace
from pathlib import Path

from bench.studies.plans import STUDIES
from bench.studies.report import Results, plot, table, write_csv
from phgr.config import POLICIES, Config, read_config
from phgr.data import Log, read_log
from phgr.data.split import with_ties
from phgr.errors import PhgrError
from phgr.runs import Run, is_run
from phgr.training import Progress, train

# The protocol of the published figures, and the models as published: with no evidence.
_BASE = Config(split="leave-one-out", repeats="exclude", ties="file-order", evidence=False)


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.studies", description=__doc__)
    parser.add_argument("study", choices=STUDIES)
    parser.add_argument("log", type=Path)
    parser.add_argument("--out", type=Path, required=True, help="one folder for a log's studies")
    parser.add_argument("--format", help="the log's layout, as for phgr train")
    parser.add_argument("--seeds", type=int, help="default: 3 for the comparison, otherwise 1")
    parser.add_argument("--config", type=Path, help="settings that all variants start from")
    parser.add_argument("--only", nargs="+", metavar="LABEL", help="just these rows of the table")
    args = parser.parse_args(arguments)

    study = STUDIES[args.study]
    labels = list(dict.fromkeys(variant.label for variant in study.variants))
    if not set(args.only or []) <= set(labels):
        parser.error(f"--only takes labels from {labels}")
    seeds = study.seeds if args.seeds is None else args.seeds
    if seeds < 1:
        parser.error("--seeds must be at least 1")
    try:
        base = replace(_BASE, **read_config(args.config)) if args.config else _BASE
        log = read_log(args.log, args.format)
        results: Results = [(v, []) for v in study.variants if v.label in (args.only or labels)]
        for seed in range(base.seed, base.seed + seeds):
            for variant, runs in results:
                config = replace(base, seed=seed, **variant.settings)
                runs.append(_finished(log, config, args.out / "runs" / _name(config)))
    except PhgrError as error:
        parser.exit(2, f"{error}\n")
    path = args.out / f"{args.study}.csv"
    write_csv(results, path)
    plot(args.study, path).savefig(path.with_suffix(".png"), dpi=110)
    print(table(args.study, path))


def _name(config: Config) -> str:
    """A folder name from what differs from the defaults, so that studies share their runs."""
    defaults = asdict(_BASE) | {"model": None, "seed": None}
    return ",".join(f"{k}={value}" for k, value in asdict(config).items() if value != defaults[k])


def _finished(log: Log, config: Config, path: Path) -> Run:
    if is_run(path):
        run = Run(path)
        chosen = {x: getattr(run.config, x) for x in POLICIES if getattr(config, x) == "auto"}
        same_log = run.manifest["protocol"]["log"] == with_ties(log, config.ties).fingerprint
        if run.config == replace(config, **chosen) and same_log and run.has_metrics:
            return run

    def report(progress: Progress) -> None:
        if progress.record:
            print(f"{path.name}: epoch {progress.epoch}, loss {progress.loss:.3f}", file=sys.stderr)

    return train(log, path, config=config, resume=True, progress=report, pictures=False).run


if __name__ == "__main__":
    main()
