"""Files for other programs: every user's recommendations, item embeddings, a split for RecBole."""

import csv
import glob
import logging
import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

import duckdb
import numpy as np

from phgr.data.ranges import owners
from phgr.data.sources import database, literal, summary_of
from phgr.errors import PhgrError
from phgr.ownership import protect_source, source_locations
from phgr.runs import Run, StrPath
from phgr.scratch import scratch_folder

if TYPE_CHECKING:
    from phgr.recommender import Recommender

_USERS_AT_ONCE = 8192
# A cell also starts after a semicolon or a tab, for a spreadsheet that splits lines there.
_FORMULA = re.compile(r"(^|[;\t\r\n])(?=['\s]*[=+\-@＝＋－＠])(?!-\d+$)")
# RecBole reads with pandas, which takes these for missing values.
_MISSING = frozenset({"NA", "NaN", "nan", "-NaN", "-nan", "NULL", "null", "None"})
_EVENTS = "events.csv"
_EVENT_COLUMNS = ["user_id", "item_id", "position", "part"]
_LIST_COLUMNS = {"user_id": "VARCHAR", "rank": "INTEGER", "item_id": "VARCHAR", "score": "FLOAT"}
_TABLE_STARTS = (",".join(_LIST_COLUMNS), "item_id,x0")

logger = logging.getLogger("phgr")

_RECBOLE_CONFIG = """\
benchmark_filename: [train, valid, test]
alias_of_item_id: [item_id_list]
load_col:
  inter: [user_id, item_id_list, item_id]
  item: [item_id]
MAX_ITEM_LIST_LENGTH: {max_length}
train_neg_sample_args: ~
eval_args:
  order: TO
  mode: full
metrics: [Hit, NDCG, MAP]
topk: [5, 10, 20]
valid_metric: NDCG@10
# The phgr run has split = {split}, repeats = {repeats} and ties = {ties}.
"""


def inert(name: str) -> str:
    """An id for a CSV cell: with an apostrophe where a spreadsheet would see a formula."""
    return _FORMULA.sub(r"\1'", name)


def token(name: str) -> str:
    """An id for a RecBole file: percent-encoded where RecBole would split or drop it."""
    return f"%{ord(name[0]):02X}{name[1:]}" if name in _MISSING else quote(name, safe="")


def write_recommendations(
    recommender: "Recommender",
    path: StrPath,
    k: int = 10,
    *,
    only: Sequence[str] | None = None,
    block: Sequence[str] | None = None,
    exclude_seen: bool | None = None,
    overwrite: bool = False,
    progress: Callable[[int], None] = lambda users: None,
) -> int:
    """Write `user_id, rank, item_id, score` for every user, as CSV or Parquet by the suffix.

    Parquet holds ids exactly. In CSV, one that would start a formula gets an apostrophe before it.

    Returns:
        The number of ids in the log that are spelled with such an apostrophe.
    """
    path, log = Path(path).expanduser(), recommender.run.split.log
    spell = _spelling(path)
    users, items = list(map(spell, log.users)), list(map(spell, log.items))

    def rows() -> Iterator[tuple[str, int, str, float]]:
        for start in range(0, log.n_users, _USERS_AT_ONCE):
            chunk = range(start, min(start + _USERS_AT_ONCE, log.n_users))
            scores, best = recommender.top_items(chunk, k, only, block, exclude_seen)
            for user, row_scores, row in zip(chunk, scores.tolist(), best.tolist(), strict=True):
                for rank, (score, item) in enumerate(zip(row_scores, row, strict=True), 1):
                    if item >= 0:
                        yield users[user], rank, items[item], _nine_digits(score)
            progress(len(chunk))

    _write_table(recommender.run, path, _LIST_COLUMNS, rows(), overwrite)
    return sum(map(str.__ne__, users + items, log.users + log.items))


def is_own_recommendations(path: Path) -> bool:
    """Whether `write_recommendations` wrote this file.

    Its columns alone could be another tool's. In Parquet it is known by their types too. In CSV it
    is known by its scores: float32 numbers with nine digits, which is not how floats print.
    """
    header, *lines = _start_of_table(path).splitlines() or [""]
    if header != _TABLE_STARTS[0]:
        return False
    if path.suffix.lower() != ".csv":
        return lines == [",".join(_LIST_COLUMNS.values())]
    try:
        scores = [float(line.rpartition(",")[2]) for line in lines[:-1] or lines]
    except ValueError:
        return False
    with np.errstate(over="ignore"):
        is_float32 = all(_nine_digits(float(np.float32(x))) == x for x in scores)
    return is_float32 and any(float(f"{x:.7g}") != x for x in scores)


def _nine_digits(score: float) -> float:
    """Enough digits to tell any two float32 numbers apart."""
    return float(f"{score:.9g}")


def write_embeddings(run: Run, path: StrPath, *, overwrite: bool = False) -> int:
    """Write `item_id, x0, x1, ...`: each item's point in the ball, or its Euclidean vector.

    The file's type, the spelling of ids and the result are those of `write_recommendations`.
    """
    import torch

    import hypkern

    run.require_item_vectors()
    path, log = Path(path).expanduser(), run.split.log
    items = list(map(_spelling(path), log.items))
    points = hypkern.expmap0(torch.from_numpy(run.item_vectors()), c=run.config.c).numpy()
    columns = {"item_id": "VARCHAR"} | {f"x{axis}": "FLOAT" for axis in range(points.shape[1])}
    rows = ((item, *point) for item, point in zip(items, points, strict=True))
    _write_table(run, path, columns, rows, overwrite)
    if untrained := np.count_nonzero(run.split.train_popularity() == 0):
        logger.warning(
            f"{untrained:,} of the items occur only in held-out events, so their embeddings say "
            "nothing about them. `phgr refit` trains on all events."
        )
    return sum(map(str.__ne__, items, log.items))


def export_split(run: Run, folder: StrPath, *, overwrite: bool = False) -> None:
    """Write a run's split as a RecBole data set named after `folder`, and as `events.csv`.

    RecBole gets one row a target, with the `max_length` items before its basket. `events.csv` has
    one row an event. Its `position` counts the user's earlier baskets, and its `part` is train,
    valid, test, or context: later than training, but no target.
    `overwrite` replaces the files of an earlier export, and no others.
    """
    run.require_held_out()
    folder, split, max_length = _real(folder), run.split, run.config.max_length
    log = split.log
    owner = owners(log.lengths)
    part = np.where(split.train_mask(), 0, 3).astype(np.int8)
    for number, targets in enumerate((split.valid, split.test), 1):
        part[log.basket_events(targets.positions)[1]] = number
    positions, first = np.arange(log.n_events), log.offsets[owner]
    step, known = (
        log.basket_number(positions) - log.basket_number(first),
        log.basket_start(positions),
    )
    parts = ("train", "valid", "test", "context")
    users, items = list(map(token, log.users)), list(map(token, log.items))

    name = folder.name
    names = [_EVENTS, f"{name}.item", f"{name}.yaml", *(f"{name}.{x}.inter" for x in parts[:3])]
    inter_header = "user_id:token\titem_id_list:token_seq\titem_id:token"
    first_lines = [",".join(_EVENT_COLUMNS), "item_id:token", _RECBOLE_CONFIG.splitlines()[0]]
    first_lines += [inter_header] * 3
    protect_source(log.source, run.path, (folder / name for name in names))
    _protect_other_files(folder, dict(zip(names, first_lines, strict=True)))
    with _drafts(folder, names, overwrite) as (events, catalogue, config, *inters):
        for number, draft in enumerate(inters):
            with draft.open("w", encoding="utf-8", newline="") as file:
                file.write(f"{inter_header}\n")
                for at in np.flatnonzero((part == number) & (step > 0)):
                    window = log.events[max(first[at], known[at] - max_length) : known[at]]
                    history, target = [items[x] for x in window.tolist()], items[log.events[at]]
                    file.write(f"{users[owner[at]]}\t{' '.join(history)}\t{target}\n")
        catalogue.write_text("\n".join(["item_id:token", *items, ""]), encoding="utf-8")
        settings = _RECBOLE_CONFIG.format(max_length=max_length, **split.protocol())
        config.write_text(settings, encoding="utf-8")
        users, items = list(map(inert, log.users)), list(map(inert, log.items))
        rows = (
            (users[user], items[item], int(time), parts[kind])
            for user, item, time, kind in zip(owner, log.events, step, part, strict=True)
        )
        _write_csv(events, _EVENT_COLUMNS, rows)


def _protect_other_files(folder: Path, first_lines: Mapping[str, str]) -> None:
    """Refuse to export over a file that no earlier export wrote.

    An export is known by its files' first lines. A RecBole data set of the user's may share those,
    but has no `events.csv` with phgr's header, which an export publishes first.
    """

    def is_exported(name: str) -> bool:
        wanted = first_lines[name].encode()
        try:
            with (folder / name).open("rb") as file:
                return file.readline(len(wanted) + 2).rstrip() == wanted
        except OSError:
            return False

    for name in first_lines:
        path = folder / name
        if os.path.lexists(path) and (
            path.is_symlink() or not (is_exported(_EVENTS) and is_exported(name))
        ):
            raise PhgrError(f"{path} is not from an export, so it stays. Choose another --out.")


def _real(folder: StrPath) -> Path:
    """Where a folder is or will be, so that a check sees the files that a write would meet."""
    return Path(os.path.realpath(os.path.expanduser(folder)))


def _spelling(path: Path) -> Callable[[str], str]:
    """How ids are written to a table with this name."""
    if path.suffix.lower() not in (".csv", ".parquet"):
        raise PhgrError(f"The name of {path} must end in .csv or .parquet.")
    return inert if path.suffix.lower() == ".csv" else str


def _write_table(
    run: Run, path: Path, columns: Mapping[str, str], rows: Iterable[Sequence[Any]], overwrite: bool
) -> None:
    path = _real(path.parent) / path.name
    source = run.manifest["source"]
    protect_source(source, run.path, [path])
    log_is_elsewhere = source.get("format") == "synthetic" or source_locations(source, run.path)
    if not log_is_elsewhere and _is_other_table(path):
        raise PhgrError(
            f"{path} is a table that phgr did not write, and may be the log that {run.path} was "
            "trained on. Choose another place for the output."
        )
    with _drafts(path.parent, [path.name], overwrite) as (draft,):
        if path.suffix.lower() == ".csv":
            _write_csv(draft, list(columns), rows)
        else:
            _write_parquet(draft, columns, rows)


def _is_other_table(path: Path) -> bool:
    """Whether this is a file with several columns, other than those that phgr writes."""
    start = "" if path.is_symlink() else _start_of_table(path)
    return bool(re.search(r"[,;\t|]", start)) and not start.startswith(_TABLE_STARTS)


def _start_of_table(path: Path) -> str:
    """The start of a CSV file, or a line of a Parquet file's columns and one of their types."""
    if not os.path.isfile(path):
        return ""
    try:
        if path.suffix.lower() == ".csv":
            with path.open(encoding="utf-8-sig", errors="replace") as file:
                return file.read(4096)
        with database() as (db, _):
            table = db.read_parquet(glob.escape(str(path)), hive_partitioning=False)
            return "\n".join(",".join(map(str, x)) for x in (table.columns, table.types))
    except (OSError, duckdb.Error):
        return ""


@contextmanager
def _drafts(folder: Path, names: Sequence[str], overwrite: bool) -> Iterator[list[Path]]:
    """Paths to write to, which take these names in `folder` once all are whole."""
    for name in names:
        if os.path.lexists(folder / name) and not overwrite:
            raise PhgrError(f"{folder / name} exists. Pass --overwrite, or choose another name.")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with scratch_folder(folder) as scratch:
            yield [scratch / name for name in names]
            for name in names:
                (scratch / name).replace(folder / name)
    except OSError as error:
        raise PhgrError(f"Cannot write to {folder}: {error.strerror}.") from None
    except duckdb.IOException as error:
        raise PhgrError(f"Cannot write to {folder}: {summary_of(error)}") from None


def _write_csv(path: Path, header: list[str], rows: Iterable[Sequence[Any]]) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(header)
        writer.writerows(rows)


def _write_parquet(path: Path, columns: Mapping[str, str], rows: Iterable[Sequence[Any]]) -> None:
    with database() as (db, scratch):
        _write_csv(scratch / "rows", list(columns), rows)
        dialect = "auto_detect=false, header=true, delim=',', quote='\"', escape='\"'"
        file = literal(glob.escape(str(scratch / "rows")))
        table = f"read_csv({file}, {dialect}, hive_partitioning=false, columns={columns})"
        db.execute(f"COPY (FROM {table}) TO {literal(path.absolute())} (FORMAT parquet)")
