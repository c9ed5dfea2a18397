"""geoopt with hypkern's ball, hyperboloid and optimiser: write `from hypkern import geoopt`.

Every name that is not replaced here is geoopt's own.
"""

import sys
from typing import Any

from hypkern.geoopt import loading

try:
    _original = loading.load()
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(
        'hypkern.geoopt needs geoopt: pip install "hypkern[geoopt]"', name="geoopt"
    ) from error

from hypkern.geoopt import mirror, optim
from hypkern.geoopt.ball import PoincareBall, PoincareBallExact
from hypkern.geoopt.hyperboloid import Lorentz

mirror.REPLACED.update(
    {
        _original.Lorentz: Lorentz,
        _original.PoincareBall: PoincareBall,
        _original.PoincareBallExact: PoincareBallExact,
        _original.optim.RiemannianAdam: optim.RiemannianAdam,
        _original.optim.SparseRiemannianAdam: optim.SparseRiemannianAdam,
    }
)
sys.meta_path.append(mirror.Finder())

__all__ = ["Lorentz", "PoincareBall", "PoincareBallExact", "optim"]
__all__ += [name for name in vars(_original) if name[0] != "_" and name not in __all__]


def __getattr__(name: str) -> Any:
    return mirror.attribute(_original, name)
