"""The steps of the losses that follow the scores. They have nothing to do with the geometry."""

import math

from hypkern.formulas.core.primitives import exp, log1p, row_sum, where
from hypkern.formulas.core.row_formula import Row, RowFormula, Scalar, Setting


@RowFormula
def target_loss(
    others: Row, logit: Scalar, total: Scalar, share: Setting, smoothing: Setting, items: Setting
) -> tuple[Scalar, Scalar]:
    """One query's part of a cross-entropy, and `others` with 0 for −inf.

    `others`, in a row of width 1, is the log-sum-exp of the logits other than the target's, and
    `total` is their sum. With the target kept apart, a tiny loss is as accurate as a large one.
    `share` is the query's weight in the result: 0 if it is ignored, or NaN in a mean of nothing.
    Label smoothing spreads over `items` items.
    """
    others, counted = row_sum(others), share > 0
    log_odds = where(counted, others - logit, 0.0)
    wrong = log_odds > 0
    loss = where(wrong, log_odds, 0.0) + log1p(exp(where(wrong, -log_odds, log_odds)))
    smoothed = counted & (smoothing > 0) & (logit > -math.inf)
    above_mean = where(smoothed, logit, 0.0) - where(smoothed, total + logit, 0.0) / items
    loss = loss + smoothing * where(smoothed, above_mean, 0.0)
    weighted = where(counted, where(counted, share, 0.0) * loss, share)
    return weighted, where(others <= -math.inf, 0.0, others)


@RowFormula.without_gradient
def exp_both_ways(logits: Row, item_top: Row, query_top: Scalar) -> tuple[Scalar, Row]:
    """The terms of a softmax over the items, summed, and those of a softmax over the queries."""
    return row_sum(exp(logits - query_top)), exp(logits - item_top)


@RowFormula.without_gradient
def weights_both_ways(
    logits: Row,
    item_lse: Row,
    item_factor: Row,
    item_uniform: Row,
    lse: Scalar,
    factor: Scalar,
    uniform: Scalar,
) -> Row:
    """The sum of the `SoftmaxWeights` over the items and of those over the queries."""
    over_queries = item_factor * exp(logits - item_lse) + item_uniform
    return factor * exp(logits - lse) + uniform + over_queries
