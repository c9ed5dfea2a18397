"""Make the three main tables in one go: every log, the baselines, and the geometries.

The most valuable runs come first. Repeat the command to go on after an interruption.
"""

import argparse
from pathlib import Path

from bench.studies import runner
from bench.studies.plans import PUBLISHED, STUDIES
from bench.studies.report import StudyTable
from bench.studies.rivals import RivalsTable
from bench.studies.runner import Job

# Each log's file and format.
LOGS = {
    "Beauty": ("Beauty.txt", "sequences"),
    "Tools": ("Tools_and_Home_Improvement.txt", "sequences"),
    "MovieLens": ("movielens-small.csv", None),
    "MovieTweetings": ("movietweetings.dat", None),
    "Diginetica": ("diginetica-sample.csv", None),
    "Grocery": ("grocery.parquet", None),
}
TABLES = ("evidence", "comparison", "geometry")


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(
        prog="python -m bench.studies.main_tables", description=__doc__
    )
    names = ", ".join(name for name, _ in LOGS.values())
    parser.add_argument("data", type=Path, help=f"a folder with {names}")
    parser.add_argument("--only", nargs="+", choices=TABLES, default=TABLES, help="just these")
    args, settings = runner.parse(parser, arguments)

    logs = {x: Job(args.data / name, kind).having(settings) for x, (name, kind) in LOGS.items()}
    if absent := [job.log.name for job in logs.values() if not job.log.exists()]:
        parser.error(f"{args.data} has no {', '.join(absent)}")
    # On Beauty the defaults choose the published protocol, so the first two tables share runs.
    beauty = logs.pop("Beauty").having(PUBLISHED | settings)
    comparison = StudyTable(STUDIES["comparison"], beauty, args.out / "beauty/comparison.csv")
    seeds = [job for job in comparison.jobs({}) if job.config.model == "phgr"]
    rows = [*(("Beauty", job) for job in seeds), *logs.items()]
    tables: dict[str, runner.Table] = {
        "evidence": RivalsTable(rows, args.out / "evidence.csv"),
        "comparison": comparison,
        "geometry": StudyTable(STUDIES["geometry"], beauty, args.out / "beauty/geometry.csv"),
    }

    def is_spare(job: Job) -> bool:
        return job.config.model != "phgr" and job.config.seed > beauty.config.seed

    if runner.complete([tables[name] for name in TABLES if name in args.only], args, is_spare):
        parser.exit(1)


if __name__ == "__main__":
    main()
