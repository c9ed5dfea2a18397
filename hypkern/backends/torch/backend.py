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
from hypkern.formulas.catalogue.packed import origin_logit
from hypkern.formulas.core.row_formula import RowKernel

_WHOLE_ROWS_FROM = 128  # k; in a narrower tile, most items would enter the lists for a while


def _parts(problem: Problem, whole_rows: bool = False) -> Iterator[tuple[Tile, Problem]]:
    # Every pair of a tile may be close, and then each takes a few rows of memory.
    size = max((1 << 23) // max(problem.u.shape[-1], 64), 1)
    return ((tile, problem.part(*tile)) for tile in tiles(problem, size, whole_rows))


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


def _bounds(part: Problem) -> tuple[Tensor, Tensor]:
    """[B, N] numbers between which the exact logits lie. NaN stands for no bound."""
    arguments = plain.epilogue_arguments(part)
    estimate = epilogue.logit(part.kind, general=True, **arguments)
    product_error = plain.as_tensor(torch_product_error(part), estimate)
    error = epilogue.error_bound(part.kind, general=True, product_error=product_error, **arguments)
    if part.kind.zero_at_origin:
        at_origin = (part.u == 0).all(-1, keepdim=True) & (arguments["u"].radius2 <= 0)
        if at_origin.any():
            known = origin_logit(arguments["v"], arguments["scale"], arguments["bias"])
            estimate, error = known.where(at_origin, estimate), error.masked_fill_(at_origin, 0)
    return (estimate - error)[0], (estimate + error)[0]


def _exact_where(part: Problem, needed: Tensor, least: Tensor, most: Tensor) -> Tensor:
    """`least`, in place, with the exact logits of the `needed` pairs."""
    query, item = (needed & (least != most)).nonzero(as_tuple=True)
    with row_kernel.FixedSumOrder():
        least[query, item] = plain.exact_logits(part, torch.zeros_like(query), query, item)
    return least


def _contenders(part: Problem, so_far: Tensor, excluded: Tensor | None) -> tuple[Tensor, Tensor]:
    """The exact logits and ascending columns of the items that may enter the lists `so_far`."""
    least, most = _bounds(part)
    if excluded is not None:
        least, most = (x.masked_fill_(excluded, -math.inf) for x in (least, most))
    sure = torch.cat([so_far, least.nan_to_num(-math.inf, math.inf, -math.inf)], 1)
    threshold = sure.topk(so_far.shape[1], sorted=False).values
    needed = ~(most < threshold.nan_to_num_(math.inf, math.inf, -math.inf).amin(1, keepdim=True))
    logits = _exact_where(part, needed, least, most).masked_fill_(~needed, -math.inf)
    # Each row's needed columns move to its front, and the others to one place past the longest.
    places, width = needed.cumsum(1).sub_(1), int(needed.sum(1).max())
    places.masked_fill_(~needed, width)
    columns = torch.arange(logits.shape[1], device=logits.device).expand_as(places)
    values, items = (
        x.new_full((len(x), width + 1), blank).scatter_(1, places, x)[:, :width]
        for x, blank in ((logits, -math.inf), (columns, 0))
    )
    return values, items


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
        for tile, part in _parts(self.precompute(problem), k >= _WHOLE_ROWS_FROM):
            own, excluded = tile.queries, None if exclude is None else listed_in(tile, exclude)
            found, columns = _contenders(part, values[own], excluded)
            items = torch.cat([indices[own], columns + tile.items.start], 1)
            values[own], indices[own] = best(torch.cat([values[own], found], 1), items, k)
        return values, indices

    def count(self, problem: Problem, threshold: Tensor) -> Tensor:
        counts = torch.zeros_like(threshold, dtype=torch.int64)
        for tile, part in _parts(problem):
            (least, most), own = _bounds(part), threshold[tile.queries, None]
            logits = _exact_where(part, ~((most < own) | (least > own)), least, most)
            counts[tile.queries] += reaches(logits, own).sum(1)
        return counts
