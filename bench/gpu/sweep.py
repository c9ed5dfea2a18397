"""Time the tile choices of both GPU backends: `python -m bench.gpu.sweep`."""

import argparse
import csv
import statistics
import sys
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any
from unittest import mock

import torch
import triton

import hypkern
from bench.harness.cases import BOTH, FORWARD, Case, Shape
from bench.harness.measure import step
from bench.harness.results import hardware
from bench.harness.timing import default_device, interleaved
from hypkern.backends.native import cuda
from hypkern.backends.triton import tiles

# The op and pass in which each of Triton's jobs runs.
_WORK = {
    "scores": ("poincare_score", FORWARD),
    "softmax": ("poincare_cross_entropy", FORWARD),
    "gradient": ("poincare_cross_entropy", BOTH),
    "filter": ("poincare_topk", FORWARD),
    "compare": ("poincare_rank", FORWARD),
}
_CUDA_JOBS = ("scores", "gradient", "filter")
_COLUMNS = ("hardware", "backend", "job", "shape", "dtype", "choice", "median_ms", "note")


def _choices(backend: str, job: str, case: Case) -> Iterator[tuple[str, AbstractContextManager]]:
    """Each choice's name, and the block in which it holds. The default comes first."""
    if backend == "triton":
        for each in tiles.candidates(job, case.dtype, case.shape.d):
            yield str(each), tiles.override(job, each)
    elif job in _CUDA_JOBS:
        for size in (cuda.TILE_BYTES, cuda.TILE_BYTES // 2, 4 * cuda.TILE_BYTES):
            yield f"{size >> 20} MiB", mock.patch.object(cuda, "TILE_BYTES", size)


def _sample(result: Any) -> torch.Tensor:
    """Enough of a result to tell that another choice computed the same."""
    parts = [result] if isinstance(result, torch.Tensor) else result
    kept = [x for x in parts if x.is_floating_point()] or parts
    return torch.cat([x.detach().flatten()[-(1 << 16) :].double() for x in kept])


def _sweep(backend: str, job: str, args: argparse.Namespace) -> Iterator[tuple[str, str, str]]:
    name, direction = _WORK[job]
    case = Case(name, args.shape, getattr(torch, args.dtype))
    call, want = step(getattr(hypkern, name), case.inputs(args.device), direction), None
    for choice, block in list(_choices(backend, job, case))[: args.most]:
        with hypkern.use_backend(backend), block:
            try:
                got = _sample(call())
            except (triton.TritonError, RuntimeError) as error:
                if want is None:
                    raise
                too_large = isinstance(error, triton.OutOfResources)
                yield choice, "", "does not fit" if too_large else f"failed: {error!s:.80}"
                continue
            want = got if want is None else want
            tolerance = max(1e-3, torch.finfo(case.dtype).eps)
            if not (got - want).norm() <= tolerance * want.norm():
                raise AssertionError(f"{job} gives another result with {choice}")
            samples = interleaved({choice: call}, args.device, args.seconds)[choice]
        yield choice, f"{1e3 * statistics.median(samples):.4g}", ""


def main(argv: Sequence[str] | None = None) -> None:
    """Append a row to the CSV as each choice is timed; fail if one changes the result."""
    parser = argparse.ArgumentParser(prog="python -m bench.gpu.sweep", description=__doc__)
    add = parser.add_argument
    add("--backend", nargs="+", choices=("triton", "cuda"), default=("triton", "cuda"))
    add("--job", nargs="+", choices=tiles.JOBS, default=tiles.JOBS)
    add("--shape", type=Shape.parse, default=Shape(4096, 1_000_000, 64), help="ROWSxITEMSxD")
    add("--dtype", choices=("float32", "bfloat16", "float16"), default="float32")
    add("--device", type=torch.device, default=default_device())
    add("--seconds", type=float, default=0.2, help="sampling time a choice (%(default)s)")
    add("--most", type=int, help="the most choices to try for a job")
    add(
        "--part", type=int, nargs=2, default=(0, 1), metavar=("I", "N"), help="every Nth job from I"
    )
    add("--out", type=Path, default=Path("tiles.csv"))
    args = parser.parse_args(argv)
    with args.out.open("a", newline="", encoding="utf-8", buffering=1) as file:
        writer = csv.writer(file, lineterminator="\n")
        if not file.tell():
            writer.writerow(_COLUMNS)
        for backend in args.backend:
            for job in args.job[args.part[0] :: args.part[1]]:
                for found in _sweep(backend, job, args):
                    row = (backend, job, args.shape, args.dtype, *found)
                    writer.writerow((hardware(args.device), *row))
                    print(*row, file=sys.stderr)


if __name__ == "__main__":
    main()
