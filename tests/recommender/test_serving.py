"""Metrics, the evaluator and the Recommender, against dense scores and against each other."""

import math

import numpy as np
import pandas as pd
import pytest
import torch

import hypkern
import phgr
from phgr import PhgrError
from phgr.export import write_embeddings
from phgr.metrics import metrics_from_ranks
from tests.recommender.training_support import SMALL, batch_of, small_log, train


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return train(small_log(), tmp_path_factory.mktemp("served"), repeats="exclude", **SMALL)


def test_metrics_follow_their_definitions():
    metrics = metrics_from_ranks(np.array([1, 10, 11, np.inf]))
    assert (metrics["hr@5"], metrics["hr@10"], metrics["hr@20"]) == (0.25, 0.5, 0.75)
    assert metrics["ndcg@10"] == pytest.approx((1 + 1 / math.log2(11)) / 4)
    assert metrics["map@20"] == pytest.approx((1 + 1 / 10 + 1 / 11) / 4)


@pytest.mark.parametrize("part", ["valid", "test"])
def test_ranks_are_those_of_dense_scores(part, tmp_path):
    model = train(small_log(), tmp_path, repeats="exclude", evidence=False, **SMALL | {"epochs": 1})
    run, items, log = model.run, model.model.items, model.run.split.log
    targets, want = getattr(run.split, part), []
    for user, position in zip(targets.users, targets.positions, strict=True):
        history, target = log.events[log.offsets[user] : position], log.events[position]
        vector = model.model(batch_of(history[-run.config.max_length :]))[-1]
        points = (hypkern.expmap0(x.double(), c=run.config.c) for x in (vector, items.vectors))
        scores = run.config.scale * hypkern.poincare_inner(*points, c=run.config.c) + items.bias
        ahead = set(torch.where(scores >= scores[target])[0].tolist())
        filtered = np.inf if target in history else len(ahead - set(history.tolist()))
        want.append([filtered, len(ahead)])
    assert np.transpose(run.ranks(part)[:2]).tolist() == want
    assert run.metrics[part] == run.ranks(part).metrics() == model.evaluate()[part]


def test_recommendations_are_what_the_metrics_measured(model):
    log, test = model.run.split.log, model.run.split.test
    histories = [log.history(user) for user in test.users]
    answers = model.recommend([history[:-1] for history in histories], 100, exclude_seen=False)
    places = [a.items.index(h[-1]) + 1 for a, h in zip(answers, histories, strict=True)]
    assert places == model.run.ranks("test").unfiltered.tolist()


def test_seen_items_are_left_out_however_old(model):
    log = model.run.split.log
    history = log.items[:-3]
    assert sorted(model.recommend([history])[0].items) == log.items[-3:]
    assert model.recommend([log.items])[0].items == []


def test_unknown_items_are_reported_and_ignored(model):
    log = model.run.split.log
    a, b = log.items[:2]
    strange, empty, clean, mixed = model.recommend([["?"], [], [a, b], [a, "?", b, "?", 7]], 5)
    assert (mixed.items, mixed.unknown) == (clean.items, ["?", "7"])
    assert mixed.scores == pytest.approx(sorted(clean.scores, reverse=True), abs=1e-5)
    counts = model.run.split.train_popularity()
    assert [counts[log.items.index(item)] for item in strange.items] == sorted(counts)[:-6:-1]
    assert (strange.items, strange.unknown) == (empty.items, ["?"])


def test_a_user_gets_what_their_history_gets(model):
    log = model.run.split.log
    assert model.recommend_users([log.users[5]]) == model.recommend([log.history(5)])
    assert model.recommend([]) == model.recommend_users([]) == []


def test_one_unknown_user_does_not_fail_a_batch(model):
    first, last = model.run.split.log.users[:2]
    a, stranger, b = model.recommend_users([first, "nobody", last])
    assert [a, b] == model.recommend_users([first, last])
    assert (stranger.items, stranger.unknown) == (model.recommend([[]])[0].items, ["nobody"])


def test_float_ids_from_the_same_frame_are_known(tmp_path):
    rows = [(user, user + time, time) for user in range(30) for time in range(5)]
    frame = pd.DataFrame(rows, columns=["user_id", "item_id", "timestamp"]).astype(float)
    model, items = train(phgr.read_log(frame), tmp_path, **SMALL), frame["item_id"]
    assert model.recommend([items[:3], [" 0", 1, np.float32(2)]]) == model.recommend(
        [["0", "1", "2"]] * 2
    )
    assert model.recommend_users(frame["user_id"][:1]) == model.recommend_users(["0"])
    assert model.recommend([[9.0]], only=items[:3], block=items[:2])[0].items == ["2"]
    assert model.similar(items[:1].to_numpy()) == model.similar(["0"])


@pytest.mark.parametrize("exclude_seen", [True, False])
@pytest.mark.parametrize(
    ("only", "block"),
    [(slice(1, 30, 2), None), (None, slice(20)), (slice(9), slice(2, 8)), (slice(0), None)],
)
def test_only_and_block_filter_the_full_ranking(model, only, block, exclude_seen):
    log = model.run.split.log
    only, block = (part and [*log.items[part], "unknown"] for part in (only, block))
    allowed = set(only or log.items) - set(block or [])
    for method, asked in [
        (model.recommend, [log.history(0), [], log.items[:4]]),
        (model.recommend_users, [*log.users[:3], "nobody"]),
    ]:
        full = method(asked, 100, exclude_seen=exclude_seen)
        for got, want in zip(method(asked, 5, only, block, exclude_seen), full, strict=True):
            scores = dict(zip(want.items, want.scores, strict=True))
            assert got.items == [item for item in want.items if item in allowed][:5]
            assert got.scores == pytest.approx([scores[item] for item in got.items], abs=1e-5)


@pytest.mark.parametrize("geometry", ["poincare", "euclidean"])
def test_similar_items_are_the_nearest_others(tmp_path, geometry):
    model = train(small_log(), tmp_path, geometry=geometry, **SMALL)
    items, c = model.run.split.log.items, model.run.config.c
    points = hypkern.expmap0(model.model.items.vectors.double(), c=c)
    distances, order = hypkern.dist(points[3], points, c=c).sort()
    stranger, answer = model.similar(["?", items[3]], 100)
    assert answer.items == [items[index] for index in order[1:]]
    assert answer.scores == pytest.approx((-distances[1:]).tolist(), abs=1e-5)
    assert (stranger.items, stranger.unknown) == ([], ["?"])
    [filtered] = model.similar([items[3]], 2, only=answer.items[2:], block=answer.items[3:4])
    assert filtered.items == [answer.items[2], answer.items[4]]
    assert model.similar([]) == []


def test_an_item_that_was_never_trained_on_is_similar_to_none(tmp_path, caplog):
    log = phgr.Log.from_histories({"u": "abcax", "v": "bcayb"})
    model = train(log, tmp_path, **SMALL | {"epochs": 1})
    old, new = model.similar(["a", "x"])
    assert (sorted(old.items), new.items, new.unknown) == (["b", "c"], [], ["x"])
    assert model.similar(["a"], only=["b", "y"])[0].items == ["b"]
    write_embeddings(model.run, tmp_path / "items.csv")
    assert "2 of the items occur only in held-out events" in caplog.text


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda model: model.recommend(["A", "B"]), "list of lists"),
        (lambda model: model.recommend([["A"]], k=0), "k must be"),
        (lambda model: model.recommend([["A"]], only="A"), "only must be a list"),
        (lambda model: model.recommend([[[["A"]]]]), "one value, not a list"),
        (lambda model: model.recommend([[]], block=pd.DataFrame({"id": ["A"]})), "must be a list"),
        (lambda model: model.similar("A"), "items must be a list"),
        (lambda model: model.similar(["A"], k=0), "k must be"),
    ],
)
def test_mistakes_are_named(model, call, message):
    with pytest.raises(PhgrError, match=message):
        call(model)


def test_popularity_counts_training_events_and_loses_ties(tmp_path):
    log = phgr.Log.from_histories({"u": "aaabdc", "v": "acdb", "w": "eda"})
    run = train(log, tmp_path, model="popularity", repeats="exclude").run
    assert run.ranks("test").unfiltered.tolist() == [4, 4, 1]
    assert run.ranks("test").filtered.tolist() == [2, 2, 1]


@pytest.mark.parametrize("settings", [{}, {"sampled_negatives": 16}, {"model": "gru4rec"}], ids=str)
def test_a_model_learns_which_item_follows_which(tmp_path, settings):
    walks = {str(user): [str((user + 7 * n) % 40) for n in range(7)] for user in range(80)}
    settings = SMALL | {"dim": 16, "epochs": 3, "learning_rate": 0.02, "dropout": 0.1} | settings
    run = train(phgr.Log.from_histories(walks), tmp_path, **settings).run
    assert run.metrics["test"]["hr@5"] > 0.9
