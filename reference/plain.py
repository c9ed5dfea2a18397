"""The ops as a careful user writes them in plain PyTorch, under hypkern's names.

Each takes the cheapest usual form: one matrix product for a catalogue, and no tensor of
batch × items × width.
"""

import torch
from torch import Tensor

Curvature = Tensor | float


def _dot(x: Tensor, y: Tensor) -> Tensor:
    return (x * y).sum(-1, keepdim=True)


def _gap(x: Tensor, c: Curvature) -> Tensor:
    return 1 - c * _dot(x, x)


def _scaled_norm(x: Tensor, c: Curvature) -> Tensor:
    return c**0.5 * x.norm(dim=-1, keepdim=True).clamp_min(1e-15)


def _arcosh(z: Tensor) -> Tensor:
    # On CPU this makes a whole score matrix over twice as fast as torch.acosh does.
    z = z.clamp_min(1 + torch.finfo(z.dtype).eps)
    return torch.log(z + torch.sqrt(z * z - 1))


def mobius_add(x: Tensor, y: Tensor, *, c: Curvature = 1.0) -> Tensor:
    xx, xy, yy = c * _dot(x, x), c * _dot(x, y), c * _dot(y, y)
    below = 1 + 2 * xy + xx * yy
    return (1 + 2 * xy + yy) / below * x + (1 - xx) / below * y


def mobius_matvec(m: Tensor, x: Tensor, *, c: Curvature = 1.0) -> Tensor:
    mx = x @ m.mT
    before, after = _scaled_norm(x, c), _scaled_norm(mx, c)
    return torch.tanh(after / before * before.atanh()) / after * mx


def expmap0(u: Tensor, *, c: Curvature = 1.0) -> Tensor:
    norm = _scaled_norm(u, c)
    return norm.tanh() / norm * u


def logmap0(y: Tensor, *, c: Curvature = 1.0) -> Tensor:
    norm = _scaled_norm(y, c)
    return norm.atanh() / norm * y


def expmap(x: Tensor, u: Tensor, *, c: Curvature = 1.0) -> Tensor:
    norm = _scaled_norm(u, c)
    return mobius_add(x, torch.tanh(norm / _gap(x, c)) / norm * u, c=c)


def logmap(x: Tensor, y: Tensor, *, c: Curvature = 1.0) -> Tensor:
    step = mobius_add(-x, y, c=c)
    norm = _scaled_norm(step, c)
    return _gap(x, c) * norm.atanh() / norm * step


def dist0(x: Tensor, *, c: Curvature = 1.0) -> Tensor:
    return (2 / c**0.5 * _scaled_norm(x, c).atanh()).squeeze(-1)


def dist(x: Tensor, y: Tensor, *, c: Curvature = 1.0) -> Tensor:
    step = x - y
    return (_arcosh(1 + 2 * c * _dot(step, step) / (_gap(x, c) * _gap(y, c))) / c**0.5).squeeze(-1)


def dist2(x: Tensor, y: Tensor, *, c: Curvature = 1.0) -> Tensor:
    return dist(x, y, c=c).square()


def poincare_inner(u: Tensor, v: Tensor, *, c: Curvature = 1.0) -> Tensor:
    return (dist0(u, c=c).square() + dist0(v, c=c).square() - dist2(u, v, c=c)) / 2


def project(x: Tensor, *, c: Curvature = 1.0) -> Tensor:
    return ((1 - 1e-5) / _scaled_norm(x, c)).clamp_max(1) * x


def poincare_cdist(u: Tensor, v: Tensor, *, c: Curvature = 1.0) -> Tensor:
    uu, vv = _dot(u, u), _dot(v, v).mT
    squared = uu + vv - (2 * u) @ v.mT
    return _arcosh(1 + squared * (2 * c / (1 - c * uu)) * (1 / (1 - c * vv))) / c**0.5


def poincare_score(u: Tensor, v: Tensor, *, c: Curvature = 1.0) -> Tensor:
    radii = dist0(u, c=c).square().unsqueeze(-1) + dist0(v, c=c).square().unsqueeze(-2)
    return (radii - poincare_cdist(u, v, c=c).square()) / 2


def poincare_score_at(u: Tensor, v: Tensor, index: Tensor, *, c: Curvature = 1.0) -> Tensor:
    return poincare_inner(u.unsqueeze(-2), torch.nn.functional.embedding(index, v), c=c)
