"""Test and time hypkern on this machine's GPU, within a deadline: `python -m bench.gpu.check`.

It needs no network and no installed copy of the project. It unpacks what lies in wheels/.
"""

import argparse
import contextlib
import fnmatch
import json
import os
import shlex
import signal
import subprocess
import sys
import threading
import time
import zipfile
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path
from typing import IO

from bench.gpu.stages import Command, Stage, Task, runs

ROOT = Path(__file__).parents[2]
RUN_SECONDS = 540
PASSED, NOT_REACHED = "passed", "not reached"
# A stage may take this many times its share of the time that is left. So a slow stage can borrow
# from the less valuable ones after it, and one that hangs leaves them something.
_BORROWING = 2
_SHOWN_BYTES = 2000  # of a failed task's output


def _environment(rehearsal: bool) -> dict[str, str]:
    site = ROOT / "build" / "wheels"
    for wheel in [] if rehearsal else ROOT.glob("wheels/*.whl"):
        with zipfile.ZipFile(wheel) as archive:
            archive.extractall(site)
    paths = [ROOT, os.environ.get("PYTHONPATH"), None if rehearsal else site]
    added = {"PYTHONPATH": os.pathsep.join(str(x) for x in paths if x), "PYTHONUNBUFFERED": "1"}
    # torch.compile would give Triton a cache of its own, and the tasks would not share kernels.
    defaults = {"TRITON_CACHE_DIR": str(Path.home() / ".triton" / "cache")}
    return defaults | dict(os.environ) | added | ({"CUDA_VISIBLE_DEVICES": ""} if rehearsal else {})


class Runner:
    """Runs stages, and keeps each task's output and result in `out` as it goes."""

    def __init__(self, out: Path, environment: dict[str, str]) -> None:
        self.out, self.environment = out, environment
        self.results: dict[str, str] = {}
        self._interrupted = threading.Event()
        (out / "logs").mkdir(parents=True, exist_ok=True)

    def run(self, stages: Sequence[Stage], deadline: float) -> None:
        """`deadline` is a reading of `time.monotonic`."""
        for name in (name for stage in stages for name in stage.tasks):
            self._record(name, NOT_REACHED, 0)
        for number, stage in enumerate(stages):
            start = time.monotonic()
            if start >= deadline:
                break
            share = _BORROWING * stage.seconds / sum(each.seconds for each in stages[number:])
            self._run_stage(stage, start, start + min(share, 1) * (deadline - start))

    def _run_stage(self, stage: Stage, start: float, deadline: float) -> None:
        with ThreadPoolExecutor(len(stage.tasks)) as pool:
            try:
                running = {
                    pool.submit(self._run_task, task, self._log(name), deadline): name
                    for name, task in stage.tasks.items()
                }
                for done in as_completed(running):
                    name, result, seconds = running[done], done.result(), time.monotonic() - start
                    self._record(name, result, seconds)
                    if result != PASSED:
                        print(self._log(name).read_bytes()[-_SHOWN_BYTES:].decode(errors="replace"))
                    print(f"{name}: {result} ({seconds:.0f} s)", flush=True)
            except BaseException:  # Ctrl-C does not reach the tasks, which have groups of their own
                self._interrupted.set()
                raise

    def _run_task(self, task: Task, log: Path, deadline: float) -> str:
        with log.open("w", encoding="utf-8") as file:
            results = (self._run_command(command, file, deadline) for command in task)
            return next((result for result in results if result != PASSED), PASSED)

    def _run_command(self, command: Command, log: IO[str], deadline: float) -> str:
        arguments, own = command
        print("$", *map("=".join, own.items()), shlex.join(arguments), file=log, flush=True)
        try:
            process = subprocess.Popen(
                arguments,
                cwd=ROOT,
                env=self.environment | own,
                stdout=log,
                stderr=subprocess.STDOUT,
                process_group=0,
            )
        except OSError as error:
            return f"could not start: {error}"
        try:
            while (status := process.poll()) is None:
                if time.monotonic() >= deadline or self._interrupted.wait(0.05):
                    return "out of time"
            return f"failed with status {status}" if status else PASSED
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)  # its workers too
            process.wait()

    def _log(self, name: str) -> Path:
        return self.out / "logs" / f"{name}.log"

    def _record(self, name: str, result: str, seconds: float) -> None:
        self.results[name], path = result, self.out / "tasks.json"
        known = json.loads(path.read_text()) if path.exists() else {}
        known[name] = {"result": result, "seconds": round(seconds)}
        path.write_text(json.dumps(known, indent=2) + "\n")

    def gather_logs(self, path: Path) -> None:
        """Add the tasks' logs to one file, which is easier to bring back from another machine."""
        with path.open("ab") as file:
            for name in self.results:
                with contextlib.suppress(FileNotFoundError):
                    file.write(f"\n=== {name}\n".encode() + self._log(name).read_bytes())
                    self._log(name).unlink()
        with contextlib.suppress(OSError):
            (self.out / "logs").rmdir()


def _only(stages: Sequence[Stage], patterns: Sequence[str]) -> list[Stage]:
    """The tasks that match, and the build."""
    names = [name for stage in stages for name in stage.tasks]
    if unknown := [pattern for pattern in patterns if not fnmatch.filter(names, pattern)]:
        raise ValueError(f"no task is {unknown[0]!r}; this run has {', '.join(names)}")
    kept = {"build", *(name for pattern in patterns for name in fnmatch.filter(names, pattern))}
    tasks = ({name: x for name, x in stage.tasks.items() if name in kept} for stage in stages)
    return [Stage(stage.seconds, own) for stage, own in zip(stages, tasks, strict=True) if own]


def _has_gpu() -> bool:
    probe = "import sys, torch; sys.exit(not torch.cuda.is_available())"
    return subprocess.run([sys.executable, "-c", probe]).returncode == 0


def main(argv: Sequence[str] | None = None) -> int:
    """Go on after a task that fails or runs out of time, and fail at the end."""
    start = time.monotonic()
    parser = argparse.ArgumentParser(prog="python -m bench.gpu.check", description=__doc__)
    add = parser.add_argument
    add("run", nargs="?", default="main", choices=runs(ROOT), metavar="RUN", help="see --list")
    add("--only", nargs="+", default=["*"], metavar="TASK", help="names, or patterns like 'mem*'")
    add("--out", type=Path, help="default: bench/results/gpu; build/rehearsal for the rehearsal")
    add("--log", type=Path, help="a log of events for the training run to learn from")
    add("--seconds", type=float, default=RUN_SECONDS, help="the run's deadline (%(default)s)")
    add("--list", action="store_true", help="only print the runs and their tasks")
    args = parser.parse_args(argv)
    rehearsal = args.run == "rehearsal"
    out = (args.out or ROOT / ("build/rehearsal" if rehearsal else "bench/results/gpu")).resolve()
    known = runs(out, args.log and args.log.resolve())
    if args.list:
        for name, stages in known.items():
            print(f"{name}:", "; ".join(", ".join(stage.tasks) for stage in stages))
        return 0
    if args.log and args.run != "training":
        parser.error("--log is for the training run")
    try:
        stages = _only(known[args.run], args.only)
    except ValueError as error:
        parser.error(str(error))
    if not rehearsal and not _has_gpu():
        parser.error("torch sees no GPU; only the run `rehearsal` needs none")

    runner = Runner(out, _environment(rehearsal))
    try:
        runner.run(stages, start + args.seconds)
    finally:
        runner.gather_logs(out / "check.log")
    missed = [f"{name} ({result})" for name, result in runner.results.items() if result != PASSED]
    print(f"Did not pass: {', '.join(missed)}." if missed else "All passed.", f"See {out}.")
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
