"""AdamW with its state on the device, and the item table's gradient from the rows that were read.

torch's sparse gradients have shapes that depend on the data, which no captured step allows.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor
from torch.optim.adamw import adamw

from phgr.config import Config

TABLE = "items.vectors"
_BETA1, _BETA2, _EPS = 0.9, 0.999, 1e-8


class RowGradients(NamedTuple):
    """A table's gradient in the rows `items`. A row that is listed again has the same `rows`."""

    items: Tensor
    rows: Tensor


class Reads:
    """The gradients `grads[n]` of means of rows, each over the last axis of `indices[n]`."""

    def __init__(self, indices: Sequence[Tensor], grads: Sequence[Tensor]) -> None:
        owners, weights, first = [], [], 0
        for index in indices:
            means, size = index.shape[:-1].numel(), index.shape[-1]
            owners.append(torch.arange(index.numel(), device=index.device) // size + first)
            weights.append(torch.full((index.numel(),), 1 / size, device=index.device))
            first += means
        # Sorting by item costs less than scattering does, and fixes the order of the additions.
        self._items, order = torch.cat([index.flatten() for index in indices]).sort(stable=True)
        self._owners, self._weights = (torch.cat(x).gather(0, order) for x in (owners, weights))
        self._grads = torch.cat([grad.flatten(0, -2) for grad in grads])

    def dense(self, n_items: int) -> Tensor:
        """The table's whole gradient."""
        return self._sums(torch.arange(n_items, device=self._items.device))

    def sparse(self) -> RowGradients:
        """The gradient of the rows that were read."""
        last = torch.searchsorted(self._items, self._items, right=True) - 1
        return RowGradients(self._items, self._sums(self._items).index_select(0, last))

    def _sums(self, items: Tensor) -> Tensor:
        """The gradient of each of these sorted items; of equal ones, the last gets it."""
        starts = torch.searchsorted(self._items, items)
        return F.embedding_bag(
            self._owners, self._grads, starts, mode="sum", per_sample_weights=self._weights
        )


class Optimiser:
    """AdamW, and for a table whose gradient is `RowGradients`, the update of `SparseAdam`.

    Attributes:
        state: `step`, `exp_avg` and `exp_avg_sq`, each with a tensor for each weight's name.
    """

    def __init__(self, weights: Mapping[str, Tensor], config: Config) -> None:
        self._weights, self._rate, self._decay = weights, config.learning_rate, config.weight_decay
        self._compiled = config.compile
        self.state = {"step": {name: w.new_zeros(()) for name, w in weights.items()}}
        for key in ("exp_avg", "exp_avg_sq"):
            self.state[key] = {name: torch.zeros_like(w) for name, w in weights.items()}

    @torch.no_grad()
    def step(self, grads: Mapping[str, Tensor | RowGradients]) -> None:
        dense = {name: grad for name, grad in grads.items() if isinstance(grad, Tensor)}
        free = [name for name in dense if dense[name].ndim < 2 or name.endswith("bias")]
        decayed = [name for name in dense if name not in free]
        update = self._step_unfused if self._compiled else self._step_fused
        for names, decay in (decayed, self._decay), (free, 0.0):
            update({name: dense[name] for name in names}, decay)
        for name, grad in grads.items():
            if isinstance(grad, RowGradients):
                self._step_rows(name, *grad)

    def _step_fused(self, grads: Mapping[str, Tensor], decay: float) -> None:
        steps, means, squares = ([part[name] for name in grads] for part in self.state.values())
        adamw(
            [self._weights[name] for name in grads],
            [grad.contiguous() for grad in grads.values()],
            means,
            squares,
            [],
            steps,
            fused=True,
            amsgrad=False,
            beta1=_BETA1,
            beta2=_BETA2,
            lr=self._rate,
            weight_decay=decay,
            eps=_EPS,
            maximize=False,
        )

    def _step_unfused(self, grads: Mapping[str, Tensor], decay: float) -> None:
        """The same update for the compiler, which cannot take torch's fused op but fuses these."""
        for name, grad in grads.items():
            step, mean, square = (part[name] for part in self.state.values())
            size, root = self._advance(step, mean, square, grad)
            change = size * mean / (square.sqrt() / root + _EPS)
            self._weights[name].mul_(1 - self._rate * decay).sub_(change)

    def _step_rows(self, name: str, index: Tensor, grad: Tensor) -> None:
        step, means, squares = (part[name] for part in self.state.values())
        mean, square = means.index_select(0, index), squares.index_select(0, index)
        size, root = self._advance(step, mean, square, grad)
        change = (size * root) * mean / (square.sqrt() + _EPS)
        moved = self._weights[name].index_select(0, index) - change
        for table, rows in (means, mean), (squares, square), (self._weights[name], moved):
            table.index_copy_(0, index, rows)

    def _advance(
        self, step: Tensor, mean: Tensor, square: Tensor, grad: Tensor
    ) -> tuple[Tensor, Tensor]:
        """Update the state. Gives the corrected rate, and the root of the squares' correction."""
        count = step.add_(1).double()
        mean.lerp_(grad, 1 - _BETA1)
        square.lerp_(grad * grad, 1 - _BETA2)
        return self._rate / (1 - _BETA1**count), (1 - _BETA2**count).sqrt()
