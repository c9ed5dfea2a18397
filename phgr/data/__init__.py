"""Interaction logs: reading, generating and splitting them. Nothing here needs torch."""

from typing import TYPE_CHECKING, Any

from phgr.data.ids import normalise_id
from phgr.data.log import Log
from phgr.data.split import Split, Targets, split_log
from phgr.data.synthetic import synthetic_log

if TYPE_CHECKING:
    from phgr.data.read import read_log

__all__ = ["Log", "Split", "Targets", "normalise_id", "read_log", "split_log", "synthetic_log"]


def __getattr__(name: str) -> Any:
    # Only reading needs DuckDB, so training and serving neither load nor require it.
    if name != "read_log":
        raise AttributeError(f"module 'phgr.data' has no attribute {name!r}")
    from phgr.data.read import read_log

    return read_log
