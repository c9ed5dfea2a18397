"""Records the kernels that calls launch on a GPU that need not be present, and compiles them.

A stand-in for Triton's driver serves CPU tensors, so the public ops run their real host code and
Triton specialises their real arguments. Only the last two steps, compiling and launching, are cut.
"""

import contextlib
import gc
import multiprocessing
import traceback
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from typing import Any
from unittest import mock

import torch
import triton
from triton._C.libtriton import ir
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource, CompiledKernel, make_backend

import hypkern
from bench.gpu import calls


@dataclass
class Kernel:
    """One specialisation of a kernel, and the calls that launch it."""

    source: ASTSource
    target: GPUTarget
    options: dict[str, Any]
    calls: list[str] = field(default_factory=list)

    @property
    def name(self) -> str:
        return self.source.name

    def trace(self) -> None:
        """Run Triton's front end alone, which turns the Python source into its IR."""
        backend, context = make_backend(self.target), ir.context()
        options = backend.parse_options(self.options)
        ir.load_dialects(context)
        backend.load_dialects(context)
        functions, modules = backend.get_codegen_implementation(options), backend.get_module_map()
        self.source.make_ir(self.target, options, functions, modules, context)

    def compile(self) -> CompiledKernel:
        """Compile to machine code, through Triton's disk cache."""
        return triton.compile(self.source, self.target, self.options)


class _Driver:
    """What Triton and hypkern ask of a driver before a launch. It has an H100's processors."""

    def __init__(self, capability: int) -> None:
        self.capability, self.utils = capability, self

    def get_active_torch_device(self) -> torch.device:
        return torch.device("cpu")

    def get_current_device(self) -> int:
        return 0

    def get_current_stream(self, device: int) -> int:
        return 0

    def get_current_target(self) -> GPUTarget:
        return GPUTarget("cuda", self.capability, 32)

    def get_device_properties(self, device: int) -> dict[str, int]:
        return {"multiprocessor_count": 132}


class _Uncompiled:
    """Takes the place of a `CompiledKernel`. Its launch only calls `launched`."""

    function = packed_metadata = None

    def __init__(self, launched: Callable[..., None]) -> None:
        self.run = launched

    def __getitem__(self, grid: Any) -> Callable[..., None]:
        return self.run

    def launch_metadata(self, *args: Any) -> None:
        return None


@contextlib.contextmanager
def _filled_buffers() -> Iterator[None]:
    """No kernel writes its results, so fresh buffers hold values that the host can go on with."""

    def filled(allocate: Callable[..., torch.Tensor]) -> Callable[..., torch.Tensor]:
        def allocate_filled(*args: Any, **kwargs: Any) -> torch.Tensor:
            buffer = allocate(*args, **kwargs)
            buffer.detach().fill_(0.5 if buffer.is_floating_point() else 0)
            return buffer

        return allocate_filled

    with contextlib.ExitStack() as stack:
        for owner, name in [(torch, "empty"), (torch, "empty_like"), (torch.Tensor, "new_empty")]:
            stack.enter_context(mock.patch.object(owner, name, filled(getattr(owner, name))))
        yield


def capture(wanted: Iterable[str], capability: int) -> list[Kernel]:
    """The distinct kernels that the calls launch.

    A process can capture once only, as Triton and hypkern remember their device and kernels.
    """
    if triton.knobs.runtime.interpret:
        raise RuntimeError("kernels cannot be compiled while TRITON_INTERPRET is set")
    kernels: list[Kernel] = []
    launched: dict[int, Kernel] = {}

    def record(source: ASTSource, target: GPUTarget, options: dict[str, Any]) -> _Uncompiled:
        kernels.append(kernel := Kernel(source, target, options))
        return _Uncompiled(lambda *args, **kwargs: launched.update({id(kernel): kernel}))

    triton.runtime.driver.set_active(_Driver(capability))
    compiling = mock.patch.object(triton.compiler, "compile", record)
    with compiling, _filled_buffers(), hypkern.use_backend("triton"):
        for call in dict.fromkeys(wanted):
            launched.clear()
            try:
                calls.run(call, torch.device("cpu"))
            except Exception as error:
                error.add_note(f"in the call {call!r}")
                raise
            for kernel in launched.values():
                kernel.calls.append(call)
    return kernels


_work: list[Callable[[], Any]] = []


def _attempt(number: int) -> tuple[Any, str]:
    try:
        return _work[number](), ""
    except Exception as error:
        # Triton chains an error for each function on the way to the cause.
        return None, "".join(traceback.format_exception(error, limit=0))


def in_parallel[T](
    function: Callable[[Kernel], T], kernels: Sequence[Kernel], jobs: int
) -> Iterator[tuple[T | None, str]]:
    """The result or the error for each kernel. Workers inherit the kernels, which do not pickle."""
    _work[:] = [partial(function, kernel) for kernel in kernels]
    gc.freeze()  # or each worker's collector would keep walking all of torch's objects
    with ProcessPoolExecutor(jobs, multiprocessing.get_context("fork")) as pool:
        yield from pool.map(_attempt, range(len(kernels)))
