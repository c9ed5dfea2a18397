"""Time and peak memory of reading and splitting a large log.

    python -m bench.reading write large.csv
    python -m bench.reading read large.csv

These are two commands so that the generator's memory is not counted.
"""

import argparse
import csv
import resource
import sys
import time
from importlib import metadata
from pathlib import Path

import numpy as np
import torch

from bench.harness import results
from bench.report import figure, markdown
from phgr.data import read_log, split_log, synthetic_log

_MEAN_LENGTH = 20
_ROWS_AT_ONCE = 500_000


def write(path: Path, n_events: int, n_items: int, iso: bool) -> None:
    """Write a synthetic log as CSV, in random order, with every item in it."""
    log = synthetic_log(n_events // _MEAN_LENGTH, n_items, _MEAN_LENGTH)
    assert log.times is not None
    order = np.random.default_rng(0).permutation(log.n_events)
    log.events[order[:n_items]] = np.arange(n_items)
    users, items = np.array(log.users), np.array(log.items)
    owner = np.repeat(np.arange(log.n_users), log.lengths)
    with path.open("w", encoding="utf-8") as file:
        file.write("user_id,item_id,timestamp\n")
        for start in range(0, log.n_events, _ROWS_AT_ONCE):
            rows = order[start : start + _ROWS_AT_ONCE]
            times = log.times[rows]
            if iso:
                times = np.datetime_as_string(times.view("datetime64[s]"), timezone="UTC")
            columns = users[owner[rows]], items[log.events[rows]], times
            file.writelines(map("{},{},{}\n".format, *(column.tolist() for column in columns)))
    print(f"{path}: {log}, {path.stat().st_size / 1e6:,.0f} MB")


def _records(path: Path) -> list[dict[str, str]]:
    return list(csv.DictReader(path.read_text("utf-8").splitlines())) if path.exists() else []


def read(path: Path, out: Path) -> None:
    """Save the time to read, split and fingerprint a log, and this process's peak memory."""
    began = time.perf_counter()
    split = split_log(read_log(path))
    split.protocol()
    seconds = time.perf_counter() - began
    usage = resource.getrusage(resource.RUSAGE_SELF)
    log, where = split.log, results.setting(torch.device("cpu"))
    record = {
        "file": path.name,
        "events": log.n_events,
        "users": log.n_users,
        "items": len(log.items),
        "file_bytes": path.stat().st_size,
        "seconds": seconds,
        "peak_bytes": usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024),
        "hardware": where["hardware"],
        "versions": f"{where['versions']}, duckdb {metadata.version('duckdb')}",
        "run": where["run"],
    }
    print(f"{path}: {log}")
    others = [[*row.values()] for row in _records(out) if row["file"] != path.name]
    results.write(out, [[*record], *others, [*record.values()]])


def table(path: Path) -> str:
    """The saved times, with where the last was taken."""
    rows = _records(path)
    lines = [
        [
            f"`{row['file']}`",
            *(f"{int(row[name]):,}" for name in ("events", "users", "items")),
            f"{int(row['file_bytes']) / 1e6:.0f}",
            figure(float(row["seconds"])),
            f"{int(row['peak_bytes']) / 1e9:.1f}",
        ]
        for row in rows
    ]
    header = ["file", "events", "users", "items", "MB", "seconds", "peak memory, GB"]
    return f"{markdown(header, lines)}\n\n{rows[-1]['hardware']}; {rows[-1]['versions']}."


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("action", choices=["write", "read"])
    parser.add_argument("path", type=Path)
    parser.add_argument("--events", type=int, default=20_000_000, help="about this many")
    parser.add_argument("--items", type=int, default=1_000_000)
    parser.add_argument("--iso", action="store_true", help="write ISO 8601 times, not seconds")
    parser.add_argument("--out", type=Path, default=results.OWN / "reading.csv", help="merged into")
    args = parser.parse_args(argv)
    if args.action == "read":
        read(args.path, args.out)
        print(table(args.out))
    elif args.path.exists():
        parser.error(f"{args.path} exists")
    else:
        write(args.path, args.events, args.items, args.iso)


if __name__ == "__main__":
    main()
