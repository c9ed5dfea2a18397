"""The decisions of setup.py, with a script in the compiler's place, and what the sdist holds."""

import os
import runpy
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest

from hypkern.backends.native import cpu_library

ROOT = Path(__file__).parents[1]
BUILD = runpy.run_path(str(ROOT / "setup.py"))
NATIVE = Path("hypkern", "backends", "native")
X86 = "__x86_64__"
AVX2 = f"{X86} __AVX2__ __FMA__ __F16C__ __BMI__ __POPCNT__"
AVX512 = f"{AVX2} __AVX512F__ __AVX512DQ__ __AVX512VL__ __AVX512BW__"

pytestmark = pytest.mark.skipif(os.name != "posix", reason="the compilers are shell scripts")


@pytest.fixture
def compiler(tmp_path, monkeypatch):
    """Work in a project of one source. The PATH is empty until this gives it a compiler."""
    (tmp_path / "csrc" / "cpu").mkdir(parents=True)
    (tmp_path / "csrc" / "cpu" / "one.cpp").write_text("first\n")
    (tmp_path / NATIVE).mkdir(parents=True)
    monkeypatch.chdir(tmp_path)
    for name in ("PATH", "CUDA_HOME"):
        monkeypatch.setenv(name, str(tmp_path))
    for name in ("CXX", "HYPKERN_INSTRUCTION_SETS", "HYPKERN_BUILD_CACHE", "HYPKERN_REQUIRE_CUDA"):
        monkeypatch.delenv(name, raising=False)

    def install(macros=AVX2, name="c++", on_native="", on_compile=""):
        (tmp_path / name).write_text(f"""#!/bin/sh
            for last; do :; done
            case "$*" in
              *-march=native*) {on_native or f"echo {macros}"};;
              *-dM*) echo {macros};;
              *-E*) read text < "$last"; echo "$text";;
              *" -c "*) {on_compile or 'echo "$*" >> compiled; : > "$last"'};;
              *-shared*) : > "$last";;
            esac""")
        (tmp_path / name).chmod(0o755)

    return install


def build(*options):
    command = [sys.executable, ROOT / "setup.py", "--quiet", "build_ext", *options]
    return subprocess.run(command, capture_output=True, text=True)


def libraries(folder=NATIVE):
    return sorted(path.stem for path in Path(folder).rglob("*.so"))


@pytest.mark.parametrize(
    ("macros", "asked", "chosen"),
    [
        (AVX512, "", "avx512 avx2"),
        (AVX2, "", "avx2"),
        (f"{AVX2} __AVX512F__", "", "avx2"),
        (f"{X86} __AVX__", "", "default"),
        (AVX2, "auto,default", "avx2 default"),
        (AVX2, "AVX512", "avx512"),
        (X86, "all", "avx512 avx2 default"),
        (AVX2, "none", ""),
        ("__aarch64__", "", "default"),
        ("__aarch64__", "all", "default"),
    ],
)
def test_the_choice_of_instruction_sets(compiler, monkeypatch, macros, asked, chosen):
    compiler(macros)
    monkeypatch.setenv("HYPKERN_INSTRUCTION_SETS", asked)
    assert BUILD["instruction_sets"]() == chosen.split()


def test_a_cross_compiler_builds_every_instruction_set(compiler):
    compiler(X86, on_native="exit 1")
    assert BUILD["instruction_sets"]() == ["avx512", "avx2", "default"]


def test_the_loader_knows_the_libraries_that_are_built():
    built = {name.upper(): library for name, (library, _) in BUILD["INSTRUCTION_SETS"].items()}
    assert built == cpu_library.LIBRARIES


@pytest.mark.parametrize("name", ["g++", "clang++"])
def test_only_gcc_gets_its_own_flags(compiler, name):
    compiler(f"{AVX2} __clang__" if name == "clang++" else AVX2, name)
    (library,) = BUILD["cpu_libraries"](["avx2"])
    assert BUILD["compiler"](library) == [name]
    assert ("-fvect-cost-model=dynamic" in library.extra_compile_args) == (name == "g++")


def test_no_source_counts_on_the_compilers_openmp():
    """The build has no -fopenmp, so such a loop would run on one thread without a word."""
    sources = [path for path in (ROOT / "csrc").rglob("*") if path.is_file()]
    assert [path for path in sources if b"pragma omp" in path.read_bytes()] == []


def test_without_a_compiler_the_build_warns(compiler):
    done = build()
    assert done.returncode == 0 and "no C++ compiler" in done.stderr


@pytest.mark.parametrize(
    ("variables", "said"),
    [
        ({}, "one.cpp:1: out of luck"),
        ({"CXX": "missing++"}, "missing++ cannot be run"),
        ({"HYPKERN_INSTRUCTION_SETS": "avx3"}, "not avx3"),
    ],
)
def test_a_failure_fails_the_build_and_says_why(compiler, monkeypatch, variables, said):
    compiler(on_compile="echo one.cpp:1: out of luck >&2; exit 1")
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    done = build()
    assert done.returncode == 1
    assert said in done.stderr and "Traceback" not in done.stderr


@pytest.mark.parametrize(("folder", "option"), [(NATIVE, "--inplace"), ("out", "--build-lib=out")])
def test_a_library_of_an_earlier_build_does_not_stay(compiler, folder, option):
    compiler(AVX512)
    assert build(option).returncode == 0 and libraries(folder) == ["_cpu_avx2", "_cpu_avx512"]
    compiler(AVX2)
    assert build(option).returncode == 0 and libraries(folder) == ["_cpu_avx2"]


def test_only_a_changed_source_is_compiled_again(compiler):
    compiler()
    (library,) = BUILD["cpu_libraries"](["avx2"])
    (source,) = library.sources
    for text, count in [("first", 1), ("first", 1), ("second", 2)]:
        Path(source).write_text(f"{text}\n")
        BUILD["object_file"](library, source)
        assert len(Path("compiled").read_text().splitlines()) == count


def test_the_sdist_holds_every_source(tmp_path):
    folders, junk = ("csrc", "hypkern", "phgr"), shutil.ignore_patterns("*.so", "__pycache__")
    for name in folders:
        shutil.copytree(ROOT / name, tmp_path / name, ignore=junk)
    for name in ("setup.py", "pyproject.toml", "MANIFEST.in", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, tmp_path)
    sources = {path.relative_to(tmp_path) for path in tmp_path.rglob("*") if path.is_file()}
    subprocess.run([sys.executable, "setup.py", "--quiet", "sdist"], cwd=tmp_path, check=True)
    (sdist,) = (tmp_path / "dist").iterdir()
    with tarfile.open(sdist) as archive:
        assert sources - {Path(*Path(name).parts[1:]) for name in archive.getnames()} == set()
