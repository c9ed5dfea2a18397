"""The 8-bit copy of a table that a `Catalogue` keeps on a CPU, where reading bounds a single query.

Row j stands as centre + step[j] · codes[j], with integer codes. csrc/cpu/quantised.h reads the
copy, which is the float32 centre and then blocks of `_BLOCK` rows. A block holds the codes column
by column, then the float32 steps, and then the float32 errors.
"""

import math

import torch
from torch import Tensor
from torch.linalg import vector_norm

from hypkern.backends.base import Backend

_BLOCK = 64  # rows; the centre is padded to a multiple of as many bytes
_LARGEST_CODE = 127
_AT_ONCE = 1 << 17  # elements
_SAMPLE = 256  # rows
_FLOAT32 = torch.finfo(torch.float32)
_SHORTEST = 1e-15  # the norm of a shorter row may be spoilt by underflow


def _centre(v: Tensor) -> Tensor:
    """The mean of some rows if they cluster around it, which shortens the steps, and else 0."""
    sample = v[:: max(len(v) // _SAMPLE, 1)].float().nan_to_num(0.0, 0.0, 0.0)
    mean = sample.mean(0)
    return mean.where(2 * mean.square().sum() > sample.square().sum(1).mean(), 0.0)


def _quantise(rows: Tensor, centre: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Codes, steps and errors. A product with u is off by at most error · ‖u‖‖row‖."""
    moved = rows - centre
    step = moved.abs().amax(1) / _LARGEST_CODE
    scaled = moved.div_(step.clamp(min=_FLOAT32.tiny)[:, None])
    codes, length = scaled.round(), vector_norm(rows, dim=1)
    # Here and in the product, float32 rounds terms of the sizes ‖centre‖ and ‖row − centre‖.
    rounding = (rows.shape[1] + 32) * _FLOAT32.eps * (2 * vector_norm(centre) + length)
    missed = step * vector_norm(scaled.sub_(codes), dim=1) * (1 + 2**-6) + rounding
    error = (missed / length).where(length > _SHORTEST, math.inf).nan_to_num(math.inf, math.inf)
    is_zero = (step == 0) & ~centre.any()
    return codes.nan_to_num_(0.0, 0.0, 0.0), step, error.masked_fill_(is_zero, 0)


@torch.no_grad()
def quantised(backend: Backend, v: Tensor) -> Tensor:
    """The copy of the rows `v` [N, d], as bytes."""
    (count, d), centre = v.shape, _centre(v)
    head, blocks = _BLOCK * math.ceil(4 * d / _BLOCK), math.ceil(count / _BLOCK)
    out = backend.empty((head + blocks * (d + 8) * _BLOCK,), torch.int8, v.device)
    out[:head].zero_().view(torch.float32)[:d] = centre
    at_once = max(_AT_ONCE // (_BLOCK * d), 1)
    body = out[head:].view(blocks, d + 8, _BLOCK)
    for rows, to in zip(v.split(at_once * _BLOCK), body.split(at_once), strict=True):
        if len(rows) % _BLOCK:
            rows = torch.cat([rows, rows[-1:].expand(-len(rows) % _BLOCK, d)])
        codes, *scalars = _quantise(rows.float(), centre)
        to[:, :d] = codes.to(torch.int8).view(-1, _BLOCK, d).mT
        both = torch.stack([x.view(-1, _BLOCK) for x in scalars], 1)
        to[:, d:] = both.view(torch.int8).view(-1, 8, _BLOCK)
    return out
