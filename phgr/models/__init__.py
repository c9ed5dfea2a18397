"""PHGR and its baselines: encoders of histories under one head that scores the catalogue."""

from phgr.models.model import Model

__all__ = ["Model"]
