"""Train PHGR on a synthetic catalogue, and report on the run: `python -m bench.gpu.train`."""

import argparse
import json
import math
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

import torch

import phgr
from bench.harness.results import setting
from bench.harness.timing import default_device
from phgr.data import synthetic_log


def main(argv: Sequence[str] | None = None) -> None:
    """Append the run's figures to a JSON lines file; fail unless the loss falls."""
    parser = argparse.ArgumentParser(prog="python -m bench.gpu.train", description=__doc__)
    parser.add_argument("--items", type=int, default=1_000_000)
    parser.add_argument("--users", type=int, default=30_000)
    parser.add_argument("--precision", choices=("fp32", "bf16"), default="fp32")
    parser.add_argument("--out", type=Path, default=Path("training.jsonl"))
    args, device = parser.parse_args(argv), default_device()

    log, start = synthetic_log(args.users, args.items), time.perf_counter()
    options = {"epochs": 2, "device": device.type, "precision": args.precision}
    with tempfile.TemporaryDirectory() as folder:
        model = phgr.train(log, out=Path(folder, "run"), pictures=False, **options)
        (first, last), metrics = model.run.curve, model.run.metrics
        listed = model.recommend([log.items[:3]], k=5)[0].items
    record = setting(device) | options | {"items": log.n_items, "events": log.n_events}
    record |= {"seconds": time.perf_counter() - start, "epoch_seconds": last["seconds"]}
    record |= {"losses": [first["loss"], last["loss"]], "test": metrics["test"]}
    if device.type == "cuda":
        record["peak_mib"] = torch.cuda.max_memory_allocated() / 2**20
    with args.out.open("a", encoding="utf-8") as file:
        file.write(json.dumps(record) + "\n")
    print(json.dumps(record, indent=2))
    if not (last["loss"] < first["loss"] < math.inf and len(listed) == 5):
        raise SystemExit(f"the run did not learn: losses {record['losses']}, list {listed}")


if __name__ == "__main__":
    main()
