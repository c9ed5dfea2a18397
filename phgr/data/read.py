"""Read an interaction log."""

from pathlib import Path

from phgr.data.log import Log
from phgr.errors import PhgrError


def read_log(path: str | Path, format: str | None = None) -> Log:
    """Read one history a line: a user id, then item ids, oldest first."""
    if format != "sequences":
        raise PhgrError(f"Unknown format {format!r}.")
    rows = [line.split() for line in Path(path).read_text().splitlines()]
    return Log.from_histories({row[0]: row[1:] for row in rows if row})
