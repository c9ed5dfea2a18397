"""Train the runs of some tables, several at a time, and save each table as its runs end."""

import argparse
import csv
import multiprocessing
import os
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from multiprocessing.connection import wait
from multiprocessing.process import BaseProcess
from pathlib import Path
from typing import Any, Protocol

from phgr.config import POLICIES, Config, read_config
from phgr.data import Log, read_log
from phgr.data.split import with_ties
from phgr.errors import PhgrError
from phgr.runs import Run, is_run

_EXECUTION = ("device", "compile", "cuda_graph")  # how a run is trained, and not what it is
_LENGTH = ("epochs", "patience")  # with more of these, a run goes on in its folder


@dataclass(frozen=True)
class Job:
    """One run to train. Tables that want the same one share it."""

    log: Path
    format: str | None
    config: Config = field(default_factory=Config)

    def having(self, settings: Mapping[str, Any]) -> "Job":
        """The same run with these settings changed."""
        return replace(self, config=replace(self.config, **settings))

    @property
    def name(self) -> str:
        """The name of its folder: the log's, and the settings that differ from the defaults."""
        defaults = asdict(Config()) | {"model": None, "seed": None}
        own = {k: x for k, x in asdict(self.config).items() if k not in (*_EXECUTION, *_LENGTH)}
        return ",".join([self.log.stem, *(f"{k}={x}" for k, x in own.items() if x != defaults[k])])


Finished = Mapping[Job, Run]


class Table(Protocol):
    """A file of results, and the runs that it needs."""

    def jobs(self, finished: Finished) -> list[Job]:
        """The runs that it wants, the most valuable first. They may depend on those finished."""

    def save(self, finished: Finished) -> None:
        """Write the rows of those that are finished."""


def parse(
    parser: argparse.ArgumentParser, arguments: list[str] | None
) -> tuple[argparse.Namespace, dict[str, Any]]:
    """A command's arguments with those that `complete` needs, and the settings in `--config`."""
    parser.add_argument("--out", type=Path, required=True, help="the folder for the results")
    parser.add_argument("--runs", type=Path, help="the folder for the runs; default: OUT/runs")
    parser.add_argument("--config", type=Path, help="settings that all runs start from")
    parser.add_argument("--jobs", type=int, default=1, help="runs at a time, each in a process")
    parser.add_argument("--minutes", type=float, help="stop then, and keep what has finished")
    args = parser.parse_args(arguments)
    if args.jobs < 1:
        parser.error("--jobs must be at least 1")
    try:
        return args, read_config(args.config) if args.config else {}
    except PhgrError as error:
        parser.error(str(error))


def complete(
    tables: Sequence[Table], args: argparse.Namespace, priority: Callable[[Job], int] = lambda _: 0
) -> int:
    """Train what the tables want, lowest `priority` first. Returns how many runs are missing.

    Each run has a process of its own, so one that fails, even on a GPU, takes no other with it.
    """
    folder = args.runs or args.out / "runs"
    deadline = None if args.minutes is None else time.monotonic() + 60 * args.minutes
    threads = int(os.environ.get("OMP_NUM_THREADS", max((os.cpu_count() or 1) // args.jobs, 1)))
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["torch"])
    finished: dict[Job, Run] = {}
    running: dict[int, tuple[Job, BaseProcess, float]] = {}
    started: set[Job] = set()
    eager: set[Job] = set()

    def wanted() -> list[Job]:
        return sorted(dict.fromkeys(j for x in tables for j in x.jobs(finished)), key=priority)

    try:
        while deadline is None or time.monotonic() < deadline:
            for job in [x for x in wanted() if x not in started][: args.jobs - len(running)]:
                work = job.having({"cuda_graph": False} if job in eager else {})
                process = context.Process(target=_train, args=(work, folder / job.name, threads))
                process.start()
                started.add(job)
                running[process.sentinel] = job, process, time.monotonic()
            if not running:
                break
            ended = wait(running, None if deadline is None else deadline - time.monotonic())
            for job, child, began in (running.pop(x) for x in list(running) if x in ended):
                child.join()
                outcome = "failed" if child.exitcode else "done"
                print(f"{job.name}: {outcome} in {time.monotonic() - began:.0f} s", file=sys.stderr)
                if not child.exitcode:
                    finished[job] = Run(folder / job.name)
                    for table in tables:
                        if job in table.jobs(finished):
                            table.save(finished)
                elif job.config.cuda_graph and job not in eager:  # perhaps it cannot be captured
                    eager.add(job)
                    started.remove(job)
    finally:
        for _, child, _ in running.values():
            child.kill()  # a run survives that, and goes on from its last checkpoint
        for _, child, _ in running.values():
            child.join()
    if missing := sum(job not in finished for job in wanted()):
        print(f"{missing} runs are missing. Repeat the command to go on.", file=sys.stderr)
    return missing


def write_csv(path: Path, rows: Sequence[Mapping[str, object]]) -> None:
    """Replace a file of results in one step. A row may lack some of the columns."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_suffix(".draft")
    with draft.open("w", encoding="utf-8", newline="") as file:
        columns = dict.fromkeys(name for row in rows for name in row)
        writer = csv.DictWriter(file, columns, lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows)
    draft.replace(path)


def _train(job: Job, path: Path, threads: int) -> None:
    import torch

    from phgr.training import train

    torch.set_num_threads(threads)
    try:
        log = read_log(job.log, job.format)
        if not _is_finished(job, log, path):
            train(log, path, config=job.config, resume=True, pictures=False)
    except PhgrError as error:
        sys.exit(f"{job.name}: {error}")


def _is_finished(job: Job, log: Log, path: Path) -> bool:
    if not is_run(path):
        return False
    run, config = Run(path), job.config
    free = [*_EXECUTION, *(name for name in POLICIES if getattr(config, name) == "auto")]
    same_settings = run.config == replace(config, **{x: getattr(run.config, x) for x in free})
    same_log = run.manifest["protocol"]["log"] == with_ties(log, config.ties).fingerprint
    return same_settings and same_log and run.has_metrics
