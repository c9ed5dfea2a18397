"""Interaction logs: reading, generating and splitting them. Nothing here needs torch."""

from phgr.data.log import Log
from phgr.data.read import read_log
from phgr.data.split import Split, Targets, split_log
from phgr.data.synthetic import synthetic_log

__all__ = ["Log", "Split", "Targets", "read_log", "split_log", "synthetic_log"]
