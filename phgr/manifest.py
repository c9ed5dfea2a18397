"""`run.json`: a run's format, the migration of earlier formats, and the checksums of its files.

`checksums` maps the name of each file that phgr wrote to the SHA-256 values that it may have: one,
or the old and the new one while the file is being replaced. `checksum` covers the rest of
`run.json` itself. JSON is hashed by value, so other line ends or indentation are not damage.
"""

import hashlib
import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

from phgr.errors import PhgrError

FORMAT = 2
MANIFEST = "run.json"

Checksums = dict[str, list[str]]

# Format 1 has no checksums, so its JSON files are checked for their shape. A dict here names the
# keys that must be present, and a list gives the shape of every element.
_NUMBER = (int, float)
_METRICS = {f"{name}@{k}": _NUMBER for name in ("hr", "ndcg", "map") for k in (5, 10, 20)}
_METRICS |= {f"{name}_unfiltered": _NUMBER for name in _METRICS}
_PROTOCOL = {"log": str, "cuts": str, "valid_cases": int, "test_cases": int}
_FORMAT_1_SHAPES = {
    MANIFEST: {"config": dict, "protocol": _PROTOCOL, "source": dict},
    "ids.json": {"users": [str], "items": [str]},
    "curve.json": [{"epoch": int, "loss": _NUMBER, "valid": dict}],
    "metrics.json": {"valid": _METRICS, "test": _METRICS, "protocol": _PROTOCOL, "best_epoch": int},
}


def _from_format_1(manifest: dict[str, Any]) -> dict[str, Any]:
    """Format 2 adds policies, evidence, and checksums, which a run gets when next written to."""
    policies = {"repeats": "exclude", "ties": "file-order"}
    added = {key: manifest[key] | policies for key in ("config", "protocol")}
    added["config"] |= {"evidence": False}
    return manifest | added | {"format": 2, "first_format": 1, "asked": {}}


# Each takes the manifest of that format to the next format.
_MIGRATIONS: dict[int, Callable[[dict[str, Any]], dict[str, Any]]] = {1: _from_format_1}


def read_manifest(folder: Path) -> tuple[dict[str, Any], Checksums | None]:
    """A run's manifest in today's format, and its files' checksums, or None for format 1.

    The migration happens in memory: reading never changes a folder.

    Raises:
        ValueError: The file is damaged, or is another program's.
    """
    manifest = json.loads((folder / MANIFEST).read_bytes())
    version = manifest.get("format") if isinstance(manifest, dict) else None
    if not isinstance(version, int) or version < 1:
        raise ValueError("it names no run format, so it is damaged or another program's")
    if version > FORMAT:
        raise PhgrError(
            f"{folder} has run format {version}, and this release reads up to {FORMAT}. "
            "Upgrade hypkern."
        )
    if version == 1 and "checksum" not in manifest:
        check_format_1(MANIFEST, manifest)
    elif manifest.pop("checksum", None) != _value_checksum(manifest):
        raise ValueError("it does not match its checksum, so it is damaged or was edited")
    checksums = manifest.pop("checksums", None)
    while manifest["format"] < FORMAT:
        manifest = _MIGRATIONS[manifest["format"]](manifest)
    return manifest, checksums


def with_checksums(manifest: dict[str, Any], checksums: Checksums) -> dict[str, Any]:
    """What to store as `run.json`."""
    content = manifest | {"checksums": checksums}
    return content | {"checksum": _value_checksum(content)}


def file_checksum(path: Path) -> str:
    """The SHA-256 of a JSON file's value, or of any other file's bytes."""
    if path.suffix == ".json":
        return _value_checksum(json.loads(path.read_bytes()))
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def check_format_1(name: str, value: Any) -> None:
    """Raise `ValueError` unless `value` has the shape of the format-1 file with this name."""
    if not _has_shape(value, _FORMAT_1_SHAPES[name]):
        raise ValueError("it lacks entries that phgr writes, so it is damaged or was edited")


def _has_shape(value: Any, shape: Any) -> bool:
    if isinstance(shape, dict):
        return isinstance(value, dict) and all(_has_shape(value.get(k), shape[k]) for k in shape)
    if isinstance(shape, list):
        return isinstance(value, list) and all(_has_shape(element, shape[0]) for element in value)
    return isinstance(value, shape)


def _value_checksum(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()
