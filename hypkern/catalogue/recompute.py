"""A function of blocks of queries that keeps nothing for a block, and runs it again for gradients.

`torch.utils.checkpoint` keeps a few small objects for each block. On a CPU those come to lie
between the block's freed matrices, which malloc then cannot reuse, so the process would grow as if
it had kept them all. Here the result and the gradients are each allocated once.
"""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.utils.checkpoint import get_device_states, set_device_states

from hypkern.backends import forced, use_backend


class Blocks(NamedTuple):
    """The blocks are slices of the result's last axis but one."""

    slices: Sequence[slice]
    parts: Callable[[Sequence[Any], slice], Sequence[Any]]
    """A block's views of the arguments. What is no tensor passes through."""
    run: Callable[[Sequence[Any], slice], Tensor]
    """A block's result, from its parts."""


class _Surroundings:
    """The backend, autocast and random state in which the forward pass began."""

    def __init__(self, like: Tensor, is_random: bool) -> None:
        self._kind = kind = "cpu" if like.is_meta else like.device.type
        self._backend = forced.name
        self._autocast = torch.get_autocast_dtype(kind), torch.is_autocast_enabled(kind)
        self._random = (torch.get_rng_state(), *get_device_states(like)) if is_random else None

    @contextlib.contextmanager
    def again(self) -> Iterator[None]:
        backend = use_backend(self._backend) if self._backend else contextlib.nullcontext()
        with backend, torch.autocast(self._kind, *self._autocast), torch.enable_grad():
            yield

    @contextlib.contextmanager
    def same_random_numbers(self) -> Iterator[None]:
        if self._random is None:
            yield
            return
        on_cpu, devices, states = self._random
        with torch.random.fork_rng(devices, device_type=self._kind):
            torch.set_rng_state(on_cpu)
            if devices:
                set_device_states(devices, states, device_type=self._kind)
            yield


class _Function(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, blocks: Blocks, is_random: bool, *args: Any) -> Any:
        ctx.blocks, ctx.surroundings = blocks, _Surroundings(args[0], is_random)
        ctx.others = [None if isinstance(x, Tensor) else x for x in args]
        ctx.save_for_backward(*(x if isinstance(x, Tensor) else None for x in args))
        out = None
        for own in blocks.slices:
            found = blocks.run(blocks.parts(args, own), own)
            if out is None:
                out = found.new_empty(*found.shape[:-2], args[0].shape[-2], found.shape[-1])
            out[..., own, :] = found
            del found
        return out

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> Any:
        blocks, create_graph = ctx.blocks, torch.is_grad_enabled()
        given = zip(ctx.saved_tensors, ctx.others, strict=True)
        args = [other if x is None else x for x, other in given]
        wanted = [i for i, need in enumerate(ctx.needs_input_grad[2:]) if need]
        totals: list[Any] = [None] * len(args)
        for i in wanted:
            totals[i] = grad.new_zeros(args[i].shape, dtype=args[i].dtype, device=args[i].device)

        def add_block(own: slice) -> None:
            with ctx.surroundings.again():
                # A view for each position, so that a tensor passed twice gets each gradient once.
                parts = blocks.parts(args, own)
                parts = [x.view_as(x) if i in wanted else x for i, x in enumerate(parts)]
                result = blocks.run(parts, own)
            found = torch.autograd.grad(
                result,
                [parts[i] for i in wanted],
                grad[..., own, :],
                create_graph=create_graph,
                materialize_grads=True,
            )
            places = blocks.parts(totals, own)
            for i, part in zip(wanted, found, strict=True):
                places[i].add_(part)

        with ctx.surroundings.same_random_numbers():
            for own in blocks.slices:
                add_block(own)
        return None, None, *totals


def recomputed(blocks: Blocks, args: Sequence[Any], is_random: bool) -> Tensor:
    """The results of all blocks. The first argument has a row for each query."""
    return _Function.apply(blocks, is_random, *args)
