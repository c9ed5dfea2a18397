"""Builds csrc/cuda against the stand-in header, and runs pytest on the result."""

import hashlib
import os
import subprocess
import sys
from pathlib import Path

from filelock import FileLock

HERE = Path(__file__).parent
ROOT = HERE.parents[1]
CACHE = ROOT / "build" / "emulator"
COMPILER = ["g++", "-std=c++17", "-fPIC", "-ffp-contract=off", "-fcf-protection=none", f"-I{HERE}"]
# The stack is left unguarded, as the sanitizer does not know the fibres' stacks.
SANITIZERS = ["-fsanitize=address,alignment", "-fno-sanitize-recover", "--param=asan-stack=0"]
KERNEL_FLAGS = ["-O0", "-fvisibility-inlines-hidden", "-DHK_LAMBDA=", *SANITIZERS]


def _output(*command):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout


def _cached(name, content, command):
    """The output of a compiler command, which is kept under a name made from `content`."""
    target = CACHE / f"{hashlib.sha256(content).hexdigest()[:16]}-{name}"
    with FileLock(f"{target}.lock"):
        if not target.exists():
            subprocess.run([*command, "-o", f"{target}.partial"], check=True)
            os.replace(f"{target}.partial", target)
    return str(target)


def _compile(source, flags):
    command = [*COMPILER, *flags, "-x", "c++"]
    content = " ".join(command).encode() + _output(*command, "-E", "-P", source)
    return _cached(f"{source.stem}.o", content, [*command, "-c", source])


def build(csrc=ROOT / "csrc"):
    """The path of the emulated library for the sources in `csrc`."""
    CACHE.mkdir(parents=True, exist_ok=True)
    objects = [_compile(source, KERNEL_FLAGS) for source in sorted(csrc.glob("cuda/*.cu"))]
    objects.append(_compile(HERE / "warps.cpp", ["-O2"]))
    link = [*COMPILER, *SANITIZERS, "-shared", "-Wl,-Bsymbolic", *objects]
    return _cached("cuda.so", " ".join(link).encode(), link)


def run_pytest(library, *args, **options):
    """Run pytest in a process whose `cuda` backend is `library`. `options` go to `subprocess`."""
    # The sanitizer must be loaded first, and must find the C++ runtime to let exceptions pass.
    runtimes = (_output("g++", f"-print-file-name={name}.so") for name in ("libasan", "libstdc++"))
    environment = os.environ | {
        "LD_PRELOAD": " ".join(path.decode().strip() for path in runtimes),
        "ASAN_OPTIONS": "detect_leaks=0:quarantine_size_mb=4:malloc_context_size=0:"
        "alloc_dealloc_mismatch=0:allocator_may_return_null=1",
        "CUDA_VISIBLE_DEVICES": "",
        "HYPKERN_TEST_BACKENDS": "cuda",
        "HYPKERN_EMULATED_LIBRARY": library,
    }
    # Captured by file descriptor, a sanitizer's report would be lost with the process.
    pytest = ["pytest", "-p", "tests.emulator.plugin", "-p", "no:cacheprovider", "--capture=sys"]
    command = [sys.executable, "-m", *pytest, *args]
    return subprocess.run(command, cwd=ROOT, env=environment, text=True, **options)
