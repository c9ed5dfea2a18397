"""Check that Triton accepts every kernel that the public ops launch, with no GPU at hand.

Whether a combination of arguments compiles is settled in Triton's front end, which is quick, so the
check stops there. `bench.gpu.triton_report` takes fewer calls all the way to machine code.
"""

import argparse
import sys
from collections.abc import Sequence

import triton

from bench.gpu import CORES, calls
from bench.gpu.capture import Kernel, capture, in_parallel

_SHOWN_ERRORS = 3


def failures(kernels: Sequence[Kernel], jobs: int, to_machine_code: bool = False) -> list[str]:
    """A message for each kernel that does not compile."""

    def check(kernel: Kernel) -> None:
        kernel.compile() if to_machine_code else kernel.trace()

    return [
        f"{kernel.name} does not compile, in the call {kernel.calls[0]!r}:\n{error}"
        for kernel, (_, error) in zip(kernels, in_parallel(check, kernels, jobs), strict=True)
        if error
    ]


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="python -m bench.gpu.compile_check", description=__doc__)
    add = parser.add_argument
    add("--match", default="", help="only the calls that hold this text")
    add("--target", type=int, default=90, help="the compute capability (%(default)s)")
    add("--machine-code", action="store_true", help="run the whole compiler, which is much slower")
    add("--jobs", type=int, default=CORES, help="processes (%(default)s)")
    args = parser.parse_args(argv)
    wanted = [call for call in calls.every_form() if args.match in call]
    kernels = capture(wanted, args.target)
    if not kernels:
        parser.error(f"no call that holds {args.match!r} launches a kernel")
    found = failures(kernels, args.jobs, args.machine_code)
    for number, message in enumerate(found):
        print(message if number < _SHOWN_ERRORS else message.partition(":\n")[0])
    print(
        f"Triton {triton.__version__}, sm_{args.target}: {len(wanted)} calls launch "
        f"{len(kernels)} kernels, of which {len(found) or 'none'} fail to compile."
    )
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main())
