"""The loss of each example: cross-entropy, exact or sampled, and the contrastive ranking loss."""

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

import hypkern
from phgr.config import Config
from phgr.models.items import Items, score_own_rows
from phgr.models.noise import Noise
from phgr.training.inputs import Baskets


def exact_loss(
    users: Tensor, target: Tensor, baskets: Baskets | None, items: Items, label_smoothing: float
) -> Tensor:
    """Each target's cross-entropy over the whole catalogue.

    The targets of a basket share a user vector, so their losses differ only by their own logits.
    The catalogue is therefore scored for the first of them alone.
    """
    if baskets is None:
        return items.cross_entropy(users, target, label_smoothing)
    queries, first = (x.index_select(0, baskets.first) for x in (users, target))
    own = (1 - label_smoothing) * items.logits(users, target)
    shared = items.cross_entropy(queries, first, label_smoothing)
    return (shared + own.index_select(0, baskets.first)).index_select(0, baskets.of_target) - own


def ranking_loss(
    users: Tensor, target: Tensor, negatives: Tensor, items: Items, config: Config
) -> Tensor:
    """The mean over the negatives of max(0, margin + dist(user, target) − dist(user, negative))."""
    index = torch.cat([target[:, None], negatives], 1)
    nearness = score_own_rows(users, items(index), score="neg_dist", **items.geometry)
    of_target, of_negatives = nearness.split([1, negatives.shape[1]], 1)
    shortfall = F.relu(config.ranking_margin + of_negatives - of_target)
    return (shortfall * (negatives != target[:, None])).mean(1)


class SampledSoftmax:
    """Cross-entropy against one sample of items a step, so that a step touches few rows.

    Half the draws follow popularity and half are uniform. Each sampled item stands for one over
    its chance of being in the sample, so the estimates of the softmax's denominator and of the
    mean score, which label smoothing needs, are unbiased.
    """

    def __init__(
        self, popularity: np.ndarray, draws: int, label_smoothing: float, device: torch.device
    ) -> None:
        chance = (popularity / popularity.sum() + 1 / len(popularity)) / 2
        self._draws, self._smoothing = draws, label_smoothing
        self._cumulative = torch.from_numpy(np.cumsum(chance)[:-1]).to(device)
        with np.errstate(divide="ignore"):  # a catalogue of one item
            log_inclusion = np.log(-np.expm1(draws * np.log1p(-chance)))
        self._log_weight = torch.from_numpy(-log_inclusion).to(device, torch.float32)

    def __call__(self, users: Tensor, target: Tensor, items: Items, noise: Noise) -> Tensor:
        sample = torch.searchsorted(self._cumulative, noise.uniform(self._draws)).sort().values
        # An item that is drawn again keeps its slot, with no weight.
        again = F.pad(sample[1:] == sample[:-1], (1, 0))
        log_weight = self._log_weight[sample].masked_fill(again, -torch.inf)
        wanted = items.logits(users, target)
        bias = (
            torch.zeros_like(log_weight) if items.bias is None else items.pick(items.bias, sample)
        )

        place = torch.searchsorted(sample, target).clamp(max=len(sample) - 1)
        skip = torch.where(sample[place] == target, place, -1)
        rows = items(sample).to(users.dtype)
        weighted = bias + log_weight
        others = hypkern.poincare_logsumexp(users, rows, skip=skip, bias=weighted, **items.scoring)
        losses = F.softplus(others - wanted)
        if self._smoothing:
            scores = hypkern.poincare_score(users, rows, bias=bias, **items.scoring)
            # Differences from the target, or the weights' chance total would push all scores.
            spread = (wanted[:, None] - scores) @ log_weight.exp() / items.n_items
            losses = losses + self._smoothing * spread
        return losses
