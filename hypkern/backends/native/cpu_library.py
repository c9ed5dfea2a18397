"""Picks the CPU library that suits this processor, and hands it torch's threads."""

import ctypes
import importlib.util
import warnings
from typing import Any

import torch

from hypkern import torch_private
from hypkern.backends.native.library import Library, locate

# The library for each instruction set, by torch's name for it, from the widest to the narrowest.
LIBRARIES = {"AVX512": "_cpu_avx512", "AVX2": "_cpu_avx2", "DEFAULT": "_cpu"}
# The fields of an `hk_openmp`.
_OPENMP = ("GOMP_parallel", "omp_get_thread_num", "omp_get_num_threads")


def is_built(instruction_set: str) -> bool:
    return importlib.util.find_spec(f"{__package__}.{LIBRARIES[instruction_set]}") is not None


def usable_instruction_sets() -> list[str]:
    """Widest first. torch has probed the processor, and obeys ATEN_CPU_CAPABILITY.

    Off x86-64 it may report a name such as "SVE256". The baseline library serves there.
    """
    names, widest = list(LIBRARIES), torch.backends.cpu.get_cpu_capability()
    return names[names.index(widest if widest in names else "DEFAULT") :]


def widest_built() -> str:
    usable = usable_instruction_sets()
    built = [name for name in LIBRARIES if is_built(name)]
    if built and not set(built) & set(usable):
        raise ImportError(
            f"its library was built for {' and '.join(built)}, which torch does not use here; "
            "reinstall on this machine, or with HYPKERN_INSTRUCTION_SETS=all"
        )
    return locate(LIBRARIES[next((name for name in usable if name in built), "DEFAULT")])


def _torch_openmp() -> Any:
    """An `hk_openmp` for the runtime that torch calls, or None.

    The search goes as the dynamic linker's does for torch: the whole process first, where a
    preloaded runtime wins, and then torch's own dependencies.
    """
    for path in (None, torch_private.extension_path):
        try:
            scope = ctypes.CDLL(path)
            found = [ctypes.cast(getattr(scope, name), ctypes.c_void_p) for name in _OPENMP]
        except (AttributeError, OSError, TypeError):
            continue
        return (ctypes.c_void_p * len(found))(*found)
    return None


def load() -> Library:
    """The widest library that was built and that this processor can run."""
    path, openmp = widest_built(), _torch_openmp()
    if openmp is None:
        if torch.get_num_threads() > 1:
            message = "hypkern's cpu backend runs on one thread, as it found no OpenMP in torch"
            warnings.warn(message, stacklevel=2)
        return Library(path, lambda: 1)
    library = Library(path, torch.get_num_threads)
    library.declare("hk_use_openmp", ctypes.c_void_p, returns=None)(openmp)
    return library
