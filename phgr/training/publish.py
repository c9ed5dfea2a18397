"""The end of a training: fit the evidence, score the held-out events, and write the results."""

import logging
from pathlib import Path
from typing import Any

from phgr import runs
from phgr.data.split import Split
from phgr.evaluation import evaluate
from phgr.evidence import fit_evidence
from phgr.models import Model
from phgr.rivals import score_rivals
from phgr.training.trainer import whole_arrays
from phgr.world import World

logger = logging.getLogger("phgr")


def publish(
    model: Model,
    split: Split,
    curve: list[dict[str, Any]],
    best_epoch: int,
    out: Path,
    world: World,
) -> None:
    """Write the chosen weights and, if events were held out, their one scoring on the test set."""
    files: dict[str, Any] = {}
    evidence = None
    if model.config.uses_evidence:
        given = runs.Run(out).evidence(weights_only=True) if split.kind == "none" else {}
        if world.rank == 0:
            logger.info(_describe_fit(split, bool(given)))
        evidence = fit_evidence(model, split, world, given)
        files[runs.EVIDENCE] = evidence.arrays()  # first, so that no model is there without it
    files |= {runs.MODEL: whole_arrays(model.state_dict(), world), runs.CURVE: curve}
    if split.kind != "none":
        metrics, ranks = evaluate(model, split, world)
        if evidence:
            alone = {part: metrics[part] for part in runs.PARTS}
            metrics, ranks = evaluate(model, split, world, evidence.rank_targets)
            metrics["without_evidence"] = alone
        files[runs.RANKS] = {
            f"{part}.{kind}": getattr(ranks[part], kind)
            for part in ranks
            for kind in ("filtered", "unfiltered")
        }
        # Every rank scores the rivals: one that waited for rank 0 could time out on a large log.
        rivals = score_rivals(split, ranks["test"].by_case())
        files[runs.METRICS] = metrics | {"best_epoch": best_epoch} | rivals
    # metrics.json leaves first and returns last, so it never describes other weights.
    stale = [out / runs.METRICS, *([] if evidence else [out / runs.EVIDENCE])]
    world.lead(lambda: runs.write(out, files, remove=stale))


def _describe_fit(split: Split, given: bool) -> str:
    if split.kind != "none":
        return (
            "Fitting the evidence on the validation targets. Their final metrics are then "
            "optimistic; the test targets' are not."
        )
    if given:
        return "Counting the evidence on all events, with the weights that the earlier run fitted."
    return (
        "Nothing is held out to fit the evidence on, so it has its default weights. For fitted "
        "ones, train with a split and then run `phgr refit`."
    )
