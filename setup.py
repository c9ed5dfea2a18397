"""Builds the C libraries in csrc/. They use neither Python's headers nor torch's.

Every library is optional: without a compiler hypkern installs all the same, and runs on PyTorch.
"""

import hashlib
import os
import platform
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from importlib.machinery import EXTENSION_SUFFIXES
from pathlib import Path

from setuptools import Extension, setup
from setuptools.command.bdist_wheel import bdist_wheel
from setuptools.command.build_ext import build_ext

PACKAGE = "hypkern.backends.native"
CXX = shlex.split(os.environ.get("CXX", "c++"))
FLAGS = ["-std=c++17", "-O2", "-ftree-vectorize", "-fPIC", "-fvisibility=hidden"]
FLAGS += ["-ffp-contract=fast", "-fno-math-errno", "-fno-trapping-math"]
FLAGS += ["-fopenmp", "-fvect-cost-model=dynamic"] if sys.platform == "linux" else []
AVX2 = ["-mavx2", "-mfma", "-mf16c", "-mbmi"]
AVX512 = [*AVX2, "-mavx512f", "-mavx512dq", "-mavx512vl", "-mavx512bw"]


def files(*patterns: str) -> list[str]:
    return sorted(path.as_posix() for pattern in patterns for path in Path("csrc").glob(pattern))


def cpu_libraries() -> list[Extension]:
    """One for each instruction set; the backend picks among them when it is first used."""
    targets = {"_cpu": []}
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


class BuildLibraries(build_ext):
    """Compiles all sources of all libraries side by side, each with its library's own flags."""

    def get_ext_filename(self, fullname: str) -> str:
        return os.path.join(*fullname.split(".")) + EXTENSION_SUFFIXES[-1]  # names no Python

    def build_extensions(self) -> None:
        with ThreadPoolExecutor(min(os.cpu_count() or 1, 8)) as pool:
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
                    self.warn(f"{library.name} is left out: {error}")
                    self.extensions.remove(library)

    def _run(self, library: Extension, *args: str) -> None:
        subprocess.run([*CXX, *library.extra_compile_args, *args], check=True)

    def _compile(self, library: Extension, source: str) -> str:
        """The object file for `source`. It is named by its preprocessed text, and so is reused."""
        command = [*CXX, *library.extra_compile_args]
        text = subprocess.run([*command, "-E", "-P", source], check=True, stdout=subprocess.PIPE)
        digest = hashlib.sha256(" ".join(command).encode() + text.stdout).hexdigest()[:16]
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


setup(
    ext_modules=cpu_libraries(),
    cmdclass={"build_ext": BuildLibraries, "bdist_wheel": WheelForAnyPython},
)
