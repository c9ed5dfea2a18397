"""Training: from a log to a run folder."""

from phgr.training.api import refit, train
from phgr.training.loop import Progress

__all__ = ["Progress", "refit", "train"]
