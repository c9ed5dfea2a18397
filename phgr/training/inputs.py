"""The training events on the device, and a step's examples as they are gathered there."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from phgr.config import Config
from phgr.data.ranges import offsets_of
from phgr.data.split import Split
from phgr.models.batch import Batch, unpack
from phgr.models.graph import Graph
from phgr.models.noise import Noise
from phgr.training.examples import Capacity, Windows


class Baskets(NamedTuple):
    """The baskets of a step's targets: each basket's `first` target, and each target's basket."""

    first: Tensor
    of_target: Tensor

    @classmethod
    def of(cls, is_first: Tensor, count: int) -> "Baskets":
        """Padded to `count` baskets. Padding has the last target, or the last real basket."""
        of_target = (is_first.cumsum(0) - 1).clamp(min=0)
        first = torch.searchsorted(of_target, torch.arange(count, device=is_first.device))
        return cls(first.clamp(max=len(is_first) - 1), of_target)


class Examples(NamedTuple):
    """One rank's share of a step.

    Attributes:
        batch: The inputs.
        follows: For each target, the event of `batch` whose user vector predicts it.
        target: The items to predict.
        ids: What names each target to the batch's noise.
        real: False for the targets that are padding.
        baskets: None if each target is a basket of its own.
    """

    batch: Batch
    follows: Tensor
    target: Tensor
    ids: Tensor
    real: Tensor
    baskets: Baskets | None


class TrainingLog:
    """The training events alone, so nothing that is held out can reach a step.

    An event's position among them is its id for `Noise`.
    """

    def __init__(self, split: Split, config: Config, device: torch.device, graph: bool) -> None:
        log, mask, offsets = split.log, split.train_mask(), offsets_of(split.train_lengths)
        self._config, self._held_out_before = config, log.offsets - offsets
        self._events = torch.from_numpy(log.events[mask]).to(device)
        self._tied = self._basket_start = None
        if log.tied is not None and log.has_baskets:
            self._tied = torch.from_numpy(log.tied[mask]).to(device)
            positions = torch.arange(len(self._tied), device=device)
            self._basket_start = positions.masked_fill_(self._tied, 0).cummax(0).values
        self.graph = None
        if graph:
            self.graph = Graph(self._events, torch.from_numpy(offsets).to(device), log.n_items)

    def describe(self, windows: Windows, filler: Windows, capacity: Capacity) -> np.ndarray:
        """All that the device must be told about these windows: `[5, capacity.windows]` numbers.

        Padding repeats the first event and target of `filler`. So it reads no item that the step
        would not read anyway, which matters to a sparse update.
        """

        def columns(each: Windows) -> np.ndarray:
            shift = self._held_out_before[each.users]
            starts, firsts = each.starts - shift, each.first_targets - shift
            return np.stack([each.users, starts, firsts, each.lengths, each.targets])

        padding = columns(filler.pick(slice(1))) * np.array([[1], [1], [1], [0], [0]])
        spare = capacity.windows - len(windows.users)
        return np.concatenate([columns(windows), padding.repeat(spare, 1)], 1)

    def examples(
        self, described: Tensor, capacity: Capacity, longest: int, noise: Noise
    ) -> Examples:
        """The examples that `describe` stands for, with no window above `longest` events."""
        config, (users, starts, first_targets, lengths, targets) = self._config, described
        window, place, first_rows = unpack(lengths, capacity.events)
        positions = starts.gather(0, window) + place
        items = self._events.gather(0, positions).long()
        hops = []
        if self.graph:
            branching = config.neighbour_users, config.neighbour_items
            owners, depth = users.gather(0, window), config.graph_layers
            hops = self.graph.sample(items, owners, branching, depth, noise, positions)
        tied = None if self._tied is None else self._tied.gather(0, positions)
        pairs = capacity.events + capacity.pairs
        batch = Batch(items, lengths, tied, pairs, longest, noise, positions, config.dropout, hops)

        window, place, _ = unpack(targets, capacity.targets)
        positions = basket = first_targets.gather(0, window) + place
        real, baskets = targets.gather(0, window) > 0, None
        if self._basket_start is not None:
            basket = self._basket_start.gather(0, positions)
            baskets = Baskets.of(((basket == positions) | (place == 0)) & real, capacity.baskets)
        follows = (basket + (first_rows - starts - 1).gather(0, window)) * real
        target = self._events.gather(0, positions).long()
        return Examples(batch, follows, target, positions, real, baskets)
