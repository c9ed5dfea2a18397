"""The runner behind `make gpu-check`, and its smoke test. `make gpu-rehearsal` runs the tasks."""

import json
import sys

import pytest
import torch

from bench import __main__ as benchmark
from bench.gpu import check, smoke
from bench.gpu.stages import Command, Stage, runs

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the check runs on Linux")

FOREVER = "import time; time.sleep(600)"


def python(*programs):
    return [Command([sys.executable, "-c", code], {}) for code in programs]


@pytest.fixture
def rehearse(tmp_path, monkeypatch):
    """Run these stages, and give the exit status and each task's result."""

    def run(stages, *options):
        monkeypatch.setattr(check, "runs", lambda *args: {"rehearsal": stages})
        status = check.main(["rehearsal", "--out", str(tmp_path), *options])
        tasks = json.loads((tmp_path / "tasks.json").read_text())
        return status, {name: each["result"] for name, each in tasks.items()}

    return run


def test_failures_are_recorded_and_later_stages_still_run(rehearse, tmp_path, capsys):
    first = {"build": python("raise SystemExit('the ' + 'cause')", "print('never')")}
    first["test-a"] = [Command([str(tmp_path / "missing")], {})]
    stages = [Stage(1, first), Stage(1, {"test-b": python("pass"), "unwanted": python("pass")})]
    status, results = rehearse(stages, "--only", "test-*")
    assert status == 1
    passed = {name: result == "passed" for name, result in results.items()}
    assert passed == {"build": False, "test-a": False, "test-b": True}
    assert "the cause" in capsys.readouterr().out
    log = (tmp_path / "check.log").read_text()
    assert "the cause" in log and "never" not in log


def test_a_stage_that_hangs_leaves_time_for_the_next(rehearse):
    stages = [Stage(1, {"hangs": python(FOREVER)}), Stage(999, {"next": python("pass")})]
    assert rehearse(stages, "--seconds", "100") == (1, {"hangs": "out of time", "next": "passed"})


def test_the_deadline_ends_the_run(rehearse):
    stages = [Stage(9, {"hangs": python(FOREVER)}), Stage(1, {"late": python("pass")})]
    status, results = rehearse(stages, "--seconds", "0.5")
    assert (status, results) == (1, {"hangs": "out of time", "late": "not reached"})


def test_a_stage_runs_its_tasks_side_by_side(rehearse, tmp_path):
    def meet(own, other):
        wait = f"while not os.path.exists({str(tmp_path / other)!r}): time.sleep(0.01)"
        return python(f"import os, time; os.mkdir({str(tmp_path / own)!r})\n{wait}")

    stages = [Stage(1, {"a": meet("a", "b"), "b": meet("b", "a")})]
    assert rehearse(stages, "--seconds", "60") == (0, {"a": "passed", "b": "passed"})


def commands_of_real_runs(out):
    real = (stages for name, stages in runs(out).items() if name != "rehearsal")
    tasks = (task for stages in real for stage in stages for task in stage.tasks.values())
    return [command for task in tasks for command in task]


def test_real_runs_require_the_cuda_library(tmp_path):
    builds = [each for each in commands_of_real_runs(tmp_path) if "setup.py" in each.arguments]
    assert {each.environment["HYPKERN_REQUIRE_CUDA"] for each in builds} == {"1"}


def test_real_runs_name_tests_that_exist(tmp_path):
    words = {word for each in commands_of_real_runs(tmp_path) for word in each.arguments}
    paths = {word for word in words if word.startswith("tests/")}
    assert paths and [path for path in paths if not (check.ROOT / path).exists()] == []


def test_real_runs_name_benchmarks_that_exist(tmp_path, monkeypatch):
    class Reached(Exception):
        pass

    def stop(*args, **kwargs):
        raise Reached

    monkeypatch.setattr(benchmark, "Bench", stop)
    commands = [each.arguments for each in commands_of_real_runs(tmp_path)]
    benchmarks = [arguments[3:] for arguments in commands if arguments[1:3] == ["-m", "bench"]]
    assert benchmarks
    for arguments in benchmarks:
        with pytest.raises(Reached):
            benchmark.main(arguments)


def test_the_smoke_test_sees_a_wrong_value_gradient_or_rank():
    values, ranks = torch.linspace(-1, 1, 100), torch.arange(100)
    assert not smoke.disagreement("op", [values, ranks], [values.double(), ranks])
    assert "the result" in smoke.disagreement("op", [1.001 * values], [values])
    assert "gradient 1" in smoke.disagreement("op", [values, values.log()], [values, values])
    assert "the result" in smoke.disagreement("op", [ranks + 1], [ranks])
