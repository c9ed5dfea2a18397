"""What every kind of log is opened as: a table of text in a private DuckDB."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import duckdb

from phgr.data.layouts import Columns, Layout
from phgr.errors import PhgrError
from phgr.scratch import scratch_folder

MAX_BYTES = 8 * 2**30
MAX_EVENTS = 200_000_000
NESTED = "\x1dlist"
"""The text of a cell that holds a list or an object."""

Database = duckdb.DuckDBPyConnection
Locate = Callable[[int], str]


@dataclass
class Source:
    """A table of text in file order.

    Attributes:
        queries: SQL for each part of the table in turn: the columns `c0`, `c1`, … and `surplus`,
            which is true of a row with more fields than it should. A ragged `c1` is a list.
        locate: Says where the row with this index is, such as "line 3".
        explain: Words for an error that DuckDB raised while it ran a query.
    """

    layout: Layout
    names: list[str]
    columns: Columns
    queries: list[str]
    locate: Locate
    explain: Callable[[Exception], str] = lambda error: summary_of(error)
    notes: list[str] = field(default_factory=list)


@contextmanager
def database() -> Iterator[tuple[Database, Path]]:
    """A private DuckDB that stays off the network, and the scratch folder that it spills to."""
    with scratch_folder() as scratch:
        config: dict[str, Any] = {
            "autoinstall_known_extensions": False,
            "memory_limit": "2GB",
            "temp_directory": str(scratch),
        }
        with duckdb.connect(config=config) as db:
            db.execute("SET enable_progress_bar = false; SET TimeZone = 'UTC'")
            try:
                yield db, scratch
            except RuntimeError as error:
                if str(error) == "Query interrupted":  # how DuckDB reports Ctrl-C
                    raise KeyboardInterrupt from None
                raise


def literal(text: object) -> str:
    """`text` as an SQL string."""
    return "'" + str(text).replace("'", "''") + "'"


def summary_of(error: Exception) -> str:
    """The first line of a DuckDB error, without its class or the scratch file's name."""
    return re.sub(r'^[\w ]*Error: | in file ".*?"', "", str(error).splitlines()[0])


def check_size(amount: int, limit: int, unit: str) -> None:
    if amount > limit:
        raise PhgrError(f"The log is over the limit of {limit:,} {unit}. Use a part of it.")
