"""The run folder: JSON and safetensors files that stand alone. docs/runs.md gives the format.

Every release must open every earlier format. So `run.json` stores all settings, not only those
that differ from the defaults, and a setting added later must default to the earlier behaviour
when a run lacks it. This module does not import torch.
"""

import json
import os
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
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
from phgr.data.split import Split, Targets
from phgr.errors import PhgrError
from phgr.metrics import Ranks

FORMAT = 1
PARTS = ("valid", "test")

MANIFEST = "run.json"
IDS = "ids.json"
DATA = "data.safetensors"
CHECKPOINT = "checkpoint.safetensors"
MODEL = "model.safetensors"
RANKS = "ranks.safetensors"
CURVE = "curve.json"
METRICS = "metrics.json"
DRAFTS = ".phgr-drafts"
# In the order of removal: results go first, so that half a removal never looks like a whole run.
FILES = (METRICS, RANKS, CURVE, MODEL, CHECKPOINT, DATA, IDS, MANIFEST)

Arrays = dict[str, np.ndarray]
StrPath = str | os.PathLike[str]


class Run:
    """A run folder, open for reading.

    Attributes:
        path: The folder.
        config: The settings that it was trained with.
        manifest: The content of `run.json`.
    """

    def __init__(self, path: StrPath) -> None:
        self.path = Path(path).expanduser()
        if not (self.path / MANIFEST).is_file():
            raise PhgrError(f"{self.path} is not a run folder: it has no {MANIFEST}.")
        self.manifest = self._json(MANIFEST)
        with self._reading(MANIFEST):
            version = self.manifest["format"]
            if version > FORMAT:
                raise PhgrError(
                    f"{self.path} has run format {version}, and this release reads up to "
                    f"{FORMAT}. Upgrade hypkern."
                )
            self.config = Config.from_dict(self.manifest["config"])

    @cached_property
    def split(self) -> Split:
        """The run's own copy of the log, without its times, and where it was cut."""
        ids, data = self._json(IDS), self.arrays(DATA)
        with self._reading(DATA):
            source = self.manifest["source"]
            log = Log(ids["users"], ids["items"], data["events"], data["offsets"], None, source)
            valid, test = (Targets(data[f"{p}.users"], data[f"{p}.positions"]) for p in PARTS)
            split = Split(log, self.config.split, data["train_end"], valid, test)
            found, recorded = split.protocol(), self.manifest["protocol"]
            if any(found[key] != recorded[key] for key in ("log", "cuts")):
                raise ValueError(f"it and {IDS} are not the ones that {MANIFEST} describes")
        return split

    @property
    def has_metrics(self) -> bool:
        """Whether training has finished and had events held out to score."""
        return (self.path / METRICS).exists()

    @property
    def metrics(self) -> dict[str, Any]:
        """The content of `metrics.json`."""
        self.require_held_out()
        return self._json(METRICS)

    @property
    def curve(self) -> list[dict[str, Any]]:
        """One record an epoch: `epoch`, `loss`, `seconds` and the `valid` metrics."""
        return self._json(CURVE)

    def ranks(self, part: str) -> Ranks:
        """The ranks of the targets in `split.valid` or `split.test`."""
        self.require_held_out()
        arrays = self.arrays(RANKS, f"{part}.")
        return Ranks(arrays["filtered"], arrays["unfiltered"])

    def weights(self) -> Arrays:
        """The chosen weights; in a run that was cut short, the best ones so far."""
        if not (self.path / MODEL).exists() and (self.path / CHECKPOINT).exists():
            return self.arrays(CHECKPOINT, "best.") or self.arrays(MODEL)
        return self.arrays(MODEL)

    def item_vectors(self) -> np.ndarray:
        """`[n_items, dim]` tangent vectors at the origin; `expmap0` gives the items' points."""
        return self.weights()["items.vectors"]

    def require_held_out(self) -> None:
        """Refuse to speak of metrics for a run that trained on everything."""
        if self.config.split == "none":
            raise PhgrError(f"{self.path} was trained on all events, so none is left to score.")

    def arrays(self, name: str, prefix: str = "") -> Arrays:
        """The arrays of one file whose keys start with `prefix`, without it."""
        with self._reading(name), safe_open(self.path / name, "np") as file:
            keys = [key for key in file.keys() if key.startswith(prefix)]  # noqa: SIM118
            return {key.removeprefix(prefix): file.get_tensor(key) for key in keys}

    def _json(self, name: str) -> Any:
        with self._reading(name):
            return json.loads((self.path / name).read_bytes())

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
        except (OSError, ValueError, KeyError, TypeError, SafetensorError) as error:
            raise PhgrError(f"Cannot read {self.path / name}: {error}") from error


def is_run(path: Path) -> bool:
    """Whether a run was started in this folder."""
    return (path / MANIFEST).exists()


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Create the folder if need be, and keep any other training out of it."""
    try:
        path.mkdir(parents=True, exist_ok=True)
        lock = filelock.FileLock(path / ".lock").acquire(timeout=0)
    except filelock.Timeout as error:
        raise PhgrError(f"Another training is writing to {path}.") from error
    except OSError as error:
        raise PhgrError(f"Cannot use {path} as a run folder: {error.strerror}.") from error
    with lock:
        yield


def create(
    path: Path, config: Config, split: Split, origin: dict[str, Any], *, replace: bool
) -> None:
    """Start a run; `replace` allows one to be there already. Other files are left alone."""
    if is_run(path) and not replace:
        raise PhgrError(
            f"{path} already holds a run. Go on with it by --resume, replace it by --overwrite, "
            "or choose another --out."
        )
    if is_run(path):
        try:
            Run(path)
        except PhgrError as error:  # it may be another tool's run.json
            raise PhgrError(f"{error} To replace it all the same, delete {path}.") from error
    elif taken := [name for name in FILES if (path / name).exists()]:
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
        "source": log.source,
        **origin,
    }
    stale = [*(path / name for name in FILES), *path.glob("pictures/*.png")] if is_run(path) else []
    files = {MANIFEST: manifest, IDS: {"users": log.users, "items": log.items}, DATA: data}
    write(path, files, remove=stale)


def write(path: Path, files: Mapping[str, Any], remove: list[Path] | None = None) -> None:
    """Write JSON values and arrays, each by its file's suffix, and publish them in order.

    Nothing is replaced or removed until every new file is whole on the disk.
    """
    drafts = path / DRAFTS
    try:
        shutil.rmtree(drafts, ignore_errors=True)  # what a killed run left
        drafts.mkdir()
        for name, content in files.items():
            _write_draft(drafts / name, content)
        for stale in remove or []:
            stale.unlink(missing_ok=True)
        for name in files:
            (drafts / name).replace(path / name)
    except (OSError, SafetensorError) as error:
        raise PhgrError(
            f"Cannot write to {path}: {error}. What was saved before is whole; "
            "put that right and go on with --resume."
        ) from error
    finally:
        shutil.rmtree(drafts, ignore_errors=True)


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
