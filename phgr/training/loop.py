"""Epochs, early stopping, and checkpoints."""

import json
import logging
import time
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from phgr import runs
from phgr.errors import PhgrError
from phgr.evaluation import rank_targets
from phgr.metrics import CHOSEN_BY, metrics_from_ranks
from phgr.models import Model
from phgr.training.publish import publish
from phgr.training.trainer import Trainer

logger = logging.getLogger("phgr")

_GPU_STEPS_PER_READ = 64  # of the loss, which is when the host waits for the device


@dataclass(frozen=True)
class Progress:
    """Where training stands, after a step or an epoch.

    Attributes:
        epoch: From 1, of at most `epochs`.
        step: The steps done in this epoch, of `steps`.
        loss: Their mean loss. On a GPU it is brought up to date every 64 steps.
        record: None until the epoch is validated and saved; then its entry in `curve.json`.
            Its `valid` metrics are the encoder's, as any evidence is fitted after the last epoch.
    """

    epoch: int
    epochs: int
    step: int
    steps: int
    loss: float
    record: dict[str, Any] | None = None


@dataclass
class Position:
    """How far a run has come. `step`, `loss_sum` and `seconds` are the unfinished epoch's."""

    curve: list[dict[str, Any]] = field(default_factory=list)
    best_epoch: int = 0
    total_steps: int = 0
    step: int = 0
    loss_sum: float = 0.0
    seconds: float = 0.0


class Loop:
    """Drives a trainer to the end of its run. Only rank 0 writes and reports."""

    def __init__(
        self, trainer: Trainer, out: Path, progress: Callable[[Progress], None] | None
    ) -> None:
        self.trainer, self.out, self.at = trainer, out, Position()
        self.config, self.split, self.world = trainer.config, trainer.split, trainer.world
        self.report = progress if progress and self.world.rank == 0 else lambda _: None
        self.watched = self.split.valid.sample(self.config.valid_cases)
        self.best_valid: dict[str, float] = {}

    def restore(self, run: runs.Run) -> None:
        """Go on from the run's checkpoint."""
        self.at = Position(**json.loads(run.arrays(runs.CHECKPOINT, "position")[""].tobytes()))
        begun = len(self.at.curve) + (self.at.step > 0)
        if begun > self.config.epochs:
            raise PhgrError(f"{self.out} has already reached epoch {begun}: ask for no fewer.")
        self.trainer.restore(run)
        if self.trainer.best and run.manifest.get("first_format") == 1:
            # Format 1 spared a repeated target, so later epochs could not match its curve's scores.
            self.best_valid = self._validate(self.trainer.best)
        elif self.at.best_epoch:
            self.best_valid = self.at.curve[self.at.best_epoch - 1]["valid"]

    def run(self) -> None:
        """Train until the epochs or the patience run out, then score and publish the best."""
        at, config = self.at, self.config
        while at.step or len(at.curve) < min(config.epochs, at.best_epoch + config.patience):
            self._epoch()
        if len(at.curve) < config.epochs and self.world.rank == 0:
            logger.info(
                f"Stopped after epoch {len(at.curve)}: the encoder's validation {CHOSEN_BY} was "
                f"best at epoch {at.best_epoch}. To go on, resume with a higher patience."
            )
        assert self.trainer.best
        publish(self.trainer.best, self.split, at.curve, at.best_epoch, self.out, self.world)

    def _epoch(self) -> None:
        at, config = self.at, self.config
        epoch = len(at.curve) + 1
        trainer, batches = self.trainer, self.trainer.schedule.epoch(epoch)
        per_read = 1 if self.world.device.type == "cpu" else _GPU_STEPS_PER_READ
        trainer.loss_sum.fill_(at.loss_sum)
        loss = at.loss_sum / max(at.step, 1)
        for windows in batches[at.step :]:
            began = time.perf_counter()
            trainer.step(windows, at.total_steps)
            at.step, at.total_steps = at.step + 1, at.total_steps + 1
            saves = at.step % config.checkpoint_steps == 0
            if saves or at.step % per_read == 0 or at.step in (1, len(batches)):
                at.loss_sum = trainer.read_loss_sum(at.total_steps)
                loss = at.loss_sum / at.step
            at.seconds += time.perf_counter() - began
            if saves:
                self._save()
            self.report(Progress(epoch, config.epochs, at.step, len(batches), loss))

        valid = self._validate(trainer.frozen())
        if not self.best_valid or valid[CHOSEN_BY] > self.best_valid[CHOSEN_BY]:
            at.best_epoch, self.best_valid = epoch, valid
            self.trainer.keep_as_best()
        at.curve.append({"epoch": epoch, "loss": loss, "seconds": at.seconds, "valid": valid})
        at.step, at.loss_sum, at.seconds = 0, 0.0, 0.0
        self._save(new_best=at.best_epoch == epoch)
        self.report(Progress(epoch, config.epochs, len(batches), len(batches), loss, at.curve[-1]))

    def _validate(self, model: Model) -> dict[str, float]:
        if not len(self.watched):
            return {}
        log, filters = self.split.log, [self.split.excludes_seen]
        (ranks,) = rank_targets(model, log, self.watched, self.world, filters)
        return metrics_from_ranks(ranks, log.basket_events(self.watched.positions)[0])

    def _save(self, new_best: bool = False) -> None:
        """Write a checkpoint. A new best outdates what an earlier, shorter run published."""
        position = np.frombuffer(json.dumps(asdict(self.at)).encode(), np.uint8)
        files = {
            runs.CHECKPOINT: self.trainer.state() | {"position": position},
            runs.CURVE: self.at.curve,
        }
        stale = [self.out / name for name in (runs.METRICS, runs.RANKS, runs.MODEL) if new_best]
        self.world.lead(lambda: runs.write(self.out, files, remove=stale))
