"""The paper's portable baselines. Each is Euclidean or Poincaré, by the space that it is given."""

import torch
from torch import Tensor, nn

from phgr.config import Config
from phgr.models.batch import INCOMING, Batch
from phgr.models.items import Items
from phgr.models.layers import INIT_STD, Block, Combine, LastItemAttention, Linear, Space, norm


class Popularity(nn.Module):
    """Every user sits at the origin, which leaves the item bias to decide."""

    def __init__(self, config: Config) -> None:
        super().__init__()
        self.dim = config.dim

    def forward(self, batch: Batch, items: Items) -> Tensor:
        return items.vectors.new_zeros(len(batch), self.dim)


class FPMC(nn.Module):
    """The last item plus a user factor, which is the history's mean so that any history has one."""

    def __init__(self, config: Config) -> None:
        super().__init__()
        self.embedded = norm(config.dim)
        self.combine = Combine(config, 2)

    def forward(self, batch: Batch, items: Items) -> Tensor:
        x, edges = batch.drop(self.embedded(items(batch.items))), batch.causal
        return self.combine([x, edges.sum(edges.softmax(x.new_zeros(len(edges.target), 1)), x)])


class SASRec(nn.Module):
    """Position embeddings and causal self-attention blocks."""

    def __init__(self, config: Config) -> None:
        super().__init__()
        self.space, self.embedded = Space(config), norm(config.dim)
        self.positions = nn.Parameter(torch.randn(config.max_length, config.dim) * INIT_STD)
        self.blocks = nn.ModuleList(Block(config, by_lag=False) for _ in range(config.blocks))

    def forward(self, batch: Batch, items: Items) -> Tensor:
        positions = self.positions.index_select(0, batch.positions)
        x = batch.drop(self.embedded(self.space.add(items(batch.items), positions)))
        for block in self.blocks:
            x = block(x, batch)
        return x


class GRU4Rec(nn.Module):
    """A GRU over the history, with one step for the mean of each basket."""

    def __init__(self, config: Config) -> None:
        super().__init__()
        self.embedded, self.cell = norm(config.dim), GatedCell(config, config.dim)
        self.combine = Combine(config, 1)

    def forward(self, batch: Batch, items: Items) -> Tensor:
        x = batch.drop(self.embedded(items(batch.items)))
        return self.combine([batch.drop(batch.recur(self.cell, x, x.shape[1]))])


class SRGNN(nn.Module):
    """A gated graph network on the history's transitions, read out by the last item."""

    def __init__(self, config: Config) -> None:
        super().__init__()
        self.steps, self.embedded = config.graph_layers, norm(config.dim)
        self.cell = GatedCell(config, 2 * config.dim)
        self.readout, self.combine = LastItemAttention(config), Combine(config, 2)

    def forward(self, batch: Batch, items: Items) -> Tensor:
        x = batch.drop(self.embedded(items(batch.items)))
        both_ways = batch.transitions[:, INCOMING:]
        for _ in range(self.steps):
            x = self.cell(batch.causal.sum(both_ways, x.repeat(1, 2)), x)
        return self.combine([x, batch.drop(self.readout(x, batch.causal))])


class GatedCell(nn.Module):
    """A GRU cell with Möbius sums, after Ganea et al.; in flat space, the usual one."""

    def __init__(self, config: Config, inputs: int) -> None:
        super().__init__()
        dim, self.space = config.dim, Space(config)
        self.gates_input, self.gates_state = (
            Linear(inputs, 2 * dim, self.space),
            Linear(dim, 2 * dim),
        )
        self.new_input, self.new_state = Linear(inputs, dim, self.space), Linear(dim, dim)

    def forward(self, x: Tensor, state: Tensor) -> Tensor:
        add = self.space.add
        reset, update = add(self.gates_state(state), self.gates_input(x)).sigmoid().chunk(2, 1)
        new = add(self.new_state(reset * state), self.new_input(x)).tanh()
        return add(state, update * add(-state, new))
