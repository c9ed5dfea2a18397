"""Next-item recommendation in the Poincaré ball, from an interaction log to your own ids."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from phgr.errors import PhgrError

if TYPE_CHECKING:
    from phgr.config import Config
    from phgr.data import Log, read_log, split_log, synthetic_log
    from phgr.recommender import Recommender, load
    from phgr.training import refit, train

# Imported on first use, so that reading a log or printing help never waits for torch.
_HOMES = {
    "Log": "phgr.data",
    "read_log": "phgr.data",
    "split_log": "phgr.data",
    "synthetic_log": "phgr.data",
    "Config": "phgr.config",
    "train": "phgr.training",
    "refit": "phgr.training",
    "Recommender": "phgr.recommender",
    "load": "phgr.recommender",
}

__all__ = [
    "Config",
    "Log",
    "PhgrError",
    "Recommender",
    "load",
    "read_log",
    "refit",
    "split_log",
    "synthetic_log",
    "train",
]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'phgr' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return __all__
