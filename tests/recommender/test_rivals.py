"""The trivial rules of a training report, against lists made directly from their definitions."""

from dataclasses import replace

import numpy as np
import pytest

import phgr
from phgr import Log, split_log
from phgr.data import neighbours
from phgr.rivals import Rivals, Rule
from phgr.training.report import defeat
from tests.recommender.training_support import (
    SMALL,
    basket_log,
    cases_of,
    metrics_of_lists,
    train,
    with_events,
)

RULES = [
    Rule(),
    Rule(1 / 16),
    Rule(1 / 4, knn_decay=0.6, knn_boost=0.5),
    Rule(own_decay=1.0),
    Rule(1 / 4, knn_decay=1.0, own_decay=0.5),
]


def direct_list(split, rule, history):
    log, trained = split.log, split.train_mask()
    popularity = np.zeros(log.n_items)
    for item, time in zip(log.events[trained], log.times[trained], strict=True):
        age = np.mean(log.times[trained] > time)
        popularity[item] += 0.5 ** (age / rule.half_life) if rule.half_life else 1

    def counts(decay):
        weights = np.zeros(log.n_items)
        for lag, basket in enumerate(history[::-1]):
            weights[[log.items.index(item) for item in basket]] += decay**lag
        return weights

    own, near = np.zeros((2, log.n_items))
    if rule.own_decay:
        own = counts(rule.own_decay)
    if rule.knn_decay:
        near = counts(rule.knn_decay) @ neighbours.item_neighbours(split).toarray()
        near *= (1 + popularity) ** rule.knn_boost * (own == 0)
    order = np.lexsort((-popularity, -near, -own))
    return [log.items[i] for i in order if not (split.excludes_seen and counts(1)[i])]


@pytest.mark.parametrize("repeats", ["allow", "exclude"])
@pytest.mark.parametrize("rule", RULES, ids=str)
def test_a_rules_ranks_are_the_places_in_its_list(rule, repeats, monkeypatch):
    monkeypatch.setattr("phgr.rivals._EVENTS_AT_ONCE", 40)
    monkeypatch.setattr("phgr.rivals._SCORES_AT_ONCE", 50)
    split = split_log(basket_log(), "global-time", holdout=0.2, repeats=repeats)
    want = []
    for history, basket in zip(*cases_of(split, "test"), strict=True):
        listed = direct_list(split, rule, history)
        want += [listed.index(item) + 1 if item in listed else np.inf for item in basket]
    assert Rivals(split).ranks(rule, split.test).tolist() == want


def test_neighbours_are_counted_in_a_window_and_the_strongest_kept(monkeypatch):
    monkeypatch.setattr(neighbours, "_WINDOW", 3)
    monkeypatch.setattr(neighbours, "_VISITS_AT_ONCE", 50)
    split = split_log(basket_log())
    log, counts = split.log, np.maximum(split.train_popularity(), 1)
    want = np.zeros((log.n_items, log.n_items))
    for user, length in enumerate(split.train_lengths):
        events = [(log.items.index(x), t) for t, b in enumerate(log.baskets(user)) for x in b]
        for a, (i, then) in enumerate(events[:length]):
            for b, (j, now) in enumerate(events[:length]):
                want[i, j] += (0 < abs(a - b) <= 3) / max(abs(now - then), 1) ** 0.5
    want /= counts[:, None] ** 0.5 * counts**0.25
    np.testing.assert_allclose(neighbours.item_neighbours(split).toarray(), want, rtol=1e-5)

    monkeypatch.setattr(neighbours, "_MOST_ENTRIES", 4 * log.n_items)
    kept = np.sort(neighbours.item_neighbours(split).toarray())
    assert not kept[:, :-4].any()
    np.testing.assert_allclose(kept[:, -4:], np.sort(want)[:, -4:], rtol=1e-5)


def test_a_hits_neighbours_come_from_a_sample_of_its_events(monkeypatch):
    split = split_log(
        Log.from_histories({f"{u:02}": "ab" if u < 30 else "ac" for u in range(40)}), "none"
    )
    whole = neighbours.item_neighbours(split).toarray()
    monkeypatch.setattr(neighbours, "_MOST_VISITS", 8)
    np.testing.assert_allclose(neighbours.item_neighbours(split).toarray(), whole, rtol=1e-5)


def test_rivals_learn_from_training_events_and_are_tuned_without_the_test_targets():
    split = split_log(basket_log())
    events = split.log.events.copy()
    held = split.log.basket_events(split.test.positions)[1]
    events[held] = (events[held] + 11) % split.log.n_items
    first, second = Rivals(split), Rivals(replace(split, log=with_events(split.log, events)))
    assert first.choose() == second.choose()
    for rule in RULES:
        assert (first.scores(rule, split.test) != second.scores(rule, split.test)).nnz == 0
        np.testing.assert_array_equal(first.popularity(rule), second.popularity(rule))


def test_recently_popular_follows_a_change_of_fashion():
    eras = {f"{u:03}": [f"{u // 100}-{n}" for n in np.roll(range(20), u)[:4]] for u in range(250)}
    eras |= {f"{u:03}": [f"2-{n}" for n in np.roll(range(20), u)[:4]] for u in range(250, 330)}
    log = Log.from_histories(eras)
    split = split_log(replace(log, times=np.arange(log.n_events)), "global-time")
    rivals = Rivals(split)
    assert rivals.ranks(Rule(), split.test).min() > 20
    assert rivals.ranks(rivals.choose()["recently popular"], split.test).max() <= 20


@pytest.mark.parametrize("repeats", ["allow", "exclude"])
def test_a_run_reports_its_rivals_on_its_own_targets(tmp_path, repeats, caplog):
    run = train(
        basket_log(), tmp_path, repeats=repeats, evidence=False, **SMALL | {"epochs": 1}
    ).run
    rivals = run.metrics["rivals"]
    own = ["own most frequent", "own most recent"] if repeats == "allow" else []
    assert list(rivals) == ["recently popular", "item-kNN", *own]
    histories, targets = cases_of(run.split, "test")
    rule = Rule(**rivals["item-kNN"]["settings"])
    lists = [direct_list(run.split, rule, history) for history in histories]
    assert rivals["item-kNN"]["test"] == pytest.approx(metrics_of_lists(lists, targets))

    best = max(rival["test"]["ndcg@10"] for rival in rivals.values())
    lead = run.metrics["best_rival"]["ndcg@10"]["lead"]["mean"]
    assert lead == pytest.approx(best - run.metrics["test"]["ndcg@10"])
    assert f"has ndcg@10 {best:.4f} against the model's" in caplog.text


def test_a_model_that_wins_is_not_said_to_lose(tmp_path):
    """Histories are random pairs (x, x + 1), and item-kNN cannot tell x + 1 from x - 1."""
    firsts = np.random.default_rng(0).integers(12, size=(150, 4))
    pairs = {
        str(u): [str((x + n) % 12) for x in row for n in (0, 1)] for u, row in enumerate(firsts)
    }
    settings = SMALL | {
        "dim": 16,
        "epochs": 1,
        "batch_size": 16,
        "learning_rate": 0.02,
        "dropout": 0,
        "evidence": False,  # it would be fitted on the pairs' first items, which are random
    }
    run = train(phgr.Log.from_histories(pairs), tmp_path, **settings).run
    assert run.metrics["best_rival"]["ndcg@10"]["lead"]["high"] < 0
    assert defeat(run.metrics) is None
