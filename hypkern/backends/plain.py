"""The `torch` backend: the formulas run as they are written, on any device."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode

from hypkern.backends import dense
from hypkern.backends.base import Runner
from hypkern.backends.layout import Operand, leading_shape
from hypkern.backends.problem import Gradients, Needs, Pairs, Side
from hypkern.backends.tiled import TiledBackend, product_slack
from hypkern.formulas import pairs as formulas
from hypkern.formulas.kernel import Kernel
from hypkern.formulas.rowop import RowOp, compute_dtype

_CHUNK = 1 << 18  # elements of a row kernel's operands that are worked on at once


def evaluate(op: RowOp, inputs: Sequence[Any]) -> list[Tensor]:
    """A row op's results in the dtype of the arithmetic, from its arguments and margins."""
    like = inputs[op.rows[0]].to(compute_dtype(op.row_dtype(inputs)))
    results = op.complete(
        [like if i == op.rows[0] else dense.number(x, like) for i, x in enumerate(inputs)]
    )
    return [
        result[..., 0] if role == "scalar" else result
        for role, result in zip(op.results, results, strict=True)
    ]


class _FixedOrder(TorchFunctionMode):
    """Sums rows by halving. torch's own order depends on how many rows there are, and where."""

    def __torch_function__(
        self, function: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        if function is not Tensor.sum:
            return function(*args, **(kwargs or {}))
        d = args[0].shape[-1]
        row = torch.nn.functional.pad(args[0], (0, (1 << max(d - 1, 0).bit_length()) - d))
        while row.shape[-1] > 1:
            row = torch.add(*row.chunk(2, -1))
        return row


def _run(kernel: Kernel, inputs: list[Any], shape: Sequence[int]) -> Sequence[Tensor]:
    op = kernel.op
    if not kernel.backward:
        return evaluate(op, inputs)
    own = len(inputs) - len(op.results)
    like = inputs[op.rows[0]].to(compute_dtype(op.row_dtype(inputs)))

    def results(*learnable: Tensor) -> list[Tensor]:
        replaced = dict(zip(op.learnable, learnable, strict=True))
        return evaluate(op, [replaced.get(i, x) for i, x in enumerate(inputs[:own])])

    tensors = (dense.number(inputs[i], like) for i in op.learnable)
    found, pull, *_ = torch.func.vjp(
        results, *(x.expand(*shape, *x.shape[-1:] or (1,)) for x in tensors)
    )
    return pull([dense.number(g, x).expand_as(x) for g, x in zip(inputs[own:], found, strict=True)])


class PlainBackend(TiledBackend):
    name = "torch"

    def obstacle(self, device: torch.device) -> str | None:
        return None

    def prepare(
        self,
        kernel: Kernel,
        operands: Sequence[Operand],
        shape: Sequence[int],
        gathered: Sequence[int] = (),
    ) -> Runner:
        count, slots = len(kernel.inputs), kernel.inputs + kernel.outputs
        width = math.prod(shape[1:]) * max(operands[kernel.op.rows[0]].shape[-1], 16)  # type: ignore[union-attr]
        step = max(_CHUNK // max(width, 1), 1)
        spans = (
            [slice(start, start + step) for start in range(0, shape[0], step)] if shape else [...]
        )

        def part(i: int, x: Any, index: Any, span: Any) -> Any:
            if i in gathered:
                return x[index[span]]
            leading = leading_shape(x, slots[i]) if isinstance(x, Tensor) else ()
            return x[span] if leading and len(leading) == len(shape) and leading[0] > 1 else x

        def run(operands: Sequence[Any], index: Tensor | None) -> None:
            for span in spans:
                parts = [part(i, x, index, span) for i, x in enumerate(operands)]
                own = (len(range(shape[0])[span]), *shape[1:]) if shape else ()  # type: ignore[index]
                with _FixedOrder():
                    results = _run(kernel, parts[:count], own)
                for i, (out, found) in enumerate(zip(parts[count:], results, strict=True), count):
                    if i in gathered and index is not None:
                        operands[i][index[span]] = found.to(out.dtype)
                    elif out is not None:
                        out.copy_(found)

        return run

    def tile_size(self, pairs: Pairs) -> int:
        # Every pair of a tile may be close, and then each takes a few rows of memory.
        return max((1 << 23) // max(pairs.u.rows.shape[-1], 64), 1)

    def tile_logits(self, tile: Pairs) -> Tensor:
        return dense.logits(tile)

    def tile_gradients(self, tile: Pairs, weights: Tensor, needs: Needs) -> Gradients:
        def logits(*x: Tensor) -> Tensor:
            u, v = Side(x[0], x[2]), Side(x[1], x[3])
            return dense.logits(tile._replace(u=u, v=v, c=x[4], scale=x[5], bias=x[6]))

        like = tile.v.radial
        bias = torch.zeros_like(like[0]) if tile.bias is None else tile.bias
        given = (tile.u.rows, tile.v.rows, tile.u.radial, like, tile.c, tile.scale, bias)
        pull = torch.func.vjp(logits, *(dense.number(x, like) for x in given))[1]
        with dense.no_autocast(like.device):
            return Gradients(*pull(weights))

    def tile_contenders(self, tile: Pairs, threshold: Tensor, sure_wins: bool) -> Tensor:
        arguments = dense.epilogue_arguments(tile)
        estimate = formulas.logit(tile.kind, True, *arguments)
        slack = dense.number(product_slack(tile), estimate)
        bounded: tuple[Any, ...] = (*arguments, slack)
        doubt = formulas.doubt(tile.kind, True, *bounded)
        lost = estimate + doubt < threshold[:, None]
        won = (estimate - doubt > threshold[:, None]) & sure_wins
        undecided = (~lost & ~won).nonzero(as_tuple=True)
        found = torch.full_like(estimate, -math.inf).masked_fill_(won, math.inf)
        with _FixedOrder():
            found[undecided] = dense.exact_logits(tile, undecided)
        return found[0]
