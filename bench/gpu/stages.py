"""The runs of `make gpu-check`, each a list of stages with the most valuable first."""

import os
import shutil
import sys
from pathlib import Path
from typing import NamedTuple

from bench.gpu import CORES

GPU_BACKENDS = ("triton", "cuda")
DTYPES = ("float32", "bfloat16")

_TARGETS = "--shape 4096x1000000x64 --peer chunked euclidean"
_TARGET_OPS = ("score", "cross_entropy", "topk")
_SIZES = "--size small medium large serving"
_BENCHMARKS = {
    "bench-rows": [f"rows {_SIZES}"],
    "bench-catalogue": [f"{op} {_SIZES}" for op in ("cross_entropy", "topk rank nearest")],
    "bench-scores": [f"score cdist score_at {_SIZES}"],
    "bench-layers": ["layers --size medium", "layers --size small"],
}
# Triton compiles a kernel for nearly every case, so its tests take several runs.
_TRITON_TESTS = {
    "tests-accuracy": ["tests/ops/test_accuracy.py", "tests/ops/test_rim.py"],
    "tests-layouts": ["tests/ops/test_layouts.py", "tests/kernels/test_triton_tiles.py"],
    "tests-loss": ["tests/ops/test_cross_entropy.py", "tests/ops/test_score.py"],
    "tests-retrieval": ["tests/ops/test_retrieval.py"],
    "tests-layers": ["tests/layers"],
}


class Command(NamedTuple):
    arguments: list[str]
    environment: dict[str, str]


# Commands that run one after another, and stop at a failure.
Task = list[Command]


class Stage(NamedTuple):
    """Tasks that run side by side, by name. A stage that takes timings has only one."""

    seconds: float  # a guess, which sets its share of the run's time
    tasks: dict[str, Task]


def _python(*arguments: object, **environment: str) -> Command:
    return Command([sys.executable, *map(str, arguments)], environment)


def _module(name: str, options: str, out: Path | None = None, **environment: str) -> Command:
    return _python("-m", name, *options.split(), *(("--out", out) if out else ()), **environment)


def _bench(backend: str, options: str, out: Path) -> Command:
    return _module("bench", f"--op {options}", out / "ops.csv", HYPKERN_BACKEND=backend)


def _smoke(backend: str, options: str = "") -> Command:
    return _module("bench.gpu.smoke", f"{backend} {options}", OMP_NUM_THREADS="1")


def _memory(backend: str, out: Path, options: str = "") -> Command:
    return _module("bench.scale", f"memory {options}", out / "scale.csv", HYPKERN_BACKEND=backend)


def _train(options: str, out: Path) -> Command:
    return _module("bench.gpu.train", options, out / "training.jsonl")


def _step(options: str, out: Path) -> Command:
    return _module("bench.gpu.step", options, out)


def _pytest(backend: str, *arguments: str, workers: int = min(CORES, 12)) -> Command:
    options = ("-q", "--tb=short", "--maxfail=20", "-p", "no:cacheprovider", f"-n{workers}")
    environment = {"HYPKERN_TEST_BACKENDS": backend, "OMP_NUM_THREADS": "1"}
    return _python("-m", "pytest", *options, *arguments, **environment)


def _build(require_cuda: bool = True) -> Task:
    required = {"HYPKERN_REQUIRE_CUDA": str(int(require_cuda))}
    build = _python("setup.py", "--quiet", "build_ext", "--inplace", **required)
    return [build, _python("-m", "hypkern")]


def _sanitized(command: Command, tool: str) -> Command:
    home = Path(os.environ.get("CUDA_HOME", "/usr/local/cuda"), "bin", "compute-sanitizer")
    prefix = [shutil.which(home.name) or str(home), f"--tool={tool}", "--error-exitcode=1"]
    prefix += ["--target-processes=all", "--report-api-errors=no"]
    # torch's allocator hands out parts of large blocks, within which an overrun would pass.
    environment = command.environment | {"PYTORCH_NO_CUDA_MEMORY_CACHING": "1"}
    return Command([*prefix, *command.arguments], environment)


def _alone(seconds: float, name: str, *commands: Command) -> Stage:
    return Stage(seconds, {name: list(commands)})


def _main_run(out: Path) -> list[Stage]:
    """Nearly all compiling is done in the first stage, where it has all the cores."""
    first = {"build": _build(), "smoke-triton": [_smoke("triton")]}
    first["compile-phgr"] = [_step("eager --steps 1", Path(os.devnull))]
    for op in _TARGET_OPS:
        for dtype in DTYPES:
            # Two score matrices with their gradients would not fit the card, so they take turns.
            task = first.setdefault(
                "compile-score" if op == "score" else f"compile-{op}-{dtype}", []
            )
            task.append(_bench("triton", f"{op} {_TARGETS} --dtype {dtype} --warm", out))
    targets = f"{' '.join(_TARGET_OPS)} {_TARGETS} --dtype"
    memcheck = {x: _sanitized(_smoke(x, "--jobs 4"), "memcheck") for x in GPU_BACKENDS}
    return [
        Stage(130, first),
        _alone(25, "smoke-cuda", _smoke("cuda", "--jobs 4")),
        *(
            _alone(45, f"targets-{backend}-{dtype}", _bench(backend, f"{targets} {dtype}", out))
            for backend in GPU_BACKENDS
            for dtype in DTYPES
        ),
        _alone(45, "memory-triton", _memory("triton", out)),
        _alone(20, "memory-cuda", _memory("cuda", out)),
        _alone(20, "phgr-step", _step("eager captured", out / "step.jsonl")),
        _alone(50, "phgr", _train("--precision fp32", out)),
        Stage(70, {f"memcheck-{backend}": [each] for backend, each in memcheck.items()}),
    ]


def _tile_run(out: Path) -> list[Stage]:
    def sweep(dtype: str, options: str, path: Path) -> Command:
        return _module("bench.gpu.sweep", f"--dtype {dtype} {options}", path)

    # Sweeping a small shape, a few jobs to a process, fills Triton's cache.
    parts = max(CORES // len(DTYPES), 1)
    small = "--backend triton --shape 512x65536x64 --seconds 0"
    compiling = {
        f"compile-tiles-{dtype}-{n}": [
            sweep(dtype, f"{small} --part {n} {parts}", Path(os.devnull))
        ]
        for dtype in DTYPES
        for n in range(parts)
    }
    timed = [_alone(180, f"tiles-{x}", sweep(x, "", out / "tiles.csv")) for x in DTYPES]
    return [Stage(150, {"build": _build()} | compiling), *timed]


def _test_runs() -> dict[str, list[Stage]]:
    build = Stage(60, {"build": _build()})
    own = [path for paths in _TRITON_TESTS.values() for path in paths if "tests/ops/" in path]
    groups = _TRITON_TESTS | {"tests-others": ["tests/ops", *(f"--ignore={x}" for x in own)]}
    found = {x: [build, _alone(480, x, _pytest("triton", *paths))] for x, paths in groups.items()}
    found["tests-cuda"] = [
        build,
        _alone(480, "tests-cuda", _pytest("cuda", "tests/ops", "tests/layers")),
    ]
    racecheck = _sanitized(_smoke("triton", "--match poincare_ --jobs 8"), "racecheck")
    found["tests-device"] = [
        build,
        # The large cases each take much of a card's memory, so they run one at a time.
        *(_alone(150, f"device-{x}", _pytest(x, "tests/gpu", workers=0)) for x in GPU_BACKENDS),
        _alone(180, "racecheck", racecheck),
    ]
    return found


def _benchmark_run(name: str, backend: str, parts: list[str], out: Path) -> list[Stage]:
    compiling = {"build": _build()}
    for n, options in enumerate(parts if backend == "triton" else []):
        compiling[f"compile-{name}-{n}"] = [_bench(backend, f"{options} --warm", out)]
    timed = [_bench(backend, options, out) for options in parts]
    return [Stage(120, compiling), _alone(420, name, *timed)]


def _rehearsal(out: Path) -> list[Stage]:
    """One command of each kind, on the CPU and at a toy size."""
    toy = "cross_entropy --size toy --seconds 0 --pass forward --peer eager"
    tiles = "--backend triton --job softmax --shape 4x40x4 --most 2 --seconds 0"
    tasks = {
        "smoke": [_smoke("cpu", "--jobs 2")],
        "targets": [_bench("cpu", toy, out)],
        "memory": [_memory("cpu", out, "--shape 8x200x4")],
        "phgr": [_train("--precision bf16 --items 50 --users 60", out)],
        "tiles": [_module("bench.gpu.sweep", tiles, out / "tiles.csv", TRITON_INTERPRET="1")],
    }
    return [Stage(240, {"build": _build(require_cuda=False)}), Stage(300, tasks)]


def runs(out: Path, log: Path | None = None) -> dict[str, list[Stage]]:
    """The stages of each run. They write their results into `out`; `log` is for phgr to learn."""
    compiled = _step("eager compiled compiled-captured", out / "step.jsonl")
    training = [
        _alone(60, "phgr-bf16", _train("--precision bf16", out)),
        _alone(180, "phgr-compiled", compiled),
    ]
    if log:
        command = _python("-m", "bench.gpu.train", "--log", log, "--out", out / "training.jsonl")
        training.insert(0, _alone(240, "phgr-log", command))
    return {
        "main": _main_run(out),
        "training": [Stage(60, {"build": _build()}), *training],
        "tiles": _tile_run(out),
        **_test_runs(),
        **{name: _benchmark_run(name, "triton", parts, out) for name, parts in _BENCHMARKS.items()},
        "bench-cuda": _benchmark_run(
            "bench-cuda", "cuda", ["rows catalogue --size medium --peer"], out
        ),
        "rehearsal": _rehearsal(out),
    }
