"""One optimisation step, and all the state that the next one depends on."""

import copy
import math
from contextlib import nullcontext

import numpy as np
import torch
from torch import Tensor

from phgr.data.split import Split
from phgr.errors import PhgrError
from phgr.models import Model
from phgr.models.model import is_per_item
from phgr.models.noise import Noise, noise_key
from phgr.runs import CHECKPOINT, Arrays, Run
from phgr.training.examples import Capacity, Schedule, Windows
from phgr.training.execution import StepRunner
from phgr.training.inputs import Examples, TrainingLog
from phgr.training.losses import SampledSoftmax, exact_loss, ranking_loss
from phgr.training.optimiser import TABLE, Optimiser, Reads, RowGradients
from phgr.world import World

# With sparse updates, averaging is the only pass over the whole table, so it becomes seldom.
_SPARSE_AVERAGING_STEPS = 16
# One softmax a basket takes a second scoring of the targets, which rare baskets do not repay.
_MOST_BASKETS_PER_TARGET = 0.95


class Trainer:
    """The weights under training, their running average, and the best average so far.

    In one process, a step takes two small arrays from the host, has the same shapes every time,
    and reads nothing back. Under several ranks each takes a share of every batch and holds a shard
    of the item table. The steps are those of one process, to rounding.

    Attributes:
        loss_sum: Each step adds its mean loss to this scalar on the device.
    """

    def __init__(self, model: Model, split: Split, world: World) -> None:
        config, device = model.config, world.device
        self.config, self.split, self.world = config, split, world
        self.model = model.to(device)
        self.average = copy.deepcopy(model).requires_grad_(False)
        self.best: Model | None = None
        self.weights: dict[str, Tensor] = dict(model.named_parameters())
        self.optimiser = Optimiser(self.weights, config)
        self.loss_sum = torch.zeros((), dtype=torch.float64, device=device)

        self.schedule = Schedule(split, config)
        self.log = TrainingLog(split, config, device, graph=model.global_graph is not None)
        self.sampled = None
        if draws := config.sampled_negatives:
            popularity = split.train_popularity()
            self.sampled = SampledSoftmax(popularity, draws, config.label_smoothing, device)
        self._capacity = capacity = self.schedule.capacity
        self._by_basket = capacity.baskets < _MOST_BASKETS_PER_TARGET * capacity.targets
        self._run = StepRunner(
            self.device_step, device, compile=config.compile, capture=config.cuda_graph
        )

    def step(self, windows: Windows, number: int) -> None:
        """Start the run's step `number`, counted from 0. It does not wait for the device."""
        if self.world.size > 1:  # the sharded ops exchange their sizes, so padding gains nothing
            self._capacity = windows.share(self.world.rank, self.world.size).needs()
        self._run(*self.describe(windows, number, self._capacity))
        every = min(_SPARSE_AVERAGING_STEPS, 1 + number // 64)
        if self.sampled and (number + 1) % every == 0:
            self._update_average(torch.full((), number, device=self.world.device), every)

    def describe(
        self, windows: Windows, number: int, capacity: Capacity
    ) -> tuple[np.ndarray, np.ndarray]:
        """The host's part of a step: this rank's windows, and three numbers about all of it."""
        own = windows.share(self.world.rank, self.world.size)
        header = noise_key(self.config.seed, number, 1), number, windows.targets.sum()
        return self.log.describe(own, windows, capacity), np.array(header, np.int64)

    def device_step(self, windows: Tensor, header: Tensor) -> None:
        """The device's part of a step, from the arrays of `describe`."""
        key, number, targets = header
        loss, grads = self.gradients(self.examples(windows, key, self._capacity), targets)
        self.optimiser.step(grads)
        self.loss_sum.add_(loss)
        if not self.sampled:
            self._update_average(number)

    def examples(self, windows: Tensor, key: Tensor, capacity: Capacity) -> Examples:
        """This rank's inputs and targets."""
        return self.log.examples(windows, capacity, self.schedule.longest, Noise(key))

    def gradients(
        self, examples: Examples, targets: Tensor
    ) -> tuple[Tensor, dict[str, Tensor | RowGradients]]:
        """The mean loss over all ranks' `targets`, and each weight's gradient of it."""
        reads: list[tuple[Tensor, Tensor]] = []
        self.model.items.reads = reads
        loss = (self.losses(examples) * examples.real).sum() / targets
        self.model.items.reads = None

        unused = TABLE if self.sampled and reads else None
        weights = {name: weight for name, weight in self.weights.items() if name != unused}
        found = torch.autograd.grad(loss, [*weights.values(), *(rows for _, rows in reads)])
        grads = dict(zip(weights, found, strict=False))
        loss = loss.detach()
        self.world.sum(loss, *(grad for name, grad in grads.items() if not is_per_item(name, grad)))

        if reads:
            read = Reads([index for index, _ in reads], found[len(weights) :])
            if self.sampled:
                return loss, {**grads, TABLE: read.sparse()}
            grads[TABLE] = read.dense(self.model.items.n_items).add_(grads[TABLE])
        elif self.sampled:
            sparse = grads[TABLE].coalesce()
            return loss, {**grads, TABLE: RowGradients(sparse.indices()[0], sparse.values())}
        return loss, {**grads}

    def read_loss_sum(self, steps: int) -> float:
        """Wait for `loss_sum`, after the run's first `steps` steps. Raises if it is not finite."""
        total = self.loss_sum.item()
        if not math.isfinite(total):
            raise _diverged(f"the loss is {total} by step {steps}")
        return total

    def frozen(self) -> Model:
        """The averaged weights, ready to score. Raises if they are not finite."""
        self._check_weights()
        if self.log.graph:
            self.average.freeze(self.log.graph)
        return self.average

    def keep_as_best(self) -> None:
        """Remember the model that `frozen` last returned."""
        self.best = None  # freed before its successor is made
        self.best = copy.deepcopy(self.average)

    def state(self) -> Arrays:
        """On rank 0, everything that `restore` needs, with whole tables."""
        self._check_weights()
        groups: dict[str, dict[str, Tensor]] = {
            "model": self.weights,
            "average": dict(self.average.named_parameters()),
            "best": self.best.state_dict() if self.best else {},
            **self.optimiser.state,
        }
        return {
            f"{group}.{name}": array
            for group, tensors in groups.items()
            for name, array in whole_arrays(tensors, self.world).items()
        }

    def restore(self, run: Run) -> None:
        """Take up a checkpoint, which any number of ranks may have written."""
        rows = self.model.own_rows
        self.model.load(run.arrays(CHECKPOINT, "model.", rows))
        self.average.load(run.arrays(CHECKPOINT, "average.", rows))
        if best := run.arrays(CHECKPOINT, "best.", rows):
            self.best = copy.deepcopy(self.average)
            self.best.load(best)
        for key, tensors in self.optimiser.state.items():
            for name, array in run.arrays(CHECKPOINT, f"{key}.", rows).items():
                tensors[name].copy_(torch.from_numpy(array))

    def losses(self, examples: Examples) -> Tensor:
        """The loss of each target, padding included."""
        batch, follows, target, ids, _, baskets = examples
        config, items, noise = self.config, self.model.items, batch.noise
        assert noise
        lowered = config.precision == "bf16"
        with _products_in_bfloat16(self.world.device) if lowered else nullcontext():
            users = self.model(batch).index_select(0, follows)
        queries = users.bfloat16() if lowered else users
        if self.sampled:
            losses = self.sampled(queries, target, items, noise)
        else:
            baskets = baskets if self._by_basket else None
            losses = exact_loss(queries, target, baskets, items, config.label_smoothing)
        if config.ranking_weight:
            bounds = target.new_full((len(target), config.ranking_negatives), items.n_items)
            ranking = ranking_loss(users, target, noise.below(bounds, ids), items, config)
            losses = losses.add(ranking, alpha=config.ranking_weight)
        return losses

    @torch.no_grad()
    def _update_average(self, number: Tensor, steps: int = 1) -> None:
        # Early on the average forgets fast, so that it never lags a short run.
        decay = (number / (number + 9)).clamp(max=self.config.average_decay)
        share = 1 - decay**steps
        means: list[Tensor] = []
        weights: list[Tensor] = []
        for mean, (name, weight) in zip(
            self.average.parameters(), self.weights.items(), strict=True
        ):
            if is_per_item(name, weight):
                mean.lerp_(weight, share)
            else:
                means.append(mean)
                weights.append(weight)
        # The small weights go together. `_foreach_lerp_` would take a kernel for each, as the share
        # is on the device.
        changes = torch._foreach_sub(weights, means)
        torch._foreach_mul_(changes, share)
        torch._foreach_add_(means, changes)

    def _check_weights(self) -> None:
        tensors = [*self.weights.values(), *self.optimiser.state["exp_avg_sq"].values()]
        broken = torch.stack([~each.detach().sum().isfinite() for each in tensors]).sum()
        self.world.sum(broken)
        if broken:
            raise _diverged("some weights are no longer finite")


def whole_arrays(tensors: dict[str, Tensor], world: World) -> Arrays:
    """Weights by name as arrays; on rank 0 the per-item ones hold every rank's rows."""
    return {
        name: world.whole(t.detach()) if is_per_item(name, t) else t.detach().cpu().numpy()
        for name, t in tensors.items()
    }


def _products_in_bfloat16(device: torch.device) -> torch.autocast:
    return torch.autocast(device.type, torch.bfloat16, cache_enabled=False)  # as capture needs


def _diverged(symptom: str) -> PhgrError:
    return PhgrError(
        f"Training stopped: {symptom}. Nothing since the last checkpoint was saved. "
        "Start again with a lower learning_rate."
    )
