"""Runs side by side, with paired intervals for their differences."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from phgr.errors import PhgrError
from phgr.lists import rank_lists
from phgr.metrics import LEVEL, means, paired_interval
from phgr.runs import PARTS, Run, StrPath


def compare(paths: Sequence[StrPath], part: str = "test") -> dict[str, Any]:
    """Every metric of each entry and, for all but the first, its difference from the first.

    Args:
        paths: Run folders with one protocol, and files of another tool's recommendations.
        part: `"valid"` or `"test"`.

    Returns:
        JSON values. The intervals cover the choice of users, not that of the training seed.
    """
    if part not in PARTS:
        raise PhgrError(f"part must be valid or test, not {part!r}.")
    runs = {path: Run(path) for path in paths if Path(path).is_dir()}
    if len(paths) < 2 or not runs:
        raise PhgrError("Give at least two things to compare, of which one is a run folder.")
    for run in runs.values():
        run.require_held_out()
    reference, *others = runs.values()
    protocol = reference.split.protocol()
    for run in others:
        # `ties` matters only where it changes the log, and then `log` differs too.
        theirs = run.split.protocol()
        if theirs["log"] == protocol["log"]:
            theirs["ties"] = protocol["ties"]
        if theirs != protocol:
            differences = "; ".join(
                f"{key}: {protocol.get(key)} against {theirs.get(key)}"
                for key in protocol | theirs
                if protocol.get(key) != theirs.get(key)
            )
            raise PhgrError(
                f"{reference.path} and {run.path} have different protocols, so their metrics "
                f"cannot be compared ({differences}). Train both on one log, with the same "
                "--split, --repeats and --ties."
            )

    entries: list[dict[str, Any]] = []
    first: dict[str, np.ndarray] = {}
    for path in paths:
        ranks = runs[path].ranks(part) if path in runs else rank_lists(path, reference.split, part)
        cases = ranks.by_case()
        entries.append({"name": str(path), "metrics": means(cases)})
        if first:
            entries[-1]["difference"] = {x: paired_interval(cases[x] - first[x]) for x in cases}
        first = first or cases
    return {"part": part, "level": LEVEL, "protocol": protocol, "entries": entries}
