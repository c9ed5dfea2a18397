"""Cases that keep state: a step of the optimiser, and a training step of a geoopt model."""

import itertools
from collections.abc import Callable
from types import ModuleType
from typing import Any

import torch
from torch import Tensor, nn

from reference import layers as plain

LR = 0.01
CLASSES, HISTORY, ROWS_A_BATCH = 16, 8, 32

Start = Callable[..., Callable[[], Tensor]]


class Stepper:
    """Takes one more step at each call, from the arguments of the first.

    It always gives the first step's result, so that contenders can be checked against each other.
    """

    def __init__(self, start: Start) -> None:
        self._start = start
        self._first: Tensor | None = None

    def __call__(self, *args: Tensor) -> Tensor:
        if self._first is None:
            self._step = self._start(*args)
            self._first = self._step().detach().clone()
        else:
            self._step()
        return self._first


def stepping(optimiser: Any, x: Any, values: Tensor, grad: Tensor) -> Callable[[], Tensor]:
    """Steps for the parameter `x`, which holds `values`, with a constant gradient."""
    x.grad = grad.clone()

    def step() -> Tensor:
        optimiser.step()
        return values

    return step


def geoopt_adam(library: ModuleType) -> Start:
    """The optimiser of geoopt, or of a module that replaces it."""

    def start(x: Tensor, grad: Tensor) -> Callable[[], Tensor]:
        x = library.ManifoldParameter(x.clone(), manifold=library.PoincareBall().to(x))
        kind = (
            library.optim.SparseRiemannianAdam if grad.is_sparse else library.optim.RiemannianAdam
        )
        return stepping(kind([x], LR), x, x, grad)

    return start


def hypll_adam(x: Tensor, grad: Tensor) -> Callable[[], Tensor]:
    from hypll.manifolds.poincare_ball import Curvature, PoincareBall
    from hypll.optim import RiemannianAdam
    from hypll.tensors import ManifoldParameter

    ball = PoincareBall(Curvature(1.0, constraining_strategy=lambda c: c)).to(x)
    parameter = ManifoldParameter(x.clone(), manifold=ball, man_dim=-1)
    return stepping(RiemannianAdam([parameter], LR), parameter.tensor, parameter.tensor, grad)


def torch_adam(x: Tensor, grad: Tensor) -> Callable[[], Tensor]:
    """Euclidean Adam: fused, or torch's sparse one."""
    x = nn.Parameter(x.clone())
    optimiser = torch.optim.SparseAdam([x]) if grad.is_sparse else torch.optim.Adam([x], fused=True)
    return stepping(optimiser, x, x, grad)


def _sparse_update(rows: Tensor, x: Tensor, grad: Tensor, *rest: Tensor) -> None:
    *moments, numbers = rest
    own, mean, square = parts = [each[rows] for each in (x, *moments)]
    plain.adam_update(own, grad, mean, square, numbers)
    for table, part in zip((x, *moments), parts, strict=True):
        table[rows] = part


def plain_adam(wrap: Callable[..., Any]) -> Start:
    """`plain.adam_update`, as it is or compiled."""

    def start(x: Tensor, grad: Tensor) -> Callable[[], Tensor]:
        x, moments, count = x.clone(), (0 * x, 0 * x[:, :1]), itertools.count(1)
        update = wrap(_sparse_update if grad.is_sparse else plain.adam_update)

        def step() -> Tensor:
            t = next(count)
            numbers = x.new_tensor([LR / (1 - 0.9**t), 1 / (1 - 0.999**t)])
            if grad.is_sparse:
                summed = grad.coalesce()
                update(summed.indices()[0].clone(), x, summed.values().clone(), *moments, numbers)
            else:
                update(x, grad, *moments, numbers)
            return x

        return step

    return start


class Classifier(nn.Module):
    """A model as geoopt's users write one: embeddings, two Möbius layers, a midpoint, planes."""

    def __init__(self, library: ModuleType, table: Tensor) -> None:
        super().__init__()
        d, generator = table.shape[1], torch.Generator().manual_seed(0)
        self.ball = library.PoincareBall().to(table)

        def noise(*shape: int) -> Tensor:
            return (torch.randn(shape, generator=generator) / d**0.5).to(table)

        def on_ball(x: Tensor) -> nn.Parameter:
            return library.ManifoldParameter(x, manifold=self.ball)

        self.table = on_ball(table.clone())
        self.weights = nn.ParameterList(nn.Parameter(noise(d, d) / 2) for _ in range(2))
        self.biases = nn.ParameterList(on_ball(noise(d) / 10) for _ in range(2))
        self.points, self.normals = on_ball(noise(CLASSES, d) / 10), nn.Parameter(noise(CLASSES, d))

    def forward(self, items: Tensor) -> Tensor:
        ball, x = self.ball, nn.functional.embedding(items, self.table)
        for weight, bias in zip(self.weights, self.biases, strict=True):
            x = ball.mobius_add(ball.mobius_matvec(weight, x), bias)
            x = ball.expmap0(ball.logmap0(x).relu())
        x = ball.weighted_midpoint(x, reducedim=[1])
        return ball.dist2plane(x[:, None], self.points, self.normals, signed=True, scaled=True)


def _training(model: nn.Module, optimiser: Any, table: Tensor) -> Callable[[], Tensor]:
    batch, generator = max(len(table) // ROWS_A_BATCH, 1), torch.Generator().manual_seed(0)
    items = torch.randint(len(table), (batch, HISTORY), generator=generator).to(table.device)

    def step() -> Tensor:
        optimiser.zero_grad()
        losses = nn.functional.cross_entropy(model(items), items[:, 0] % CLASSES, reduction="none")
        losses.mean().backward()
        optimiser.step()
        return losses

    return step


def geoopt_training(library: ModuleType, optimisers: ModuleType) -> Start:
    """`Classifier` on the ball of `library`, trained by the optimiser of `optimisers`."""

    def start(table: Tensor) -> Callable[[], Tensor]:
        model = Classifier(library, table)
        return _training(model, optimisers.optim.RiemannianAdam(model.parameters(), LR / 10), table)

    return start


def flat_training(table: Tensor) -> Callable[[], Tensor]:
    """The Euclidean model of the same sizes."""
    d = table.shape[1]
    model = nn.Sequential(
        nn.Embedding(*table.shape),
        *(layer for _ in range(2) for layer in (nn.Linear(d, d), nn.ReLU())),
        nn.AvgPool2d((HISTORY, 1)),
        nn.Flatten(),
        nn.Linear(d, CLASSES),
    ).to(table)
    return _training(model, torch.optim.Adam(model.parameters(), fused=True), table)
