"""geoopt with hypkern's ball and optimiser: write `from hypkern import geoopt`.

Every name that is not replaced here is geoopt's own.
"""

from typing import Any

try:
    import geoopt as _original
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(
        'hypkern.geoopt needs geoopt: pip install "hypkern[geoopt]"', name="geoopt"
    ) from error

from hypkern.geoopt import manifolds, optim
from hypkern.geoopt.ball import PoincareBall, PoincareBallExact

__all__ = ["PoincareBall", "PoincareBallExact", "manifolds", "optim"]
__all__ += [name for name in vars(_original) if name[0] != "_" and name not in __all__]


def __getattr__(name: str) -> Any:
    return getattr(_original, name)
