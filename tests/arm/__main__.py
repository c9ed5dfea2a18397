"""`python -m tests.arm ARGS` runs pytest on x86-64, with the Arm library as the `cpu` backend.

It needs Debian's packages g++-aarch64-linux-gnu and qemu-user. Only the library is emulated.
"""

import os
import runpy
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

CXX, QEMU = "aarch64-linux-gnu-g++", ["qemu-aarch64", "-L", "/usr/aarch64-linux-gnu"]
LIBRARY, SERVER = "build/arm/_cpu.so", "build/arm/server"

os.chdir(Path(__file__).parents[2])
Path(LIBRARY).parent.mkdir(parents=True, exist_ok=True)
environment = os.environ | {
    "HYPKERN_ARM_SERVER": shlex.join([*QEMU, SERVER, LIBRARY]),
    "HYPKERN_TEST_BACKENDS": "cpu",
    "ATEN_CPU_CAPABILITY": "default",  # as torch reports on Arm
}

os.environ["CXX"] = CXX
build = runpy.run_path("setup.py")
(library,) = build["cpu_libraries"](build["instruction_sets"]())
with ThreadPoolExecutor(build["job_count"]()) as pool:
    objects = pool.map(lambda source: build["object_file"](library, source), library.sources)
build["run_compiler"](library, "-shared", *objects, "-o", LIBRARY)
subprocess.run([CXX, "-std=c++17", "-fopenmp", "tests/arm/server.cpp", "-o", SERVER], check=True)

pytest = [sys.executable, "-m", "pytest", "-p", "tests.arm.plugin", *sys.argv[1:]]
sys.exit(subprocess.run(pytest, env=environment).returncode)
