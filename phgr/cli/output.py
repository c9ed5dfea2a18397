"""How commands speak: messages, errors, tables, JSON and progress bars."""

import functools
import json
import logging
import os
from collections.abc import Callable, Iterable, Mapping
from typing import Annotated, Any

import typer
from rich import box
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn
from rich.table import Table

from phgr.errors import PhgrError
from phgr.metrics import CUTOFFS, UNFILTERED
from phgr.runs import PARTS

AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Overwrite = Annotated[
    bool, typer.Option("--overwrite", help="Replace the earlier run, export or output file.")
]

_OUT_OF_MEMORY = "out of memory. Training takes less with a lower batch_size, dim or max_length."

# Ids and paths are the user's text: never markup, and never emoji codes.
_PLAIN: dict[str, Any] = {"markup": False, "emoji": False, "highlight": False}
_results, _messages = Console(**_PLAIN), Console(stderr=True, soft_wrap=True, **_PLAIN)


def is_lead() -> bool:
    """Whether this process speaks for the run: under torchrun, only rank 0 does."""
    return os.environ.get("RANK", "0") == "0"


def say(message: str, style: str | None = None) -> None:
    if is_lead():
        _messages.print(message, style=style)


class _Notes(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        say(record.getMessage(), "yellow" if record.levelno >= logging.WARNING else None)


def reporting(command: Callable[..., None]) -> Callable[..., None]:
    """Show the library's notes while a command runs, and a user's mistake with no traceback."""

    @functools.wraps(command)
    def run(*args: Any, **kwargs: Any) -> None:
        logger, notes = logging.getLogger("phgr"), _Notes()
        level = logger.level
        logger.addHandler(notes)
        logger.setLevel(logging.INFO)
        try:
            command(*args, **kwargs)
        except PhgrError as error:
            _messages.print(f"Error: {error}", style="red")
            raise typer.Exit(1) from None
        except (MemoryError, RuntimeError) as error:
            if isinstance(error, RuntimeError) and "tried to allocate" not in str(error).lower():
                raise  # torch has no exception of its own for a CPU's memory
            _messages.print(f"Error: {_OUT_OF_MEMORY}\n{error}", style="red")
            raise typer.Exit(1) from None
        finally:
            logger.removeHandler(notes)
            logger.setLevel(level)

    return run


def progress_bar() -> Progress:
    """A bar that leaves no trace, and that is not drawn into a file or a pipe."""
    return Progress(
        TextColumn("{task.description}"),
        BarColumn(),
        MofNCompleteColumn(),
        TimeRemainingColumn(),
        console=_messages,
        transient=True,
        disable=not (_messages.is_terminal and is_lead()),
    )


def print_json(value: Any) -> None:
    typer.echo(json.dumps(value))


def print_table(header: Iterable[str], rows: Iterable[Iterable[str]]) -> None:
    """A table whose cells fold, since an id that is cut short is another id."""
    header = list(header)
    table = Table(box=box.SIMPLE_HEAD, show_header=any(header), show_edge=False, pad_edge=False)
    for name in header:
        table.add_column(name, overflow="fold")
    for row in rows:
        table.add_row(*row)
    _results.print(table)


def print_metrics(report: Mapping[str, Any]) -> None:
    """The `valid` and `test` entries of a report such as `metrics.json`."""
    kinds = ("", UNFILTERED) if report["protocol"]["repeats"] == "exclude" else ("",)
    columns = [(part, kind) for kind in kinds for part in PARTS if part in report]
    names = [f"{name}@{k}" for name in ("hr", "ndcg", "map") for k in CUTOFFS]
    print_table(
        ["metric", *(f"{part}, unfiltered" if kind else part for part, kind in columns)],
        ([name, *(f"{report[part][name + kind]:.4f}" for part, kind in columns)] for name in names),
    )
