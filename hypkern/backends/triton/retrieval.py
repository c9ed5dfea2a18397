"""The host's side of top-k and rank."""

import math

import torch
from torch import Tensor

from hypkern.backends.ordering import best
from hypkern.backends.problem import Problem
from hypkern.backends.triton import compare, selection
from hypkern.backends.triton.arguments import covering, padded
from hypkern.backends.triton.compare import Thresholds
from hypkern.backends.triton.deferred import LISTS
from hypkern.backends.triton.packing import Packed, Range
from hypkern.backends.triton.selection import Candidates, Excluded
from hypkern.backends.triton.sweep import (
    TILE,
    TILE_SCALARS,
    Sweep,
    Task,
    find_centres,
    kernels_for,
    new_sweep,
    one_window_of_rows,
    tables_of,
)
from hypkern.backends.triton.tile import Window
from hypkern.formulas.catalogue.packed import coefficients

FILTER_FROM = 1 << 24  # pairs; for fewer, sorting the items costs more than the filter saves
LONGEST_SORTED = 256  # a kernel sorts in k² steps, so torch sorts longer lists
_LOGITS_AT_ONCE = 1 << 22
_COMPARE, _FILTER = Task("compare"), Task("filter")


def count(problem: Problem, threshold: Tensor) -> Tensor:
    sweep, thresholds = new_sweep(problem, _COMPARE), Thresholds(threshold, threshold.stride(0))
    kernels, lists = sweep.kernels, sweep.new_lists()
    counts = threshold.new_zeros(threshold.shape, dtype=torch.int64)
    for group, window in sweep.row_windows():
        for columns in sweep.ranges(group):
            source, shared = (
                sweep.columns(window, columns),
                (window, columns, lists, thresholds, counts),
            )
            kernel = kernels.tile_kernel(compare.compare_kernel)
            kernel(sweep.programs(window), sweep.rows, source, sweep.centres, *shared)
            kernel = kernels.fixup_kernel(compare.count_fixup_kernel)
            kernel(sweep.fixup_programs(window), sweep.rows, sweep.own, sweep.other, *shared)
    return counts


def can_filter(problem: Problem) -> bool:
    return problem.dtype == torch.float32 and bool(coefficients(problem.kind).power)


def _order(problem: Problem) -> Tensor:
    """The items by their offset, from their known radial terms."""
    assert problem.v_radial is not None
    offsets = problem.v_radial[3, 0] * (problem.scale * coefficients(problem.kind).of_radius2)
    return (offsets if problem.bias is None else offsets + problem.bias[0]).argsort()


def _sections(problem: Problem) -> list[int]:
    """The bytes of the parts, scalars, order and centre in what `pack_items` makes."""
    _, items, d = problem.v.shape
    count, padded_d = padded(items, TILE), kernels_for(problem, _FILTER).config.padded_d
    return [2 * count * padded_d, 4 * count // TILE * TILE_SCALARS, 8 * count, 4 * d]


def _unpacked(problem: Problem, storage: Tensor) -> tuple[Packed, Tensor, Tensor]:
    dtypes = (torch.float16, torch.float32, torch.int64, torch.float32)
    parts, scalars, order, centres = map(Tensor.view, storage.split(_sections(problem)), dtypes)
    return Packed(parts, scalars), order, centres


def pack_items(problem: Problem) -> Tensor:
    """All that the filter needs of the items, as bytes. It takes about 2d + 56 for each."""
    storage, items = (
        problem.v.new_empty(sum(_sections(problem)), dtype=torch.uint8),
        problem.shape[2],
    )
    problem = problem._replace(u=problem.v[:, :1])
    (packed, order, centres), tables = _unpacked(problem, storage), tables_of(problem)
    order[:items] = _order(problem)
    centres[:] = find_centres(problem, tables[1], kernels_for(problem, _FILTER))[0]
    everything = Range(0, 0, 1, items, padded(items, TILE))
    Sweep(problem, _FILTER, tables, centres).pack(True, 1, everything, packed, order)
    return storage


def _sampled_thresholds(sweep: Sweep, window: Window, k: int, exclude: Tensor | None) -> Thresholds:
    """Logits that k items outside `exclude` surely reach, from a sample of the items."""
    problem, items = sweep.problem, sweep.shape[2]
    most = k + (0 if exclude is None else exclude.shape[1])
    # About leap · k items pass the threshold, and each costs as much as 200 pairs of the sample.
    leap = max(min(math.isqrt(items // (200 * most)), 32), covering(items, sweep.window_shape[2]))
    size = covering(items, leap)
    sample = Range(0, 0, leap, size, padded(size, TILE))
    # Each column of each split gives one logit. With many more than k, few of the best k collide.
    splits = max(
        min(window.splits, sample.padded // TILE), covering(max(most, min(4 * most, size)), TILE)
    )
    window, floors = window._replace(splits=splits), problem.new_empty(window.rows, splits * TILE)
    sweep.kernels.tile_kernel(compare.sample_kernel)(
        sweep.programs(window),
        sweep.rows,
        sweep.columns(window, sample),
        sweep.centres,
        window,
        sample,
        floors,
    )
    ranked = floors.topk(most).values
    if exclude is None:
        return Thresholds(ranked[:, -1], most)
    return Thresholds(ranked.gather(1, k - 1 + (exclude >= 0).sum(1, keepdim=True)), 1)


def _new_candidates(sweep: Sweep, k: int) -> Candidates:
    problem, lanes, queries = sweep.problem, sweep.kernels.lanes, sweep.shape[1]
    capacity = padded(2 * k, selection.BLOCK.value) + selection.BLOCK.value
    # A few queries share their lists out over several programs, to fill the device.
    wanted = min(
        16 * sweep.kernels.gpu.processors // queries, sweep.splits * LISTS.value // lanes, 32
    )
    shares = max(min(wanted, _LOGITS_AT_ONCE // (queries * capacity)), 1)
    size, new = queries * shares * capacity, problem.u
    return Candidates(
        new.new_full((size,), -math.inf, dtype=problem.dtype),
        new.new_empty(size, dtype=torch.int64),
        new.new_zeros(queries * shares, dtype=torch.int32),
        shares,
        capacity,
        k,
    )


def _select(
    problem: Problem, order: Tensor | None, exclude: Tensor | None, values: Tensor, indices: Tensor
) -> None:
    """Top-k for queries that fit one window. With the items in an `order`, it uses the filter."""
    (queries, k), packed, centres = values.shape, None, None
    if problem.v_packed is not None:
        packed, order, centres = _unpacked(problem, problem.v_packed)
    sweep = new_sweep(problem, _COMPARE, centres)
    ((_, window),) = sweep.row_windows()
    thresholds = _sampled_thresholds(sweep, window, k, exclude)
    if order is not None:
        tables, centres = (sweep.own, sweep.other), sweep.centres if centres is None else centres
        if centres is None:
            centres = find_centres(problem, sweep.other, kernels_for(problem, _FILTER))
        sweep = Sweep(problem, _FILTER, tables, centres)
        ((_, window),) = sweep.row_windows()
    kernels, lists, candidates = sweep.kernels, sweep.new_lists(), _new_candidates(sweep, k)
    excluded = None if exclude is None else Excluded(exclude, exclude.shape[1])
    for columns in sweep.ranges(0):
        names, programs = None, sweep.programs(window)
        if order is None:
            kernel, source = (
                kernels.tile_kernel(compare.compare_kernel),
                sweep.columns(window, columns),
            )
            kernel(
                programs,
                sweep.rows,
                source,
                sweep.centres,
                window,
                columns,
                lists,
                thresholds,
                None,
            )
        else:
            first, names, columns = columns.first, order[columns.first :], columns._replace(first=0)
            if packed is None:
                source = sweep.columns(window, columns, names)
            else:
                parts = packed.parts[first * kernels.config.padded_d :]
                source = Packed(parts, packed.scalars[first // TILE * TILE_SCALARS :])
            kernel = kernels.tile_kernel(compare.filter_kernel)
            kernel(programs, sweep.rows, source, window, columns, lists, thresholds)
        args = (sweep.rows, sweep.own, sweep.other, names, window, columns, lists, thresholds)
        kernel = kernels.fixup_kernel(selection.select_kernel)
        kernel(queries * candidates.shares, *args, excluded, candidates)
    kernel = kernels.bind(None, selection.finish_kernel, num_warps=1)
    kernel(queries, candidates, values, indices, int(k <= LONGEST_SORTED))
    if k > LONGEST_SORTED:
        by_item = indices.argsort()
        values[:], indices[:] = best(values.gather(1, by_item), indices.gather(1, by_item), k)


def topk(problem: Problem, k: int, exclude: Tensor | None, filters: bool) -> tuple[Tensor, Tensor]:
    """If it `filters`, the problem has the items' radial terms."""
    queries, order = problem.shape[1], None
    values, indices = (
        problem.new_empty(queries, k),
        problem.u.new_empty((queries, k), dtype=torch.int64),
    )
    if filters and problem.v_packed is None:
        order = _order(problem)
    most = k + (0 if exclude is None else exclude.shape[1])
    step = min(one_window_of_rows(problem, _COMPARE), max(_LOGITS_AT_ONCE // (4 * most + 128), 1))
    if queries <= step:
        _select(problem, order, exclude, values, indices)
        return values, indices
    for start in range(0, queries, step):
        part = slice(start, start + step)
        own = problem.part(slice(None), part, slice(None))
        _select(own, order, None if exclude is None else exclude[part], values[part], indices[part])
    return values, indices
