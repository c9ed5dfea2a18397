"""What a history says of its own items: how often, how lately, and after which baskets."""

import torch
from torch import Tensor

from phgr.evidence.events import Events, decayed
from phgr.evidence.tables import worth

# The weight of a basket against that of the next one. 0 counts the last basket alone.
_DECAYS = (0.0, 0.5, 0.8, 0.95, 0.99, 1.0)
# An item of a small basket adds more to a metric, so these decays weigh events by that too.
_SMALL_BASKET_DECAYS = (0.8, 0.95, 0.99)
_HABIT_DECAY = 0.8

# Where the fitting of a linear model starts: one number for each feature, in their order.
FIRST_WEIGHTS = (0.4, 0.4, 0.4, 0, 0, 0.3, 0.3, 0.3, 0, 0, 0, 0, 0, 0, 0, 0)
REPEAT_FEATURES = len(FIRST_WEIGHTS)
HABIT_FEATURES = 2


def repeat_features(events: Events) -> tuple[Tensor, Tensor]:
    """Features of each event's item in its history, and of each history. All are near unit size.

    The first is `[histories, length, REPEAT_FEATURES]`, and equal for the events of one item:

    - its events under each decay, and whether it is in the last basket but one;
    - how often it followed a basket like the last one, as a count and as a share;
    - the lags of its newest and its oldest event;
    - its share of all the baskets, and of those since its oldest event.

    The second is `[histories, HABIT_FEATURES]`: the last basket's size, and the share of repeats
    among the recent events.
    """
    lags, real = events.lags, (events.items >= 0).float()
    # Each item's sums are kept at the place where it first occurs in the sorted history.
    place = torch.searchsorted(events.items.sort(1).values, events.items)

    def by_item(values: Tensor, how: str) -> Tensor:
        at = place[..., None].expand_as(values)
        return values.scatter_reduce(1, at, values, how, include_self=False).gather(1, at)

    def by_basket(values: Tensor) -> Tensor:
        """Sums by lag, with a zero after the oldest basket's."""
        return values.new_zeros(len(lags), lags.shape[1] + 1).scatter_add_(1, lags, values)

    newest, oldest = by_item(torch.stack([-lags, lags], -1).float(), "amax").abs().unbind(-1)
    sizes = by_basket(real)
    # The cosine between each basket and the last one, and so for the basket before each event.
    likeness = by_basket(real * (newest == 0)) / (sizes * sizes[:, :1]).clamp(min=1).sqrt()
    follows, all_follow = likeness.gather(1, lags + 1), likeness[:, 1:].square().sum(1, True)

    decays = decayed(_SMALL_BASKET_DECAYS + _DECAYS, lags)
    decays[..., : len(_SMALL_BASKET_DECAYS)] *= worth(sizes.gather(1, lags))[..., None]
    more = torch.stack(
        [(lags == 1).float(), follows, 3 * follows.square() / (all_follow + 0.5)], -1
    )
    sums = by_item(torch.cat([decays, more], -1) * real[..., None], "sum")
    count, baskets = sums[..., decays.shape[-1] - 1], lags[:, -1:] + 1
    spans = 0.5 * torch.stack([newest, oldest], -1).log1p()
    shares = 3 * torch.stack([count / (baskets + 2), count / (oldest + 3)], -1)

    recent = decayed((_HABIT_DECAY,), lags)[..., 0] * real
    repeated = (recent * (lags < oldest)).sum(1) / (recent.sum(1) + 1)
    habits = torch.stack([0.5 * sizes[:, 0].log(), 2 * repeated], 1)
    return torch.cat([sums.log1p(), spans, shares], -1), habits
