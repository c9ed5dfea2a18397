"""Times, from the ways that they are written to values that sort exactly.

One notation must read a whole column, so a value is never guessed at on its own.
"""

from collections.abc import Callable
from dataclasses import dataclass

from phgr.data.sources import Database, Locate, literal
from phgr.errors import PhgrError

_ZONE = r"(:\d\d(?:[.,]\d+)?(?: ?[AaPp][Mm])?) ?(?:UTC|GMT|Z)?(?:([+-])(\d\d):?(\d\d)?)?$"
_OFFSET = r":\d\d.*[+-]\d\d:?(\d\d)?$"
_CLOCKS = ("", " %H:%M:%S", " %H:%M", " %H:%M:%S.%f", " %I:%M %p", " %I:%M:%S %p")

# Offsets are applied here because DuckDB's own zoned type stops at microseconds.
_MACROS = rf"""
CREATE OR REPLACE MACRO local_part(t) AS CASE
    WHEN suffix(t, 'Z') THEN t[:-2]
    WHEN regexp_matches(t, '{_OFFSET}|(UTC|GMT)$') THEN regexp_replace(t, '{_ZONE}', '\1')
    ELSE t END;
CREATE OR REPLACE MACRO offset_minutes(t) AS CASE
    WHEN regexp_matches(t, '{_OFFSET}') THEN
        (regexp_extract(t, '{_ZONE}', 2) || '1')::BIGINT * (
            60 * regexp_extract(t, '{_ZONE}', 3)::BIGINT
            + ('0' || regexp_extract(t, '{_ZONE}', 4))::BIGINT)
    ELSE 0 END;
CREATE OR REPLACE MACRO nanoseconds(moment, t) AS
    epoch_ns(TRY_CAST(moment AS TIMESTAMP_NS)) - 60000000000 * offset_minutes(t);
"""


@dataclass(frozen=True)
class Notation:
    """A way to write times. `sql` turns a text column into sortable values, NULL where it fails."""

    name: str
    dtype: str
    sql: Callable[[str], str]
    rival: str | None = None


def _decimal(t: str) -> str:
    # Spreadsheets and printf round times to "1.38767E+09". R writes only exact ones as "1.5e+09",
    # and Java as "1.5E9".
    decimals = rf"length(regexp_extract({t}, '\.(\d+)', 1))"
    exponent = rf"TRY_CAST('0' || regexp_extract({t}, '[eE]\+(\d+)', 1) AS INT)"
    rounded = f"{decimals} < least({exponent}, 14) AND (contains({t}, 'E') OR {decimals} > 3)"
    fixed = rf"regexp_full_match({t}, '-?\d*\.?\d+')"
    scientific = rf"regexp_full_match({t}, '-?\d\.?\d*[eE][+-]?\d+') AND NOT ({rounded})"
    return f"CASE WHEN {fixed} OR {scientific} THEN TRY_CAST({t} AS DECIMAL(38, 9)) END"


def _number(name: str, pattern: str, drop: str, rival: str | None = None) -> Notation:
    def sql(t: str) -> str:
        digits = f"replace(regexp_replace({t}, '[{drop}]', '', 'g'), ',', '.')"
        value = f"TRY_CAST({digits} AS DECIMAL(38, 9))"
        return f"CASE WHEN regexp_full_match({t}, {literal(pattern)}) THEN {value} END"

    return Notation(name, "float64", sql, rival)


def _date(name: str, *days: str, rival: str | None = None) -> Notation:
    patterns = ", ".join(literal(day + clock) for day in days for clock in _CLOCKS)

    def sql(t: str) -> str:
        text = rf"regexp_replace(local_part({t}), '(\d)(T|, | +)(\d+:)', '\1 \3')"
        return f"TRY(nanoseconds(try_strptime({text}, [{patterns}]), {t}))"

    return Notation(name, "datetime64[ns]", sql, rival)


def _integer(t: str) -> str:
    return rf"CASE WHEN regexp_full_match({t}, '-?\d+') THEN TRY_CAST({t} AS BIGINT) END"


def _iso(t: str) -> str:
    # DuckDB's cast alone would take "10:00 PM" for the morning and "01/04/24" for the year 1.
    clock = r"[T ]\d\d?:\d\d(:\d\d(\.\d+)?)? ?(UTC|GMT|Z)?([+-]\d\d:?(\d\d)?)?"
    fits = rf"regexp_full_match({t}, '\d{{4}}-\d\d?-\d\d?({clock})?')"
    return f"CASE WHEN {fits} THEN TRY(nanoseconds(local_part({t}), {t})) END"


_SPACES = " ’\u00a0\u202f"
_GROUPS = r"-?(0|[1-9]\d{{0,2}}([{}]\d{{3}})*)({}\d+)?"
NOTATIONS = {
    notation.name: notation
    for notation in (
        Notation("integer", "int64", _integer),
        Notation("number", "float64", _decimal, rival="point-thousands"),
        _number(
            "decimal-comma",
            r"-?\d+(,\d+)?|" + _GROUPS.format(_SPACES, "[.,]"),
            _SPACES,
            rival="comma-thousands",
        ),
        _number("comma-thousands", _GROUPS.format(",", r"\."), ","),
        _number("point-thousands", _GROUPS.format(".", ","), "."),
        Notation("iso", "datetime64[ns]", _iso),
        _date("day-first", "%d/%m/%y", "%d/%m/%Y", "%d-%m-%Y", "%d.%m.%y", "%d.%m.%Y",
              rival="month-first"),
        _date("month-first", "%m/%d/%y", "%m/%d/%Y", "%m-%d-%Y"),
        _date("year-first", "%Y/%m/%d", "%Y-%m-%d", "%Y.%m.%d"),
        _date("month-name", "%d %b %Y", "%d %B %Y", "%d-%b-%y", "%d-%b-%Y", "%b %d, %Y",
              "%B %d, %Y"),
    )
}  # fmt: skip


def choose_notation(
    db: Database, table: str, column: str, time_format: str | None, locate: Locate
) -> Notation:
    """The notation that reads most of a column, or the one that `time_format` names."""
    db.execute(_MACROS)
    if time_format is not None:
        return _named(time_format)

    def count(condition: str, rows: str = table) -> int:
        return db.sql(f"SELECT count(*) FROM {rows} WHERE {condition}").fetchall()[0][0]

    def failures(notation: Notation, rows: str = table) -> int:
        return count(f"{column} IS NOT NULL AND {notation.sql(column)} IS NULL", rows)

    sample = f"(SELECT {column} FROM {table} WHERE {column} IS NOT NULL LIMIT 2000)"
    size = count("true", sample)
    unread: dict[str, int] = {}
    for notation in NOTATIONS.values():
        if not unread or failures(notation, sample) < size:
            unread[notation.name] = failures(notation)
            if unread[notation.name] == 0:
                break
    best = NOTATIONS[min(unread, key=unread.__getitem__)]
    if best.name == "integer" and size:
        # Dates with the year last and no separators are integers too, but do not sort as such.
        dated = rf"regexp_full_match({column}, '[0-3]?\d[0-3]\d(19[7-9]|20\d)\d')"
        year_first = f"try_strptime({column}, '%Y%m%d') BETWEEN '1970-01-01' AND '2099-12-31'"
        if count(dated, sample) == size > count(year_first, sample) and not count(f"NOT {dated}"):
            raise PhgrError(
                f"Times such as {_example(db, table, column, dated, locate)} may be dates or "
                "numbers. Pass --time-format '%d%m%Y', '%m%d%Y' or integer."
            )
    rival = NOTATIONS.get(best.rival or "")
    if rival and failures(rival, sample) < size and failures(rival) == unread[best.name]:
        differ = f"{best.sql(column)} <> {rival.sql(column)}"
        if example := _example(db, table, column, differ, locate):
            what = "Day and month" if best.name == "day-first" else "Decimals and thousands"
            raise PhgrError(
                f"{what} are ambiguous in times such as {example}. "
                f"Pass --time-format {best.name} or --time-format {rival.name}."
            )
    return best


def _example(db: Database, table: str, column: str, condition: str, locate: Locate) -> str | None:
    found = db.sql(f"SELECT {column}, rowid FROM {table} WHERE {condition} LIMIT 1").fetchall()
    return f"{found[0][0]!r} on {locate(found[0][1])}" if found else None


def _named(time_format: str) -> Notation:
    if time_format in NOTATIONS:
        return NOTATIONS[time_format]
    if time_format == "float":  # never tried unasked: it would accept rounded times
        return Notation("float", "float64", lambda t: f"nullif(TRY_CAST({t} AS DOUBLE), 'nan')")
    if "%" not in time_format:
        raise PhgrError(
            f"Unknown time format {time_format!r}. Give a pattern such as '%d/%m/%Y %H:%M', "
            f"or one of {', '.join(NOTATIONS)}."
        )
    pattern = literal(time_format)

    def padded(t: str) -> str:  # a spreadsheet drops the first zero of 01042024
        bare = time_format in ("%d%m%Y", "%m%d%Y")
        return f"CASE WHEN length({t}) = 7 THEN '0' || {t} ELSE {t} END" if bare else t

    return Notation(
        time_format,
        "datetime64[ns]",
        lambda t: f"TRY(epoch_ns(try_strptime({padded(t)}, {pattern})))",
    )


def check_one_clock(
    db: Database, table: str, column: str, notation: Notation, locate: Locate
) -> None:
    """Refuse a column whose values all parse but cannot be compared with one another."""
    if notation.dtype.startswith("datetime"):
        fault = "with and without a time zone"
        one = f"regexp_matches({column}, '{_OFFSET}') AND TRY(offset_minutes({column})) <> 0"
        other = f"NOT regexp_matches({column}, '{_OFFSET}|(UTC|GMT|Z)$')"
        between = "false"
    else:
        fault = "in seconds and in smaller units"
        value = f"TRY_CAST({column} AS DOUBLE)"
        one, other = f"{value} BETWEEN 6e8 AND 4e9", f"{value} > 6e11"
        between = f"{value} BETWEEN 4e9 AND 6e11"  # then it is a counter that passes through both

    def occurs(condition: str) -> bool:
        return bool(db.sql(f"SELECT 1 FROM {table} WHERE {condition} LIMIT 1").fetchall())

    if occurs(one) and occurs(other) and not occurs(between):
        examples = (str(_example(db, table, column, x, locate)) for x in (one, other))
        raise PhgrError(
            f"Times are written both {fault}, such as {' and '.join(examples)}. "
            "Write them all one way."
        )
