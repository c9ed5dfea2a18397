"""The blocks as a careful user writes them in plain PyTorch, for c = 1."""

import math

import torch
from torch import Tensor

from reference import plain
from reference.plain import _dot, expmap0, mobius_add


def _gap(x: Tensor) -> Tensor:
    return 1 - _dot(x, x)


def _norm(x: Tensor) -> Tensor:
    return x.norm(dim=-1, keepdim=True).clamp_min(1e-15)


def _arsinh(x: Tensor) -> Tensor:
    # On CPU this is faster than torch.asinh, compiled or not.
    size = x.abs()
    return torch.log(size + torch.sqrt(size * size + 1)) * x.sign()


def mobius_sub(x: Tensor, y: Tensor) -> Tensor:
    return mobius_add(x, -y)


def mobius_scalar_mul(r: Tensor, x: Tensor) -> Tensor:
    length = _norm(x)
    return torch.tanh(r * length.atanh()) / length * x


def _rescaled(mapped: Tensor, x: Tensor) -> Tensor:
    before, after = _norm(x), _norm(mapped)
    return torch.tanh(after / before * before.atanh()) / after * mapped


def mobius_pointwise_mul(w: Tensor, x: Tensor) -> Tensor:
    return _rescaled(w * x, x)


def gyration(x: Tensor, y: Tensor, v: Tensor) -> Tensor:
    xx, yy, xy, xv, yv = _dot(x, x), _dot(y, y), _dot(x, y), _dot(x, v), _dot(y, v)
    twice = 2 / (1 + 2 * xy + xx * yy)
    return v + twice * (yv - xv * yy + 2 * xy * yv) * x - twice * (yv * xx + xv) * y


def parallel_transport(x: Tensor, y: Tensor, v: Tensor) -> Tensor:
    return _gap(y) / _gap(x) * gyration(y, -x, v)


def parallel_transport0(x: Tensor, v: Tensor) -> Tensor:
    return _gap(x) * v


def parallel_transport0back(x: Tensor, v: Tensor) -> Tensor:
    return 1 / _gap(x) * v


def egrad2rgrad(x: Tensor, v: Tensor) -> Tensor:
    return _gap(x).square() / 4 * v


def geodesic(t: Tensor, x: Tensor, y: Tensor) -> Tensor:
    return mobius_add(x, mobius_scalar_mul(t, mobius_add(-x, y)))


def lambda_x(x: Tensor) -> Tensor:
    return 2 / _gap(x).squeeze(-1)


def inner(x: Tensor, u: Tensor, v: Tensor) -> Tensor:
    return lambda_x(x).square() * _dot(u, v).squeeze(-1)


def norm(x: Tensor, u: Tensor) -> Tensor:
    return lambda_x(x) * u.norm(dim=-1)


def dist2plane(x: Tensor, p: Tensor, a: Tensor) -> Tensor:
    z = mobius_add(-p, x)
    return _arsinh(2 * _dot(z, a) / (_gap(z) * _norm(a))).abs().squeeze(-1)


def to_lorentz(x: Tensor) -> Tensor:
    return 2 / _gap(x) * x


def from_lorentz(x: Tensor) -> Tensor:
    return 1 / (1 + torch.sqrt(1 + _dot(x, x))) * x


def _halved(total: Tensor, height: Tensor) -> Tensor:
    size = height + (height * height - _dot(total, total)).clamp_min(1e-15).sqrt()
    return 1 / size * total


def weighted_midpoint(x: Tensor, weights: Tensor) -> Tensor:
    factor = 2 / _gap(x)
    return _halved(weights @ (factor * x), weights @ (factor - 1))


def edge_sum(x: Tensor, edges: Tensor, weights: Tensor) -> Tensor:
    """The Euclidean aggregation of a graph convolution."""
    return torch.zeros_like(x).index_add(
        0, edges[1], weights[:, None] * x.index_select(0, edges[0])
    )


def graph_midpoint(x: Tensor, edges: Tensor, weights: Tensor) -> Tensor:
    factor = 2 / _gap(x)
    return _halved(edge_sum(factor * x, edges, weights), edge_sum(factor - 1, edges, weights))


def embedding(table: Tensor, index: Tensor) -> Tensor:
    return plain.project(torch.nn.functional.embedding(index, table))


def mobius_linear(x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    return plain.project(mobius_add(plain.mobius_matvec(weight, x), bias))


def mobius_relu(x: Tensor) -> Tensor:
    return _rescaled(x.relu(), x)


def poincare_mlr(x: Tensor, weight: Tensor, offset: Tensor) -> Tensor:
    factor, length = 2 / _gap(x), _norm(weight)
    normals = weight * (torch.cosh(2 * offset)[:, None] / length)
    # As an operand of the product, the sinh is taken once; else a compiler repeats it for each row.
    shift = torch.sinh(2 * offset)
    return 2 * length.T * _arsinh(factor * torch.addmm(shift, x, normals.T, beta=-1) + shift)


def poincare_linear(x: Tensor, weight: Tensor, offset: Tensor) -> Tensor:
    grown = poincare_mlr(x, weight, offset).exp()
    return from_lorentz((grown - 1 / grown) / 2)


def attend(scores: Tensor, value: Tensor) -> Tensor:
    """The values, weighed by D at the default scale."""
    return (scores / (4 * math.sqrt(value.shape[-1]))).softmax(-1) @ value


def poincare_attention(query: Tensor, key: Tensor, value: Tensor) -> Tensor:
    return attend(plain.poincare_score(expmap0(query), expmap0(key)), value)


def head_loss(u: Tensor, table: Tensor, bias: Tensor, target: Tensor) -> Tensor:
    scores = plain.poincare_score(expmap0(u), expmap0(table)) / 4 + bias
    return torch.nn.functional.cross_entropy(scores, target, reduction="none")


def flat_head_loss(u: Tensor, table: Tensor, bias: Tensor, target: Tensor) -> Tensor:
    scores = torch.nn.functional.linear(u, table, bias)
    return torch.nn.functional.cross_entropy(scores, target, reduction="none")


def adam_update(x: Tensor, grad: Tensor, mean: Tensor, square: Tensor, numbers: Tensor) -> None:
    """One step in place, for the default betas. `numbers` holds lr/(1 − β₁ᵗ) and 1/(1 − β₂ᵗ)."""
    metric = _gap(x).square() / 4
    mean.mul_(0.9).add_(0.1 * metric * grad)
    square.mul_(0.999).add_(0.001 * metric * _dot(grad, grad))
    moved = plain.project(x - numbers[0] / ((square * numbers[1]).sqrt() + 1e-8) * mean)
    mean.copy_(parallel_transport(x, moved, mean))
    x.copy_(moved)
