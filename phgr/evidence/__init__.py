"""Sparse evidence that is added to any encoder's logits: neighbours, repeats and trends.

`tables` counts it, `shortlist` looks it up for a history's `events`, `repeats` describes that
history's own items, `network` weighs it all, `fitting` chooses those weights, and `scorer` gives
exact lists and ranks. docs/phgr/model.md describes it.
"""

from phgr.evidence.fitting import fit_evidence
from phgr.evidence.scorer import Evidence, Scorer

__all__ = ["Evidence", "Scorer", "fit_evidence"]
