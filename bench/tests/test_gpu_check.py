"""The runner behind `make gpu-check`. `make gpu-rehearsal` runs its stages."""

import json
import os
import sys

import pytest

from bench import __main__ as benchmark
from bench.gpu import check
from bench.gpu.stages import Command, stages

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the check runs on Linux")


def python(code):
    return Command([sys.executable, "-c", code], {})


def test_a_stage_is_stopped_at_its_limit(tmp_path):
    commands = [python("import time; time.sleep(600)"), python("open('never', 'w')")]
    result = check.run_stage(commands, dict(os.environ), tmp_path / "log", 0.2)
    assert result == "stopped after 0.2 s"
    assert "never" not in (tmp_path / "log").read_text()


def test_failures_are_recorded_and_later_stages_still_run(tmp_path, monkeypatch, capsys):
    known = {
        "build": [python("pass")],
        "test-a": [python("raise SystemExit('the ' + 'cause')")],
        "test-b": [Command([str(tmp_path / "missing")], {})],
        "test-c": [python("pass")],
        "unwanted": [python("pass")],
    }
    monkeypatch.setattr(check, "stages", lambda out, rehearsal: known)
    assert check.main(["test-*", "--rehearse", "--out", str(tmp_path)]) == 1
    assert "the cause" in capsys.readouterr().out
    results = json.loads((tmp_path / "stages.json").read_text())
    passed = {name: each["result"] == "passed" for name, each in results.items()}
    assert passed == {"build": True, "test-a": False, "test-b": False, "test-c": True}


def test_the_full_size_benchmarks_name_cases_that_exist(tmp_path, monkeypatch):
    class Reached(Exception):
        pass

    def stop(*args):
        raise Reached

    monkeypatch.setattr(benchmark, "Bench", stop)
    commands = [each.arguments for stage in stages(tmp_path, False).values() for each in stage]
    benchmarks = [arguments[3:] for arguments in commands if arguments[1:3] == ["-m", "bench"]]
    assert benchmarks
    for arguments in benchmarks:
        with pytest.raises(Reached):
            benchmark.main(arguments)
