"""Tables whose columns have names and types of their own: DataFrames, Parquet and JSON."""

import glob
import json
import re
from collections.abc import Callable
from itertools import groupby
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import duckdb
import numpy as np

from phgr.data import sources
from phgr.data.ids import normalise_id
from phgr.data.layouts import PARQUET, Request
from phgr.data.sources import NESTED, Database, Locate, Source, check_size, literal, summary_of
from phgr.errors import PhgrError

_VERSIONED_TABLE = ("_delta_log", ".hoodie", "metadata/*.metadata.json")
_NO_PARTITION_VALUE = ("__HIVE_DEFAULT_PARTITION__", "NULL")
# A JSON key, and then a number with a point or an exponent, which DuckDB would spell its own way.
_KEY_AND_FLOAT = r'([{,]\s*"[^\s",:}\]](?:[^"\\]|\\.)*"\s*:\s*)(-?\d+[.eE][\d.eE+-]+)'


def open_frame(db: Database, frame: Any, request: Request) -> Source:
    if not hasattr(frame, "columns"):
        raise PhgrError(f"A log is a path or a DataFrame, not a {type(frame).__name__}.")
    check_size(len(frame), sources.MAX_EVENTS, "rows")
    if hasattr(frame, "iloc"):  # pandas
        frame, names = frame.copy(deep=False), [str(name) for name in frame.columns]
        layout = request.by_header(names) or request.by_position([])
        roles = request.columns(layout, names) if layout else {"user": [], "item": []}
        for index, (_, column) in enumerate(frame.items()):
            is_id = index in roles["user"] + roles["item"]
            if getattr(column.dtype, "tz", None):  # DuckDB would drop zoned times' nanoseconds
                frame.isetitem(index, column.dt.tz_convert(None))
            elif is_id and column.dtype == object and set(map(type, column.to_numpy())) != {str}:
                frame.isetitem(index, column.map(normalise_id, na_action="ignore"))
    db.register("frame", frame)
    return _typed(db, ["frame"], request, lambda row: f"row {row + 1}")


def open_parquet(db: Database, path: Path, request: Request) -> Source:
    """A file, or a folder of them. Each file's columns keep their own types."""
    parts, others = _files_in(path) if path.is_dir() else ([path], [])
    check_size(sum(part.stat().st_size for part in parts), sources.MAX_BYTES, "bytes")
    # DuckDB's hive partitioning would also take the folders above the log for columns.
    folders = {part: part.relative_to(path).parts[:-1] for part in parts}
    keys = {part: dict(x.split("=", 1) for x in folders[part] if "=" in x) for part in parts}

    def listed(files: list[Path], spell: Callable[[str], str] = glob.escape) -> str:
        return f"[{', '.join(literal(spell(str(file.absolute()))) for file in files)}]"

    def table(files: list[Path]) -> str:
        # Where a file has a partition's column too, its own comes first and counts.
        cells = ["* EXCLUDE (phgr_file)"]
        number = f"enum_code(phgr_file::ENUM({listed(files, str)[1:-1]}))::INT + 1"
        for key in keys[files[0]]:
            found = (keys[file][key] for file in files)
            values = ("NULL" if x in _NO_PARTITION_VALUE else literal(unquote(x)) for x in found)
            cells.append(f"[{', '.join(values)}][{number}] AS {_quoted(unquote(key))}")
        read = f"read_parquet({listed(files)}, hive_partitioning=false, filename='phgr_file')"
        return f"(SELECT {', '.join(cells)} FROM {read})"

    def locate(row: int) -> str:
        index = np.searchsorted(np.cumsum(sizes), row, "right")
        where = f" of {parts[index].relative_to(path)}" if path.is_dir() else ""
        return f"row {row - sum(sizes[:index]) + 1}{where}"

    def by_file(value: str, function: str) -> dict[Path, Any]:
        query = f"SELECT file_name, {value} FROM {function}({listed(parts)}) GROUP BY 1"
        found = {Path(name): result for name, result in db.sql(query).fetchall()}
        return {part: found[part.absolute()] for part in parts}

    try:
        sizes = list(by_file("sum(num_rows)", "parquet_file_metadata").values())
        schemas = by_file("list((name, duckdb_type, repetition_type))", "parquet_schema")
    except duckdb.InvalidInputException as error:
        raise PhgrError(f"This is not whole Parquet: {summary_of(error)}.") from None
    check_size(sum(sizes), sources.MAX_EVENTS, "rows")
    if any(keys.values()):  # a `date=` folder is coarser than the files' own times
        request = request.preferring_time_among([name for name, *_ in schemas[parts[0]][1:]])
    alike = groupby(parts, lambda part: (schemas[part], list(keys[part])))
    source = _typed(db, [table(list(files)) for _, files in alike], request, locate)
    if others:
        source.notes.append(f"Files not read as Parquet: {len(others):,}, such as {others[0]}.")
    return source


def _files_in(folder: Path) -> tuple[list[Path], list[str]]:
    """The Parquet files under a folder, `part.2` before `part.10`, and the other files' names."""
    if any(any(folder.glob(pattern)) for pattern in _VERSIONED_TABLE):
        raise PhgrError(
            "The files of a Delta, Hudi or Iceberg table include deleted rows and old versions. "
            "Save the table as plain Parquet."
        )
    names = glob.glob("**", root_dir=folder, recursive=True)
    names.sort(key=lambda name: re.sub(r"\d+", lambda number: number[0].zfill(40), name))
    parts: dict[Path, Path] = {}
    others = []
    for name in names:
        file = folder / name
        # Spark's rule for its own markers and leftovers, such as `_SUCCESS` and `_temporary`.
        if file.is_dir() or any(x[0] == "_" and "=" not in x for x in Path(name).parts):
            continue
        unsuffixed = not file.suffix and np.fromfile(file, np.uint8, 4).tobytes() == b"PAR1"
        if unsuffixed or name.lower().endswith(PARQUET):
            parts.setdefault(file.resolve(), file)  # a link such as `latest` adds no events
        else:
            others.append(name)
    if not parts:
        raise PhgrError("This is a folder with no Parquet files. Name the log's file.")
    return list(parts.values()), others


def open_json(db: Database, copy: Path, request: Request, by_line: bool) -> Source:
    """JSON lines or an array of objects. The columns are the keys of the first 1,000 records."""

    def explain(error: Exception) -> str:
        # DuckDB's own count of records is off by one, so JSON lines are checked again here.
        with copy.open(encoding="utf-8") as file:
            for number, line in enumerate(file if by_line else (), 1):
                try:
                    json.loads(line.strip() or "{}").keys()
                except (ValueError, AttributeError):
                    return f"line {number} ({line.strip()[:60]!r}) is not a whole JSON object."
        return summary_of(error)

    def untyped(shape: Any) -> Any:
        if not (isinstance(shape, list) and isinstance(shape[0], dict) and shape[0]):
            return "JSON"
        return [{key: untyped(value) for key, value in shape[0].items() if key}]

    record = "if(starts_with(json, '{'), json, error('A record is not a JSON object.'))"
    read = f"read_json_objects({literal(copy)}, format='auto', hive_partitioning=false)"
    records = f"SELECT {record} AS json FROM {read}"
    try:
        shapes = db.sql(f"SELECT json_group_structure(json) FROM ({records} LIMIT 1000)")
        structure = untyped([json.loads(shapes.fetchall()[0][0])])
        if structure == "JSON":
            raise PhgrError("There are no events.")
        spelled = rf"""regexp_replace(json, {literal(_KEY_AND_FLOAT)}, '\1"\2"', 'g')"""
        row = f"from_json({spelled}, {literal(json.dumps(structure[0]))})"
        table = f"(SELECT unnest({row}) FROM ({records}))"
        source = _typed(db, [table], request, lambda row: f"record {row + 1}")
    except duckdb.InvalidInputException as error:
        raise PhgrError(explain(error)) from None
    source.explain = explain
    return source


def _typed(db: Database, tables: list[str], request: Request, locate: Locate) -> Source:
    """Tables end to end, their columns matched by name, whatever its case."""
    kinds = [_kinds(db, table) for table in tables]
    names = list({name.lower(): name for found in kinds[::-1] for name in found}.values())
    layout = request.by_header(names) or request.by_position([])
    lists = [name for name, kind in kinds[0].items() if re.fullmatch(r"STRUCT.*\[\]", kind)]
    if layout is None and lists:  # a row may hold a session's events, or an order's lines
        fits = [x for x in lists if request.by_header([*_kinds(db, _unnested(tables[0], x))])]
        if len(fits) > 1:
            raise PhgrError(f"More than one list could hold the events: {fits}. Keep one.")
        name = (fits or lists)[0]
        tables = [_unnested(table, name) for table in tables]
        source = _typed(db, tables, request, lambda row: f"event {row + 1}")
        source.notes.append(f"Each entry of {name!r} is read as an event.")
        return source
    if layout is None or layout.ragged:
        request.unrecognised(names)
    columns = request.columns(layout, names)
    queries = []
    for number, (table, found) in enumerate(zip(tables, kinds, strict=True)):
        cells, joins, kind_of = [], "", {name.lower(): kind for name, kind in found.items()}
        for index, name in enumerate(names):
            kind, cell = kind_of.get(name.lower()), f"part.{_quoted(name)}"
            if kind in ("FLOAT", "DOUBLE") and index in columns["user"] + columns["item"]:
                floats = db.sql(f"SELECT coalesce({cell}, 'nan') AS x FROM {table} part")
                distinct, places = np.unique(floats.fetchnumpy()["x"], return_inverse=True)
                ids, spelled = f"ids_{number}_{index}", [normalise_id(x) for x in distinct]
                db.register(ids, {"id": np.array(spelled, object)[places]})
                kind, cell, joins = "VARCHAR", f"{ids}.id", f"{joins} POSITIONAL JOIN {ids}"
            cells.append(f"{_as_text(cell, kind) if kind else 'NULL::VARCHAR'} AS c{index}")
        queries.append(f"SELECT {', '.join(cells)}, false AS surplus FROM {table} part{joins}")
    return Source(layout, names, columns, queries, locate)


def _unnested(table: str, name: str) -> str:
    """A row for each object in the column `name`. Its fields keep their names in a clash."""
    each = f"unnest(coalesce({_quoted(name)}, [NULL]), max_depth := 2)"
    return f"(SELECT {each}, * EXCLUDE ({_quoted(name)}) FROM {table})"


def _kinds(db: Database, table: str) -> dict[str, str]:
    relation = db.sql(f"FROM {table}")
    return dict(zip(relation.columns, map(str, relation.types), strict=True))


def _as_text(cell: str, kind: str) -> str:
    if re.search(r"^(STRUCT|MAP)|\]$", kind):
        return f"CASE WHEN {cell} IS NOT NULL THEN '{NESTED}' END"
    if kind == "JSON":  # Python writes a missing number as a bare NaN
        scalar = f"if({cell}::VARCHAR IN ('NaN', 'Infinity', '-Infinity'), NULL, {cell} ->> '$')"
        return f"if(left({cell}, 1) IN ('[', '{{'), '{NESTED}', {scalar})"
    if kind in ("FLOAT", "DOUBLE"):  # one missing value turns a DataFrame's integers into floats
        whole = f"{cell} = trunc({cell}) AND abs({cell}) < 2 ** 53"
        other = f"CASE WHEN isfinite({cell}) THEN {cell}::VARCHAR END"
        return f"if({whole}, {cell}::BIGINT::VARCHAR, {other})"
    if kind.startswith("DECIMAL"):  # Spark reads a database's integers as DECIMAL(38, 10)
        return rf"regexp_replace({cell}::VARCHAR, '\.0+$', '')"
    return f"{cell}::VARCHAR"


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'
