"""The `triton` backend: each op as a few launches, with no value read on the host."""

import math
from collections.abc import Sequence
from typing import Any

import torch
import triton.language as tl
from torch import Tensor

from hypkern.backends import radial
from hypkern.backends.base import CompiledBackend, Launch
from hypkern.backends.layout import Layout
from hypkern.backends.ordering import best, without
from hypkern.backends.problem import (
    Gradients,
    NeedsGrad,
    Problem,
    SoftmaxSums,
    SoftmaxWeights,
    Spec,
)
from hypkern.backends.triton import arguments, order, row_kernel, scores, sums
from hypkern.backends.triton.arguments import length
from hypkern.backends.triton.gpu import gpu_of, unavailable_reason
from hypkern.backends.triton.job import Job, float32_parts
from hypkern.formulas.catalogue.radial import Radial

_RADIAL = Radial._fields
_ROW_PARTS = {torch.float64: 0, torch.bfloat16: 1, torch.float16: 2}
LONGEST_LIST = 2048  # an insertion moves a whole list, so longer ones are sorted instead
_SORTED_AT_ONCE = 1 << 21  # logits
_FLOORS_AT_ONCE = 1 << 23


def _matrix(tensor: Tensor, swapped: bool = False) -> tuple[Any, ...]:
    """[G, B, N] as `scores.tile_of` takes it."""
    tensor = tensor.mT if swapped else tensor
    sized = zip(tensor.stride(), tensor.shape, strict=True)
    strides = (arguments.stride(stride if size > 1 else 0, 1) for stride, size in sized)
    return (tensor, *strides, tl.constexpr(1 if tensor.shape[2] % 16 else 16))


def _parameters(pairs: Problem) -> tuple[str, ...]:
    """Those of c and scale that can have a gradient."""
    return tuple(name for name in ("c", "scale") if isinstance(getattr(pairs, name), Tensor))


def _narrowed(skip: Tensor | None, pairs: Problem) -> Tensor | None:
    """Every pair is compared with `skip`, which takes one instruction in 32 bits."""
    if skip is None:
        return None
    return (skip.int() if pairs.shape[2] < 1 << 31 else skip).contiguous()


class TritonBackend(CompiledBackend):
    name = "triton"

    def unavailable_reason(self, device: torch.device) -> str | None:
        return unavailable_reason(device)

    def bind(self, layout: Layout) -> Launch:
        return row_kernel.bind(gpu_of(layout.device), layout)

    def _job(self, name: str, pairs: Problem, **options: Any) -> Job:
        return Job(gpu_of(pairs.u.device), name, pairs, **options)

    def scores(self, pairs: Problem, out: Tensor) -> list[Tensor]:
        matrix, completed = _matrix(out.view(pairs.shape)), self.precompute(pairs)
        for launch in self._job("scores", completed).windows():
            launch.sweep(scores.scores_kernel, launch.marks, matrix)
            if pairs.kind.uses_distance:
                launch.settle(scores.close_scores_kernel, matrix)
        return radial.to_save(pairs, completed)

    def _sums(
        self, job: Job, mode: str, weights: sums.Weights, wanted: tuple[str, ...], with_rows: bool
    ) -> tuple[Tensor, Tensor | None]:
        """Each span's sums: [fields, G, spans, n], ordered as `wanted`, and [G, spans, n, d]."""
        job.extend(
            sums.SumsPlan,
            weights=mode,
            places=tuple(wanted.index(name) if name in wanted else -1 for name in sums.FIELDS),
            pulls=not set(wanted) <= {"mass", "total", "top"},
            row_parts=_ROW_PARTS.get(job.own.rows.dtype, float32_parts()),
            biased=job.pairs.bias is not None,
            largest=torch.finfo(job.pairs.dtype).max,
        )
        slots, copies = (job.groups, job.spans, job.owners), job.columns if mode == "online" else 1
        fields = job.new(copies, len(wanted), *slots)
        out = sums.Sums(fields, job.new(*slots, job.plan.d) if with_rows else None)
        for launch in job.windows():
            launch.sweep(sums.sums_kernel, launch.marks, weights, out)
            if job.pairs.kind.uses_distance:
                launch.settle(sums.close_sums_kernel, weights, out, job.exact(True), copies)
        return fields[0], out.rows

    def saved_specs(self, problem: Problem, softmax_backward: bool = False) -> list[Spec]:
        """With `softmax_backward`, also each query's gradient of its lse: row, terms, c, scale."""
        _, queries, d = problem.u.shape
        extra = [((queries, d + len(_RADIAL) + 2), problem.dtype)] if softmax_backward else []
        return [*radial.saved_specs(problem), *extra]

    def softmax_sums(
        self, given: Problem, skip: Tensor | None, total: bool, memo: bool
    ) -> SoftmaxSums:
        pairs = self.precompute(given)
        pulled = (*_RADIAL, *_parameters(pairs)) if memo else ()
        wanted = (*pulled, *(("total",) if total else ()), "mass", "top")
        job = self._job("memo" if memo else "softmax", pairs, pulls_rows=memo)
        weights = sums.Weights(None, None, None, None, _narrowed(skip, pairs))
        fields, spans = self._sums(job, "online", weights, wanted, memo)
        mass, tops = fields[-2:, 0]
        top = tops.amax(0)
        fade = (tops - top).exp()
        mass = (mass * fade).sum(0)
        saved = radial.to_save(given, pairs)
        if spans is not None:
            fade /= mass.masked_fill(mass == 0, 1)
            d = job.plan.d
            kept = spans.new_zeros(self.saved_specs(given, True)[-1][0])
            saved.append(kept)
            kept[:, :d] = spans[0].mul_(fade[..., None]).sum(0)
            kept[:, d : d + len(pulled)] = (fields[: len(pulled), 0] * fade).sum(1).T
        return SoftmaxSums(top + mass.log(), fields[-3, 0].sum(0) if total else None, saved)

    def _pull(
        self,
        pairs: Problem,
        weights: Tensor | SoftmaxWeights,
        memo: Tensor | None,
        swapped: bool,
        wanted: tuple[str, ...],
        with_rows: bool,
    ) -> tuple[Tensor, Tensor | None]:
        """One side's gradients: [fields, G, n] in the order of `wanted`, and [G, n, d]."""
        if isinstance(weights, Tensor):
            mode, given = "dense", sums.Weights(_matrix(weights, swapped), None, None, None, None)
        elif memo is None or swapped:
            lse, share, uniform = (None if x is None else x.contiguous() for x in weights[:3])
            mode = "softmax"
            given = sums.Weights(None, lse, share, uniform, _narrowed(weights.skip, pairs))
        else:
            d, kept = pairs.u.shape[2], (*_RADIAL, *_parameters(pairs))
            found = memo * weights.factor[:, None]
            fields = torch.stack([found[None, :, d + kept.index(name)] for name in wanted])
            return fields, found[None, :, :d].contiguous()
        job = self._job("pull", pairs, swapped=swapped, pulls_rows=with_rows)
        fields, spans = self._sums(job, mode, given, wanted, with_rows)
        if job.spans == 1:
            return fields[:, :, 0], None if spans is None else spans[:, 0]
        return fields.sum(2), None if spans is None else spans.sum(1)

    def gradients(
        self,
        pairs: Problem,
        saved: Sequence[Tensor],
        weights: Tensor | SoftmaxWeights,
        needs: NeedsGrad,
    ) -> Gradients:
        memo = saved[-1] if len(saved) > len(radial.saved_specs(pairs)) else None
        pairs = radial.restored(pairs, saved)
        found: dict[str, Tensor | None] = dict.fromkeys(radial.PartialGradients._fields)
        shared = tuple(name for name in ("c", "scale") if getattr(needs, name))
        for side, others in (("u", shared), ("v", ("bias",) if needs.bias else ())):
            with_rows = getattr(needs, side)
            terms = _RADIAL if with_rows or needs.c else ()
            if not (terms or others):
                continue
            fields, found[side] = self._pull(
                pairs, weights, memo, side == "v", (*terms, *others), with_rows
            )
            found[f"{side}_radial"] = fields[: len(terms)] if terms else None
            for name, field in zip(others, fields[len(terms) :], strict=True):
                found[name] = field.clone() if name == "bias" else field.sum()
        return radial.chain_gradients(self, pairs, radial.PartialGradients(**found), needs)

    def _seed(self, pairs: Problem, k: int, exclude: Tensor | None) -> Tensor:
        """[B] logits that k items outside `exclude` surely reach, from a sample of the items."""
        _, queries, items = pairs.shape
        most = k + (0 if exclude is None else exclude.shape[1])
        # About leap · k items pass the threshold, and rescoring one costs about 256 pairs here.
        leap = max(min(math.isqrt(items // (256 * most)), 32), 1)
        sample = pairs.part(slice(None), slice(None), slice(None, None, leap))
        sample = sample._replace(
            v_radial=radial.known_terms(sample)[1].contiguous(),
            bias=None if sample.bias is None else sample.bias.contiguous(),
        )
        job = self._job("seed", sample, least_places=max(most, min(4 * most, sample.shape[2])))
        floors = job.new(queries, job.spans * job.tiles.width)
        job.whole().sweep(order.seed_kernel, floors, job.slack)
        ranked = floors.topk(most).values
        if exclude is None:
            return ranked[:, -1].contiguous()
        return ranked.gather(1, k - 1 + (exclude >= 0).sum(1, keepdim=True))[:, 0]

    def _select(
        self, pairs: Problem, exclude: Tensor | None, logits: Tensor, items: Tensor
    ) -> None:
        k = logits.shape[1]
        thresholds, job = self._seed(pairs, k, exclude), self._job("screen", pairs)
        job.extend(order.ScreenPlan, counts=False)
        excluded = length(0 if exclude is None else exclude.shape[1])
        lists = order.Best(logits, items, length(k), exclude, excluded)
        for launch in job.windows():
            launch.sweep(order.screen_kernel, launch.marks, thresholds, None, job.slack)
            launch.settle(order.select_kernel, thresholds, lists, by_owner=True)

    def _sort(self, pairs: Problem, exclude: Tensor | None, logits: Tensor, items: Tensor) -> None:
        names = torch.arange(pairs.shape[2], device=items.device).expand(len(items), -1)
        found = without(self.rescore(pairs, names), exclude)
        logits[:], items[:] = best(found, names, logits.shape[1])

    def topk(self, pairs: Problem, k: int, exclude: Tensor | None) -> tuple[Tensor, Tensor]:
        _, queries, count = pairs.shape
        pairs = self.precompute(pairs)
        logits = pairs.new_empty(queries, k).fill_(-math.inf)
        items = torch.full_like(logits, -1, dtype=torch.int64)
        exclude = None if exclude is None else exclude.contiguous()
        if k > LONGEST_LIST:
            fill, step = self._sort, max(_SORTED_AT_ONCE // count, 1)
        else:
            most = k + (0 if exclude is None else exclude.shape[1])
            fill, step = self._select, max(_FLOORS_AT_ONCE // (4 * most + 128) // 128, 1) * 128
        for start in range(0, queries, step):
            part = slice(start, start + step)
            own = pairs.part(slice(None), part, slice(None))
            fill(own, None if exclude is None else exclude[part], logits[part], items[part])
        return logits, items

    def count(self, pairs: Problem, threshold: Tensor) -> Tensor:
        job, threshold = self._job("count", pairs), threshold.contiguous()
        job.extend(order.ScreenPlan, counts=True)
        counts = threshold.new_zeros((job.spans, job.owners), dtype=torch.int64)
        for launch in job.windows():
            launch.sweep(order.screen_kernel, launch.marks, threshold, counts, job.slack)
            launch.settle(order.count_kernel, threshold, counts)
        return counts.sum(0)
