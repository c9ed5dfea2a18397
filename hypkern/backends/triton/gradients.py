"""The host's side of the softmax and of the gradients."""

import math

import torch
import triton.language as tl
from torch import Tensor

from hypkern.backends.problem import Problem
from hypkern.backends.triton import arguments, merge, sums, sums_fixup, target
from hypkern.backends.triton.arguments import covering
from hypkern.backends.triton.merge import Results
from hypkern.backends.triton.packing import QueryWeights, Table
from hypkern.backends.triton.scores import Matrix
from hypkern.backends.triton.sums import Job, Slots, Staged
from hypkern.backends.triton.sweep import TILE, Sweep, Task, WholeSides, kernels_for

STAGED_BYTES = 64 << 20
_SLOT_BYTES = 64 << 20  # of each of the two buffers of features


def matrix_of(values: Tensor, swapped: bool = False) -> Matrix:
    """[G, B, N] values, with the items as the rows if `swapped`."""
    (_, rows, columns), strides = values.shape, values.stride()
    group, row, column = (x if n > 1 else 0 for x, n in zip(strides, values.shape, strict=True))
    if swapped:
        row, column, columns = column, row, rows
    packed = (arguments.aligned_stride(each, 1) for each in (group, row, column))
    return Matrix(values, *packed, tl.constexpr(1 if columns % 16 else 16))  # type: ignore[call-arg]


def _new_slots(sweep: Sweep, fields: tl.constexpr, job: Job) -> Slots:
    totals = sweep.problem.new_empty(fields.value * sweep.slots)
    size = sweep.slots * sweep.kernels.config.padded_d
    return Slots(totals, sweep.problem.new_empty(size) if job.point else totals)


def _new_staged(sweep: Sweep) -> Staged:
    pairs, kernels = math.prod(sweep.window_shape), sweep.kernels
    parts = sweep.problem.u.new_empty(pairs * kernels.config.parts, dtype=kernels.part_dtype)
    return Staged(parts, sweep.problem.new_empty(2 * pairs // TILE))


def add_up(
    problem: Problem,
    tables: tuple[Table, Table],
    centres: Tensor | None,
    job: Job,
    weights: QueryWeights | Tensor,
    lse: Tensor | None,
    out: Results,
    earlier: WholeSides | None = None,
) -> WholeSides | None:
    """Write one side's sums over all pairs to `out`. Dense weights are [G, B, N].

    What it gives may be passed as `earlier` for the other side.
    """
    task = Task("gradient" if job.point else "softmax", job.swapped, job.c)
    kernels = kernels_for(problem, task)
    config, packing = kernels.config, kernels.rowwise_packings[job.swapped]
    is_wide = job.point and config.padded_d > config.block_k
    most_pairs = STAGED_BYTES // (config.parts * kernels.part_dtype.itemsize) if is_wide else None
    if isinstance(weights, Tensor):
        dense, of_queries = matrix_of(weights, job.swapped), None
    else:
        dense, of_queries = None, weights
    sweep = Sweep(problem, task, tables, centres, of_queries, lse, most_pairs, earlier)
    if job.point:
        per_split = sweep.slots // sweep.splits * config.padded_d * problem.dtype.itemsize
        sweep.splits = max(min(sweep.splits, _SLOT_BYTES // per_split), 1)

    lists, staged = sweep.new_lists(), _new_staged(sweep) if is_wide else None
    of_tiles = _new_slots(sweep, sums.TILE_FIELDS, job)
    of_deferred = _new_slots(sweep, sums.DEFERRED_FIELDS, job) if config.uses_distance else None
    for group, window in sweep.row_windows():
        programs = sweep.programs(window)
        for columns in sweep.ranges(group):
            sides = (sweep.rows, sweep.columns(window, columns), window, columns)
            kernel = kernels.tile_kernel(sums.sums_kernel, job)
            kernel(programs, *sides, lists, dense, of_tiles, staged)
            if is_wide:
                kernel = kernels.tile_kernel(sums.staged_product_kernel, job)
                kernel((programs, config.padded_d // config.block_k), *sides, of_tiles, staged)
            if of_deferred is not None:
                kernel = kernels.fixup_kernel(sums_fixup.sums_fixup_kernel, job, config.padded_d)
                given = (sweep.own, sweep.other, lists, dense, lse)
                kernel(sweep.fixup_programs(window), *sides, *given, of_deferred)
        constants = (kernels.prologue_backward, job, packing)
        kernel = kernels.bind(job, merge.merge_kernel, *constants, num_warps=1)
        blocks = window.groups * covering(window.rows, packing.blocking.block_m)
        kernel(blocks, sweep.rows, sweep.own, centres, window, group, of_tiles, of_deferred, out)
    return sweep.whole_sides()


def from_saved(
    problem: Problem,
    tables: tuple[Table, Table],
    weights: QueryWeights,
    saved: Results,
    out: Results,
) -> None:
    """Write the queries' gradients to `out`, given those of their lse."""
    if weights.on_skipped is None:
        for result, of_lse in ((out.rows, saved.rows), (out.c, saved.c), (out.scale, saved.scale)):
            if result is not None:
                torch.mul(
                    of_lse.view(out.rows_per_group, -1),
                    weights.factor[:, None],
                    out=result.view(out.rows_per_group, -1),
                )
        return
    kernels = kernels_for(problem, Task("softmax"))
    constants = (kernels.exact.backward, kernels.prologue_backward, *kernels.rowwise_packings)
    numbers = (arguments.number(each, problem.dtype) for each in (problem.c, problem.scale))
    kernels.bind(None, target.target_kernel, *constants, num_warps=1, enable_fp_fusion=False)(
        covering(out.rows_per_group, kernels.rowwise_packings[0].blocking.block_m),
        *tables,
        *numbers,
        weights,
        saved,
        out,
    )
