"""The one or two thousand fitted numbers that turn a logit and the features into a score."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from phgr.evidence.repeats import FIRST_WEIGHTS, HABIT_FEATURES, REPEAT_FEATURES
from phgr.evidence.shortlist import GRAPH_FEATURES, HISTORY_FEATURES, Shortlist
from phgr.evidence.tables import ITEM_FEATURES
from phgr.runs import Arrays

_HIDDEN = 32
_HIDDEN_GAIN = 0.4  # the lower, the more the pull of fitting favours the linear terms


class Network(nn.Module):
    """score = `sharpness` · logit + `prior`, plus `boost` for an item on the shortlist.

    A new network has the weights of a run with nothing to fit them on. Fitting pulls towards them,
    equally for all, so a weight that should move freely has a large factor where it is used.

    Args:
        repeats: Whether the run allows repeats. If not, a history's own items count as any other.
    """

    def __init__(self, repeats: bool) -> None:
        super().__init__()
        self.repeats = repeats
        of_item = GRAPH_FEATURES + ITEM_FEATURES + 2 + repeats * (REPEAT_FEATURES + 1)
        of_history = HISTORY_FEATURES + repeats * HABIT_FEATURES
        generator = torch.Generator().manual_seed(0)
        self.log_sharpness = nn.Parameter(torch.zeros(()))
        self.item_weights = nn.Parameter(torch.tensor([0.0, 0.0, 0.0, 0.0, 0.3, 0.3, 0.0]))
        self.log_graph_weights = nn.Parameter(torch.zeros(GRAPH_FEATURES))
        self.graph_gain = nn.Parameter(torch.ones(()))
        self.hidden_weights, self.history_weights = (
            nn.Parameter(0.15 * torch.randn(_HIDDEN, inputs, generator=generator))
            for inputs in (of_item, of_history)
        )
        self.hidden_bias = nn.Parameter(torch.zeros(_HIDDEN))
        self.output_weights = nn.Parameter(torch.zeros(_HIDDEN))
        if repeats:
            self.repeat_weights = nn.Parameter(torch.tensor(FIRST_WEIGHTS) / 2)
            self.repeat_bias = nn.Parameter(torch.tensor(0.5))
            self.repeat_gate = nn.Parameter(torch.zeros(()))

    @classmethod
    def from_arrays(cls, arrays: Arrays, repeats: bool) -> "Network":
        """The network among a run's evidence arrays."""
        network = cls(repeats).requires_grad_(False)
        names = network.state_dict()
        network.load_state_dict({x: torch.from_numpy(arrays[f"network.{x}"]) for x in names})
        return network

    @property
    def sharpness(self) -> Tensor:
        return (0.5 * self.log_sharpness).exp()

    def prior(self, item_features: Tensor) -> Tensor:
        """What an item's popularity and trends add, for every history alike."""
        return item_features @ self.item_weights

    def support(self, graph: Tensor) -> Tensor:
        """The graph's features as one number. It is linear and never negative."""
        return graph @ (2 * self.log_graph_weights).exp()

    def boost(self, short: Shortlist, item_features: Tensor, logits: Tensor) -> Tensor:
        """A logarithm of the support, a linear model of repeats, and one hidden layer over all."""
        support = self.support(short.graph).log1p()
        boost = self.graph_gain * support
        # The factors bring each group of inputs to about unit size.
        scalars = torch.stack([support, 0.3 * logits], -1)
        inputs = [(10 * short.graph).log1p_(), 0.5 * item_features, scalars]
        if self.repeats:
            # What other users chose says less of a return to an item than of finding it, so a
            # fitted share of the score so far is taken back from the history's own items.
            so_far = self.sharpness * logits + self.prior(item_features) + boost
            own = 8 * self.repeat_bias - (2 * self.repeat_gate).sigmoid() * so_far
            boost = boost + own * short.seen + short.repeats @ (2 * self.repeat_weights)
            inputs += [short.repeats, short.seen[..., None]]
        shared = F.linear(short.history, self.history_weights, self.hidden_bias)
        hidden = F.linear(torch.cat(inputs, -1), self.hidden_weights).add_(shared[:, None]).relu_()
        return boost + hidden @ (_HIDDEN_GAIN * self.output_weights)

    def forward(
        self, short: Shortlist, item_features: Tensor, logits: Tensor, listed: Tensor
    ) -> Tensor:
        """The scores of `short.items`, of which those that are `listed` get a boost."""
        boost = self.boost(short, item_features, logits) * listed
        return self.sharpness * logits + self.prior(item_features) + boost
