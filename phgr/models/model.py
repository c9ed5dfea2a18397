"""An encoder, the item table that it reads and is scored against, and their weights as arrays."""

import math
from collections.abc import Mapping

import numpy as np
import torch
from torch import Tensor, nn

from phgr.config import Config
from phgr.errors import PhgrError
from phgr.models import baselines
from phgr.models.batch import Batch
from phgr.models.graph import Graph
from phgr.models.items import Items
from phgr.models.layers import norm
from phgr.models.noise import Noise, noise_key
from phgr.models.phgr import PHGR, GlobalGraph

ENCODERS = {
    "phgr": PHGR,
    "fpmc": baselines.FPMC,
    "fossil": baselines.FOSSIL,
    "gru4rec": baselines.GRU4Rec,
    "narm": baselines.NARM,
    "sasrec": baselines.SASRec,
    "lightsans": baselines.LightSANs,
    "srgnn": baselines.SRGNN,
    "gcsan": baselines.GCSAN,
    "lessr": baselines.LESSR,
    "hme": baselines.HME,
    "popularity": baselines.Popularity,
}

_FROZEN_USERS = 4  # how many times more users an item hears from when frozen than in a step
_FREEZE_ROWS = 200_000  # sampled items at a time


class Model(nn.Module):
    """Histories in, tangent user vectors out. The same settings give the same first weights."""

    def __init__(self, config: Config, n_items: int, sharded: bool = False) -> None:
        """With `sharded`, each rank of the open process group makes only its own items' rows."""
        super().__init__()
        self.config = config
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(config.seed)
            self.encoder = ENCODERS[config.model](config)
        self.items = Items(config, n_items, sharded)
        self.user_norm = norm(config.dim)

    @property
    def device(self) -> torch.device:
        return self.items.vectors.device

    @property
    def global_graph(self) -> GlobalGraph | None:
        """The part of the encoder that needs the global graph, if it has one."""
        return getattr(self.encoder, "global_graph", None)

    def forward(self, batch: Batch) -> Tensor:
        """The user vector, of norm near 1, for the prefix that ends with each event's basket.

        An encoder gives a row for each event, and each of a basket's events is as much the last
        one as any other, so their rows are averaged.
        """
        encoded = batch.pool(self.encoder(batch, self.items))
        return self.user_norm(encoded) / math.sqrt(self.config.dim)

    @torch.no_grad()
    def freeze(self, graph: Graph) -> None:
        """Store what each item hears from the graph, so that scoring needs neither it nor luck."""
        if not self.global_graph:
            return
        config, items = self.config, self.items
        branching = _FROZEN_USERS * config.neighbour_users, config.neighbour_items
        rows = items.n_items * math.prod(branching) * 4 ** (config.graph_layers - 1)
        context = items.context = torch.empty_like(items.vectors)
        key = torch.full((), noise_key(config.seed), device=self.device)
        own = torch.arange(items.own.start, items.own.stop, device=self.device)
        # The number of parts comes from the whole catalogue: all ranks must take as many turns.
        parts = math.ceil(rows / _FREEZE_ROWS)
        for centres, out in zip(own.tensor_split(parts), context.tensor_split(parts), strict=True):
            hops = graph.sample(centres, None, branching, config.graph_layers, Noise(key), centres)
            out.copy_(self.global_graph(centres, hops, items))

    @property
    def own_rows(self) -> slice | None:
        """The rows of the saved per-item arrays that this rank needs, or None for all."""
        return slice(self.items.own.start, self.items.own.stop) if self.items.sharded else None

    def load(self, arrays: Mapping[str, np.ndarray]) -> None:
        """Take saved weights, with `own_rows` of those that have one row an item."""
        state = {name: torch.from_numpy(array).to(self.device) for name, array in arrays.items()}
        for name, array in arrays.items():
            if is_per_item(name, array) and len(array) != len(self.items.own):
                raise PhgrError(f"The saved {name} is not for {self.items.n_items:,} items.")
        self.items.context = state.get("items.context")
        try:
            self.load_state_dict(state)
        except RuntimeError as error:
            raise PhgrError(f"The saved weights do not fit the run's settings. {error}") from error


def is_per_item(name: str, value: np.ndarray | Tensor) -> bool:
    """Whether a weight, or an optimiser's record of it, has one row an item."""
    return name.startswith("items.") and value.ndim > 0
