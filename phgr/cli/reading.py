"""The options that say how to read a log, and `phgr inspect`."""

from collections.abc import Iterator
from inspect import signature
from pathlib import Path
from typing import Annotated, Any

import typer

from phgr.cli.ids import parse_ids
from phgr.cli.output import AsJson, print_json, print_table, say
from phgr.data import Log, read_log
from phgr.data.layouts import LAYOUTS
from phgr.data.summary import summarise


def _option(help: str, *names: str, metavar: str | None = None) -> Any:
    return typer.Option(*names, help=help, metavar=metavar, rich_help_panel="Reading the log")


def _column(help: str) -> Any:
    return _option(help, metavar="COLUMN")


LOG_HELP = "The events: CSV, TSV or JSON, compressed or not, or a Parquet file or folder."

Format = Annotated[str | None, _option(f"Where the file does not show it: {', '.join(LAYOUTS)}.")]
User = Annotated[str | None, _column("The user column: a name, or a position from 1.")]
Item = Annotated[str | None, _column("The item column.")]
Time = Annotated[str | None, _column("The time column. DATE+TIME joins two; none is file order.")]
TimeFormat = Annotated[str | None, _option("Such as day-first, or a strptime pattern.")]
Events = Annotated[str | None, _option("Keep only these kinds of event.", metavar="A,B")]
EventColumn = Annotated[str | None, _column("The column that --events looks at.")]
MinRating = Annotated[float | None, _option("Keep only rows rated at least R.", metavar="R")]
RatingColumn = Annotated[str | None, _column("The column that --min-rating looks at.")]
DropItems = Annotated[str | None, _option("Leave out these items, such as fees.", metavar="A,B")]
KCore = Annotated[int | None, _option("Keep only users and items with K events.", metavar="K")]
SkipBadRows = Annotated[bool, _option("Skip and count unreadable rows.", "--skip-bad-rows")]
Encoding = Annotated[str | None, _option("The text's encoding, if not UTF-8.")]


def reading_options(context: typer.Context) -> dict[str, Any]:
    """The arguments of `read_log` that the command was given."""
    given = {name: context.params.get(name) for name in signature(read_log).parameters}
    if given["events"] is not None:
        given["events"] = [event.strip() for event in given["events"].split(",")]
    if given["drop_items"] is not None:
        given["drop_items"] = parse_ids(given["drop_items"])
    return {
        name: value for name, value in given.items() if value is not None and value is not False
    }


def read(path: Path, context: typer.Context) -> Log:
    """Read the log by the command's options, and say what was done with it."""
    log = read_log(path, **reading_options(context))
    say(f"Read {log.n_events:,} events of {log.n_users:,} users and {log.n_items:,} items.")
    say(f"Layout: {_layout(log.source)}.")
    for note in log.source["notes"]:
        say(note, "yellow")
    return log


def inspect(
    context: typer.Context,
    log: Annotated[Path, typer.Argument(metavar="LOG", help=LOG_HELP)],
    as_json: AsJson = False,
    format: Format = None,
    user: User = None,
    item: Item = None,
    time: Time = None,
    time_format: TimeFormat = None,
    events: Events = None,
    event_column: EventColumn = None,
    min_rating: MinRating = None,
    rating_column: RatingColumn = None,
    drop_items: DropItems = None,
    k_core: KCore = None,
    skip_bad_rows: SkipBadRows = False,
    encoding: Encoding = None,
) -> None:
    """Show how a log is read and what it holds."""
    summary = summarise(read(log, context))
    if as_json:
        print_json(summary)
    else:
        print_table(["", ""], _facts(summary))


def _layout(source: dict[str, Any]) -> str:
    columns = ", ".join(f"{role} in column {name!r}" for role, name in source["columns"].items())
    return f"{source['format']}, with {columns}"


def _facts(summary: dict[str, Any]) -> Iterator[tuple[str, str]]:
    for name in ("users", "items", "events", "baskets"):
        yield name, f"{summary[name]:,}"
    spread = "{min:,} to {max:,}; median {median:,g}, mean {mean:,.1f}"
    yield "events per user", spread.format(**summary["history_length"])
    yield "events per item", spread.format(**summary["item_popularity"])
    yield "top 1% of items", f"{summary['top_percent_share']:.1%} of events"
    yield "repeats", f"{summary['repeat_share']:.1%} of events are of an item the user already had"
    yield "under three baskets", f"{summary['users_too_short_to_split']:,} users"
    if times := summary["times"]:
        yield "times", f"{times['first']} to {times['last']} ({summary['source']['time_format']})"
        yield "tied times", f"{times['tied_share']:.1%} of events"
    yield "top items", ", ".join(f"{item} ({n:,})" for item, n in summary["top_items"].items())
    for user, baskets in summary["example_baskets"].items():
        shown = (items[0] if len(items) == 1 else f"[{', '.join(items)}]" for items in baskets)
        yield f"user {user} begins", ", ".join(shown)
