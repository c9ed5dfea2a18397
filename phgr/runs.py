"""The run folder: JSON and safetensors files that stand alone. The manual gives the format.

Every release must open every earlier format. So `run.json` stores all settings, not only those
that differ from the defaults, and `phgr.manifest` gives a setting added later the value that keeps
an earlier run's behaviour. This module does not import torch.
"""

import json
import os
import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import asdict
from functools import cached_property
from pathlib import Path
from typing import Any

import filelock
import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save_file

from phgr.config import Config
from phgr.data.log import Log
from phgr.data.ranges import owners, slices
from phgr.data.split import Split, Targets
from phgr.errors import PhgrError
from phgr.manifest import (
    FORMAT,
    MANIFEST,
    Checksums,
    check_format_1,
    file_checksum,
    read_manifest,
    with_checksums,
)
from phgr.metrics import Ranks
from phgr.ownership import PICTURES, is_own_picture, protect_source, with_location

PARTS = ("valid", "test")

IDS = "ids.json"
DATA = "data.safetensors"
CHECKPOINT = "checkpoint.safetensors"
MODEL = "model.safetensors"
EVIDENCE = "evidence.safetensors"
RANKS = "ranks.safetensors"
CURVE = "curve.json"
METRICS = "metrics.json"
DRAFTS = ".phgr-drafts"
LOCK = ".lock"
# In the order of removal: results go first, so that half a removal never looks like a whole run.
FILES = (METRICS, RANKS, CURVE, MODEL, EVIDENCE, CHECKPOINT, DATA, IDS, MANIFEST)

Arrays = dict[str, np.ndarray]
StrPath = str | os.PathLike[str]


class Run:
    """A run folder, open for reading. Each file is checked against its checksum when it is read.

    Attributes:
        path: The folder.
        config: The settings that it was trained with.
        manifest: The content of `run.json`, migrated to today's format, without the checksums.
    """

    def __init__(self, path: StrPath) -> None:
        self.path = Path(path).expanduser()
        if not (self.path / MANIFEST).is_file():
            raise PhgrError(f"{self.path} is not a run folder: it has no {MANIFEST}.")
        self._verified: set[tuple[str, int, int, int]] = set()
        with self._reading(MANIFEST):
            self.manifest, _ = read_manifest(self.path)
        try:
            self.config = Config.from_dict(self.manifest["config"])
        except PhgrError as error:
            raise PhgrError(f"Cannot read {self.path / MANIFEST}: {error}") from error

    @cached_property
    def split(self) -> Split:
        """The run's own copy of the log, and where it was cut."""
        ids, data = self._json(IDS), self.arrays(DATA)
        with self._reading(DATA):
            config, source = self.config, self.manifest["source"]
            times = data["times"].view(self.manifest["time_dtype"]) if "times" in data else None
            histories = ids["users"], ids["items"], data["events"], data["offsets"]
            log = Log(*histories, times, source, tied=data.get("tied"))
            valid, test = (Targets(data[f"{p}.users"], data[f"{p}.positions"]) for p in PARTS)
            split = Split(
                log, config.split, data["train_end"], valid, test, config.repeats, config.ties
            )
            found, recorded = split.protocol(), self.manifest["protocol"]
            if any(found[key] != recorded[key] for key in ("log", "cuts")):
                raise ValueError(f"it and {IDS} are not the ones that {MANIFEST} describes")
        return split

    @property
    def has_metrics(self) -> bool:
        """Whether training has finished and had events held out to score."""
        return self.holds(METRICS)

    @property
    def metrics(self) -> dict[str, Any]:
        """The content of `metrics.json`."""
        self.require_held_out()
        return self._json(METRICS)

    @property
    def curve(self) -> list[dict[str, Any]]:
        """One record an epoch: `epoch`, `loss`, `seconds` and the encoder's `valid` metrics."""
        return self._json(CURVE)

    def ranks(self, part: str) -> Ranks:
        """The ranks of the targets in `split.valid` or `split.test`."""
        self.require_held_out()
        arrays = self.arrays(RANKS, f"{part}.")
        log, targets, filtered = self.split.log, getattr(self.split, part), arrays["filtered"]
        if self.manifest.get("first_format") == 1:  # it ranked a repeat, which its lists leave out
            starts = log.offsets[targets.users]
            case, earlier = (
                owners(targets.positions - starts),
                slices(starts, targets.positions - starts),
            )
            filtered = filtered.astype(np.float64)
            filtered[case[log.events[earlier] == log.events[targets.positions][case]]] = np.inf
        return Ranks(filtered, arrays["unfiltered"], log.basket_events(targets.positions)[0])

    def weights(self, rows: slice | None = None) -> Arrays:
        """The chosen weights; in a run that was cut short, the best ones so far."""
        if not self.holds(MODEL) and self.holds(CHECKPOINT):
            return self.arrays(CHECKPOINT, "best.", rows) or self.arrays(MODEL, "", rows)
        return self.arrays(MODEL, "", rows)

    def evidence(self, *, weights_only: bool = False) -> Arrays:
        """The evidence's `network.*` weights and `tables.*`. Empty if the run has none."""
        if EVIDENCE not in (self.checksums() or {}):
            return {}
        prefix = "network." if weights_only else ""
        return {prefix + name: array for name, array in self.arrays(EVIDENCE, prefix).items()}

    @property
    def has_evidence(self) -> bool:
        """Whether `weights` come with evidence, which is fitted only when training has finished."""
        return self.holds(MODEL) and EVIDENCE in (self.checksums() or {})

    def item_vectors(self) -> np.ndarray:
        """`[n_items, dim]` tangent vectors at the origin; `expmap0` gives the items' points."""
        return self.weights()["items.vectors"]

    def require_held_out(self) -> None:
        """Refuse to speak of metrics for a run that trained on everything."""
        if self.config.split == "none":
            raise PhgrError(f"{self.path} was trained on all events, so none is left to score.")

    def require_item_vectors(self) -> None:
        """Refuse to speak of embeddings for a model that learns none."""
        if self.config.model == "popularity":
            raise PhgrError(f"{self.path} is a popularity model, which has no item embeddings.")

    def holds(self, name: str) -> bool:
        """Whether the run has this file. A file of the user's with that name does not count."""
        checksums = self.checksums()
        return (self.path / name).exists() and (checksums is None or name in checksums)

    def checksums(self) -> Checksums | None:
        """The files' checksums, read afresh since a training may be writing. None for format 1."""
        with self._reading(MANIFEST):
            return read_manifest(self.path)[1]

    def arrays(self, name: str, prefix: str = "", rows: slice | None = None) -> Arrays:
        """The arrays of one file whose keys start with `prefix`, without it.

        Of the weights that have one row an item, only `rows` are read, if they are given.
        """

        def read(file: Any, key: str) -> np.ndarray:
            if rows is None or not key.removeprefix(prefix).startswith("items."):
                return file.get_tensor(key)
            part = file.get_slice(key)
            if not (shape := part.get_shape()):
                return file.get_tensor(key)
            start, stop, _ = rows.indices(shape[0])
            return part[start:stop] if start < stop else part[:1][:0]  # it refuses an empty slice

        with self._reading(name):
            self._verify(name)
            with safe_open(self.path / name, "np") as file:
                keys = [key for key in file.keys() if key.startswith(prefix)]  # noqa: SIM118
                return {key.removeprefix(prefix): read(file, key) for key in keys}

    def _json(self, name: str) -> Any:
        with self._reading(name):
            self._verify(name)
            value = json.loads((self.path / name).read_bytes())
            if self.checksums() is None:
                check_format_1(name, value)
            return value

    def _verify(self, name: str) -> None:
        before, stat = self.checksums(), (self.path / name).stat()
        version = name, stat.st_ino, stat.st_size, stat.st_ctime_ns
        if before is None or version in self._verified:
            return
        found = file_checksum(self.path / name)
        # The second look is for a file that a training replaced after the first.
        if not any(found in known.get(name, []) for known in (before, self.checksums() or {})):
            raise ValueError(
                f"it does not match its checksum in {MANIFEST}, so it is damaged, edited or "
                "another run's. Restore it from a copy, or train again."
            )
        self._verified.add(version)

    @contextmanager
    def _reading(self, name: str) -> Iterator[None]:
        try:
            yield
        except PhgrError:
            raise
        except FileNotFoundError as error:
            raise PhgrError(
                f"{self.path} has no {name}. If its training was cut short, add --resume to the "
                "command that started it."
            ) from error
        except (OSError, ValueError, KeyError, TypeError, RecursionError, SafetensorError) as error:
            raise PhgrError(f"Cannot read {self.path / name}: {error}") from error


def is_run(path: Path) -> bool:
    """Whether a run was started in this folder."""
    return os.path.lexists(path / MANIFEST)


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Create the folder if need be, and keep any other training out of it."""
    try:
        path.mkdir(parents=True, exist_ok=True)
        # Taking a lock empties its file, and phgr's own is always empty.
        if os.path.lexists(path / LOCK) and (path / LOCK).lstat().st_size:
            raise _not_ours(path / LOCK)
        lock = filelock.FileLock(path / LOCK).acquire(timeout=0)
    except filelock.Timeout as error:
        raise PhgrError(f"Another training is writing to {path}.") from error
    except OSError as error:
        raise PhgrError(f"Cannot use {path} as a run folder: {error.strerror}.") from error
    with lock:
        yield


def create(
    path: Path,
    config: Config,
    split: Split,
    origin: dict[str, Any],
    *,
    replace: bool,
    evidence: Arrays | None = None,
) -> None:
    """Start a run; `replace` allows one to be there already. Other files are left alone.

    Args:
        evidence: The fitted weights that a run with nothing held out takes from another.
    """
    stale = []
    if is_run(path):
        try:
            old = Run(path)
        except PhgrError as error:  # it may be another tool's run.json
            raise PhgrError(f"{error}\nIt is left as it is. Choose another --out.") from error
        if not replace:
            raise PhgrError(
                f"{path} already holds a run. Go on with it by --resume, replace it by "
                "--overwrite, or choose another --out."
            )
        stale = [path / name for name in FILES if name != MANIFEST and os.path.lexists(path / name)]
        if foreign := [file for file in stale if not old.holds(file.name)]:
            raise _not_ours(foreign[0])
        protect_source(split.log.source, path, stale)
        stale += filter(is_own_picture, (path / PICTURES).glob("*.png"))
    elif taken := [name for name in FILES if os.path.lexists(path / name)]:
        raise PhgrError(f"{path} is not a run, yet has a {taken[0]}. Choose another --out.")
    log = split.log
    data = {"events": log.events, "offsets": log.offsets, "train_end": split.train_end}
    for part in PARTS:
        targets = getattr(split, part)
        data |= {f"{part}.users": targets.users, f"{part}.positions": targets.positions}
    manifest = {
        "format": FORMAT,
        "config": asdict(config),
        "protocol": split.protocol(),
        "source": with_location(log.source, path),
        **origin,
    }
    if log.tied is not None:
        data["tied"] = log.tied
    if log.times is not None:  # safetensors has no dates
        data["times"] = log.times.view(np.int64) if log.times.dtype.kind == "M" else log.times
        manifest["time_dtype"] = str(log.times.dtype)
    files: dict[str, Any] = {MANIFEST: manifest, IDS: {"users": log.users, "items": log.items}}
    write(path, files | ({EVIDENCE: evidence} if evidence else {}) | {DATA: data}, remove=stale)


def write(path: Path, files: Mapping[str, Any], remove: Sequence[Path] = ()) -> None:
    """Write JSON values and arrays, each by its file's suffix, and publish them in order.

    Nothing is replaced or removed until every new file is whole on the disk. `run.json` is then
    published twice: first with each file's old and new checksum, and last with the new one alone.
    So wherever a crash falls, every file in the folder matches a checksum.

    Args:
        files: Contents by file name. Without one for `run.json`, the manifest stays as it is.
        remove: Files to delete first. One with the name of a run file stays unless it is the run's.
    """
    drafts, names = path / DRAFTS, [name for name in files if name != MANIFEST]
    try:
        manifest, old = _stored(path)
        manifest = files.get(MANIFEST, manifest)
        for name in names:
            if name not in old and os.path.lexists(path / name):
                raise _not_ours(path / name)
        remove = [file for file in remove if file.name in old or file.name not in FILES]
        kept = {name: old[name] for name in old if path / name not in remove}

        shutil.rmtree(drafts, ignore_errors=True)  # what a killed run left
        drafts.mkdir()
        for name in names:
            _write_draft(drafts / name, files[name])
        new = {name: [file_checksum(drafts / name)] for name in names}
        either = {name: kept.get(name, []) + new[name] for name in names}
        _write_draft(drafts / "first.json", with_checksums(manifest, kept | either))
        _write_draft(drafts / "last.json", with_checksums(manifest, kept | new))

        for stale in remove:
            stale.unlink(missing_ok=True)
        (drafts / "first.json").replace(path / MANIFEST)
        _sync_folder(path)
        for name in names:
            (drafts / name).replace(path / name)
        _sync_folder(path)
        (drafts / "last.json").replace(path / MANIFEST)
    except (OSError, SafetensorError) as error:
        raise PhgrError(
            f"Cannot write to {path}: {error}. What was saved before is whole; "
            "put that right and go on with --resume."
        ) from error
    finally:
        shutil.rmtree(drafts, ignore_errors=True)


def _stored(path: Path) -> tuple[dict[str, Any], Checksums]:
    """The manifest in a folder and the checksums of the run's files; both empty for a new run."""
    if not is_run(path):
        return {}, {}
    run = Run(path)
    checksums = run.checksums()
    if checksums is None:  # format 1: its files are taken as they are
        checksums = {name: [] for name in FILES if name != MANIFEST and run.holds(name)}
        for name in checksums:
            with suppress(ValueError):  # broken JSON is the run's to replace, and matches nothing
                checksums[name].append(file_checksum(path / name))
    return run.manifest, checksums


def _not_ours(file: Path) -> PhgrError:
    return PhgrError(
        f"phgr needs the name {file}, and did not write what is there. Rename that, or choose "
        "another --out."
    )


def _sync_folder(path: Path) -> None:
    """Keep the renames so far ahead of later ones, should the power fail."""
    with suppress(OSError):  # Windows and some network file systems cannot
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def _write_draft(draft: Path, content: Any) -> None:
    if draft.suffix == ".json":
        draft.write_text(json.dumps(content, indent=1) + "\n", encoding="utf-8")
    else:
        # safetensors makes its files private; a run is as readable as any file of its owner's.
        draft.touch()
        mode = draft.stat().st_mode
        save_file({key: np.asarray(array, order="C") for key, array in content.items()}, draft)
        draft.chmod(mode)
    with draft.open("r+b") as file:
        os.fsync(file.fileno())
