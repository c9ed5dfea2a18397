"""One optimisation step, and all the state that the next one depends on."""

import copy
import math
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from phgr.config import Config
from phgr.data.split import Split
from phgr.errors import PhgrError
from phgr.models import Model
from phgr.models.batch import Batch
from phgr.models.graph import Graph
from phgr.models.model import is_per_item
from phgr.models.noise import Noise
from phgr.runs import CHECKPOINT, Arrays, Run
from phgr.training.examples import Windows
from phgr.training.losses import SampledSoftmax, ranking_loss
from phgr.world import World

# With sparse updates, averaging is the only pass over the whole table, so it becomes seldom.
_SPARSE_AVERAGING_STEPS = 16


class Examples(NamedTuple):
    """One rank's share of a step.

    Attributes:
        batch: The inputs.
        follows: For each target, the basket of `batch` that it is predicted from.
        target: The items to predict.
        first_target: How many of the step's targets are on lower ranks.
    """

    batch: Batch
    follows: Tensor
    target: Tensor
    first_target: int


class Trainer:
    """The weights under training, their running average, and the best average so far.

    Under several ranks each takes a share of every batch and holds a shard of the item table.
    The steps are those of one process, to rounding.
    """

    def __init__(self, model: Model, split: Split, world: World) -> None:
        self.config, self.split, self.world = model.config, split, world
        if world.size > 1:
            model.items.shard()
        self.model = model.to(world.device)
        self.average = copy.deepcopy(model).requires_grad_(False)
        self.best: Model | None = None
        self.graph = Graph(split) if model.global_graph else None
        self.sampled = None
        if draws := self.config.sampled_negatives:
            popularity, smoothing = split.train_popularity(), self.config.label_smoothing
            self.sampled = SampledSoftmax(popularity, draws, smoothing)
        self.optimisers = _optimisers(model, self.config)

    def step(self, windows: Windows, number: int) -> float:
        """Take the run's step `number`, counted from 0, and return its loss."""
        loss = self.backward(windows, number)
        if not math.isfinite(loss):
            raise _diverged(f"the loss is {loss} at step {number + 1}")
        for optimiser in self.optimisers:
            optimiser.step()
        self.model.zero_grad()
        self._update_average(number)
        return loss

    def backward(self, windows: Windows, number: int) -> float:
        """Give the weights the gradient of the batch's mean loss, and return that loss."""
        losses = self._losses(self.examples(windows, number))
        loss = losses.sum() / windows.count_targets(self.split.log)
        loss.backward()
        loss = loss.detach()
        weights = self.model.named_parameters()
        copied = [w.grad for name, w in weights if w.grad is not None and not is_per_item(name, w)]
        self.world.sum(loss, *copied)
        return loss.item()

    def examples(self, windows: Windows, number: int) -> Examples:
        """This rank's share of a step's inputs, and the items that follow each basket."""
        config, log = self.config, self.split.log
        before, own = windows.share(self.world.rank, self.world.size)
        positions, noise = own.positions(), Noise(config.seed, number, 1)
        batch = Batch(
            log.events[positions],
            own.lengths,
            self.world.device,
            None if log.tied is None else log.tied[positions],
            noise,
            config.dropout,
            first_event=before.lengths.sum(),
            first_pair=before.count_pairs(log),
        )
        if self.graph:
            users = np.repeat(own.users, own.lengths)
            branching = config.neighbour_users, config.neighbour_items
            batch.hops = self.graph.sample(
                batch.events, users, branching, config.graph_layers, noise, batch.first_event
            )
        follows, targets = own.targets(log)
        target = batch.tensor(log.events[targets])
        return Examples(batch, batch.tensor(follows), target, before.count_targets(log))

    def frozen(self) -> Model:
        """The averaged weights, ready to score. Raises if they are not finite."""
        self._check_weights()
        if self.graph:
            self.average.freeze(self.graph)
        return self.average

    def keep_as_best(self) -> None:
        """Remember the model that `frozen` last returned."""
        self.best = None  # freed before its successor is made
        self.best = copy.deepcopy(self.average)

    def state(self) -> Arrays:
        """On rank 0, everything that `restore` needs, with whole tables."""
        self._check_weights()
        groups = {
            "model": dict(self.model.named_parameters()),
            "average": dict(self.average.named_parameters()),
            "best": self.best.state_dict() if self.best else {},
        }
        for name, weight in self.model.named_parameters():
            for key, value in self._record(weight).items():
                groups.setdefault(key, {})[name] = torch.as_tensor(value)
        return {
            f"{group}.{name}": array
            for group, tensors in groups.items()
            for name, array in whole_arrays(tensors, self.world).items()
        }

    def restore(self, run: Run) -> None:
        """Take up a checkpoint, which any number of ranks may have written."""
        self.model.load(run.arrays(CHECKPOINT, "model."))
        self.average.load(run.arrays(CHECKPOINT, "average."))
        if best := run.arrays(CHECKPOINT, "best."):
            self.best = copy.deepcopy(self.average)
            self.best.load(best)
        weights = dict(self.model.named_parameters())
        for key in ("step", "exp_avg", "exp_avg_sq"):
            for name, array in run.arrays(CHECKPOINT, f"{key}.").items():
                counted = key == "step" and self.sampled and name == "items.vectors"
                value = int(array) if counted else self.model.own_part(name, array)
                self._record(weights[name])[key] = value

    def _losses(self, examples: Examples) -> Tensor:
        batch, follows, target, first_target = examples
        config, items, noise = self.config, self.model.items, batch.noise
        assert noise
        lowered = config.precision == "bf16"
        with torch.autocast(self.world.device.type, torch.bfloat16, enabled=lowered):
            users = self.model(batch).index_select(0, follows)
        queries = users.bfloat16() if lowered else users
        if self.sampled:
            losses = self.sampled(queries, target, items, noise)
        else:
            losses = items.cross_entropy(queries, target, config.label_smoothing)
        if config.ranking_weight:
            bounds = np.full((len(target), config.ranking_negatives), items.n_items)
            negatives = batch.tensor(noise.below(bounds, first_target))
            ranking = ranking_loss(users, target, negatives, items, config)
            losses = losses + config.ranking_weight * ranking
        return losses

    @torch.no_grad()
    def _update_average(self, number: int) -> None:
        # Early on the average forgets fast, so that it never lags a short run.
        decay = min(self.config.average_decay, number / (number + 9))
        every = min(_SPARSE_AVERAGING_STEPS, 1 + number // 64) if self.sampled else 1
        if (number + 1) % every == 0:
            for mean, weight in zip(
                self.average.parameters(), self.model.parameters(), strict=True
            ):
                mean.lerp_(weight, 1 - decay**every)

    def _record(self, weight: Tensor) -> dict:
        """The optimiser's state for this weight."""
        sparse = self.sampled and weight is self.model.items.vectors
        return self.optimisers[1 if sparse else 0].state[weight]

    def _check_weights(self) -> None:
        broken = torch.stack([~w.detach().sum().isfinite() for w in self.model.parameters()]).sum()
        self.world.sum(broken)
        if broken:
            raise _diverged("some weights are no longer finite")


def whole_arrays(tensors: dict[str, Tensor], world: World) -> Arrays:
    """Weights by name as arrays; on rank 0 the per-item ones hold every rank's rows."""
    return {
        name: world.whole(t.detach()) if is_per_item(name, t) else t.detach().cpu().numpy()
        for name, t in tensors.items()
    }


def _optimisers(model: Model, config: Config) -> list[torch.optim.Optimizer]:
    """AdamW, and SparseAdam for the item vectors if the softmax is sampled."""
    sparse = [model.items.vectors] if config.sampled_negatives else []
    decayed: list[Tensor] = []
    free: list[Tensor] = []
    for name, weight in model.named_parameters():
        if not (sparse and weight is sparse[0]):
            (free if weight.ndim < 2 or name.endswith("bias") else decayed).append(weight)
    groups: list[dict] = [{"params": decayed}, {"params": free, "weight_decay": 0.0}]
    rate = config.learning_rate
    dense = torch.optim.AdamW(groups, rate, weight_decay=config.weight_decay, fused=True)
    return [dense, torch.optim.SparseAdam(sparse, rate)] if sparse else [dense]


def _diverged(symptom: str) -> PhgrError:
    return PhgrError(
        f"Training stopped: {symptom}. Nothing since the last checkpoint was saved. "
        "Start again with a lower learning_rate."
    )
