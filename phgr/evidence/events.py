"""Histories as the evidence reads them: whole, with each event's age counted in baskets."""

from functools import cache
from typing import NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from phgr.evaluation import Histories
from phgr.world import World


class Events(NamedTuple):
    """Whole histories, newest event first.

    Attributes:
        items: `[histories, length]`, padded with -1.
        lags: For each event, the number of later baskets. Padding has the oldest event's.
    """

    items: Tensor
    lags: Tensor

    @classmethod
    def of(cls, histories: Histories, chunk: np.ndarray, world: World) -> "Events":
        starts, ends = histories.starts[chunk, None], histories.ends[chunk, None]
        wanted = ends - 1 - np.arange((ends - starts).max())
        positions = np.maximum(wanted, starts)
        opens = positions > starts
        if histories.tied is not None:
            opens &= ~histories.tied[positions]
        items = np.where(wanted < starts, -1, histories.events[positions])
        both = world.upload(np.stack([items, opens.cumsum(1) - opens]))
        return cls(both[0], both[1])


def decayed(decays: tuple[float, ...], lags: Tensor) -> Tensor:
    """Each decay to the power of each lag, along a new last axis."""
    weights = _constants(decays, lags.device) ** lags[..., None]
    return F.threshold(weights, 1e-12, 0.0)  # subnormal numbers are slow on a CPU


@cache
def _constants(values: tuple[float, ...], device: torch.device) -> Tensor:
    return torch.tensor(values, dtype=torch.float32, device=device)
