"""From an export on disk, or a DataFrame, to a `Log`. No row is dropped without a word."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import duckdb
import numpy as np

from phgr.data import sources
from phgr.data.ids import BLANKS, normalise_id
from phgr.data.layouts import PARQUET, Request
from phgr.data.log import Log
from phgr.data.ranges import offsets_of
from phgr.data.sources import NESTED, Database, Source, check_size, database, literal, summary_of
from phgr.data.tables import open_frame, open_parquet
from phgr.data.text import open_text
from phgr.data.times import Notation, check_one_clock, choose_notation
from phgr.errors import PhgrError

MAX_ID = 1000

# Spreadsheet errors, long numbers that a spreadsheet or a float has rounded, control characters.
_DAMAGED_ID = r"^#(N/A|[A-Z/0]+[!?])$|^\d([.,]\d+)?E\+\d\d$|^\d\.\d+e\+\d\d$|[\x00-\x1f]"
_PLACEHOLDERS = r"('na', 'n/a', 'nan', 'null', 'none', 'undefined', '\n')"
_RATING = "nullif(TRY_CAST(replace(rating, ',', '.') AS DOUBLE), 'nan')"
_UNREAD_TIME = (
    "has the time {!r}, which is rounded, is no time, or is not written like the others "
    "(--time-format takes a pattern)"
)


def read_log(
    path: Any,
    format: str | None = None,
    user: str | None = None,
    item: str | None = None,
    time: str | None = None,
    *,
    time_format: str | None = None,
    events: Sequence[str] | str | None = None,
    event_column: str | None = None,
    min_rating: float | None = None,
    rating_column: str | None = None,
    drop_items: Iterable[Any] | str | None = None,
    k_core: int = 0,
    skip_bad_rows: bool = False,
    encoding: str = "utf-8",
) -> Log:
    """Read an interaction log. Ids stay text, times stay exact, and ties keep file order.

    Args:
        path: CSV, TSV or JSON, compressed or not; a Parquet file or folder; or a DataFrame.
        format: A name in `phgr.data.layouts.LAYOUTS`, for a file that does not show its layout.
        user: The user column: its name or, where there is no header, its position from 1.
        item: The item column, likewise.
        time: The time column, likewise; `"date+time"` joins two; `"none"` keeps file order.
        time_format: `"day-first"`, `"month-first"` or a strptime pattern.
        events: Keep only the rows with one of these values in the event column.
        event_column: That column, if it has no usual name.
        min_rating: Keep only the rows rated at least this.
        rating_column: The column of ratings, if it has no usual name.
        drop_items: Leave out the rows of these item ids, such as a shipping fee's.
        k_core: Drop users and items with fewer events than this, until none is left to drop.
        skip_bad_rows: Skip and count the rows that cannot be read, instead of refusing the log.
        encoding: The text's encoding.

    Raises:
        PhgrError: The log is broken or ambiguous. The message names the cause and the option.
    """
    data = Path(path).expanduser() if isinstance(path, str | os.PathLike) else path
    label = str(path) if isinstance(data, Path) else "DataFrame"
    kept = [events] if isinstance(events, str) else [str(event) for event in events or ()]
    unwanted = [drop_items] if isinstance(drop_items, str) else drop_items
    if event_column is not None and not kept:
        raise PhgrError("--event-column needs --events, the values to keep.")
    if rating_column is not None and min_rating is None:
        raise PhgrError("--rating-column needs --min-rating, the lowest rating to keep.")
    given = {"user": user, "item": item, "time": time} | ({"event": event_column} if kept else {})
    given |= {} if min_rating is None else {"rating": rating_column}
    request = Request(format, {role: None if x is None else str(x) for role, x in given.items()})
    try:
        "".encode(encoding)
    except LookupError:
        raise PhgrError(f"Unknown encoding {encoding!r}.") from None
    try:
        with database() as (db, scratch):
            if not isinstance(data, Path):
                source = open_frame(db, data, request)
            elif data.is_dir() or data.name.lower().endswith(PARQUET):
                source = open_parquet(db, data, request)
            else:
                source = open_text(db, data, scratch / "log", request, encoding)
            rows = _Rows(db, source)
            rows.drop([] if unwanted is None else [normalise_id(each) for each in unwanted])
            rows.keep(kept, min_rating)
            rows.check(time_format, skip_bad_rows)
            log = rows.to_log(label)
    except PhgrError as error:
        raise type(error)(f"{label}: {error}") from None
    except OSError as error:
        raise PhgrError(f"{label}: {error.strerror or error}.") from None
    except duckdb.Error as error:
        raise PhgrError(f"{label}: {summary_of(error)}") from None
    if isinstance(data, Path):  # so that no output replaces the log, from any working folder
        log.source["absolute_path"] = str(data.resolve())
    return log.k_core(k_core)


class _Rows:
    """The table `events`: one row an event, as text by role, with `rowid` in file order."""

    def __init__(self, db: Database, source: Source) -> None:
        self.db, self.source, self.columns = db, source, source.columns
        self.notes = list(source.notes)
        self.notations: dict[str, Notation] = {}
        self.dropped: dict[str, int] = {}
        try:
            db.execute(f"CREATE TABLE events AS {self._select(source.queries[0])}")
            for query in source.queries[1:]:
                db.execute(f"INSERT INTO events {self._select(query)}")
        except duckdb.InvalidInputException as error:
            raise PhgrError(source.explain(error)) from None
        check_size(self._count("true"), sources.MAX_EVENTS, "events")
        self._delete("blank")
        names = {role: literal(source.names[self.columns[role][0]]) for role in ("user", "item")}
        if not source.layout.positional:  # exports joined end to end repeat their header
            self._delete(f'"user" = {names["user"]} AND item = {names["item"]}')

    def _select(self, query: str) -> str:
        if self.source.layout.ragged:
            self.db.execute(f"CREATE TABLE lines AS {query}")
            query = "SELECT c0, unnest(c1) AS c1, surplus FROM lines"

        def text(positions: Sequence[int]) -> str:
            cells = ", ".join(f"c{position}" for position in positions)
            cell = cells if len(positions) == 1 else f"concat_ws(' ', {cells})"
            # Trimming a set of characters is slow, so it is kept from the cells that need none.
            bare = f"{cell}[1] BETWEEN '!' AND '~' AND {cell}[-1] BETWEEN '!' AND '~'"
            return f"CASE WHEN {bare} THEN {cell} ELSE nullif(trim({cell}, '{BLANKS}'), '') END"

        roles = [f'{text(positions)} AS "{role}"' for role, positions in self.columns.items()]
        everything = text(range(len(self.source.names)))
        blank = f'CASE WHEN "user" IS NULL THEN NOT surplus AND {everything} IS NULL END'
        return f"SELECT {', '.join(roles)}, surplus, {blank} AS blank FROM ({query})"

    def _count(self, condition: str) -> int:
        return self.db.sql(f"SELECT count(*) FROM events WHERE {condition}").fetchall()[0][0]

    def _delete(self, condition: str) -> int:
        return self.db.execute(f"DELETE FROM events WHERE {condition}").fetchall()[0][0]

    def _locate(self, row: int) -> str:
        if self.source.layout.ragged:
            ends = "SELECT sum(len(c1)) OVER (ORDER BY rowid) AS stop FROM lines"
            row = self.db.sql(f"SELECT count(*) FROM ({ends}) WHERE stop <= {row}").fetchall()[0][0]
        return self.source.locate(row)

    def drop(self, items: list[str]) -> None:
        if not items:
            return
        named = f"item IN ({', '.join(map(literal, items))})"
        found = self.db.sql(f"SELECT DISTINCT item FROM events WHERE {named}").fetchall()
        if missing := set(items) - {item for (item,) in found}:
            raise PhgrError(f"No row has the item {min(missing)!r}, which --drop-items names.")
        self._leave_out("dropped_items", named, "Rows of the items to drop")

    def keep(self, kept: list[str], min_rating: float | None) -> None:
        for event in kept:
            if not self._count(f"lower(event) = lower({literal(event)})"):
                common = "SELECT event FROM events GROUP BY 1 ORDER BY count(*) DESC, 1 LIMIT 20"
                found = ", ".join(repr(name) for (name,) in self.db.sql(common).fetchall() if name)
                raise PhgrError(f"No row has the event {event!r}. The events are {found}.")
        if kept:
            wanted = ", ".join(f"lower({literal(event)})" for event in kept)
            other = f"lower(coalesce(event, '')) NOT IN ({wanted})"
            self._leave_out("other_events", other, "Rows with other events")
        if min_rating is not None:
            unrated = f"rating IS NULL OR lower(rating) IN {_PLACEHOLDERS}"
            low = f"{unrated} OR {_RATING} < {literal(min_rating)}::DOUBLE"
            self._leave_out("low_ratings", low, f"Rows with no rating or one below {min_rating}")

    def _leave_out(self, reason: str, condition: str, rows: str) -> None:
        self.dropped[reason] = self._delete(f"NOT surplus AND ({condition})")
        self.notes.append(f"{rows}, left out: {self.dropped[reason]:,}.")

    def check(self, time_format: str | None, skip: bool) -> None:
        """Refuse the first row that cannot be read or, with `skip`, drop and count them all."""
        faults = [("surplus", "''", "has more fields than expected")]
        for role in ("user", "item"):
            cell = f'"{role}"'
            faults += [
                (f"{cell} IS NULL", "''", f"has no {role}"),
                (f"{cell} = '{NESTED}'", "''", f"has a list or an object as its {role}"),
                (f"length({cell}) > {MAX_ID}", "''", f"has an id of over {MAX_ID:,} characters"),
                (
                    f"regexp_matches({cell}, '{_DAMAGED_ID}')",
                    cell,
                    f"has the {role} {{!r}}, which a spreadsheet, a float or a stray quote damaged",
                ),
            ]
        if "rating" in self.columns:
            faults.append((f"{_RATING} IS NULL", "rating", "has the rating {!r}, not a number"))
        problems = []  # gathered, so that one message names every option that is needed
        for role in ("time", "step"):
            if role in self.columns:
                faults.append((f"{role} IS NULL", "''", "has no time"))
                asked = time_format if role == "time" else None
                try:
                    notation = choose_notation(self.db, "events", role, asked, self._locate)
                except PhgrError as error:
                    problems.append(str(error))
                else:
                    self.notations[role] = notation
                    faults.append((f"{notation.sql(role)} IS NULL", role, _UNREAD_TIME))
        bad = " OR ".join(condition for condition, _, _ in faults)
        query = f"SELECT count(*), min(rowid) FROM events WHERE {bad}"
        [(count, row)] = self.db.sql(query).fetchall()
        if count:
            for condition, cell, cause in faults:
                query = f"SELECT {cell} FROM events WHERE rowid = {row} AND {condition}"
                if found := self.db.sql(query).fetchall():
                    first = f"{self._locate(row)} {cause.format(found[0][0][:60])}."
                    break
            if count == self._count("true"):
                problems.append(f"{first} No row can be read: check --user, --item and --time.")
            elif not skip:
                advice = f"Correct it, or pass --skip-bad-rows to skip such rows ({count:,})."
                problems.append(f"{first} {advice}")
            else:
                self.dropped["bad_rows"] = self._delete(bad)
                self.notes.append(f"Bad rows skipped: {count:,}. The first: {first}")
        if problems:
            raise PhgrError(" Also, ".join(problems))
        if not self._count("true"):
            raise PhgrError(" ".join(["There are no events.", *self.notes]))
        if "time" in self.notations:
            check_one_clock(self.db, "events", "time", self.notations["time"], self._locate)

    def to_log(self, label: str) -> Log:
        users, items = self._number("user"), self._number("item")
        keys = [f"{notation.sql(role)} AS {role}" for role, notation in self.notations.items()]
        cells = ", ".join(["users.n AS u", "items.n AS i", "events.rowid AS place", *keys])
        joined = f'SELECT {cells} FROM events JOIN users ON "user" = users.id '
        joined += "JOIN items ON item = items.id"
        order = "step" if "step" in self.notations else "time" if self.notations else "place"
        stored = "".join(
            f", {role}::{'DOUBLE' if notation.dtype == 'float64' else 'BIGINT'} AS {role}_value"
            for role, notation in self.notations.items()
        )
        arrays = self.db.sql(f"SELECT u, i{stored} FROM ({joined}) ORDER BY u, {order}, place")
        found = {name: np.asarray(array) for name, array in arrays.fetchnumpy().items()}
        offsets = offsets_of(np.bincount(found["u"]))
        time = self.notations.get("time")
        times = None if time is None else found["time_value"].view(time.dtype)
        if times is None:
            self.notes.append("There are no times, so file order is taken as time order.")
        elif order == "step":
            # A session is dated by its last day, so that no cut in time falls inside it.
            times = np.repeat(np.maximum.reduceat(times, offsets[:-1]), np.diff(offsets))
        source = {
            "path": label,
            "format": self.source.layout.name,
            "columns": {
                role: "+".join(self.source.names[position] for position in positions)
                for role, positions in self.columns.items()
            },
            "time_format": time and time.name,
            "dropped": self.dropped,
            "notes": self.notes,
        }
        return Log(users, items, found["i"], offsets, times, source, found.get("step_value"))

    def _number(self, role: str) -> list[str]:
        """Make the table `users` or `items`, of ids and their places in sorted order."""
        self.db.execute(
            f"CREATE TABLE {role}s AS SELECT id, (row_number() OVER (ORDER BY id) - 1)::INT AS n "
            f'FROM (SELECT DISTINCT "{role}" AS id FROM events)'
        )
        odd = f"SELECT id FROM {role}s WHERE lower(id) IN {_PLACEHOLDERS} ORDER BY n"
        for (name,) in self.db.sql(odd).fetchall():
            self.notes.append(f"The {role} {name!r} is read as an id, not as a missing value.")
        floats = rf"SELECT id FROM {role}s WHERE regexp_full_match(id, '\d+\.0') ORDER BY n LIMIT 1"
        for (name,) in self.db.sql(floats).fetchall():
            self.notes.append(
                f"The {role} {name!r} looks like an id that was saved as a float. "
                f"Ids are text, so it is not the {role} {name[:-2]!r}."
            )
        composed = f"SELECT nfc_normalize(id) FROM {role}s WHERE id <> nfc_normalize(id)"
        twins = f"SELECT id FROM {role}s WHERE id IN ({composed}) ORDER BY n LIMIT 1"
        for (name,) in self.db.sql(twins).fetchall():
            self.notes.append(f"The {role} {name!r} is two ids: its accents are encoded two ways.")
        return self.db.sql(f"SELECT id FROM {role}s ORDER BY n").fetchnumpy()["id"].tolist()
