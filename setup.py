"""Builds the C libraries in csrc/. They use neither Python's headers nor torch's.

Without a C++ compiler hypkern installs all the same, and runs on PyTorch. With one, a CPU library
that does not build fails the install. docs/install.md lists the environment variables.
"""

import functools
import hashlib
import os
import re
import shlex
import shutil
import subprocess
import sys
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from importlib.machinery import EXTENSION_SUFFIXES
from pathlib import Path

from setuptools import Distribution, Extension, setup
from setuptools.command.bdist_wheel import bdist_wheel
from setuptools.command.build_ext import build_ext
from setuptools.errors import CompileError, OptionError

PACKAGE = "hypkern.backends.native"
FLAGS = ["-std=c++17", "-O2", "-ftree-vectorize", "-fPIC", "-fvisibility=hidden"]
FLAGS += ["-ffp-contract=fast", "-fno-math-errno", "-fno-trapping-math"]
GCC_FLAGS = ["-fvect-cost-model=dynamic", "-Wno-psabi"]
AVX2 = ["-mavx2", "-mfma", "-mf16c", "-mbmi", "-mpopcnt"]
AVX512 = [*AVX2, "-mavx512f", "-mavx512dq", "-mavx512vl", "-mavx512bw"]
# The library and the flags for each instruction set, by its name in ATEN_CPU_CAPABILITY.
INSTRUCTION_SETS: dict[str, tuple[str, list[str]]] = {
    "avx512": ("_cpu_avx512", AVX512),
    "avx2": ("_cpu_avx2", AVX2),
    "default": ("_cpu", []),
}
NVCC = shutil.which("nvcc") or shutil.which(
    "nvcc", path=os.path.join(os.environ.get("CUDA_HOME", "/usr/local/cuda"), "bin")
)
# csrc/cuda/device.h says why multiply-adds are off.
CUDA_FLAGS = ["-std=c++17", "-O2", "-fmad=false", "-Xcompiler=-fPIC,-fvisibility=hidden"]
PORTABLE_TARGET = "-gencode=arch=compute_75,code=compute_75"


def warn(message: str) -> None:
    print(f"warning: {message}", file=sys.stderr)


def without_cuda(reason: str) -> None:
    """Say that the CUDA library is left out, or fail if it is required."""
    if os.environ.get("HYPKERN_REQUIRE_CUDA", "0") not in ("", "0"):
        raise CompileError(f"HYPKERN_REQUIRE_CUDA is set, but {reason}")
    warn(f"the cuda backend is left out, as {reason}")


def files(*patterns: str) -> list[str]:
    return sorted(path.as_posix() for pattern in patterns for path in Path("csrc").glob(pattern))


def words_from(*command: str) -> list[str]:
    try:
        return subprocess.run(command, check=True, capture_output=True, text=True).stdout.split()
    except (OSError, subprocess.CalledProcessError):
        return []


def cxx() -> list[str]:
    """The C++ compiler's command, or an empty list if there is none.

    On Windows only one that CXX names is tried, as torch's compiler there lacks vector extensions.
    """
    if named := os.environ.get("CXX", "").strip():
        return shlex.split(named, posix=os.name == "posix")
    usual = ("c++", "g++", "clang++") if os.name == "posix" else ()
    return [name for name in usual if shutil.which(name)][:1]


def macros(*flags: str) -> set[str]:
    """What the compiler defines, which tells its make and its target. Empty if it fails."""
    return set(words_from(*cxx(), *flags, "-dM", "-E", "-x", "c++", os.devnull))


def useful_instruction_sets() -> set[str]:
    """Those that this machine runs fastest. AVX2 joins AVX-512, as installs are often copied."""
    native = macros("-march=native")

    def has(flags: list[str]) -> bool:
        return all(f"__{flag.removeprefix('-m').upper()}__" in native for flag in flags)

    if not native:
        return set(INSTRUCTION_SETS)
    return {"avx512", "avx2"} if has(AVX512) else {"avx2"} if has(AVX2) else {"default"}


def instruction_sets() -> list[str]:
    """Those that HYPKERN_INSTRUCTION_SETS asks for, and that the compiler's target has."""
    asked = os.environ.get("HYPKERN_INSTRUCTION_SETS", "").lower().replace(",", " ").split()
    allowed = ["auto", "all", "none", *INSTRUCTION_SETS]
    if unknown := [name for name in asked if name not in allowed]:
        raise OptionError(f"HYPKERN_INSTRUCTION_SETS takes {', '.join(allowed)}, not {unknown[0]}")
    wanted = set(asked or ["auto"]) - {"none"}
    if not wanted or not cxx():
        return []
    if "__x86_64__" not in macros():
        return ["default"]
    if "auto" in wanted:
        wanted |= useful_instruction_sets()
    return [name for name in INSTRUCTION_SETS if wanted & {name, "all"}]


def cpu_libraries(names: Iterable[str] = INSTRUCTION_SETS) -> list[Extension]:
    """One for each of these instruction sets; the backend picks one when it is first used."""
    flags = FLAGS if "__clang__" in macros() else [*FLAGS, *GCC_FLAGS]
    return [
        Extension(
            f"{PACKAGE}.{library}",
            files("generated/*.cpp", "cpu/*.cpp"),
            depends=files("*.h", "cpu/*.h", "generated/*.h"),
            extra_compile_args=[*flags, *own_flags],
        )
        for library, own_flags in (INSTRUCTION_SETS[name] for name in names)
    ]


def cuda_targets(nvcc: str) -> list[str]:
    """Those of TORCH_CUDA_ARCH_LIST, else the local cards, else PTX for any card from sm_75.

    That PTX also takes the place of a target that nvcc does not know, which would fail the build.
    """
    wanted = os.environ.get("TORCH_CUDA_ARCH_LIST", "").replace(";", " ").split()
    if not wanted:
        cards = words_from("nvidia-smi", "--query-gpu=compute_cap", "--format=csv,noheader")
        wanted = [f"{card}+PTX" for card in cards]
    known, targets = words_from(nvcc, "--list-gpu-arch"), set()
    for each in dict.fromkeys(wanted):
        found = re.fullmatch(r"(\d+)([af]?)(\+PTX)?", each.replace(".", ""))
        if not found or f"compute_{found[1]}" not in known:
            warn(f"nvcc does not know the architecture {each}; PTX for sm_75 takes its place")
            targets.add(PORTABLE_TARGET)
            continue
        number = found[1] + found[2]
        for code in ("sm", "compute") if found[3] else ("sm",):
            targets.add(f"-gencode=arch=compute_{number},code={code}_{number}")
    return sorted(targets) or [PORTABLE_TARGET]


def cuda_libraries() -> list[Extension]:
    if NVCC is None or sys.platform != "linux":
        return []
    host = [f"-ccbin={path}" for path in [os.environ.get("CUDAHOSTCXX")] if path]
    return [
        Extension(
            f"{PACKAGE}._cuda",
            files("cuda/*.cu"),
            depends=files("*.h", "cuda/*.h", "generated/*.h"),
            extra_compile_args=[*CUDA_FLAGS, *host, *cuda_targets(NVCC)],
            language="cuda",
        )
    ]


def compiler(library: Extension) -> list[str]:
    return [NVCC] if NVCC and library.language == "cuda" else cxx()


@functools.cache
def version_of(*command: str) -> list[str]:
    return words_from(*command, "--version")


def run_compiler(library: Extension, *args: str) -> bytes:
    """What it prints. A failure raises an error with the command and the compiler's own words."""
    command = [*compiler(library), *library.extra_compile_args, *args]
    try:
        done = subprocess.run(command, capture_output=True)
    except OSError as error:
        raise CompileError(f"{command[0]} cannot be run: {error.strerror}") from None
    messages = done.stderr.decode(errors="replace")
    if done.returncode:
        raise CompileError(
            f"{shlex.join(command)}\nended with status {done.returncode}:\n{messages}"
        )
    sys.stderr.write(messages)
    return done.stdout


def source_text(library: Extension, source: str) -> bytes:
    """All that an object file is compiled from. nvcc cannot preprocess for several targets."""
    if library.language == "cuda":
        return b"".join(Path(path).read_bytes() for path in (source, *library.depends))
    return b"\n".join(filter(None, run_compiler(library, "-E", "-P", source).splitlines()))


def object_file(library: Extension, source: str) -> str:
    """Compile `source`. The result is named by all that it depends on, and so is reused."""
    how = [*compiler(library), *version_of(*compiler(library)), *library.extra_compile_args]
    digest = hashlib.sha256(" ".join(how).encode() + source_text(library, source)).hexdigest()
    cache = Path(os.environ.get("HYPKERN_BUILD_CACHE") or "build/objects")
    target = cache / f"{Path(source).stem}-{digest[:16]}.o"
    if not target.exists():
        cache.mkdir(parents=True, exist_ok=True)
        partial = target.with_suffix(f".{os.getpid()}")
        run_compiler(library, "-c", source, "-o", str(partial))
        partial.replace(target)
    return str(target)


def job_count() -> int:
    """MAX_JOBS, as in torch's builds, or else the cores that this process may use."""
    if asked := os.environ.get("MAX_JOBS"):
        if not asked.isdecimal() or not int(asked):
            raise OptionError(f"MAX_JOBS must be a positive integer, not {asked}")
        return int(asked)
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(cores or 1, 16)


class BuildLibraries(build_ext):
    """Compiles all sources of all libraries side by side, each with its library's own flags."""

    def get_ext_filename(self, fullname: str) -> str:
        return os.path.join(*fullname.split(".")) + EXTENSION_SUFFIXES[-1]  # names no Python

    def run(self) -> None:
        chosen = instruction_sets()
        if not chosen:
            cause = "HYPKERN_INSTRUCTION_SETS is none" if cxx() else "no C++ compiler was found"
            warn(f"the cpu backend is left out, as {cause}; hypkern will run its slow path")
        if not any(library.language == "cuda" for library in self.extensions):
            without_cuda("it needs Linux, and nvcc on the PATH or under CUDA_HOME")
        # A library that an earlier build left would be loaded, however old its sources.
        for name in INSTRUCTION_SETS.keys() - chosen:
            stale = self.get_ext_filename(f"{PACKAGE}.{INSTRUCTION_SETS[name][0]}")
            Path("." if self.inplace else self.build_lib, stale).unlink(missing_ok=True)
        super().run()

    def build_extensions(self) -> None:
        pool = ThreadPoolExecutor(job_count())
        try:
            jobs = [
                [pool.submit(object_file, library, source) for source in library.sources]
                for library in self.extensions
            ]
            for library, objects in zip(list(self.extensions), jobs, strict=True):
                target = Path(self.get_ext_fullpath(library.name))
                target.parent.mkdir(parents=True, exist_ok=True)
                try:
                    linked = [job.result() for job in objects]
                    run_compiler(library, "-shared", *linked, "-o", str(target))
                except CompileError as error:
                    self._failed(library, error)
        finally:
            pool.shutdown(cancel_futures=True)

    def _failed(self, library: Extension, error: Exception) -> None:
        if library.language != "cuda":
            raise CompileError(
                f"hypkern's CPU library did not build.\n{error}\n"
                "It needs GCC or Clang with C++17; CXX names another compiler. To install without "
                "the library, on the slow path, set HYPKERN_INSTRUCTION_SETS=none."
            ) from None
        without_cuda(f"nvcc failed: {error}")
        self.extensions.remove(library)


class WithBuildStep(Distribution):
    def has_ext_modules(self) -> bool:
        return True  # even with no library, so that the build says why


class WheelForAnyPython(bdist_wheel):
    def get_tag(self) -> tuple[str, str, str]:
        return "py3", "none", super().get_tag()[2]


if __name__ == "__main__":
    try:
        libraries = [*cuda_libraries(), *cpu_libraries(instruction_sets())]
    except OptionError as error:
        sys.exit(f"error: {error}")
    setup(
        distclass=WithBuildStep,
        ext_modules=libraries,
        cmdclass={"build_ext": BuildLibraries, "bdist_wheel": WheelForAnyPython},
    )
