"""The stages of `make gpu-check`. A rehearsal runs one command of each kind, at a toy size."""

import os
import shutil
import sys
from pathlib import Path
from typing import NamedTuple

GPU_BACKENDS = ("triton", "cuda")

# Triton compiles a kernel for nearly every case, so its tests are spread over several stages.
_TESTS = {
    "accuracy": ["tests/ops/test_accuracy.py", "tests/ops/test_rim.py"],
    "layouts": ["tests/ops/test_layouts.py"],
    "loss": ["tests/ops/test_cross_entropy.py", "tests/ops/test_score.py"],
    "retrieval": ["tests/ops/test_retrieval.py"],
    "device": ["tests/gpu"],
    "layers": ["tests/layers"],
}
_SANITIZED = [
    "tests/ops/test_layouts.py::test_row_op_across_blocks",
    "tests/ops/test_layouts.py::test_strides_on_every_backend",
    "tests/ops/test_retrieval.py::test_more_than_one_tile_on_every_backend",
    "tests/ops/test_retrieval.py::test_duplicates_tie_wherever_they_stand",
]

_SIZES = "--size small medium large serving"
_TARGETS = "score cross_entropy topk --shape 4096x1000000x64 --peer chunked euclidean"
_BENCHMARKS = {
    "bench-maps": f"mobius_add mobius_matvec expmap logmap expmap0 logmap0 {_SIZES}",
    "bench-distances": f"dist dist2 dist0 poincare_inner project {_SIZES}",
    "bench-scores": f"score cdist score_at {_SIZES}",
    "bench-loss": f"cross_entropy {_SIZES}",
    "bench-retrieval": f"topk rank nearest {_SIZES}",
    "bench-small-blocks": "blocks --size small",
    "bench-medium-blocks": "blocks --size medium",
    "bench-fallback": "rows catalogue --size medium --peer",
    "targets-float32": f"{_TARGETS} --dtype float32",
    "targets-bfloat16": f"{_TARGETS} --dtype bfloat16",
}
_TOY_BENCHMARK = "mobius_add topk --size toy --seconds 0 --peer eager --dtype bfloat16"


class Command(NamedTuple):
    arguments: list[str]
    environment: dict[str, str]


def _python(*arguments: object, **environment: str) -> Command:
    return Command([sys.executable, *map(str, arguments)], environment)


def _pytest(backend: str, *arguments: str) -> Command:
    options = ("-q", "--tb=short", "--maxfail=20", "-p", "no:cacheprovider")
    environment = {"HYPKERN_TEST_BACKENDS": backend, "OMP_NUM_THREADS": "1"}
    return _python("-m", "pytest", *options, *arguments, **environment)


def _test_stages(backend: str) -> dict[str, list[Command]]:
    own = [path for paths in _TESTS.values() for path in paths if path.endswith(".py")]
    groups = _TESTS | {"others": ["tests/ops", *(f"--ignore={path}" for path in own)]}
    workers = min(len(os.sched_getaffinity(0)), 12)
    return {
        # The large cases each take much of a card's memory, so they run one at a time.
        f"{backend}-{name}": [_pytest(backend, *paths, f"-n{0 if name == 'device' else workers}")]
        for name, paths in groups.items()
    }


def _sanitized(command: Command, tool: str) -> Command:
    home = Path(os.environ.get("CUDA_HOME", "/usr/local/cuda"), "bin", "compute-sanitizer")
    prefix = [shutil.which(home.name) or str(home), f"--tool={tool}", "--error-exitcode=1"]
    # torch's allocator hands out parts of large blocks, within which an overrun would pass.
    environment = command.environment | {"PYTORCH_NO_CUDA_MEMORY_CACHING": "1"}
    return Command([*prefix, "--report-api-errors=no", *command.arguments], environment)


def _rehearsed(tests: dict[str, list[Command]]) -> dict[str, list[Command]]:
    """One stage in place of all that run pytest: it finds all their cases, and runs a few."""
    words = {x for commands in tests.values() for each in commands for x in each.arguments}
    paths = sorted(word for word in words if word.startswith("tests/"))
    return {"tests": [_pytest("cpu", *paths, "-k", "test_a_large or across_blocks", "-n0")]}


def stages(out: Path, rehearsal: bool) -> dict[str, list[Command]]:
    """Each stage's commands, in order. They write their results into `out`."""
    build = [_python("setup.py", "--quiet", "build_ext", "--inplace"), _python("-m", "hypkern")]
    tests = {name: each for backend in GPU_BACKENDS for name, each in _test_stages(backend).items()}
    for backend in GPU_BACKENDS:
        own = ["tests/gpu/test_cuda_backend.py"] if backend == "cuda" else []
        cases = _pytest(backend, *_SANITIZED, *own)
        tests[f"{backend}-memcheck"] = [_sanitized(cases, "memcheck")]
    tests["triton-racecheck"] = [_sanitized(_pytest("triton", *_SANITIZED[1:]), "racecheck")]
    found = {"build": build} | (_rehearsed(tests) if rehearsal else tests)

    def sized(real: str, toy: str) -> list[str]:
        return (toy if rehearsal else real).split()

    for dtype in sized("float32 bfloat16", "float32"):
        toy = sized("", "--backend triton --job softmax --shape 4x40x4 --most 2 --seconds 0")
        command = ("-m", "bench.gpu.sweep", "--dtype", dtype, "--out", out / "tiles.csv", *toy)
        found[f"sweep-{dtype}"] = [_python(*command, TRITON_INTERPRET=str(int(rehearsal)))]

    for name, options in ({"bench-toy": _TOY_BENCHMARK} if rehearsal else _BENCHMARKS).items():
        backend = "cpu" if rehearsal else "cuda" if name == "bench-fallback" else "triton"
        command = ("-m", "bench", "--out", out / "ops.csv", "--op", *options.split())
        found[name] = [_python(*command, HYPKERN_BACKEND=backend)]
    memory = (
        "-m",
        "bench.scale",
        "memory",
        "--out",
        out / "scale.csv",
        *sized("", "--shape 8x200x4"),
    )
    found["memory"] = [_python(*memory, HYPKERN_BACKEND=x) for x in sized("triton cuda", "cpu")]

    for precision in sized("fp32 bf16", "bf16"):
        run = ["--precision", precision, *sized("", "--items 50 --users 60")]
        command = ("-m", "bench.gpu.train", "--out", out / "training.jsonl", *run)
        found[f"train-{precision}"] = [_python(*command)]
    return found
