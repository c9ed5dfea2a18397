"""Time a PHGR step in each way that it can run: `python -m bench.gpu.step`."""

import argparse
import json
import math
import time
from collections.abc import Sequence
from itertools import chain, count, islice
from pathlib import Path

import torch

import phgr
from bench.harness.results import setting
from bench.harness.timing import default_device
from phgr.data import Split
from phgr.models import Model
from phgr.training.trainer import Trainer
from phgr.world import World

MODES = {
    "eager": {},
    "captured": {"cuda_graph": True},
    "compiled": {"compile": True},
    "compiled-captured": {"compile": True, "cuda_graph": True},
}
_WARM_UP_STEPS = 6  # they compile and capture
_LOSS_TOLERANCE = 1e-3  # a GPU adds in no fixed order


def time_steps(split: Split, mode: str, steps: int, device: torch.device) -> dict[str, float]:
    """The mean time and loss of a run's steps after the warm-up, with the default settings."""
    config = phgr.Config.from_dict(MODES[mode])
    trainer = Trainer(Model(config, split.log.n_items), split, World(device))
    epochs = map(trainer.schedule.epoch, count(1))
    batches = list(islice(chain.from_iterable(epochs), _WARM_UP_STEPS + steps))
    for number, windows in enumerate(batches):
        if number == _WARM_UP_STEPS:
            before, start = trainer.read_loss_sum(number), time.perf_counter()
        trainer.step(windows, number)
    loss = trainer.read_loss_sum(len(batches)) - before  # which waits for the device
    return {"step_ms": 1e3 * (time.perf_counter() - start) / steps, "loss": loss / steps}


def main(argv: Sequence[str] | None = None) -> None:
    """Fail unless every mode has the first one's loss."""
    parser = argparse.ArgumentParser(prog="python -m bench.gpu.step", description=__doc__)
    add = parser.add_argument
    add("modes", nargs="+", choices=MODES)
    add("--log", type=Path, help="by default, a synthetic log of Beauty's size")
    add("--steps", type=int, default=50)
    add("--out", type=Path, default=Path("step.jsonl"))
    args, device = parser.parse_args(argv), default_device()

    log = phgr.read_log(args.log) if args.log else phgr.synthetic_log(22_363, 12_101, 9)
    split, losses = phgr.split_log(log, "leave-one-out"), []
    data = {"log": args.log.name if args.log else "synthetic", "items": log.n_items}
    for mode in args.modes:
        figures = time_steps(split, mode, args.steps, device)
        with args.out.open("a", encoding="utf-8") as file:
            file.write(json.dumps(setting(device) | data | {"mode": mode} | figures) + "\n")
        print(mode, json.dumps(figures), flush=True)
        losses.append(figures["loss"])
    if not all(math.isclose(loss, losses[0], rel_tol=_LOSS_TOLERANCE) for loss in losses):
        raise SystemExit(f"the modes' losses differ: {losses}")


if __name__ == "__main__":
    main()
