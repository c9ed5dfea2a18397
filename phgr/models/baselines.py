"""The paper's baselines. Each is Euclidean or Poincaré, by the space that it is given.

docs/phgr/baselines.md says how each differs from its own paper.
"""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

import hypkern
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
        x = batch.drop(self.embedded(items(batch.items)))
        return self.combine([x, batch.causal.sum(_even_weights(batch), x)])


class FOSSIL(nn.Module):
    """The history's sum over the root of its length, plus a weight for each of the last baskets."""

    ORDER = 3  # of the Markov chain

    def __init__(self, config: Config) -> None:
        super().__init__()
        self.embedded = norm(config.dim)
        self.lag_weights = nn.Parameter(0.5 ** torch.arange(self.ORDER))

    def forward(self, batch: Batch, items: Items) -> Tensor:
        x = batch.drop(self.embedded(items(batch.items)))
        recent = F.pad(self.lag_weights, (0, 1)).index_select(0, batch.lags.clamp(max=self.ORDER))
        return batch.causal.sum(_even_weights(batch).sqrt() + recent[:, None], x)


class HME(nn.Module):
    """The Einstein midpoint of the last item and the user, for whom the whole history stands."""

    def __init__(self, config: Config) -> None:
        super().__init__()
        self.c, self.embedded = Space(config).c, norm(config.dim)
        self.last_logit = nn.Parameter(torch.zeros(()))

    def forward(self, batch: Batch, items: Items) -> Tensor:
        points = hypkern.expmap0(batch.drop(self.embedded(items(batch.items))), c=self.c)
        conformal = 2 / (1 - self.c * points.square().sum(1, keepdim=True))
        weights = _even_weights(batch).lerp(_even_weights(batch, lag=0), self.last_logit.sigmoid())
        sums = batch.causal.sum(weights, torch.cat([conformal * points, conformal - 1], 1))
        # The quotient is the midpoint in the Klein model, whose logarithm is twice the ball's.
        return hypkern.logmap0(sums[:, :-1] / sums[:, -1:], c=self.c) / 2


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


class LightSANs(nn.Module):
    """Blocks in which an item attends to a few latent interests, and its position to positions."""

    def __init__(self, config: Config) -> None:
        super().__init__()
        self.embedded = norm(config.dim)
        self.blocks = nn.ModuleList(LowRankBlock(config) for _ in range(config.blocks))

    def forward(self, batch: Batch, items: Items) -> Tensor:
        x = batch.drop(self.embedded(items(batch.items)))
        for block in self.blocks:
            x = block(x, batch)
        return x


class LowRankBlock(Block):
    """Each prefix pools its keys and values into interests, by a softmax over its events."""

    INTERESTS = 5

    def __init__(self, config: Config) -> None:
        super().__init__(config, by_lag=False)
        self.interests = Linear(config.dim, self.INTERESTS)
        self.positions = nn.Parameter(torch.randn(2, config.max_length, config.dim) * INIT_STD)

    def attend(self, x: Tensor, batch: Batch) -> Tensor:
        edges, n, heads = batch.causal, self.INTERESTS, (self.heads, -1)
        shares = edges.softmax(self.interests(x).index_select(0, edges.source))
        # Keys and values are linear in x, so one pooling serves both.
        pooled = edges.sum(shares, x.repeat(1, n)).reshape(len(x) * n, x.shape[1])
        query, key = self.query(x).unflatten(1, heads), self.key(pooled).unflatten(1, heads)
        logits = self.space.attention_to_own(query, key.unflatten(0, (len(x), n)))
        weights = logits.softmax(1)[..., None]
        values = self.value(pooled).unflatten(1, heads).unflatten(0, (len(x), n))

        asking, asked = self.positions.index_select(1, batch.positions).unflatten(2, heads)
        by_position = edges.softmax(self.space.attention(asking, asked, edges.index))
        positional = edges.sum(batch.drop_pairs(by_position), self.value(x))
        return (weights * values).sum(1).flatten(1) + positional


class GRU4Rec(nn.Module):
    """A GRU over the history, with one step for the mean of each basket."""

    def __init__(self, config: Config) -> None:
        super().__init__()
        self.embedded, self.cell = norm(config.dim), GatedCell(config, config.dim)
        self.combine = Combine(config, 1)

    def forward(self, batch: Batch, items: Items) -> Tensor:
        x = batch.drop(self.embedded(items(batch.items)))
        return self.combine([batch.drop(batch.recur(self.cell, x, x.shape[1]))])


class NARM(nn.Module):
    """A GRU's last state, beside an attention by that state over all its states."""

    def __init__(self, config: Config) -> None:
        super().__init__()
        self.embedded, self.cell = norm(config.dim), GatedCell(config, config.dim)
        self.readout, self.combine = LastItemAttention(config), Combine(config, 2)

    def forward(self, batch: Batch, items: Items) -> Tensor:
        x = batch.drop(self.embedded(items(batch.items)))
        states = batch.recur(self.cell, x, x.shape[1])
        return self.combine([batch.drop(states), batch.drop(self.readout(states, batch.causal))])


class SRGNN(nn.Module):
    """A gated graph network on the history's transitions, read out by the last item."""

    def __init__(self, config: Config) -> None:
        super().__init__()
        self.steps, self.embedded = config.graph_layers, norm(config.dim)
        self.cell = GatedCell(config, 2 * config.dim)
        self.readout, self.combine = LastItemAttention(config), Combine(config, 2)

    def forward(self, batch: Batch, items: Items) -> Tensor:
        x = batch.drop(self.embedded(items(batch.items)))
        x = _propagate(self.cell, x, batch, self.steps)
        return self.combine([x, batch.drop(self.readout(x, batch.causal))])


class GCSAN(nn.Module):
    """SR-GNN's graph network under self-attention blocks, and a fixed mix of the two results."""

    ATTENTION_SHARE = 0.6

    def __init__(self, config: Config) -> None:
        super().__init__()
        self.steps, self.embedded = config.graph_layers, norm(config.dim)
        self.cell, self.convolved = GatedCell(config, 2 * config.dim), norm(config.dim)
        self.blocks = nn.ModuleList(Block(config, by_lag=False) for _ in range(config.blocks))

    def forward(self, batch: Batch, items: Items) -> Tensor:
        x = batch.drop(self.embedded(items(batch.items)))
        x = nodes = self.convolved(_propagate(self.cell, x, batch, self.steps))
        for block in self.blocks:
            x = block(x, batch)
        return nodes.lerp(x, self.ATTENTION_SHARE)


class LESSR(nn.Module):
    """A GRU over each item's predecessors in order, then attention along shortcuts to all before.

    Each layer reads the results of all those below it, and so does the readout.
    """

    VISITS = 3  # the most recent edges into an item that the GRU reads

    def __init__(self, config: Config) -> None:
        super().__init__()
        self.embedded, self.cell = norm(config.dim), GatedCell(config, config.dim)
        self.ordered, self.below, self.layers = (Combine(config, n) for n in (2, 2, 3))
        self.shortcuts, self.readout = LastItemAttention(config), LastItemAttention(config)
        self.combine = Combine(config, 2)

    def forward(self, batch: Batch, items: Items) -> Tensor:
        x, edges = batch.drop(self.embedded(items(batch.items))), batch.causal
        ordered = F.leaky_relu(self.ordered([x, self.predecessors(x, batch)]), 0.25)
        shortcuts = F.leaky_relu(self.shortcuts(self.below([x, ordered]), edges), 0.25)
        x = self.layers([x, batch.drop(ordered), batch.drop(shortcuts)])
        return self.combine([x, batch.drop(self.readout(x, edges))])

    def predecessors(self, x: Tensor, batch: Batch) -> Tensor:
        """The GRU's state after the baskets that came just before each visit to an event's item."""
        edges = batch.causal
        before = edges.sum(_even_weights(batch, lag=1), x)
        repeats = torch.eq(*edges.ends(batch.items, batch.items)) & (batch.lags > 0)
        # One more than the index of the visit before, or 0 for none.
        previous = torch.zeros_like(batch.items).scatter_reduce(
            0, edges.target, (edges.source + 1) * repeats, "amax"
        )
        state = torch.zeros_like(x)
        for _ in range(self.VISITS):
            earlier = F.pad(state, (0, 0, 1, 0)).index_select(0, previous)
            state = self.cell(before, earlier) * (batch.positions > 0)[:, None]
        return state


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


def _even_weights(batch: Batch, lag: int | None = None) -> Tensor:
    """`[edges, 1]` weights of a mean over each prefix, or over its basket `lag` back, if any."""
    edges = batch.causal
    if lag is None:
        return edges.softmax(torch.zeros(len(edges.target), 1, device=edges.target.device))
    chosen = (batch.lags == lag)[:, None]
    return edges.softmax(torch.where(chosen, 0.0, -1e4)) * chosen


def _propagate(cell: GatedCell, x: Tensor, batch: Batch, steps: int) -> Tensor:
    """Steps of a gated graph network along the history's transitions, in both directions."""
    for _ in range(steps):
        x = cell(batch.causal.sum(batch.transitions[:, INCOMING:], x.repeat(1, 2)), x)
    return x
