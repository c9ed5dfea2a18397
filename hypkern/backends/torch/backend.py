"""The `torch` backend: the formulas run as they are written, tile by tile, on any device."""

import functools
import math
from collections.abc import Iterator, Sequence

import torch
from torch import Tensor

from hypkern.backends import radial
from hypkern.backends.base import Backend, Launch
from hypkern.backends.layout import Operand
from hypkern.backends.ordering import best, listed_in, reaches
from hypkern.backends.problem import Gradients, NeedsGrad, Problem, SoftmaxSums, SoftmaxWeights
from hypkern.backends.radial import PartialGradients
from hypkern.backends.score_blocks import RunningSums, left_out, weigh
from hypkern.backends.tiling import Tile, tiles, torch_product_error
from hypkern.backends.torch import plain, row_kernel
from hypkern.formulas.catalogue import epilogue
from hypkern.formulas.core.row_formula import RowKernel


def _parts(problem: Problem) -> Iterator[tuple[Tile, Problem]]:
    # Every pair of a tile may be close, and then each takes a few rows of memory.
    size = max((1 << 23) // max(problem.u.shape[-1], 64), 1)
    return ((tile, problem.part(*tile)) for tile in tiles(problem, size))


def _tile_weights(tile: Tile, part: Problem, weights: Tensor | SoftmaxWeights) -> Tensor:
    if isinstance(weights, Tensor):
        return weights[tuple(tile)]
    return weigh(tile, plain.logits(part), weights, left_out(tile, part, weights.skip))


def _tile_gradients(part: Problem, weights: Tensor) -> PartialGradients:
    names = PartialGradients._fields

    def logits(*values: Tensor) -> Tensor:
        return plain.logits(part._replace(**dict(zip(names, values, strict=True))))  # type: ignore[arg-type]

    like = radial.known_terms(part)[1]
    if part.bias is None:
        part = part._replace(bias=torch.zeros_like(like[0]))
    vjp = torch.func.vjp(logits, *(plain.as_tensor(getattr(part, name), like) for name in names))[1]
    with plain.no_autocast(like.device):
        return PartialGradients(*vjp(weights))


def _candidates(part: Problem, threshold: Tensor, mark_winners: bool) -> Tensor:
    """[B, N] exact logits, but −inf for those surely below `threshold`.

    With `mark_winners`, those surely above it are +inf.
    """
    arguments = plain.epilogue_arguments(part)
    estimate = epilogue.logit(part.kind, general=True, **arguments)
    product_error = plain.as_tensor(torch_product_error(part), estimate)
    error = epilogue.error_bound(part.kind, general=True, product_error=product_error, **arguments)
    lost = estimate + error < threshold[:, None]
    won = (estimate - error > threshold[:, None]) & mark_winners
    undecided = (~lost & ~won).nonzero(as_tuple=True)
    found = torch.full_like(estimate, -math.inf).masked_fill_(won, math.inf)
    with row_kernel.FixedSumOrder():
        found[undecided] = plain.exact_logits(part, *undecided)
    return found[0]


class TorchBackend(Backend):
    name = "torch"

    def unavailable_reason(self, device: torch.device) -> str | None:
        return None

    def prepare(
        self,
        kernel: RowKernel,
        operands: Sequence[Operand],
        shape: Sequence[int],
        gathered: Sequence[str] = (),
    ) -> Launch:
        return functools.partial(row_kernel.run, kernel, gathered)

    def scores(self, problem: Problem, out: Tensor) -> list[Tensor]:
        completed, out = self.precompute(problem), out.view(problem.shape)
        for tile, part in _parts(completed):
            out[tuple(tile)] = plain.logits(part)
        return radial.to_save(problem, completed)

    def softmax_sums(
        self, problem: Problem, skip: Tensor | None, with_total: bool, softmax_backward: bool
    ) -> SoftmaxSums:
        completed, sums = self.precompute(problem), RunningSums(problem, with_total)
        for tile, part in _parts(completed):
            sums.add(tile.queries, plain.logits(part)[0], left_out(tile, part, skip))
        return sums.result(radial.to_save(problem, completed))

    def gradients(
        self,
        problem: Problem,
        saved: Sequence[Tensor],
        weights: Tensor | SoftmaxWeights,
        needs: NeedsGrad,
    ) -> Gradients:
        problem = radial.restored(problem, saved)
        shapes = radial.partial_shapes(problem, needs)
        sums = [None if shape is None else problem.new_empty(*shape).zero_() for shape in shapes]
        for tile, part in _parts(problem):
            found = _tile_gradients(part, _tile_weights(tile, part, weights))
            on_u, on_v = (tile.groups, tile.queries), (tile.groups, tile.items)
            places = (on_u, on_v, (slice(None), *on_u), (slice(None), *on_v), (), (), on_v)
            for whole, place, term in zip(sums, places, found, strict=True):
                if whole is not None and term is not None:
                    whole[place] += term
        return radial.chain_gradients(self, problem, PartialGradients(*sums), needs)

    def topk(self, problem: Problem, k: int, exclude: Tensor | None) -> tuple[Tensor, Tensor]:
        values = problem.new_empty(problem.shape[1], k).fill_(-math.inf)
        indices = torch.full_like(values, -1, dtype=torch.int64)
        for tile, part in _parts(self.precompute(problem)):
            _, queries, items = tile
            found = _candidates(part, values[queries, -1], mark_winners=False)
            if exclude is not None:
                found.masked_fill_(listed_in(tile, exclude), -math.inf)
            names = torch.arange(items.start, items.stop, device=found.device).expand_as(found)
            values[queries], indices[queries] = best(
                torch.cat([values[queries], found], 1), torch.cat([indices[queries], names], 1), k
            )
        return values, indices

    def count(self, problem: Problem, threshold: Tensor) -> Tensor:
        counts = torch.zeros_like(threshold, dtype=torch.int64)
        for tile, part in _parts(problem):
            found = _candidates(part, threshold[tile.queries], mark_winners=True)
            counts[tile.queries] += reaches(found, threshold[tile.queries, None]).sum(1)
        return counts
