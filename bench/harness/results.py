"""The CSV of results: one row for each machine, case, pass and contender."""

import csv
import os
import platform
import re
from collections.abc import Sequence
from dataclasses import astuple, dataclass, fields, replace
from datetime import UTC, datetime
from importlib import metadata
from pathlib import Path
from typing import Any

import numpy as np
import torch

import hypkern
from bench.harness.cases import Case

FOLDER = Path(__file__).parents[1] / "results"
"""The results that the manual shows."""
OWN = Path("build", "bench")
"""Where a run writes unless it is told otherwise."""


@dataclass
class Row:
    """`peak_mib` counts results and gradients but not inputs; `error` is relative, in norm."""

    op: str
    shape: str
    dtype: str
    direction: str
    contender: str
    median_ms: float | None = None
    q20_ms: float | None = None
    q80_ms: float | None = None
    samples: int = 0
    peak_mib: float | None = None
    error: float | None = None
    variant: str = ""
    note: str = ""
    hardware: str = ""
    backend: str = ""
    versions: str = ""
    run: str = ""
    huge_pages: str = "hypkern only"
    """Whose large CPU buffers asked for huge pages: "all" or "hypkern only"."""

    @classmethod
    def of(cls, case: Case, direction: str, contender: str) -> "Row":
        """A row with nothing measured yet."""
        dtype = str(case.dtype).removeprefix("torch.")
        return cls(case.name, str(case.shape), dtype, direction, contender, variant=case.variant)

    def record(self, seconds: list[float]) -> "Row":
        """Keep the quantiles of these times."""
        self.q20_ms, self.median_ms, self.q80_ms = 1e3 * np.quantile(seconds, [0.2, 0.5, 0.8])
        self.samples = len(seconds)
        return self

    @property
    def case(self) -> tuple[str, ...]:
        """What the rows of one comparison share."""
        what = self.op, self.shape, self.dtype, self.variant, self.direction
        return self.hardware, self.backend, *what

    @property
    def label(self) -> str:
        """The shape, with the dtype and variant where they are not the usual ones."""
        return " ".join(
            x for x in (self.shape, self.dtype, self.variant) if x not in ("float32", "")
        )


def hardware(device: torch.device) -> str:
    """The GPU's name, or the CPU's with its vector instructions and the thread count."""
    if device.type == "cuda":
        return torch.cuda.get_device_name(device)
    info = Path("/proc/cpuinfo")
    named = re.search(r"model name\s*: (.*)", info.read_text()) if info.exists() else None
    name = named[1] if named else platform.processor() or platform.machine()
    return f"{name}, {torch.backends.cpu.get_cpu_capability()}, threads: {torch.get_num_threads()}"


def setting(device: torch.device) -> dict[str, Any]:
    """The columns that say where, with what and when a run was made."""
    versions = [f"hypkern {hypkern.__version__}", f"python {platform.python_version()}"]
    for name in ("torch", "triton", "geoopt", "hypll", "pykeops", "faiss-cpu"):
        versions += [f"{name} {x.version}" for x in metadata.distributions(name=name)][:1]
    return {
        "hardware": hardware(device),
        "backend": hypkern.backend_for(torch.empty(0, device=device)),
        "versions": ", ".join(versions),
        "run": datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ"),
        "huge_pages": "all" if os.environ.get("THP_MEM_ALLOC_ENABLE") == "1" else "hypkern only",
    }


def read(path: Path) -> list[Row]:
    """The rows of a results file, or none if it is not there yet."""
    if not path.exists():
        return []
    with path.open(newline="", encoding="utf-8-sig") as file:
        return [_parsed(record) for record in csv.DictReader(file)]


def _parsed(record: dict[str, Any]) -> Row:
    if "twist" in record:  # a file of version 0.1.0, which a later run merges into
        record["variant"] = record.pop("twist")
        record["contender"] = record["contender"].replace("floor", "lower bound")
    for column in fields(Row):
        if column.type is int:
            record[column.name] = int(record[column.name])
        elif column.type is not str:
            record[column.name] = float(record[column.name]) if record[column.name] else None
    return Row(**record)


def merge(path: Path, rows: list[Row], where: dict[str, Any]) -> list[Row]:
    """Add rows made in the setting `where` to a file, in place of their earlier measurements."""
    rows = [replace(row, **where) for row in rows]
    merged = {(row.case, row.contender): row for row in read(path) + rows}
    write(path, [[column.name for column in fields(Row)], *map(astuple, merged.values())])
    return rows


def write(path: Path, lines: Sequence[Sequence]) -> None:
    """Replace a CSV file, or leave it whole if interrupted. Floats keep four digits."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_suffix(".tmp")
    with draft.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, lineterminator="\n").writerows(
            [f"{x:.4g}" if isinstance(x, float) else x for x in line] for line in lines
        )
    draft.replace(path)
