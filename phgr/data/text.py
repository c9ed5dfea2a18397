"""Text files as sources: unpacking them, and finding the header and separator of delimited text.

DuckDB's sniffer is never used: it reads `::` and ragged files as one column and merges the ids
`1e3` and `1000`. Text is first copied through Python's decoder, because DuckDB's strict parser
refuses mixed line ends and its lenient one drops fields without a word.
"""

import bz2
import csv
import gzip
import lzma
import re
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import IO, Any

from phgr.data import sources
from phgr.data.layouts import FILE_ORDER, Layout, Request
from phgr.data.sources import Database, Source, check_size, literal, summary_of
from phgr.data.tables import open_json
from phgr.errors import PhgrError

MAX_LINE = 2**20
MAX_COLUMNS = 1000

_OPENERS: dict[str, Any] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
_NOT_TEXT = (".xlsx", ".xls", ".xlsm", ".ods", ".numbers", ".zip")
_SEPARATORS = ("::", "\t", ",", ";", "|", " ")
_HEAD_LINES = 200
_SPARE_COLUMNS = 8  # catch the fields of a row that is wider than its header
# When it pads short rows, DuckDB lets an open quote swallow the rest of the file. Inside a quote
# this last line is an error, and outside one it is a row that is easy to leave out.
_END_MARK = '\x1e"end'


def open_text(db: Database, path: Path, copy: Path, request: Request, encoding: str) -> Source:
    """Unpack and decode `path` into `copy`, and settle its layout."""
    if path.suffix.lower() in _NOT_TEXT:
        raise PhgrError("Workbooks and archives are not read. Save the sheet as CSV, or unpack it.")
    check_size(path.stat().st_size, sources.MAX_BYTES, "bytes")
    try:
        with _OPENERS.get(path.suffix.lower(), open)(path, "rt", encoding=encoding) as file:
            return _text(db, file, copy, request)
    except UnicodeError as error:
        raise PhgrError(
            f"The file is not {encoding} text ({getattr(error, 'reason', error)}). "
            "Name its encoding, such as --encoding cp1252 or --encoding utf-16."
        ) from None
    except (EOFError, zlib.error, lzma.LZMAError) as error:
        raise PhgrError(f"The compressed file is cut short or damaged: {error}.") from None


def _text(db: Database, file: IO[str], copy: Path, request: Request) -> Source:
    head = (file.read(MAX_LINE) + file.readline(MAX_LINE)).removeprefix("\ufeff")
    if not head.strip():
        raise PhgrError("The file is empty.")
    if "\0" in head[:4]:
        raise PhgrError("The file is not UTF-8 text. If it is UTF-16, pass --encoding utf-16-le.")
    lines = head.split("\n", _HEAD_LINES)
    objects = sum(bool(re.match(r'\s*\{\s*"', line)) for line in lines[:_HEAD_LINES])
    array = re.search(r'^\[\s*\{\s*"\w', head[:1000], re.MULTILINE)  # also below a stray line
    if objects > 1 or array or re.match(r"\s*\[?\s*\{", head):
        by_line = not head.lstrip().startswith("[")
        _copy(head, file, copy, by_line=by_line)
        return open_json(db, copy, request, by_line)
    if "\n" not in head[:MAX_LINE]:
        check_size(len(head), MAX_LINE, "characters in a line")
    source, skipped = _delimited(lines[:_HEAD_LINES], copy, request)
    _copy("\n".join(lines[skipped:]), file, copy, ending=f"\n{_END_MARK}\n")
    return source


def _copy(head: str, file: IO[str], copy: Path, *, by_line: bool = True, ending: str = "") -> None:
    with copy.open("w", encoding="utf-8", newline="\n") as out:
        size = out.write(head)
        while chunk := file.read(MAX_LINE + 1):
            if by_line and "\n" not in chunk:
                check_size(len(chunk), MAX_LINE, "characters in a line")
            size += out.write(chunk)
            check_size(size, sources.MAX_BYTES, "bytes")
        out.write(ending)


def _records(lines: Iterable[str], separator: str) -> Iterator[tuple[int, int, list[str]]]:
    """Each record that is not an empty line: its first and last line, from 1, and its fields."""
    if separator == " ":
        yield from ((n, n, line.split()) for n, line in enumerate(lines, 1) if line.strip("\n"))
        return
    one_character = (line.replace(separator, "\x1f") for line in lines)
    reader = csv.reader(one_character, delimiter="\x1f", skipinitialspace=True)
    first = 1
    with suppress(csv.Error):  # an open quote or a huge field: the records before it still count
        for fields in reader:
            if fields:
                yield first, reader.line_num, [x.replace("\x1f", separator).strip() for x in fields]
            first = reader.line_num + 1


def _delimited(lines: list[str], copy: Path, request: Request) -> tuple[Source, int]:
    """Find the header or the known shape. Also returns the number of lines before the data."""
    tables = {separator: list(_records(lines, separator)) for separator in _SEPARATORS}
    widths = {
        separator: Counter(len(fields) for *_, fields in records if len(fields) > 1)
        for separator, records in tables.items()
    }
    # Likeliest first: the separators that split most lines, in their order of preference.
    most = max(counts.total() for counts in widths.values())
    separators = sorted(_SEPARATORS, key=lambda separator: 2 * widths[separator].total() <= most)
    for separator in separators:
        headers = [
            (record, layout)
            for record in tables[separator]
            if len(record[2]) <= MAX_COLUMNS and (layout := request.by_header(record[2]))
        ]
        # A title such as "User item export" is no header for rows that spaces do not split.
        if headers and (separator != " " or separators[0] == " "):
            (first, last, names), layout = headers[0]
            source = _Dialect(copy, separator, len(names), last).source(layout, names, request)
            if any(line.strip() for line in lines[: first - 1]):
                source.notes.append(f"The header is on line {first}; what is above it is ignored.")
            return source, last
    separator = separators[0]
    width = max(widths[separator], key=widths[separator].__getitem__, default=1)
    layout = request.by_position([line.strip() for line in lines if line.strip()])
    if layout is None or not layout.ragged:
        check_size(width, MAX_COLUMNS, "columns")
    if layout is None:
        rows = (fields for *_, fields in tables[separator] if len(fields) == width)
        request.unrecognised(next(rows, lines[:1]))
    if layout.name in ("sequences", "pairs"):
        width = 2
    names = [str(position) for position in range(1, width + 1)]
    # With no time to fail on, words above lines of numbers would pass for an event.
    wordy = [any(map(str.isalpha, line)) for line in lines if line.strip()]
    titled = layout.time == FILE_ORDER and len(wordy) > 1 and wordy[0] and not any(wordy[1:])
    skipped = next(n for n, line in enumerate(lines, 1) if line.strip()) if titled else 0
    source = _Dialect(copy, separator, width, skipped).source(layout, names, request)
    if titled:
        source.notes.append(f"Line {skipped} is taken for a header, and ignored.")
    return source, skipped


@dataclass(frozen=True)
class _Dialect:
    """How to parse the copy, which lacks the file's first `skipped` lines."""

    copy: Path
    separator: str
    width: int
    skipped: int

    def source(self, layout: Layout, names: list[str], request: Request) -> Source:
        query = self._split_lines(layout.ragged) if self._by_line(layout) else self._parse()
        separator = " " if self._by_line(layout) else self.separator

        def locate(row: int) -> str:
            with self.copy.open(encoding="utf-8") as file:
                found = next(islice(_records(file, separator), row, None), None)
            if found is None:
                return f"row {row + 1}"
            return f"line {found[0] + self.skipped} ({separator.join(found[2])[:60]!r})"

        return Source(layout, names, request.columns(layout, names), [query], locate, self._explain)

    def _by_line(self, layout: Layout) -> bool:
        return layout.ragged or self.separator == " "

    def _rows(self, separator: str, quote: str, width: int) -> str:
        columns = ", ".join(f"c{index}: 'VARCHAR'" for index in range(width))
        return (
            f"read_csv({literal(self.copy)}, auto_detect=false, header=false, "
            f"delim={literal(separator)}, quote={literal(quote)}, escape={literal(quote)}, "
            f"columns={{{columns}}}, null_padding=true, parallel=false, "
            f"hive_partitioning=false, max_line_size={4 * MAX_LINE}) "
            f"WHERE c0 IS DISTINCT FROM {literal(_END_MARK)}"
        )

    def _parse(self) -> str:
        total = self.width + _SPARE_COLUMNS
        spare = ", ".join(f"c{index}" for index in range(self.width, total))
        surplus = f"CASE WHEN coalesce({spare}) IS NULL THEN false "
        surplus += f"ELSE trim(concat({spare})) <> '' END"
        table = self._rows(self.separator, '"', total)
        return f"SELECT * EXCLUDE ({spare}), {surplus} AS surplus FROM {table}"

    def _split_lines(self, ragged: bool) -> str:
        line = f"replace(replace(c0, chr(9), ' '), {literal(self.separator)}, ' ')"
        fields = f"[word FOR word IN string_split({line}, ' ') IF word <> '']"
        cells = [f"fields[{index + 1}] AS c{index}" for index in range(self.width)]
        surplus = f"len(fields) > {self.width}"
        if ragged:
            cells[1], surplus = "if(len(fields) > 1, fields[2:], [NULL]) AS c1", "false"
        # With a second column, empty lines are skipped here as they are in any other table.
        surplus += " OR rest IS NOT NULL"
        lines = f"SELECT {fields} AS fields, c1 AS rest FROM {self._rows(chr(1), '', 2)}"
        return f"SELECT {', '.join(cells)}, {surplus} AS surplus FROM ({lines})"

    def _explain(self, error: Exception) -> str:
        found = re.search(r"CSV Error on Line: (\d+)", str(error))
        if not found:
            return summary_of(error)
        cause = "has more fields than the other lines. Quote values that hold the separator"
        if "unterminated quote" in str(error):
            cause = 'has a quote that is never closed. Write a quote inside a value as ""'
        elif "Maximum line size" in str(error):
            cause = f"is over the limit of {MAX_LINE:,} characters, or opens a quote by mistake"
        return f"line {int(found[1]) + self.skipped} {cause}."
