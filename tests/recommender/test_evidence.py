"""The evidence: its counts, its exact lists and ranks, its reasons, and its life in a run."""

import json
import shutil
from collections import Counter
from dataclasses import replace
from itertools import product

import numpy as np
import pytest
import torch

import hypkern
import phgr
from phgr import runs
from phgr.evaluation import Histories, user_vectors
from phgr.evidence import Evidence, Scorer, fitting, tables
from phgr.evidence.shortlist import GRAPH_EVENTS, Shortlist
from phgr.search import Search
from phgr.world import World
from tests.recommender.run_support import call
from tests.recommender.training_support import (
    CPU,
    SMALL,
    assert_same_arrays,
    basket_log,
    cases_of,
    metrics_of_lists,
    small_log,
    train,
    with_events,
)

QUICK = SMALL | {"epochs": 1, "model": "fpmc"}


@pytest.fixture(
    scope="module",
    params=[(small_log, "exclude"), (basket_log, "allow")],
    ids=["events", "baskets"],
)
def model(request, tmp_path_factory):
    """With so few neighbours that most items are off a short history's shortlist."""
    log, repeats = request.param
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(tables, "_MOST_NEIGHBOURS", 3)
        patch.setattr(fitting, "_CANDIDATES", 20)
        return train(log(), tmp_path_factory.mktemp("run"), repeats=repeats, **QUICK)


def training_baskets(split):
    log = split.log
    for start, end in zip(log.offsets[:-1], split.train_end, strict=True):
        positions = np.arange(start, end)
        yield [log.events[at : log.basket_end(at)] for at in np.unique(log.basket_start(positions))]


@pytest.mark.parametrize("log", [small_log, basket_log])
def test_strengths_are_the_counts_of_their_definition(log, monkeypatch):
    monkeypatch.setattr(tables, "_MOST_PARTNERS", 1000)
    monkeypatch.setattr(tables, "_VISITS_AT_ONCE", 50)
    split = phgr.split_log(log(), "leave-one-out")
    n, want = split.train_popularity() + 1, np.zeros((37, 37, len(tables.RELATIONS)))
    for baskets in training_baskets(split):
        for (at, basket), (kind, ranges) in product(
            enumerate(baskets), enumerate(tables.RELATIONS)
        ):
            for least, most in ranges:
                near = baskets[max(at + least, 0) : max(at + most + 1, 0)]
                for i, j in product(basket, [item for other in near for item in other]):
                    want[i, j, kind] += (
                        (i != j) * len(near) / sum(map(len, near)) / (n[i] * n[j]) ** 0.5
                    )

    whole = tables.count_tables(split)
    got = np.zeros((37, 38, len(tables.RELATIONS)))
    got[np.arange(37)[:, None], whole.neighbours] = whole.strengths
    np.testing.assert_allclose(got[:, :37], want, rtol=1e-3)

    monkeypatch.setattr(tables, "_MOST_EDGES", 4 * 37)
    kept = tables.count_tables(split).neighbours
    importance = want @ tables._IMPORTANCE
    best = -np.sort(-importance)[:, :4]
    np.testing.assert_allclose(
        np.take_along_axis(importance, kept, 1) * (kept >= 0), best, rtol=1e-5
    )


def test_a_huge_basket_is_sampled_without_favouring_any_item():
    users = [f"u{n:03}" for n in range(200)]
    log = phgr.Log.from_histories(dict.fromkeys(users, ("first", *(f"i{n:02}" for n in range(50)))))
    log = replace(log, times=(log.events > 0).astype(np.int64))
    following = tables.count_tables(phgr.split_log(log, "none")).strengths[0, :50, 0]
    np.testing.assert_allclose(following, 1 / 50, rtol=0.25)


def test_a_trend_tells_items_of_equal_counts_apart():
    log = phgr.Log.from_histories({f"u{n:02}": ["old"] * 3 + ["new"] * 3 for n in range(20)})
    log = replace(log, times=np.tile(np.arange(6), 20))
    new, old = tables.count_tables(phgr.split_log(log, "none")).features
    assert (new[:3] == old[:3]).all()
    assert (new[3:] > 0).all()
    assert (old[3:] < 0).all()


def test_an_item_that_is_bought_alone_is_worth_more():
    log = phgr.Log.from_histories({f"u{n:02}": ["alone", "b", "c"] for n in range(20)})
    log = replace(log, times=np.tile([0, 1, 1], 20))
    alone, b, c = tables.count_tables(phgr.split_log(log, "none")).features[:, 2]
    assert alone > 0 > b == c


def own_features(baskets, n_items):
    """The features of repeats and of habits, from a history's baskets, the newest first."""
    last, found = set(baskets[0]), torch.zeros(n_items, 16)
    likeness = [len(last & set(x)) / (len(last) * len(x)) ** 0.5 for x in baskets[1:]] + [0]
    recent = repeated = 0
    for item in set().union(*baskets):
        lags = [lag for lag, basket in enumerate(baskets) if item in basket]
        worth = [min(len(baskets[lag]), 10) ** (-2 / 3) for lag in lags]
        sums = [np.dot(worth, np.power(decay, lags)) for decay in (0.8, 0.95, 0.99)]
        sums += [np.power(decay, lags).sum() for decay in (0.0, 0.5, 0.8, 0.95, 0.99, 1.0)]
        follows = np.take(likeness, lags)
        share = 3 * (follows @ follows) / (np.dot(likeness, likeness) + 0.5)
        counts = np.log1p([*sums, 1 in lags, follows.sum(), share])
        shares = 3 * len(lags) / (len(baskets) + 2), 3 * len(lags) / (lags[-1] + 3)
        found[item] = torch.tensor([*counts, *np.log1p([lags[0], lags[-1]]) / 2, *shares])
        recent += np.power(0.8, lags).sum()
        repeated += np.power(0.8, lags[:-1]).sum()
    return found, [np.log(len(last)) / 2, 2 * repeated / (recent + 1)]


def dense_scores(model, history):
    """Every item's score, with the features added up one event at a time."""
    log, (neighbours, strengths, features) = model.run.split.log, model.evidence.tables
    baskets = [sorted(map(log.items.index, basket)) for basket in history]
    events = [(lag, x) for lag, basket in enumerate(baskets[::-1]) for x in basket[::-1]]
    graph, seen = torch.zeros(log.n_items, 3, 6), torch.zeros(log.n_items, dtype=torch.bool)
    for number, (lag, item) in enumerate(events):
        seen[item] = True
        decays = torch.tensor([0, 0.6**lag, 0.93**lag] if lag else [1.0, 0, 0])
        for other, strength in zip(neighbours[item], strengths[item], strict=True):
            if other >= 0 and number < GRAPH_EVENTS:
                graph[other] += decays[:, None] * strength
    sizes = [len(baskets), len(events) / len(baskets), len(events) / len({x for _, x in events})]
    repeats, habits = own_features(baskets[::-1], log.n_items)
    if model.run.split.excludes_seen:
        repeats, habits = repeats[:, :0], []
    shape = torch.tensor([*np.log(sizes) / 2, *habits]).float()
    everything = torch.arange(log.n_items), graph.flatten(1), repeats, seen, shape
    short = Shortlist(*(x[None] for x in everything))
    user, items = (
        user_vectors(model.model, Histories.of_baskets([baskets]), World(CPU)),
        model.model.items,
    )
    logits = hypkern.poincare_score(user, items.vectors, bias=items.bias, **items.scoring)
    listed = short.seen | (short.graph > 0).any(-1)
    return model.evidence.network(short, features[None], logits, listed)[0].numpy(), listed[0]


@pytest.mark.parametrize("exclude_seen", [False, True])
@pytest.mark.parametrize("only", [None, slice(None, None, 2)])
def test_a_list_is_the_exact_top_of_the_whole_catalogue(model, exclude_seen, only):
    log = model.run.split.log
    long = [[log.items[30]]] + [[log.items[n % 3]] for n in range(GRAPH_EVENTS + 10)]
    histories = [[[log.items[5]]], long, *(log.baskets(user) for user in range(6))]
    allowed, unlisted = log.items[only or slice(None)], 0
    answers = model.recommend(histories, 12, only and allowed, exclude_seen=exclude_seen)
    for history, answer in zip(histories, answers, strict=True):
        scores, listed = dense_scores(model, history)
        seen = set().union(*history) if exclude_seen else set()
        order = [x for x in np.argsort(-scores) if log.items[x] in set(allowed) - seen][:12]
        assert answer.items == [log.items[x] for x in order]
        np.testing.assert_allclose(answer.scores, scores[order], atol=1e-4)
        unlisted += (~listed[order]).sum()
    assert unlisted > 0


@pytest.mark.parametrize("part", runs.PARTS)
def test_the_metrics_are_those_of_the_lists_with_and_without_evidence(model, part):
    histories, targets = cases_of(model.run.split, part)
    alone = phgr.load(model.run.path)
    alone.evidence, metrics = None, model.run.metrics
    assert metrics[part] != metrics["without_evidence"][part]
    for served, reported in (model, metrics), (alone, metrics["without_evidence"]):
        for suffix, exclude_seen in ("", None), ("_unfiltered", False):
            lists = [x.items for x in served.recommend(histories, 20, exclude_seen=exclude_seen)]
            for name, value in metrics_of_lists(lists, targets).items():
                assert reported[part][name + suffix] == pytest.approx(value), name + suffix


def test_reasons_are_the_history_items_whose_neighbour_an_answer_is(model):
    log, neighbours = model.run.split.log, model.evidence.tables.neighbours
    history, kinds = log.items[3:6], Counter()
    unknown, answer = model.recommend([["?"], history], 37, exclude_seen=False, explain=True)
    assert unknown.because == [[]] * len(unknown.items)
    for item, because in zip(answer.items, answer.because, strict=True):
        sources = {x for x in history if log.items.index(item) in neighbours[log.items.index(x)]}
        if item in history and not model.run.split.excludes_seen:
            assert because.pop(0) == item
        assert sorted(because) == sorted(sources)
        kinds[bool(sources)] += 1
    assert len(kinds) == 2
    assert model.recommend([history], 37, exclude_seen=False) == [replace(answer, because=None)]


def test_the_strongest_reason_comes_first(tmp_path):
    histories = {f"s{n}": ["strong", "answer"] for n in range(9)} | {"w": ["weak", "answer"]}
    histories |= {f"w{n}": ["weak", "other"] for n in range(8)}
    train(phgr.Log.from_histories(histories), tmp_path, split="none", **QUICK)
    asked = "--basket", "weak,strong", "--why", "--json"
    answer = json.loads(call("recommend", tmp_path, *asked).stdout)
    assert dict(zip(answer["items"], answer["because"], strict=True)) == {
        "answer": ["strong", "weak"],
        "other": ["weak"],
    }
    assert "strong, weak" in call("recommend", tmp_path, *asked[:-1]).stdout


def test_fitting_finds_repeats_from_before_the_encoders_window(tmp_path):
    """Each user cycles through items of their own, so the next is the one longest ago."""
    random = np.random.default_rng(0)
    cycles = [random.choice(100, 8, replace=False).astype(str).tolist() for _ in range(60)]
    log = phgr.Log.from_histories({str(n): cycle * 2 for n, cycle in enumerate(cycles)})
    metrics = train(log, tmp_path, **QUICK | {"max_length": 2}).run.metrics
    assert metrics["without_evidence"]["test"]["ndcg@10"] < 0.3
    assert (
        metrics["test"]["ndcg@10"] > 0.8 > metrics["rivals"]["own most recent"]["test"]["ndcg@10"]
    )


def test_fitting_finds_each_users_own_transitions(tmp_path):
    """A user's `a` always leads to their `b`, and their other items come at random."""
    random, histories = np.random.default_rng(0), {}
    for user in range(80):
        a, b, *others = random.choice(30, 6, replace=False).astype(str).tolist()
        steps = [[a, b, *random.choice(others, random.integers(5)).tolist()] for _ in range(5)]
        histories[str(user)] = [item for step in steps for item in step] + [a, b]
        histories[str(user)] += [] if user % 2 else [others[0]]
    log = phgr.Log.from_histories(histories)
    ranks = train(log, tmp_path, **QUICK).run.ranks("test").filtered
    assert np.mean(ranks[[int(user) % 2 == 1 for user in log.users]] == 1) > 0.9


@pytest.mark.parametrize(
    ("log", "split"), [(small_log, "global-time"), (basket_log, "leave-one-out")]
)
def test_held_out_events_reach_no_table_and_test_events_no_weight(tmp_path, log, split):
    cut = phgr.split_log(log(), split)
    log, held_out = cut.log, ~cut.train_mask()
    valid_end = cut.train_end.copy()
    valid_end[cut.valid.users] = log.basket_end(cut.valid.positions)
    later = np.arange(log.n_events) >= np.repeat(valid_end, log.lengths)

    def evidence(name, changed):
        other = with_events(log, np.where(changed, (log.events + 11) % log.n_items, log.events))
        return train(other, tmp_path / name, split=split, **QUICK).run.evidence()

    first = evidence("same", np.zeros_like(later))
    assert_same_arrays(evidence("test", later), first)
    for name, array in evidence("valid", held_out).items():
        assert (array == first[name]).all() == name.startswith("tables."), name


def test_a_refit_keeps_the_weights_and_counts_all_events(model, tmp_path):
    source = shutil.copytree(model.run.path, tmp_path / "source")
    fitted = model.run.evidence(weights_only=True)

    def stop(progress):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        phgr.refit(source, tmp_path / "all", progress=stop)
    shutil.rmtree(source)
    refitted = train(None, tmp_path / "all", resume=True)
    assert_same_arrays(refitted.run.evidence(weights_only=True), fitted)
    everything = tables.count_tables(phgr.split_log(model.run.split.log, "none"))
    np.testing.assert_array_equal(refitted.evidence.tables.strengths, everything.strengths)


def test_a_warm_start_takes_the_weights_only_if_it_cannot_fit_its_own(model, tmp_path):
    fitted, log = model.run.evidence(weights_only=True), model.run.split.log
    warm = {"warm_start": model.run.path, "epochs": 1}
    taken = train(log, tmp_path / "all", split="none", **warm).run.evidence(weights_only=True)
    assert_same_arrays(taken, fitted)
    own = train(log, tmp_path / "own", **warm).run.evidence(weights_only=True)
    assert (own["network.item_weights"] != fitted["network.item_weights"]).any()


def test_one_setting_turns_it_off_and_on_again(model, tmp_path):
    path = shutil.copytree(model.run.path, tmp_path / "run")
    plain = train(None, path, resume=True, evidence=False)
    assert not (path / runs.EVIDENCE).exists()
    assert plain.run.metrics["test"] == model.run.metrics["without_evidence"]["test"]
    with pytest.raises(phgr.PhgrError, match="has no evidence"):
        plain.recommend([["x"]], explain=True)
    assert train(None, path, resume=True, evidence=True).run.has_evidence

    (path / runs.EVIDENCE).unlink()
    with pytest.raises(phgr.PhgrError, match=f"has no {runs.EVIDENCE}"):
        phgr.load(path)


def test_lists_and_counts_read_nothing_from_the_device(model):
    """Meta tensors have no values, so any read raises."""
    meta, log, items = World(torch.device("meta")), model.run.split.log, model.model.items
    scorer = Scorer(model.evidence, Search.of(items), World(CPU))
    scorer.evidence = Evidence.from_arrays(
        model.run.evidence(), model.evidence.network.repeats, meta.device
    )
    table = (x.to("meta") for x in (items.vectors, items.bias))
    scorer.search = scorer.rest = Search(*table, items.scoring, meta.upload(np.arange(37)), 37)
    scorer.prior, scorer.world = scorer.prior.to("meta"), meta
    ((_, rows, events),) = scorer.evidence.chunks(Histories.of_users(log, np.arange(5)))
    short, users = scorer.evidence.shortlist(events), torch.empty(5, 8, device="meta")
    assert scorer.top(users, short, 10, True)[1].shape == (5, 10)
    assert scorer.counts(users, short, rows, rows).shape == (3, 5)
