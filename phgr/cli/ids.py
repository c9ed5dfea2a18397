"""Item ids given to a command: in `--items`, and in the files of `--only` and `--block`."""

import csv
import re
from collections.abc import Sequence
from pathlib import Path

from phgr.cli.output import say
from phgr.data import normalise_id
from phgr.errors import PhgrError
from phgr.export import inert

_HEADERS = {"id", "item", "item_id", "itemid", "product_id", "sku"}


def parse_ids(text: str) -> list[str]:
    """The ids in `A,B,"C, with a comma"`."""
    rows = csv.reader(text.splitlines(), skipinitialspace=True)
    return [name for row in rows for name in map(normalise_id, row) if name]


def read_filters(items: Sequence[str], **files: Path | None) -> dict[str, list[str]]:
    """For `only=FILE` and `block=FILE`, where given, the ids in the file that are among `items`."""
    filters = {option: _read_ids(path, items) for option, path in files.items() if path}
    if filters.get("only") == []:
        raise PhgrError(f"{files['only']} names no item of the run, such as {items[0]!r}.")
    return filters


def _read_ids(path: Path, items: Sequence[str]) -> list[str]:
    """One id per line: as it is, or as a CSV file with one column would spell it."""
    try:
        lines = path.expanduser().read_text(encoding="utf-8-sig").split("\n")
    except OSError as error:
        raise PhgrError(f"Cannot read {path}: {error.strerror}.") from None
    except UnicodeError:
        raise PhgrError(f"{path} is not UTF-8 text. Save it so, with one id per line.") from None
    known = {spell(item): item for spell in (inert, str) for item in items}
    found, unknown = [], []
    for number, line in enumerate(map(normalise_id, lines), 1):
        quoted = re.fullmatch(r'"(.*)"', line)
        name = normalise_id(quoted[1].replace('""', '"')) if quoted and line not in known else line
        if name in known:
            found.append(known[name])
        # Passing over these two as unknown ids would let a blocked item through.
        elif any(cell.strip(' "') in known for cell in re.split(r"[,;|\t]", line)) and not (
            quoted and '"' not in name
        ):
            raise PhgrError(f"Line {number} of {path} has several fields. Give one id per line.")
        elif name.removesuffix(".0") in known:
            raise PhgrError(f"Line {number} of {path} has {name!r}, an id saved as a float.")
        elif name and not (number == 1 and name.lower() in _HEADERS):
            unknown.append(name)
    if unknown:
        say(f"{path}: {len(unknown):,} unknown ids are ignored, such as {unknown[0]!r}.", "yellow")
    return found
