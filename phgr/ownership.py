"""Which files phgr may replace: never a run's source log, and only pictures that it drew."""

import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from PIL import Image

from phgr.data.layouts import PARQUET
from phgr.errors import PhgrError

PICTURES = "pictures"

# Pictures of format-1 runs carry only Matplotlib's mark, so their names and sizes identify them.
_FORMAT_1_PICTURES = {
    "long-tail.png": (990, 396),
    "learning.png": (990, 396),
    "breakdown.png": (1100, 440),
    "radius.png": (660, 440),
    "disc.png": (770, 660),
}


def is_own_picture(path: Path) -> bool:
    """Whether phgr drew this file under this name. A link or a renamed copy is the user's."""
    if path.is_symlink():
        return False
    try:
        with Image.open(path) as image:
            marks, size = image.info, image.size
    except (OSError, ValueError, Image.DecompressionBombError):
        return False
    if marks.get("Software") == "phgr":
        return marks.get("Title") == path.name
    by_matplotlib = str(marks.get("Software")).startswith("Matplotlib")
    return by_matplotlib and size == _FORMAT_1_PICTURES.get(path.name)


def picture_metadata(name: str) -> dict[str, str]:
    """The PNG text by which `is_own_picture` knows the picture with this file name."""
    return {"Software": "phgr", "Title": name}


def with_location(source: Mapping[str, Any], run: Path) -> dict[str, Any]:
    """A log's `source` for the run in `run`, with the path that holds if both move together."""
    located = dict(source)
    if "absolute_path" in source:
        with suppress(ValueError):  # on Windows, no relative path leads to another drive
            located["path_from_run"] = os.path.relpath(source["absolute_path"], run.resolve())
    return located


def source_locations(source: Mapping[str, Any], run: Path) -> list[Path]:
    """The recorded places of the source log of the run in `run` that exist today."""
    keys = [key for key in ("path_from_run", "absolute_path") if key in source]
    places = [Path(os.path.normpath(run.resolve() / source[key])) for key in keys]
    return [place for place in places if os.path.exists(place)]


def protect_source(source: Mapping[str, Any], run: Path, targets: Iterable[Path]) -> None:
    """Refuse to write any of `targets` if that would change the source log of the run in `run`."""
    for target in targets:
        for log in source_locations(source, run) or _guessed_locations(source, run, target):
            if _changes(log, target):
                raise PhgrError(
                    f"Writing {target} would change {log}, the log that {run} was trained on. "
                    "Choose another place for the output."
                )


def _guessed_locations(source: Mapping[str, Any], run: Path, target: Path) -> Iterator[Path]:
    """Format 1 has only the path as it was typed, in a working folder that it did not record."""
    typed = Path(os.path.expanduser(str(source.get("path", ""))))
    if typed.name not in ("", ".."):  # such a path would fit every folder
        for near in (Path.cwd(), run.absolute(), Path(os.path.realpath(target.parent))):
            yield from (folder / typed for folder in (near, *near.parents))


def _changes(log: Path, target: Path) -> bool:
    if not os.path.isdir(log):
        return _same_file(log, target)
    # A log that is a folder is all the Parquet files below it, so a new one changes it too.
    if not target.name.lower().endswith(PARQUET):
        return False
    if any(
        _same_file(log, folder) for folder in Path(os.path.realpath(target.parent), "_").parents
    ):
        return True
    return os.path.exists(target) and any(_same_file(part, target) for part in log.rglob("*"))


def _same_file(first: Path, second: Path) -> bool:
    """Whether both exist and are one file, also through symbolic or hard links."""
    try:
        return os.path.samefile(first, second)
    except OSError:
        return False
