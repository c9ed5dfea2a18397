"""`geoopt.optim`, with hypkern's Adam for dense and for sparse gradients."""

from typing import Any

import geoopt
from geoopt.optim import RiemannianLineSearch, RiemannianSGD, SparseRiemannianSGD
from torch.optim.optimizer import ParamsT

from hypkern.geoopt import mirror
from hypkern.optim import RiemannianAdam

__path__: list[str] = []  # a package, whose submodules `mirror` supplies


class SparseRiemannianAdam(RiemannianAdam):
    """`RiemannianAdam` with the arguments of geoopt's sparse one, which has no weight decay."""

    def __init__(
        self,
        params: ParamsT,
        lr: float = 1e-3,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        amsgrad: bool = False,
    ) -> None:
        super().__init__(params, lr, betas, eps, amsgrad=amsgrad)


def __getattr__(name: str) -> Any:
    return mirror.attribute(geoopt.optim, name)


__all__ = [
    "RiemannianAdam",
    "RiemannianLineSearch",
    "RiemannianSGD",
    "SparseRiemannianAdam",
    "SparseRiemannianSGD",
]
