"""What attention does with any matrix of scores: masks, the softmax, and blocks of queries."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.utils.checkpoint import checkpoint

from hypkern.catalogue.recompute import Blocks, recomputed
from hypkern.dispatch import checks
from hypkern.dispatch.route import is_plain_eager
from hypkern.torch_private import forward_mode_is_active, functorch_is_active

# Up to this many keys, keeping the weights takes little more memory than the rest of a layer.
_KEPT_UP_TO = 512
_FEWEST_QUERIES = 128  # in a block; fewer would not repay reading the keys
_CPU_PAIRS, _GPU_PAIRS = 1 << 20, 1 << 25  # in a block; a CPU wants it to stay in its cache


def check_arguments(
    query: Tensor, key: Tensor, value: Tensor, mask: Tensor | None, dropout_p: float
) -> None:
    """A block's slices would hide a length that does not fit."""
    if not 0 <= dropout_p <= 1:
        raise ValueError(f"dropout_p must be from 0 to 1, got {dropout_p}")
    checks.floats("query", query, axes=2)
    checks.floats("key", key, query.device, axes=2)
    checks.floats("value", value, query.device, axes=2)
    checks.mask("attn_mask", mask)
    wanted = (query.shape[-2], key.shape[-2])
    if value.shape[-2] != wanted[1]:
        raise ValueError(
            f"value must have a row for each row of key {tuple(key.shape)}, "
            f"got shape {tuple(value.shape)}"
        )
    sizes = () if mask is None else zip(mask.shape[::-1], wanted[::-1], strict=False)
    if mask is not None and any(own != 1 and own != size for own, size in sizes):
        raise ValueError(
            f"attn_mask must broadcast to [..., {wanted[0]}, {wanted[1]}], "
            f"got shape {tuple(mask.shape)}"
        )


def _softmax(scores: Tensor) -> Tensor:
    """Over the last axis. On a CPU, torch's is slow along a row that fills no vector."""
    if scores.is_cpu and not torch.compiler.is_compiling() and scores.shape[-1] < 16:
        return scores.movedim(-1, 0).softmax(0).movedim(0, -1).contiguous()
    return scores.softmax(-1)


def attention_weights(
    scores: Tensor, mask: Tensor | None, dropout_p: float, first: int | None
) -> Tensor:
    """From a block's fresh scores. In causal attention, `first` is its first query's position."""
    if first is not None:
        future = torch.full(scores.shape[-2:], -math.inf, dtype=scores.dtype, device=scores.device)
        scores += future.triu_(first + 1)
    if mask is None:
        weights = _softmax(scores)
    else:
        scores = torch.where(mask, scores, -math.inf) if mask.dtype == torch.bool else scores + mask
        no_keys = (scores == -math.inf).all(-1, keepdim=True)
        weights = _softmax(scores.masked_fill(no_keys, 0)).masked_fill(no_keys, 0)
    return torch.nn.functional.dropout(weights, dropout_p)


def _cut(x: Tensor, axis: int, span: slice) -> Tensor:
    """Indexing with a span of the whole axis would fail for a batch of gradients."""
    start, size = span.start or 0, x.shape[axis]
    return x if span.stop is None else x.narrow(axis, start, min(span.stop, size) - start)


def _part(x: Any, queries: slice, keys: slice) -> Any:
    """What a block needs of an argument that broadcasts to the scores."""
    if not isinstance(x, Tensor):
        return x
    if x.ndim > 0 and x.shape[-1] > 1:
        x = _cut(x, -1, keys)
    return _cut(x, -2, queries) if x.ndim > 1 and x.shape[-2] > 1 else x


def in_blocks(
    attend: Callable[..., Tensor],
    sequences: tuple[Tensor, Tensor, Tensor],
    mask: Tensor | None,
    dropout_p: float,
    is_causal: bool,
    options: dict[str, Any],
    cost: int = 1,
) -> Tensor:
    """`attend(query, key, value, mask, dropout_p, first, **options)`, by blocks of queries.

    The backward pass computes each block again. An option may have a value for each query. `cost`
    is the memory that `attend` takes for a pair, as a multiple of what a bare softmax takes.
    """
    query, key, _ = sequences
    count, keys = query.shape[-2], key.shape[-2]
    step = count
    # Transforms take the plain form of the scores, which no block would make cheap.
    if keys * cost > _KEPT_UP_TO and not (functorch_is_active() or forward_mode_is_active()):
        batch = math.prod(checks.broadcast(("query", "key"), (query, key), (2, 2)))
        pairs = _CPU_PAIRS if query.is_cpu else _GPU_PAIRS
        step = max(pairs // max(batch * keys * cost, 1), _FEWEST_QUERIES // min(cost, 2))
    if step >= count:
        return attend(*sequences, mask, dropout_p, 0 if is_causal else None, **options)

    for name, x in options.items():
        if isinstance(x, Tensor) and x.ndim > 1 and x.shape[-2] not in (1, count):
            raise ValueError(
                f"{name} must have a value for each of {count} queries, got {tuple(x.shape)}"
            )

    def parts(args: Sequence[Any], own: slice) -> list[Any]:
        seen, whole = slice(own.stop if is_causal else None), slice(None)
        rows = zip(args[:3], (own, seen, seen), strict=True)
        return [
            *(None if x is None else _cut(x, -2, at) for x, at in rows),
            _part(args[3], own, seen),
            *(_part(x, own, whole) for x in args[4:]),
        ]

    def run(given: Sequence[Any], own: slice) -> Tensor:
        named = dict(zip(options, given[4:], strict=True))
        return attend(*given[:4], dropout_p, own.start if is_causal else None, **named)

    args = (*sequences, mask, *options.values())
    slices = [slice(start, start + step) for start in range(0, count, step)]
    if is_plain_eager():
        # The largest causal block goes first, so that each fits in the memory of the one before.
        return recomputed(Blocks(slices[::-1], parts, run), args, is_random=dropout_p > 0)
    keywords: dict[str, Any] = {"use_reentrant": False, "preserve_rng_state": dropout_p > 0}
    blocks = [
        checkpoint(lambda *given, own=own: run(given, own), *parts(args, own), **keywords)
        for own in slices
    ]
    return torch.cat(blocks, -2)
