"""The CUDA kernels, executed on the CPU under sanitizers. `make test-emulated` runs more cases."""

import re
import shutil
import sys

import pytest

from tests.emulator.harness import ROOT, build, run_pytest

pytestmark = [
    pytest.mark.other_build,
    pytest.mark.skipif(
        sys.platform != "linux" or not shutil.which("g++"), reason="the emulator needs GCC on Linux"
    ),
]

OWN_CASES = "tests/gpu/test_cuda_backend.py"
RETRIEVAL = "tests/ops/test_retrieval.py"
CASES = [
    OWN_CASES,
    "tests/emulator/cases.py",
    *(f"tests/ops/test_{name}.py" for name in ("accuracy", "dtypes", "rim")),
    "tests/ops/test_layouts.py::test_any_strides",
    "tests/ops/test_layouts.py::test_broadcasting_on_every_backend",
    "tests/ops/test_layouts.py::test_offsets_past_two_to_the_31[cuda-poincare_score_at]",
    f"{RETRIEVAL}::test_duplicates_tie_wherever_they_stand",
    f"{RETRIEVAL}::test_fewer_than_k_items_remain",
    f"{RETRIEVAL}::test_nan_ranks_first_and_counts_against_the_target",
]

# The file, a piece of it, its replacement, and what the failure must say.
FAULTS = {
    "a shuffle skips a step": ("device.h", "offset *= 2", "offset *= 4", "AssertionError"),
    "an index is one too high": (
        "tile.h",
        "smaller(column(e), tile.problem.v.count - 1)",
        "smaller(column(e), tile.problem.v.count)",
        "heap-buffer-overflow",
    ),
    "a vector load is misaligned": ("team.h", "alignof(Quad<Stored>) == 0", "2 == 0", "misaligned"),
    "a lane misses a vote": (
        "scores.cu",
        "if (Kind::uses_distance) patch.mark",
        "if (Kind::uses_distance && patch.inside[e]) patch.mark",
        "lanes of a warp diverge",
    ),
}


def test_the_kernels_pass_the_op_tests():
    done = run_pytest(build(), "-q", "--tb=short", *CASES, capture_output=True)
    assert done.returncode == 0, done.stdout[-4000:] + done.stderr[:4000]
    assert int(re.search(r"(\d+) passed", done.stdout)[1]) > 200


@pytest.mark.parametrize("fault", FAULTS)
def test_a_planted_fault_is_found(tmp_path, fault):
    name, right, wrong, symptom = FAULTS[fault]
    csrc = shutil.copytree(ROOT / "csrc", tmp_path / "csrc")
    source = (csrc / "cuda" / name).read_text()
    assert source.count(right) == 1
    (csrc / "cuda" / name).write_text(source.replace(right, wrong))
    # Only the row kernels that the first case needs, for a quick build.
    rows = csrc / "generated" / "rows.h"
    unused = r"X\((?!(ball_radial|\w+_rescore|ball_pair)(_backward)?\))\w+\)"
    rows.write_text(re.sub(unused, "", rows.read_text()))

    case = f"{OWN_CASES}::test_results_build_up_over_tiles[inner-ball]"
    done = run_pytest(build(csrc), "-q", "--tb=line", case, capture_output=True)
    assert done.returncode != 0
    assert symptom in done.stdout + done.stderr
