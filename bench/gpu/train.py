"""Train PHGR on a large synthetic catalogue or on a log: `python -m bench.gpu.train`."""

import argparse
import json
import math
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch

import phgr
from bench.harness.results import setting
from bench.harness.timing import default_device
from phgr.data import synthetic_log


class _Recorder:
    """Appends a line to a JSON lines file after each epoch, so that a run cut short leaves some."""

    def __init__(self, path: Path, shared: dict[str, Any]) -> None:
        self.path, self.shared = path, shared

    def write(self, **figures: Any) -> None:
        if torch.cuda.is_available():
            figures["peak_mib"] = torch.cuda.max_memory_allocated() / 2**20
        with self.path.open("a", encoding="utf-8") as file:
            file.write(json.dumps(self.shared | figures) + "\n")
        print(json.dumps(figures), flush=True)

    def __call__(self, progress: Any) -> None:
        if record := progress.record:  # the first epoch's time includes compiling
            step_ms = 1e3 * record["seconds"] / progress.steps
            self.write(**record, steps=progress.steps, step_ms=step_ms)


def main(argv: Sequence[str] | None = None) -> None:
    """Fail unless the loss falls and the model recommends."""
    parser = argparse.ArgumentParser(prog="python -m bench.gpu.train", description=__doc__)
    add = parser.add_argument
    add("--log", type=Path, help="train on it to the end, not on a synthetic log for two epochs")
    add("--items", type=int, default=1_000_000)
    add("--users", type=int, default=10_000)
    add("--precision", choices=("fp32", "bf16"), default="fp32")
    add("--out", type=Path, default=Path("training.jsonl"))
    args, device = parser.parse_args(argv), default_device()

    log = phgr.read_log(args.log) if args.log else synthetic_log(args.users, args.items)
    options = {"device": device.type, "precision": args.precision}
    options |= {} if args.log else {"epochs": 2}
    data = {"log": args.log.name if args.log else "synthetic", "items": log.n_items}
    recorder, start = _Recorder(args.out, setting(device) | options | data), time.perf_counter()
    with tempfile.TemporaryDirectory() as folder:
        model = phgr.train(log, Path(folder, "run"), pictures=False, progress=recorder, **options)
        losses, metrics = [epoch["loss"] for epoch in model.run.curve], model.run.metrics
        listed = model.recommend([log.items[:3]], k=5)[0].items
    recorder.write(total_seconds=time.perf_counter() - start, test=metrics["test"])
    if not (losses[-1] < losses[0] < math.inf and len(listed) == 5):
        raise SystemExit(f"the run did not learn: losses {losses}, list {listed}")


if __name__ == "__main__":
    main()
