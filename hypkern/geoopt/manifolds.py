"""`geoopt.manifolds`, with hypkern's ball."""

from typing import Any

import geoopt

from hypkern.geoopt.ball import PoincareBall, PoincareBallExact

__all__ = ["PoincareBall", "PoincareBallExact"]


def __getattr__(name: str) -> Any:
    if name == "__path__":  # importing a submodule through this name would load it a second time
        raise AttributeError(name)
    return getattr(geoopt.manifolds, name)
