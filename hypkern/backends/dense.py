"""All logits of a problem at once, in plain PyTorch that can be differentiated to any order."""

from typing import Any

import torch
from torch import Tensor

from hypkern.backends.problem import Pairs
from hypkern.formulas import pairs as formulas
from hypkern.formulas.exact import RESCORE
from hypkern.formulas.radial import KINDS, Radial

Where = tuple[Tensor, ...]  # the group, query and item of each of some pairs


class _AnyOverVmap(torch.autograd.Function):
    """A mask, merged over the batch of an enclosing `vmap` so that it has one `nonzero`."""

    @staticmethod
    def forward(mask: Tensor) -> Tensor:
        return mask.clone()

    @staticmethod
    def setup_context(ctx: Any, inputs: Any, output: Tensor) -> None:
        ctx.mark_non_differentiable(output)

    @staticmethod
    def vmap(info: Any, in_dims: tuple[int], mask: Tensor) -> tuple[Tensor, None]:
        return _AnyOverVmap.apply(mask.any(in_dims[0])), None


def no_autocast(device: torch.device) -> torch.autocast:
    """A block in which products keep their dtype, in the backward pass too."""
    return torch.autocast("cpu" if device.type == "meta" else device.type, enabled=False)


def number(value: Tensor | float, like: Tensor) -> Tensor:
    """A scalar argument as a tensor with the dtype and device of `like`."""
    if isinstance(value, Tensor):
        return value.to(like.device, like.dtype)
    return torch.full((), value, dtype=like.dtype, device=like.device)


def epilogue_arguments(pairs: Pairs) -> tuple[Any, ...]:
    """The product, both `Radial`s, c, scale and bias, shaped to broadcast to [G, B, N]."""
    u, v = pairs.u, pairs.v
    with no_autocast(u.rows.device):
        product = u.rows.to(pairs.dtype) @ v.rows.to(pairs.dtype).mT
    return (
        product,
        Radial(*u.radial[:, :, :, None]),
        Radial(*v.radial[:, :, None, :]),
        number(pairs.c, product),
        number(pairs.scale, product),
        number(0.0, product) if pairs.bias is None else pairs.bias[:, None, :],
    )


def exact_logits(pairs: Pairs, where: Where) -> Tensor:
    """The logits of the given pairs, from their differences."""
    group, query, item = where
    u, v = pairs.u, pairs.v
    rows = u.rows[group, query].to(pairs.dtype), v.rows[group, item].to(pairs.dtype)
    bias = 0.0 if pairs.bias is None else pairs.bias[group, item][..., None]
    scalars = (pairs.c, pairs.scale, bias, float(KINDS.index(pairs.kind)))
    radials = (*u.radial[:, group, query][..., None], *v.radial[:, group, item][..., None])
    inputs = (*rows, *radials, *(number(each, rows[0]) for each in scalars))
    return RESCORE[pairs.coords].complete(inputs)[0][..., 0]


def logits(pairs: Pairs) -> Tensor:
    """[G, B, N] logits: the matrix form, with the close pairs redone."""
    device = pairs.u.rows.device
    if torch.compiler.is_compiling() or device.type == "meta":
        # Which pairs are close is not known, so all are taken to be.
        group, query, item = (torch.arange(n, device=device) for n in pairs.shape)
        return exact_logits(pairs, (group[:, None, None], query[:, None], item))
    arguments = epilogue_arguments(pairs)
    found = formulas.logit(pairs.kind, True, *arguments)
    if pairs.kind == "projected":
        return found
    close = _AnyOverVmap.apply(formulas.is_close(*arguments[:3])).nonzero(as_tuple=True)
    return found.index_put(close, exact_logits(pairs, close)) if len(close[0]) else found
