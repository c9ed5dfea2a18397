"""The 1,400 or so fitted numbers that turn an encoder's logit and the features into a score."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from phgr.evidence.shortlist import GRAPH_FEATURES, HISTORY_FEATURES, REPEAT_FEATURES, Shortlist
from phgr.evidence.tables import ITEM_FEATURES
from phgr.runs import Arrays

_HIDDEN = 32
_OWN_FEATURES = REPEAT_FEATURES + 1
_INPUTS = GRAPH_FEATURES + _OWN_FEATURES + ITEM_FEATURES + 2


class Network(nn.Module):
    """score = `sharpness` · logit + `prior`, plus `boost` for an item on the shortlist.

    A new network has the weights of a run with nothing to fit them on. Fitting pulls towards them.

    Args:
        repeats: Whether the run allows repeats. If not, a history's own items count as any other.
    """

    def __init__(self, repeats: bool) -> None:
        super().__init__()
        self.repeats = repeats
        generator = torch.Generator().manual_seed(0)
        hidden = 0.15 * torch.randn(_HIDDEN, _INPUTS + HISTORY_FEATURES, generator=generator)
        self.log_sharpness = nn.Parameter(torch.zeros(()))
        self.item_weights = nn.Parameter(torch.tensor([0.0, 0.0, 0.0, 0.3, 0.3, 0.0]))
        self.log_graph_weights = nn.Parameter(torch.zeros(GRAPH_FEATURES))
        self.graph_gain = nn.Parameter(torch.ones(()))
        self.repeat_weights = nn.Parameter(
            torch.tensor([0.2] * 3 + [0, 0, 0.15, 0.15, 0.15, 0, 0.5])
        )
        self.hidden_weights = nn.Parameter(hidden)
        self.hidden_bias = nn.Parameter(torch.zeros(_HIDDEN))
        self.output_weights = nn.Parameter(torch.zeros(_HIDDEN))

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
        if self.repeats:
            own = torch.cat([short.repeats.log1p(), short.seen[..., None]], -1)
        else:
            own = support.new_zeros(*support.shape, _OWN_FEATURES)
        # The factors bring each group of inputs to about unit size.
        scalars = torch.stack([support, 0.3 * logits], -1)
        inputs = torch.cat([(10 * short.graph).log1p(), own, 0.5 * item_features, scalars], -1)
        of_item, of_history = self.hidden_weights.split([_INPUTS, HISTORY_FEATURES], 1)
        shared = F.linear(0.5 * short.history, of_history, self.hidden_bias)
        hidden = F.linear(inputs, of_item).add_(shared[:, None]).relu_()
        linear = self.graph_gain * support + own @ (2 * self.repeat_weights)
        return linear + hidden @ self.output_weights

    def forward(
        self, short: Shortlist, item_features: Tensor, logits: Tensor, listed: Tensor
    ) -> Tensor:
        """The scores of `short.items`, of which those that are `listed` get a boost."""
        boost = self.boost(short, item_features, logits) * listed
        return self.sharpness * logits + self.prior(item_features) + boost
