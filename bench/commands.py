"""Wall time of imports, first calls and each `phgr` command: `python -m bench.commands LOG`."""

import argparse
import csv
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import median

import torch

import phgr
from bench.harness import results
from bench.harness.timing import interleaved
from bench.report import figure, markdown

_REPEATS = 3
# Each statement runs in a new process, after those before it.
_FIRST = {
    "`import torch`": "import torch",
    "then `import hypkern`": "import hypkern",
    "then the first row op": "x = hypkern.expmap0(torch.ones(8, 4))",
    "then the first top-k": "hypkern.poincare_topk(x, x, 2)",
}


def _first_calls() -> Iterator[tuple[str, float]]:
    timed = "t = perf_counter(); {}; print(perf_counter() - t)".format
    program = "\n".join(["from time import perf_counter", *map(timed, _FIRST.values())])
    runs = [subprocess.check_output([sys.executable, "-c", program]) for _ in range(_REPEATS)]
    taken = zip(*(map(float, run.split()) for run in runs), strict=True)
    return zip(_FIRST, map(median, taken), strict=True)


def _commands(log: list[str], folder: str) -> Iterator[tuple[str, float]]:
    def timed(*arguments: str) -> float:
        began = time.perf_counter()
        command = [sys.executable, "-m", "phgr", *arguments]
        subprocess.run(command, cwd=folder, check=True, capture_output=True)
        return time.perf_counter() - began

    yield "`phgr inspect`", timed("inspect", *log)
    yield "`phgr train --epochs 1`", timed("train", *log, "--out", "run", "--epochs", "1")
    model = phgr.load(Path(folder, "run"))
    yield "its epoch's training steps", model.run.curve[0]["seconds"]
    history = list(model.run.split.log.items[:8])
    for name, arguments in {
        "refit": ["--out", "refit"],
        "evaluate": [],
        "compare": ["run"],
        "export": ["--out", "split"],
        "recommend --items": [history[0]],
        "recommend --all": ["--out", "all.parquet"],
    }.items():
        command, *option = name.split()
        yield f"`phgr {name}`", timed(command, "run", *option, *arguments)
    model.recommend([history])
    samples = interleaved({"": lambda: model.recommend([history])}, torch.device("cpu"), 0.2)
    yield "`recommend` in Python, one history of 8 items", median(samples[""])


def table(path: Path) -> str:
    """The saved times, with where they were taken."""
    with path.open(newline="", encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    lines = [[row["what"], figure(1e3 * float(row["seconds"]))] for row in rows]
    where = f"{rows[0]['log']}; {rows[0]['hardware']}; {rows[0]['versions']}."
    return f"{markdown(['what', 'ms'], lines)}\n\n{where}"


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.commands", description=__doc__)
    parser.add_argument("log", type=Path)
    parser.add_argument("--format", help="the log's layout, as for phgr train")
    parser.add_argument("--out", type=Path, default=results.OWN / "commands.csv")
    args = parser.parse_args(argv)
    log = [str(args.log.resolve()), *(["--format", args.format] if args.format else [])]
    where = {"log": args.log.name} | results.setting(torch.device("cpu"))
    with tempfile.TemporaryDirectory() as folder:
        try:
            times = [*_first_calls(), *_commands(log, folder)]
        except subprocess.CalledProcessError as error:
            parser.exit(1, (error.stderr or b"").decode())
    lines = [[what, taken, *where.values()] for what, taken in times]
    results.write(args.out, [["what", "seconds", *where], *lines])
    print(table(args.out))


if __name__ == "__main__":
    main()
