"""Plans one sweep: its tiles, spans and windows, and the arguments that its kernels share."""

import dataclasses
from collections.abc import Iterator
from typing import Any, NamedTuple

import torch
from torch import Tensor

from hypkern.backends.problem import Problem as Pairs
from hypkern.backends.radial import known_terms
from hypkern.backends.triton import arguments, tiles
from hypkern.backends.triton.arguments import covering, length
from hypkern.backends.triton.columns import walk_for
from hypkern.backends.triton.generated import rows as generated
from hypkern.backends.triton.gpu import Gpu
from hypkern.backends.triton.marks import Marks
from hypkern.backends.triton.sweep import Plan, Problem, Table, Window
from hypkern.formulas.catalogue.exact import RESCORE

# Lists of marks have room for 2 bits a pair, so this bounds them to 64 MiB.
WINDOW_PAIRS = 1 << 28
_PROGRAMS_PER_PROCESSOR = 4


def float32_parts() -> int:
    """Two parts are still more exact than the TF32 that a lowered matmul precision allows."""
    return 2 if torch.backends.cuda.matmul.fp32_precision == "tf32" else 3


class Side(NamedTuple):
    rows: Tensor
    radial: Tensor


def _table(side: Side) -> Table:
    rows, radial = side
    groups, count, d = rows.shape
    group_stride, row_stride, step = rows.stride()
    strides = (group_stride if groups > 1 else 0, row_stride if count > 1 else d, step)
    packed = (length(radial.stride(1)), length(radial.stride(0)))
    return Table(rows, *(arguments.stride(each, d) for each in strides), radial, *packed)  # type: ignore[call-arg]


class Job:
    """`name` is one of `tiles.JOBS`. With `pulls_rows`, wide rows are shared out by columns."""

    def __init__(
        self,
        gpu: Gpu,
        name: str,
        pairs: Pairs,
        swapped: bool = False,
        pulls_rows: bool = False,
        least_places: int = 0,
    ) -> None:
        u, v = map(Side, (pairs.u, pairs.v), known_terms(pairs))
        own, other = (v, u) if swapped else (u, v)
        dtype = pairs.dtype
        if dtype == torch.float64:
            own, other = (side._replace(rows=side.rows.double()) for side in (own, other))
        (self.groups, self.owners, d), self.others = own.rows.shape, other.rows.shape[1]
        promoted = torch.promote_types(own.rows.dtype, other.rows.dtype)
        self.gpu, self.pairs, self.own = gpu, pairs, own
        self.tiles = chosen = tiles.choose(name, promoted, d, self.owners, gpu.capability)
        # Top-k rescores whatever is in error_bound, and that is little even with a coarser product.
        wanted = 2 if name in ("seed", "screen") else float32_parts()
        parts = wanted if promoted == torch.float32 else 0
        in_ball = pairs.coords == "ball" and pairs.kind.uses_distance
        pairing = 1 if any(each % 2 for each in other.radial.stride()[:2]) else 2
        options = *chosen[:3], parts, swapped, in_ball, pairing, name not in tiles.GRADIENT_JOBS
        self.plan = Plan(
            pairs.score,
            pairs.kind.uses_distance,
            pairs.kind.limit is not None,
            arguments.DTYPES[dtype],
            d,
            *options,
        )
        self.slack = arguments.number(pairs.product_error + (2**-14 if parts == 2 else 0), dtype)
        self.problem = Problem(
            _table(own),
            _table(other),
            arguments.number(pairs.c, dtype),
            arguments.number(pairs.scale, dtype),
            pairs.bias,
            length(0 if pairs.bias is None else pairs.bias.stride(0)),
        )
        self.columns = max(covering(d, chosen.depth), 1) if pulls_rows else 1
        blocks = self.groups * covering(self.owners, chosen.height) * self.columns
        filling = _PROGRAMS_PER_PROCESSOR * gpu.processors // blocks
        fitting = min(filling, covering(self.others, chosen.width))
        self.spans = max(fitting, covering(least_places, chosen.width), 1)

    def extend(self, plan: type[Plan], **more: Any) -> None:
        self.plan = plan(**vars(self.plan), **more)

    def _window_shape(self) -> tuple[int, int]:
        """Windows take all the other rows if enough owners then remain to fill the device."""
        budget, round_of_tiles = WINDOW_PAIRS // self.groups, self.spans * self.tiles.width
        wave = covering(2 * self.gpu.processors, self.groups) * self.tiles.height
        rounds = covering(self.others, round_of_tiles)
        owners = min(self.owners, max(budget // (rounds * round_of_tiles * wave), 1) * wave)
        windows = covering(rounds, max(budget // (owners * round_of_tiles), 1))
        return owners, covering(rounds, windows) * round_of_tiles

    def windows(self) -> Iterator["Launch"]:
        """The launches that cover all pairs. Each overwrites the marks of the one before."""
        owners, others = self._window_shape()
        capacity, lists = others // self.spans // 32, self.groups * owners * self.spans
        new = self.own.radial.new_empty
        marks = Marks(new(lists * capacity, dtype=torch.int64), new(lists, dtype=torch.int32))
        shared = (self.spans, capacity, self.groups, self.owners)
        for first_owner in range(0, self.owners, owners):
            for first_other in range(0, self.others, others):
                height = min(owners, self.owners - first_owner)
                width = min(others, self.others - first_other)
                window = Window(*map(length, (first_owner, height, first_other, width, *shared)))
                yield Launch(self, window, marks, height)

    def whole(self) -> "Launch":
        """One launch over all pairs, for a kernel that marks none."""
        sizes = (0, self.owners, 0, self.others, self.spans, 0, self.groups, self.owners)
        return Launch(self, Window(*map(length, sizes)), Marks(None, None), self.owners)

    def exact(self, backward: bool = False) -> Any:
        """The generated function that rescores a pair."""
        return getattr(generated, RESCORE[self.pairs.coords].name + "_backward" * backward)

    def new(self, *shape: int) -> Tensor:
        return self.own.radial.new_empty(shape)


@dataclasses.dataclass
class Launch:
    """One window of a job."""

    job: Job
    window: Window
    marks: Marks
    owners: int

    def sweep(self, kernel: Any, *args: Any) -> None:
        job = self.job
        blocks = job.groups * job.spans * covering(self.owners, job.tiles.height)
        job.gpu.launch(
            kernel,
            (blocks, job.columns, 1),
            (job.problem, self.window, *args, job.plan),
            num_warps=job.tiles.warps,
            num_stages=job.tiles.stages,
        )

    def settle(self, kernel: Any, *args: Any, by_owner: bool = False) -> None:
        """Run a kernel over the marks, with a program for each block of lists or for each owner."""
        job = self.job
        # With few owners a program for each cannot fill the device, so each gets more threads.
        warps = 8 if by_owner and self.owners < job.gpu.processors else 2
        elements = 128 * warps if job.gpu.capability else 1 << 14
        walk = walk_for(job.plan.d, job.pairs.dtype, elements, adds=True)
        if by_owner:
            walk = dataclasses.replace(walk, height=min(walk.height, 8 * warps))
        lists = job.groups * self.owners * job.spans
        # One compiled kernel serves all tiles and kinds.
        unused: dict[str, Any] = dict.fromkeys(("height", "width", "depth", "parts", "pairing"), 0)
        plan = dataclasses.replace(
            job.plan, kind="", uses_distance=True, has_filter=True, in_ball=False, **unused
        )
        kind = length(job.pairs.kind.number)
        job.gpu.launch(
            kernel,
            (self.owners if by_owner else covering(lists, walk.height), 1, 1),
            (job.problem, self.window, self.marks, *args, kind, job.exact(), plan, walk),
            num_warps=warps,
            enable_fp_fusion=False,  # as in the row kernels, whose bits these must reproduce
        )
