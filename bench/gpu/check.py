"""Build, test, tune and time everything on this machine's GPU: `python -m bench.gpu.check`.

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
import time
import zipfile
from collections.abc import Sequence
from pathlib import Path

from bench.gpu.stages import Command, stages

ROOT = Path(__file__).parents[2]
STAGE_SECONDS = 470
_SHOWN_BYTES = 3000  # of a failed stage's output


def _environment(rehearsal: bool) -> dict[str, str]:
    site = ROOT / "build" / "wheels"
    for wheel in [] if rehearsal else ROOT.glob("wheels/*.whl"):
        with zipfile.ZipFile(wheel) as archive:
            archive.extractall(site)
    paths = [ROOT, os.environ.get("PYTHONPATH"), None if rehearsal else site]
    added = {"PYTHONPATH": os.pathsep.join(str(x) for x in paths if x), "PYTHONUNBUFFERED": "1"}
    return os.environ | added | ({"CUDA_VISIBLE_DEVICES": ""} if rehearsal else {})


def run_stage(
    commands: Sequence[Command], environment: dict[str, str], log: Path, seconds: float
) -> str:
    """Run commands in turn with their output added to `log`, and give "passed" or what failed."""
    deadline = time.monotonic() + seconds
    with log.open("a", encoding="utf-8") as file:
        for arguments, own in commands:
            print("\n$", *map("=".join, own.items()), shlex.join(arguments), file=file, flush=True)
            try:
                process = subprocess.Popen(
                    arguments,
                    cwd=ROOT,
                    env=environment | own,
                    stdout=file,
                    stderr=subprocess.STDOUT,
                    process_group=0,
                )
            except OSError as error:
                return f"could not start: {error}"
            try:
                if status := process.wait(deadline - time.monotonic()):
                    return f"failed with status {status}"
            except subprocess.TimeoutExpired:
                return f"stopped after {seconds:g} s"
            finally:
                with contextlib.suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)  # its workers too
                process.wait()
    return "passed"


def _record(path: Path, name: str, result: str, seconds: float) -> None:
    results = json.loads(path.read_text()) if path.exists() else {}
    results[name] = {"result": result, "seconds": round(seconds)}
    path.write_text(json.dumps(results, indent=2) + "\n")


def _has_gpu() -> bool:
    probe = "import sys, torch; sys.exit(not torch.cuda.is_available())"
    return subprocess.run([sys.executable, "-c", probe]).returncode == 0


def main(argv: Sequence[str] | None = None) -> int:
    """Run the chosen stages, going on after a failure unless the build failed."""
    parser = argparse.ArgumentParser(prog="python -m bench.gpu.check", description=__doc__)
    add = parser.add_argument
    add("patterns", nargs="*", metavar="STAGE", help="names, or patterns like 'cuda-*' (all)")
    add("--out", type=Path, help="default: bench/results/gpu; build/rehearsal in a rehearsal")
    add("--rehearse", action="store_true", help="run on the CPU, at toy sizes")
    add("--seconds", type=float, default=STAGE_SECONDS, help="the limit of a stage (%(default)s)")
    add("--list", action="store_true", help="only print the stages' names")
    args = parser.parse_args(argv)
    out = args.out or ROOT / ("build/rehearsal" if args.rehearse else "bench/results/gpu")
    known = stages(out.resolve(), args.rehearse)
    if args.list:
        print(*known, sep="\n")
        return 0
    chosen = {"build"}
    for pattern in args.patterns or ["*"]:
        chosen.update(fnmatch.filter(known, pattern) or parser.error(f"no stage is {pattern!r}"))
    if not args.rehearse and not _has_gpu():
        parser.error("torch sees no GPU; --rehearse runs the stages on the CPU")

    out.mkdir(parents=True, exist_ok=True)
    log, environment, failed = out / "check.log", _environment(args.rehearse), []
    log.touch()
    for name in (name for name in known if name in chosen):
        start, logged = time.monotonic(), log.stat().st_size
        result = run_stage(known[name], environment, log, args.seconds)
        _record(out / "stages.json", name, result, time.monotonic() - start)
        if result != "passed":
            failed.append(name)
            print(log.read_bytes()[logged:][-_SHOWN_BYTES:].decode(errors="replace"))
        print(f"{name}: {result} ({time.monotonic() - start:.0f} s)", flush=True)
        if "build" in failed:
            break
    print(f"Failed: {', '.join(failed)}." if failed else "All passed.", f"Results are in {out}.")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
