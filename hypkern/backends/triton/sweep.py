"""The host's side of a sweep over all pairs: its windows, its buffers and its launches."""

import dataclasses
import operator
from collections.abc import Iterator
from typing import Any, NamedTuple

import torch
import triton.language as tl
from torch import Tensor

from hypkern import plan_cache
from hypkern.backends.problem import Problem
from hypkern.backends.radial import FIELDS
from hypkern.backends.triton import arguments, deferred, packing, tiles
from hypkern.backends.triton.arguments import covering, padded
from hypkern.backends.triton.columns import blocking_for
from hypkern.backends.triton.deferred import Exact, Lists
from hypkern.backends.triton.generated import rows as generated
from hypkern.backends.triton.gpu import Kernel, gpu_of
from hypkern.backends.triton.language import source_hash
from hypkern.backends.triton.packing import Packed, Packing, QueryWeights, Range, Table
from hypkern.backends.triton.tile import Config, Window
from hypkern.formulas.catalogue.exact import RESCORE, SPARING_RESCORE
from hypkern.formulas.catalogue.packed import coefficients
from hypkern.formulas.catalogue.prologue import PROLOGUES
from hypkern.formulas.core.rim import MARGINS

TILE, TILE_SCALARS = packing.TILE.value, packing.TILE_SCALARS.value
WINDOW_PAIRS = 1 << 28  # the lists have room for 2 bits a pair, so they take at most 64 MiB
PACKED_BYTES = 32 << 20  # of a window's columns; its rows take at most half as much
_ROWS_PER_PACKING = 4096  # a window has at least as many, as each packs its columns anew
_PROGRAMS_PER_PROCESSOR = 4


class Task(NamedTuple):
    """What a sweep is for."""

    job: str  # one of `tiles.JOBS`
    swapped: bool = False  # whether the rows are the items
    needs_grad_c: bool = False


def is_exact(problem: Problem) -> bool:
    """Whether one float16 part holds each row of both sides. Such rows take no centre."""
    return problem.u.dtype.itemsize == 2 == problem.v.dtype.itemsize


def has_centre(problem: Problem) -> bool:
    return problem.kind.uses_distance and not is_exact(problem)


class Kernels:
    """A sweep's compile-time choices, and its kernels. They serve problems of any size."""

    def __init__(self, problem: Problem, task: Task, few_rows: bool) -> None:
        self.gpu = gpu = gpu_of(problem.u.device)
        kind, dtype, d = problem.kind, problem.dtype, problem.u.shape[2]
        exact = is_exact(problem) and task.job != "filter"
        promoted = torch.float16 if is_exact(problem) else dtype
        self.tiles = chosen = tiles.choose(task.job, promoted, d, few_rows, gpu.capability)
        parts = 2 if promoted == torch.float32 and task.job != "filter" else 1
        padded_d = padded(max(d, 1), chosen.block_k)
        self.part_dtype = torch.float64 if dtype == torch.float64 else torch.float16
        self.row_bytes = parts * padded_d * self.part_dtype.itemsize + 12 * dtype.itemsize
        prologue = PROLOGUES[problem.coords]
        forward = getattr(generated, prologue.forward.name)
        self.prologue_backward = getattr(generated, prologue.backward.name)

        def packing_of(rows: Tensor, height: int) -> Packing:
            return Packing(
                tl.constexpr(kind.name),
                kind.number,
                kind.uses_distance,
                problem.coords == "ball",
                padded_d,
                parts,
                exact,
                forward,
                MARGINS[rows.dtype] if prologue.margin_count else 0.0,
                dataclasses.replace(blocking_for(d, dtype, 0), block_m=height),
                source_hash(forward),
            )

        # Each thread of a warp takes 16 bytes of a chunk.
        lanes = blocking_for(
            d, dtype, (256 if is_exact(problem) else 128) if gpu.capability else 1 << 14, adds=True
        )
        self.lanes = min(max(lanes.block_m, deferred.LISTS.value), 32 if gpu.capability else TILE)
        self.rowwise_packings = [packing_of(rows, self.lanes) for rows in (problem.u, problem.v)]
        self.packings = [packing_of(rows, TILE) for rows in (problem.u, problem.v)]
        self.centre_packing = self.packings[1]
        if problem.v_radial is not None:
            self.packings[1] = dataclasses.replace(self.packings[1], prologue=None)
        # Only float32 values that go to the user need the series. Bounds allow for its absence.
        with_series = parts == 2 and task.job != "compare"
        variant = (
            "long_series" if task.needs_grad_c else "short_series" if with_series else "closed"
        )
        self.config = Config(
            tl.constexpr(kind.name),
            kind.uses_distance,
            coefficients(kind).power is not None,
            tl.constexpr(variant if kind.uses_distance else "closed"),
            arguments.DTYPES[dtype],
            padded_d,
            parts,
            chosen.block_m,
            chosen.block_k,
            2.0**-8 if exact else 2.0**-4,
            # Tensor cores may lose a rounding for each of block_k features. Sums of those blocks,
            # the split into parts and the rows' own roundings make the rest.
            (min(d, chosen.block_k) // 2 + d // 32 + (8 if exact else 16)) * torch.finfo(dtype).eps,
            self.packings[1] if few_rows and task.job in ("scores", "compare") else None,
        )
        rescore = getattr(generated, RESCORE[problem.coords].forward.name)
        backward = getattr(generated, SPARING_RESCORE[problem.coords].backward.name)
        lanes = dataclasses.replace(lanes, block_m=self.lanes)
        self.exact = Exact(
            tl.constexpr(kind.name),
            kind.number,
            rescore,
            backward,
            lanes,
            source_hash(rescore, backward),
        )
        self._bound: dict[Any, Kernel] = {}

    def bind(self, key: Any, kernel: Any, *constants: Any, **options: Any) -> Kernel:
        """The kernel with these constants and options, which `key` must determine."""
        key = (kernel.__name__, key)
        if key not in self._bound:
            options = {"enable_fp_fusion": True} | options  # Triton's default varies by version
            self._bound[key] = Kernel(self.gpu, kernel, constants, options)
        return self._bound[key]

    def packer(self, kernel: Any, packing: Packing, key: Any) -> Kernel:
        warps = 8 if packing.blocking.block_k > 32 else 4
        # Without fused multiply-adds, the prologue has the same bits in every kernel.
        return self.bind(key, kernel, packing, num_warps=warps, enable_fp_fusion=False)

    def tile_kernel(self, kernel: Any, *constants: Any) -> Kernel:
        config, chosen = self.config, self.tiles
        options = {
            "num_warps": chosen.warps,
            "num_stages": chosen.stages,
            "maxnreg": chosen.registers,
        }
        fuses = config.packing is None or config.packing.prologue is None
        return self.bind(constants, kernel, *constants, config, enable_fp_fusion=fuses, **options)

    def fixup_kernel(self, kernel: Any, *constants: Any) -> Kernel:
        """One warp for each program, so that its threads never wait for others."""
        return self.bind(
            constants, kernel, *constants, self.exact, num_warps=1, enable_fp_fusion=False
        )


def kernels_for(problem: Problem, task: Task) -> Kernels:
    u, v = problem.u, problem.v
    few_rows = u.shape[1] <= tiles.FEW_QUERIES and task.job in ("scores", "compare", "filter")
    rows = (u.device, u.dtype, v.dtype, u.shape[2], few_rows, problem.v_radial is None)
    key = (Kernels, task, problem.score, problem.coords, tiles.overrides.get(task.job), *rows)
    return plan_cache.find(key) or plan_cache.keep(key, Kernels(problem, task, few_rows))


def one_window_of_rows(problem: Problem, task: Task) -> int:
    """A number of rows that a sweep surely takes in one window, also with smaller parts."""
    most = min(
        _ROWS_PER_PACKING,
        PACKED_BYTES // kernels_for(problem, task).row_bytes // 2,
        WINDOW_PAIRS // TILE,
    )
    return max(most // 512 * 512, TILE)


def _table(rows: Tensor, radial: Tensor, bias: Tensor | None) -> Table:
    (groups, count, d), (group_stride, row_stride, step) = rows.shape, rows.stride()
    field_stride, radial_group_stride, _ = radial.stride()
    return Table(
        rows,
        arguments.aligned_stride(group_stride if groups > 1 else 0, d),
        arguments.aligned_stride(row_stride if count > 1 else d, d),
        arguments.aligned_stride(step if d > 1 else 1, d),
        radial,
        radial_group_stride,
        field_stride,
        radial if bias is None else bias,
        -1 if bias is None else bias.stride(0),
    )


def tables_of(problem: Problem) -> tuple[Table, Table]:
    """The queries and the items. Packing fills in the radial terms that are not known."""
    groups, queries, items = problem.shape
    known = problem.v_radial
    return (
        _table(problem.u, problem.new_empty(FIELDS, groups, queries), None),
        _table(
            problem.v,
            problem.new_empty(FIELDS, groups, items) if known is None else known,
            problem.bias,
        ),
    )


def find_centres(problem: Problem, items: Table, kernels: Kernels) -> Tensor:
    """[G, d] centres of the items."""
    groups, count, d = problem.v.shape
    centres = problem.new_empty(groups, d)
    kernel = kernels.packer(packing.centre_kernel, kernels.centre_packing, None)
    kernel(groups, items, count, arguments.number(problem.c, problem.dtype), centres)
    return centres


class WholeSides(NamedTuple):
    """All rows and columns of a sweep, packed."""

    rows: Packed
    columns: Packed
    shape: tuple[int, ...]  # groups, padded rows, padded columns and the bytes of a row


class Sweep:
    """The windows of a problem. `rows` and `columns` hold the packed rows of the current one.

    `weights` and `lse` are packed with the queries. `most_pairs` narrows a window. `earlier` is the
    `whole_sides` of a sweep with the same weights, which need no packing again.
    """

    def __init__(
        self,
        problem: Problem,
        task: Task,
        tables: tuple[Table, Table],
        centres: Tensor | None,
        weights: QueryWeights | None = None,
        lse: Tensor | None = None,
        most_pairs: int | None = None,
        earlier: WholeSides | None = None,
    ) -> None:
        self.problem, self.centres, self._swapped = problem, centres, task.swapped
        self.kernels = kernels = kernels_for(problem, task)
        self._tables, self._weights, self._lse = tables, weights, lse
        self.own, self.other = tables[::-1] if task.swapped else tables
        # The filter keeps no sums, and its fix-up kernel fills more lanes in a wider window.
        self._packed_bytes = 2 * PACKED_BYTES if task.job == "filter" else PACKED_BYTES
        self.in_bits = task.job in ("softmax", "gradient")
        groups, queries, items = problem.shape
        self.shape = (groups, items, queries) if task.swapped else (groups, queries, items)
        self.block_m = kernels.config.block_m
        self.packs_columns = kernels.config.packing is None
        self.window_shape = self._window_shape(min(most_pairs or WINDOW_PAIRS, WINDOW_PAIRS))
        groups, rows, columns = self.window_shape
        self.splits = self._splits(
            groups * covering(min(rows, self.shape[1]), self.block_m), columns // TILE
        )
        self._columns: Packed | None = None
        self._packed_range: Range | None = None
        self._rows_are_packed = False
        if earlier is not None and earlier.shape == (groups, columns, rows, kernels.row_bytes):
            self.rows, self._columns, self._rows_are_packed = earlier.columns, earlier.rows, True
            self._packed_range = next(self.ranges(0))
        else:
            self.rows = self.new_packed(groups * rows)

    def whole_sides(self) -> WholeSides | None:
        """What this sweep has packed, if it had only one window."""
        if self._columns is None or any(map(operator.lt, self.window_shape, self.shape)):
            return None
        return WholeSides(self.rows, self._columns, (*self.window_shape, self.kernels.row_bytes))

    def _window_shape(self, most_pairs: int) -> tuple[int, int, int]:
        """Groups, padded rows and padded columns. Windows along an axis are about equally large."""
        (groups, rows, columns), height = self.shape, max(self.block_m, TILE)
        packable = self._packed_bytes // self.kernels.row_bytes

        def even(count: int, most: int, multiple: int) -> int:
            blocks = covering(count, multiple)
            return covering(blocks, covering(blocks, max(most // multiple, 1))) * multiple

        most_columns = min(
            packable if self.packs_columns else columns + TILE, deferred.MOST_TILES * TILE
        )
        width = min(padded(columns, TILE), most_columns)
        most_rows = min(
            max(most_pairs // width, _ROWS_PER_PACKING), packable // 2, most_pairs // TILE
        )
        rows = even(rows, most_rows, height)
        columns = even(columns, min(most_columns, most_pairs // rows), TILE)
        most_groups = min(most_pairs // (rows * columns), packable // (rows + columns))
        return even(groups, most_groups, 1), rows, columns

    def _splits(self, blocks: int, tiles: int) -> int:
        """Enough to fill the device several times over, unless each would get only a few tiles."""
        processors = self.kernels.gpu.processors
        wanted = min(
            _PROGRAMS_PER_PROCESSOR * processors // blocks, max(tiles // 8, processors // blocks)
        )
        return max(min(wanted, tiles), 1)

    def new_packed(self, count: int) -> Packed:
        config = self.kernels.config
        parts = self.problem.u.new_empty(
            count * config.parts * config.padded_d, dtype=self.kernels.part_dtype
        )
        return Packed(parts, self.problem.new_empty(count // TILE * TILE_SCALARS))

    @property
    def slots(self) -> int:
        return self.window_shape[0] * self.splits * self.window_shape[1]

    def new_lists(self) -> Lists:
        lists = self.slots * deferred.LISTS.value
        capacity = covering(self.window_shape[2] // TILE, self.splits)
        new = self.problem.u.new_empty
        return Lists(
            new(lists * capacity, dtype=torch.int32), new(lists, dtype=torch.int32), capacity
        )

    def pack(
        self, are_items: bool, groups: int, rows: Range, out: Packed, order: Tensor | None = None
    ) -> None:
        problem, kernels = self.problem, self.kernels
        # With stand-ins for what is absent, one compiled kernel packs both sides for every op.
        given, bits = [out.scalars, kernels.gpu.no_indices, *[out.scalars] * 3], 0
        if not are_items and self._weights is not None:
            bits = 1 << 5
            for i, each in enumerate((*self._weights, self._lse)):
                if each is not None:
                    given[i], bits = each, bits | 1 << i
        kernels.packer(packing.pack_kernel, kernels.packings[are_items], are_items)(
            groups * rows.padded // TILE,
            self._tables[are_items],
            rows,
            order,
            self.centres,
            arguments.number(problem.c, problem.dtype),
            arguments.number(problem.scale, problem.dtype),
            out,
            int(self.in_bits),
            QueryWeights(*given[:4]),
            given[4],
            bits,
        )

    def row_windows(self) -> Iterator[tuple[int, Window]]:
        """Pack the rows of each window in turn. Gives its first group too."""
        (all_groups, all_rows, _), (groups, rows, _) = self.shape, self.window_shape
        for group in range(0, all_groups, groups):
            for first in range(0, all_rows, rows):
                window = Window(
                    min(groups, all_groups - group),
                    min(rows, all_rows - first),
                    rows,
                    self.splits,
                    first,
                )
                if not self._rows_are_packed:
                    own = Range(group, first, 1, window.rows, rows)
                    self.pack(self._swapped, window.groups, own, self.rows)
                yield group, window

    def ranges(self, first_group: int) -> Iterator[Range]:
        """The columns of each window."""
        count, width = self.shape[2], self.window_shape[2]
        for first in range(0, count, width):
            size = min(width, count - first)
            yield Range(first_group, first, 1, size, padded(size, TILE))

    def columns(
        self, window: Window, columns: Range, order: Tensor | None = None
    ) -> Packed | Table:
        """What a tile kernel reads for these columns."""
        if not self.packs_columns:
            return self.other
        if self._columns is None:
            self._columns = self.new_packed(self.window_shape[0] * self.window_shape[2])
        if columns != self._packed_range or order is not None:
            self.pack(not self._swapped, window.groups, columns, self._columns, order)
            self._packed_range = columns
        return self._columns

    def programs(self, window: Window) -> int:
        """Of a tile kernel."""
        return window.groups * window.splits * covering(window.rows, self.block_m)

    def fixup_programs(self, window: Window) -> int:
        return window.groups * window.splits * window.padded_rows // self.kernels.lanes


def new_sweep(problem: Problem, task: Task, centres: Tensor | None = None) -> Sweep:
    """A sweep over the queries as rows. It finds the centres if it needs them and is given none."""
    tables = tables_of(problem)
    if not has_centre(problem):
        centres = None
    elif centres is None:
        centres = find_centres(problem, tables[1], kernels_for(problem, task))
    return Sweep(problem, task, tables, centres)
