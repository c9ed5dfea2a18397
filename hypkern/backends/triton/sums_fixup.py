"""The fix-up kernel of the softmax and of the gradients."""

import triton
import triton.language as tl

from hypkern.backends.triton import deferred, packing
from hypkern.backends.triton.columns import RowBlock
from hypkern.backends.triton.deferred import Lists
from hypkern.backends.triton.language import INFINITY, LOG2_E, Block, Blocks, anywhere, as_mask
from hypkern.backends.triton.packing import Packed, Range, Table
from hypkern.backends.triton.scores import Matrix, matrix_rows
from hypkern.backends.triton.sums import (
    DEFERRED_FIELDS,
    MASS,
    TERMS,
    TOP,
    TOTAL,
    WRITTEN,
    Slots,
    feature_pointers,
    group_scalars,
    load_fields,
    raised_top,
    softmax_weight,
    store_fields,
)
from hypkern.backends.triton.tile import Window


@triton.jit
def sums_fixup_kernel(
    rows: Packed,
    source: Packed,
    window: Window,
    columns: Range,
    own: Table,
    other: Table,
    lists: Lists,
    dense: Matrix,
    lse: Block,
    slots: Slots,
    job: tl.constexpr,
    padded_d: tl.constexpr,
    exact: tl.constexpr,
) -> None:
    """Adds a window's close pairs to slots of their own."""
    blocking: tl.constexpr = exact.blocking
    lanes = deferred.lanes_by_slot(rows, window, columns, blocking.block_m)
    cursor = deferred.open_slots(lists, lanes.slot, lanes.live)
    busy, resumed = deferred.has_pair(cursor), as_mask(columns.first > 0)
    if anywhere(busy) | ~resumed:
        fields = load_fields(slots, lanes.slot, resumed, window, DEFERRED_FIELDS)
        if job.point and anywhere(busy):
            for first in range(0, padded_d, 16):
                pointers = feature_pointers(slots, lanes.slot, first, 16, padded_d)
                tl.store(pointers, 0.0, busy & (fields[WRITTEN] == 0))
        written = tl.where(busy, 1, fields[WRITTEN])
        while anywhere(deferred.has_pair(cursor)):
            tl.debug_barrier()  # this turn reads the features that the last one wrote
            cursor, position, live = deferred.take(lists, cursor, columns)
            column, group = columns.first + position, lanes.group - columns.first_group
            total, top, rescale = fields[TOTAL], fields[TOP], tl.full(live.shape, 1, blocking.dtype)
            if job.weights == "dense":
                pointers = matrix_rows(dense, lanes.group, lanes.row) + column * dense.column_stride
                weight = tl.load(pointers, live, 0.0)
            else:
                logit = deferred.exact_logit(own, other, column, live, lanes, exact)
                if job.swapped:
                    query, item = column, lanes.row
                    scalars, place = (
                        group_scalars(source, group, columns.padded),
                        packing.place_of(position),
                    )
                else:
                    query, item = lanes.row, column
                    scalars = group_scalars(rows, group, window.padded_rows)
                    place = packing.place_of(query - window.first_row)
                queries = packing.load_weights(scalars, place)
                is_skipped = queries.skip == item.to(tl.int32)
                if job.weights == "online":
                    logit = tl.where(live & ~is_skipped, logit * LOG2_E, -INFINITY)
                    total += tl.where(logit == -INFINITY, 0, logit)
                    logit -= packing.load_scalars(
                        scalars, place
                    ).offset  # as the tiles leave it out
                    logit = tl.where(live, logit, -INFINITY)
                    top = raised_top(top, logit)
                    rescale, weight = tl.exp2(fields[TOP] - top), tl.exp2(logit - top)
                else:
                    shift = tl.load(lse + query)
                    shifted = (logit - tl.where(shift == -INFINITY, 0, shift)) * LOG2_E
                    weight = tl.where(
                        live, softmax_weight(shifted, is_skipped, logit, queries, job), 0
                    )
            added: Blocks = (total, top, fields[MASS] * rescale + weight)
            if job.point or job.scale:
                outputs = ((slots.features + lanes.slot * padded_d, 1) if job.point else None, None)
                at = RowBlock(live, (column,), rescale)
                found = deferred.call_exact(
                    exact.backward, (weight,), outputs, at, own, other, column, lanes, exact
                )
            for i in tl.static_range(7):
                value = fields[TERMS + i]
                if job.point or job.scale:
                    # The gradients of the other row's terms lie between those of this row and c.
                    value = value * rescale + tl.where(live, found[i if i < 5 else i + 5], 0)
                added += (value,)
            fields = added + (written,)  # noqa: RUF005
        store_fields(slots, lanes.slot, fields, window)
