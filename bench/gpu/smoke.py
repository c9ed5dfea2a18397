"""Run each op once on one backend, and compare with float64: `python -m bench.gpu.smoke BACKEND`.

The reference is the `torch` backend on the CPU, which the test suite holds to the exact formulas.
"""

import argparse
import multiprocessing
import sys
import traceback
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import torch
from torch import Tensor

import hypkern
from bench.gpu import CORES, calls
from bench.harness.timing import default_device

_SIZES = "rows=259 items=1030"  # more than one tile each way, and no multiple of a tile
_MOST_JOBS = 12  # each holds a context on the GPU
_TOLERANCE = {torch.float64: 1e-10, torch.float32: 1e-4, torch.float16: 4e-3, torch.bfloat16: 3e-2}
_PHGR_TOLERANCE = 1e-3  # its reference is in float32 too


def _error(got: Tensor, want: Tensor) -> float:
    """Relative to the largest answer. A lone number is a sum of larger terms, so it counts as 1."""
    got, want = got.cpu().double(), want.double()
    size = max(want.abs().max().item(), 1.0 if want.numel() == 1 else 1e-12)
    return (got - want).abs().max().item() / size


def disagreement(call: str, got: Sequence[Tensor], want: Sequence[Tensor]) -> str:
    """What differs by more than rounding, or the empty string."""
    floats = [_TOLERANCE[x.dtype] for x in got if x.is_floating_point()]
    tolerance = _PHGR_TOLERANCE if call.startswith("phgr") else max(floats, default=0.0)
    for number, (x, y) in enumerate(zip(got, want, strict=True)):
        what = f"gradient {number}" if number else "the result"
        if not x.is_floating_point():
            # Rounding may swap a target with a neighbour, but seldom.
            gaps = (x.cpu() - y).abs()
            if gaps.max() > 2 or gaps.count_nonzero() > 0.05 * len(gaps):
                return f"{what} differs in {gaps.count_nonzero()} places, by up to {gaps.max()}"
        elif not (error := _error(x, y)) <= tolerance:
            return f"{what} has an error of {error:.2g}, above {tolerance:g}"
    return ""


def check(call: str, backend: str, sizes: str) -> str:
    """Why a call fails, or the empty string."""
    op, _, words = call.partition(" ")
    call, cpu = f"{op} {sizes} {words}", torch.device("cpu")
    try:
        with hypkern.use_backend(backend):
            got = calls.run(call, cpu if backend == "cpu" else default_device())
        with hypkern.use_backend("torch"):
            return disagreement(call, got, calls.run(call, cpu, in_float64=True))
    except Exception:
        return traceback.format_exc()


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="python -m bench.gpu.smoke", description=__doc__)
    add = parser.add_argument
    add("backend", choices=("triton", "cuda", "cpu"))
    add("--match", default="", help="only the calls that hold this text")
    add("--sizes", default=_SIZES, help="%(default)s")
    add("--jobs", type=int, default=min(CORES, _MOST_JOBS), help="processes (%(default)s)")
    args = parser.parse_args(argv)
    wanted = [call for call in calls.usual_calls() if args.match in call]
    if not wanted:
        parser.error(f"no call holds {args.match!r}")

    failed, run = 0, partial(check, backend=args.backend, sizes=args.sizes)
    with ProcessPoolExecutor(args.jobs, multiprocessing.get_context("spawn")) as pool:
        results = pool.map(run, wanted) if args.jobs > 1 else map(run, wanted)
        for call, failure in zip(wanted, results, strict=True):
            print(f"FAILED {call}: {failure}" if failure else f"ok     {call}", flush=True)
            failed += bool(failure)
    print(f"{len(wanted) - failed} of {len(wanted)} calls agree with float64 on {args.backend}.")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
