"""Run one of the paper's studies on a log. Repeat the command to go on after an interruption."""

import argparse
from dataclasses import replace
from pathlib import Path

from bench.studies import runner
from bench.studies.plans import PUBLISHED, STUDIES
from bench.studies.report import StudyTable, table


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.studies", description=__doc__)
    parser.add_argument("study", choices=STUDIES)
    parser.add_argument("log", type=Path)
    parser.add_argument("--format", help="the log's layout, as for phgr train")
    parser.add_argument("--seeds", type=int, help="default: 3 for the comparison, otherwise 1")
    parser.add_argument("--only", nargs="+", metavar="LABEL", help="just these rows of the table")
    args, settings = runner.parse(parser, arguments)

    study = STUDIES[args.study]
    labels = list(dict.fromkeys(variant.label for variant in study.variants))
    if not set(args.only or []) <= set(labels):
        parser.error(f"--only takes labels from {labels}")
    if args.only:
        study = replace(study, variants=[x for x in study.variants if x.label in args.only])
    if args.seeds is not None:
        study = replace(study, seeds=args.seeds)
    if study.seeds < 1:
        parser.error("--seeds must be at least 1")
    base = runner.Job(args.log, args.format).having(PUBLISHED | settings)
    path = args.out / f"{args.study}.csv"
    if runner.complete([StudyTable(study, base, path)], args):
        parser.exit(1)
    print(table(args.study, path))


if __name__ == "__main__":
    main()
