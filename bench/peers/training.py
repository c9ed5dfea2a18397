"""A step of each library's optimiser, and a whole training step of a small model.

Each public function sets up from a case's arguments, and gives a function that takes one step.
"""

import itertools
from collections.abc import Callable
from functools import partial
from importlib import import_module
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, embedding, linear

from bench.peers.chunked import Compile
from reference import plain
from reference.arithmetic import dot, gap

LR = 0.01
CLASSES, HISTORY, ROWS_PER_EXAMPLE = 16, 8, 32

Step = Callable[[], Tensor]


def _stepping(optimiser: Any, x: Tensor, grad: Tensor) -> Step:
    x.grad = grad.clone()

    def step() -> Tensor:
        optimiser.step()
        return x

    return step


def geoopt_adam(module: str, x: Tensor, grad: Tensor) -> Step:
    """The optimiser of geoopt, or of the module that replaces it."""
    library = import_module(module)
    x = library.ManifoldParameter(x.clone(), manifold=library.PoincareBall().to(x))
    kind = library.optim.SparseRiemannianAdam if grad.is_sparse else library.optim.RiemannianAdam
    return _stepping(kind([x], LR), x, grad)


def hypll_adam(x: Tensor, grad: Tensor) -> Step:
    from hypll.manifolds.poincare_ball import Curvature, PoincareBall
    from hypll.optim import RiemannianAdam
    from hypll.tensors import ManifoldParameter

    ball = PoincareBall(Curvature(1.0, constraining_strategy=lambda c: c)).to(x)
    parameter = ManifoldParameter(x.clone(), manifold=ball, man_dim=-1)
    return _stepping(RiemannianAdam([parameter], LR), parameter.tensor, grad)


def euclidean_adam(x: Tensor, grad: Tensor) -> Step:
    """Fused Adam. For a sparse gradient it steps only as many rows as that has."""
    grad = grad.coalesce().values() if grad.is_sparse else grad
    x = nn.Parameter(x[: len(grad)].clone())
    return _stepping(torch.optim.Adam([x], fused=True), x, grad)


def _update(numbers: Tensor, grad: Tensor, x: Tensor, mean: Tensor, square: Tensor) -> None:
    """Riemannian Adam in place. `numbers` holds lr/(1 − β₁ᵗ) and 1/(1 − β₂ᵗ)."""
    metric = gap(x, 1.0).square() / 4
    mean.mul_(0.9).add_(0.1 * metric * grad)
    square.mul_(0.999).add_(0.001 * metric * dot(grad, grad))
    moved = plain.project(x - numbers[0] / ((square * numbers[1]).sqrt() + 1e-8) * mean)
    mean.copy_(plain.parallel_transport(x, moved, mean))
    x.copy_(moved)


def _update_rows(numbers: Tensor, rows: Tensor, grad: Tensor, *tables: Tensor) -> None:
    parts = [table[rows] for table in tables]
    _update(numbers, grad, *parts)
    for table, part in zip(tables, parts, strict=True):
        table[rows] = part


class _PlainAdam:
    """Riemannian Adam for points in the ball, with all their updates in one compiled graph."""

    def __init__(self, points: list[Tensor], lr: float, compile_: Compile) -> None:
        def update_all(numbers: Tensor, grads: list[Tensor], states: list[list[Tensor]]) -> None:
            for grad, state in zip(grads, states, strict=True):
                _update(numbers, grad, *state)

        self.points, self.lr, self.count = points, lr, itertools.count(1)
        self.states = [[x, 0 * x, 0 * x[..., :1]] for x in map(Tensor.detach, points)]
        self.update_all, self.update_rows = compile_(update_all), compile_(_update_rows)

    def step(self) -> None:
        t = next(self.count)
        grads: list[Any] = [x.grad for x in self.points]
        numbers = self.points[0].new_tensor([self.lr / (1 - 0.9**t), 1 / (1 - 0.999**t)])
        if grads[0].is_sparse:
            summed = grads[0].coalesce()
            rows, values = summed.indices()[0].clone(), summed.values().clone()
            self.update_rows(numbers, rows, values, *self.states[0])
        else:
            self.update_all(numbers, grads, self.states)


def plain_adam(compile_: Compile, x: Tensor, grad: Tensor) -> Step:
    x = nn.Parameter(x.clone())
    return _stepping(_PlainAdam([x], LR, compile_), x, grad)


class _Model(NamedTuple):
    """Embeddings, two Möbius layers, their midpoint, and its distances to one plane per class."""

    points: list[Tensor]
    """The table, the two biases, and a point on each plane."""
    weights: list[Tensor]
    """The two matrices, and the normal of each plane."""

    @classmethod
    def around(cls, table: Tensor, on_ball: Callable[[Tensor], Tensor] = nn.Parameter) -> "_Model":
        d, generator = table.shape[1], torch.Generator().manual_seed(0)

        def noise(*shape: int) -> Tensor:
            return (torch.randn(shape, generator=generator) / d**0.5).to(table)

        points = [table.clone(), noise(d) / 10, noise(d) / 10, noise(CLASSES, d) / 10]
        weights = [noise(d, d) / 2, noise(d, d) / 2, noise(CLASSES, d)]
        return cls([*map(on_ball, points)], [*map(nn.Parameter, weights)])


def _geoopt_logits(ball: Any, items: Tensor, points: list[Tensor], weights: list[Tensor]) -> Tensor:
    x = embedding(items, points[0])
    for weight, bias in zip(weights[:2], points[1:3], strict=True):
        x = ball.mobius_add(ball.mobius_matvec(weight, x), bias)
        x = ball.expmap0(ball.logmap0(x).relu())
    x = ball.weighted_midpoint(x, reducedim=[1])
    return ball.dist2plane(x[:, None], points[3], weights[2], signed=True, scaled=True)


def _plain_logits(items: Tensor, points: list[Tensor], weights: list[Tensor]) -> Tensor:
    x = embedding(items, points[0])
    for weight, bias in zip(weights[:2], points[1:3], strict=True):
        x = plain.mobius_relu(plain.mobius_linear(x, weight, bias))
    x = plain.weighted_midpoint(x, x.new_ones(1, HISTORY))
    return plain.signed_dist2plane(x, points[3], weights[2]) * weights[2].norm(dim=-1)


def _euclidean_logits(items: Tensor, points: list[Tensor], weights: list[Tensor]) -> Tensor:
    x = embedding(items, points[0])
    for weight, bias in zip(weights[:2], points[1:3], strict=True):
        x = linear(x, weight, bias).relu()
    return linear(x.mean(1), weights[2])


def _training(model: _Model, logits: Callable[..., Tensor], *optimisers: Any) -> Step:
    table, generator = model.points[0], torch.Generator().manual_seed(0)
    shape = max(len(table) // ROWS_PER_EXAMPLE, 1), HISTORY
    items = torch.randint(len(table), shape, generator=generator).to(table.device)

    def step() -> Tensor:
        for parameter in model.points + model.weights:
            parameter.grad = None
        losses = cross_entropy(logits(items, *model), items[:, 0] % CLASSES, reduction="none")
        losses.mean().backward()
        for optimiser in optimisers:
            optimiser.step()
        return losses

    return step


def geoopt_training(ball_module: str, optimiser_module: str, table: Tensor) -> Step:
    """The model as geoopt's users write it. Either module may be geoopt or its replacement."""
    library, optim = import_module(ball_module), import_module(optimiser_module).optim
    ball = library.PoincareBall().to(table)
    model = _Model.around(table, partial(library.ManifoldParameter, manifold=ball))
    optimiser = optim.RiemannianAdam(model.points + model.weights, LR / 10)
    return _training(model, partial(_geoopt_logits, ball), optimiser)


def plain_training(compile_: Compile, table: Tensor) -> Step:
    model = _Model.around(table)
    euclidean = torch.optim.Adam(model.weights, LR / 10, fused=True)
    riemannian = _PlainAdam(model.points, LR / 10, compile_)
    return _training(model, compile_(_plain_logits), riemannian, euclidean)


def euclidean_training(table: Tensor) -> Step:
    model = _Model.around(table)
    optimiser = torch.optim.Adam(model.points + model.weights, fused=True)
    return _training(model, _euclidean_logits, optimiser)
