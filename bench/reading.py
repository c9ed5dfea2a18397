"""Time and peak memory of reading and splitting a large log.

    python -m bench.reading write /tmp/large.csv
    python -m bench.reading read /tmp/large.csv

These are two commands so that the generator's memory is not counted.
"""

import argparse
import resource
import sys
import time
from pathlib import Path

import numpy as np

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


def read(path: Path) -> None:
    """Print the time to read, split and fingerprint a log, and this process's peak memory."""
    began = time.perf_counter()
    split = split_log(read_log(path))
    split.protocol()
    seconds = time.perf_counter() - began
    usage = resource.getrusage(resource.RUSAGE_SELF)
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    print(f"{split.log}: {seconds:.1f} s, peak {peak / 1e9:.2f} GB")


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("action", choices=["write", "read"])
    parser.add_argument("path", type=Path)
    parser.add_argument("--events", type=int, default=20_000_000, help="about this many")
    parser.add_argument("--items", type=int, default=1_000_000)
    parser.add_argument("--iso", action="store_true", help="write ISO 8601 times, not seconds")
    args = parser.parse_args(argv)
    if args.action == "read":
        read(args.path)
    elif args.path.exists():
        parser.error(f"{args.path} exists")
    else:
        write(args.path, args.events, args.items, args.iso)


if __name__ == "__main__":
    main()
