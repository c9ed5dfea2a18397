"""Builds the C libraries in csrc/. They use neither Python's headers nor torch's.

Every library is optional: without a compiler hypkern installs all the same, and runs on PyTorch.
With HYPKERN_REQUIRE_CUDA=1, a build that cannot make the CUDA library fails.
"""

import hashlib
import os
import platform
import re
import shlex
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from importlib.machinery import EXTENSION_SUFFIXES
from pathlib import Path

from setuptools import Extension, setup
from setuptools.command.bdist_wheel import bdist_wheel
from setuptools.command.build_ext import build_ext
from setuptools.errors import CompileError

PACKAGE = "hypkern.backends.native"
CXX = shlex.split(os.environ.get("CXX", "c++"))
FLAGS = ["-std=c++17", "-O2", "-ftree-vectorize", "-fPIC", "-fvisibility=hidden"]
FLAGS += ["-ffp-contract=fast", "-fno-math-errno", "-fno-trapping-math"]
FLAGS += ["-fopenmp", "-fvect-cost-model=dynamic"] if sys.platform == "linux" else []
AVX2 = ["-mavx2", "-mfma", "-mf16c", "-mbmi", "-mpopcnt"]
AVX512 = [*AVX2, "-mavx512f", "-mavx512dq", "-mavx512vl", "-mavx512bw"]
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


def cpu_libraries() -> list[Extension]:
    """One for each instruction set; the backend picks among them when it is first used."""
    targets: dict[str, list[str]] = {"_cpu": []}
    if platform.machine() in ("x86_64", "AMD64"):
        targets = {"_cpu_avx512": AVX512, "_cpu_avx2": AVX2, **targets}
    headers = files("*.h", "cpu/*.h", "generated/*.h")
    return [
        Extension(
            f"{PACKAGE}.{name}",
            files("cpu/*.cpp"),
            depends=headers,
            extra_compile_args=[*FLAGS, *flags],
        )
        for name, flags in targets.items()
    ]


def words_from(*command: str) -> list[str]:
    try:
        return subprocess.run(command, check=True, capture_output=True, text=True).stdout.split()
    except (OSError, subprocess.CalledProcessError):
        return []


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
    return [
        Extension(
            f"{PACKAGE}._cuda",
            files("cuda/*.cu"),
            depends=files("*.h", "cuda/*.h", "generated/*.h"),
            extra_compile_args=[*CUDA_FLAGS, *cuda_targets(NVCC)],
            language="cuda",
        )
    ]


def compiler(library: Extension) -> list[str]:
    return [*([NVCC] if NVCC and library.language == "cuda" else CXX), *library.extra_compile_args]


def source_text(library: Extension, source: str) -> bytes:
    """All that an object file is compiled from. nvcc cannot preprocess for several targets."""
    if library.language == "cuda":
        return b"".join(Path(path).read_bytes() for path in (source, *library.depends))
    command = [*compiler(library), "-E", "-P", source]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout


class BuildLibraries(build_ext):
    """Compiles all sources of all libraries side by side, each with its library's own flags."""

    def get_ext_filename(self, fullname: str) -> str:
        return os.path.join(*fullname.split(".")) + EXTENSION_SUFFIXES[-1]  # names no Python

    def build_extensions(self) -> None:
        if not any(library.language == "cuda" for library in self.extensions):
            without_cuda("it needs Linux, and nvcc on the PATH or under CUDA_HOME")
        with ThreadPoolExecutor(min(os.cpu_count() or 1, 16)) as pool:
            jobs = [
                [pool.submit(self._compile, library, source) for source in library.sources]
                for library in self.extensions
            ]
            for library, objects in zip(list(self.extensions), jobs, strict=True):
                target = Path(self.get_ext_fullpath(library.name))
                target.parent.mkdir(parents=True, exist_ok=True)
                try:
                    linked = [job.result() for job in objects]
                    self._run(library, "-shared", *linked, "-o", str(target))
                except (OSError, subprocess.CalledProcessError) as error:
                    if library.language == "cuda":
                        without_cuda(f"nvcc failed: {error}")
                    else:
                        warn(f"{library.name} is left out: {error}")
                    self.extensions.remove(library)

    def _run(self, library: Extension, *args: str) -> None:
        subprocess.run([*compiler(library), *args], check=True)

    def _compile(self, library: Extension, source: str) -> str:
        """The object file for `source`. It is named by its text, and so is reused."""
        text = " ".join(compiler(library)).encode() + source_text(library, source)
        digest = hashlib.sha256(text).hexdigest()[:16]
        target = Path("build", "objects", f"{Path(source).stem}-{digest}.o")
        if not target.exists():
            target.parent.mkdir(parents=True, exist_ok=True)
            partial = target.with_suffix(f".{os.getpid()}")
            self._run(library, "-c", source, "-o", str(partial))
            partial.replace(target)
        return str(target)


class WheelForAnyPython(bdist_wheel):
    def get_tag(self) -> tuple[str, str, str]:
        return "py3", "none", super().get_tag()[2]


if __name__ == "__main__":
    setup(
        ext_modules=[*cuda_libraries(), *cpu_libraries()],
        cmdclass={"build_ext": BuildLibraries, "bdist_wheel": WheelForAnyPython},
    )
