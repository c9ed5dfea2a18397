"""A user's events of one time are a basket: it has no order, and is predicted from earlier ones."""

from collections import Counter
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
import torch

import phgr
from phgr import Log, PhgrError, split_log
from phgr.config import BASELINES
from phgr.models.batch import INCOMING, OUTGOING, SELF
from tests.recommender.training_support import (
    SMALL,
    assert_same_arrays,
    basket_log,
    batch_of,
    cases_of,
    examples_of,
    first_windows,
    local_edges,
    shuffled_within_baskets,
    small_log,
    train,
    trainer_for,
    with_events,
)

MODELS = ["phgr", *BASELINES]


def log_of(**histories):
    """`log_of(u="ab c")` has the baskets {a, b} and {c}."""
    log = Log.from_histories({user: text.replace(" ", "") for user, text in histories.items()})
    times = [t for text in histories.values() for t, x in enumerate(text.split()) for _ in x]
    return replace(log, times=np.array(times))


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return train(basket_log(), tmp_path_factory.mktemp("baskets"), **SMALL)


def test_a_basket_is_a_set_of_one_users_items():
    log = log_of(u="cac b ba", v="ab").in_baskets()
    assert [log.baskets(user) for user in (0, 1)] == [[["a", "c"], ["b"], ["a", "b"]], [["a", "b"]]]
    assert log.times.tolist() == [0, 0, 1, 2, 2, 0, 0]
    assert log_of(u="a", v="b").in_baskets().baskets(1) == [["b"]]
    assert log_of(u="ab c").in_baskets().fingerprint != log_of(u="a bc").in_baskets().fingerprint


def test_a_session_that_is_dated_by_its_day_keeps_its_order(tmp_path):
    rows = ["session_id;user_id;item_id;timeframe;eventdate"]
    rows += [f"1;NA;{item};{step};2016-05-09" for item, step in ("D9", "C1", "B5", "A5")]
    (tmp_path / "log.csv").write_text("\n".join(rows))
    log = phgr.read_log(tmp_path / "log.csv").in_baskets()
    assert log.baskets(0) == [["C"], ["A", "B"], ["D"]]


def test_leave_one_out_holds_out_whole_baskets():
    split = split_log(log_of(u="a bc de fg", v="abc de", w="ab c d"), "leave-one-out")
    assert split.train_lengths.tolist() == [3, 5, 2]
    assert cases_of(split, "valid") == ([[["a"], ["b", "c"]], [["a", "b"]]], [["d", "e"], ["c"]])
    assert cases_of(split, "test")[1] == [["f", "g"], ["d"]]


def test_file_order_takes_tied_rows_as_they_come():
    log = log_of(u="dcba")
    split = split_log(log, ties="file-order")
    assert cases_of(split, "test") == ([[["d"], ["c"], ["b"]]], [["a"]])
    with pytest.raises(PhgrError, match=r"no user has three baskets.*--ties file-order"):
        split_log(log)


@pytest.mark.parametrize("split", ["leave-one-out", "global-time"])
def test_the_order_of_rows_within_a_basket_changes_nothing(tmp_path, split):
    log = basket_log()
    users = np.repeat(log.users, log.lengths)
    frame = pd.DataFrame({"user": users, "item": np.array(log.items)[log.events], "ts": log.times})
    first, second = (
        train(phgr.read_log(rows), tmp_path / name, split=split, **SMALL | {"epochs": 1}).run
        for name, rows in {
            "sorted": frame,
            "shuffled": frame.sample(frac=1, random_state=0),
        }.items()
    )
    assert_same_arrays(first.weights(), second.weights())
    assert first.metrics == second.metrics


def test_a_log_in_another_row_order_resumes_the_run(model):
    log = shuffled_within_baskets(basket_log())
    metrics = model.run.metrics
    assert train(log, model.run.path, resume=True).run.metrics == metrics
    with pytest.raises(PhgrError, match="another log"):
        train(small_log(), model.run.path, resume=True)


def test_the_order_within_a_served_basket_changes_nothing_even_beyond_max_length(model):
    items = model.run.split.log.items
    large, last = items[: model.run.config.max_length + 3], items[20:23]
    forms = [
        [large, last],
        [large[::-1], (*last[::-1], last[0])],
        [set(large), ["new"], [], np.array(last)],
    ]
    answers = [model.recommend([history])[0] for history in forms]
    assert [(x.items, x.scores) for x in answers] == [(answers[0].items, answers[0].scores)] * 3
    assert answers[2].unknown == ["new"]


def test_a_run_in_file_order_reads_a_basket_as_a_sequence(tmp_path):
    model = train(basket_log(), tmp_path, ties="file-order", **SMALL | {"epochs": 1})
    a, b, c = model.run.split.log.items[:3]
    assert model.recommend([[[c, a], b]]) == model.recommend([[c, a, b]])


def test_baskets_drawn_at_random_cannot_be_predicted(tmp_path):
    """Each basket is a pair of items that always go together, so row order would give it away."""
    pairs = np.random.default_rng(0).integers(50, size=(150, 5))
    rows = [(u, 2 * x + half, t) for (u, t), x in np.ndenumerate(pairs) for half in (0, 1)]
    log = phgr.read_log(pd.DataFrame(rows, columns=["user", "item", "ts"]))
    settings = SMALL | {"dim": 16, "learning_rate": 0.02, "dropout": 0.1, "split": "leave-one-out"}
    baskets, ordered = (
        train(log, tmp_path / ties, ties=ties, **settings).run.metrics
        for ties in ("basket", "file-order")
    )
    assert baskets["test"]["hr@10"] < 0.2 > baskets["without_evidence"]["test"]["hr@10"]
    assert ordered["without_evidence"]["test"]["hr@10"] > 0.8


def test_a_model_learns_which_basket_follows_which(tmp_path):
    rows = [
        (u, 3 * ((u + 7 * t) % 20) + n, t) for u in range(60) for t in range(6) for n in range(3)
    ]
    log = phgr.read_log(pd.DataFrame(rows, columns=["user", "item", "ts"]))
    settings = SMALL | {"dim": 16, "epochs": 3, "learning_rate": 0.02, "dropout": 0.1}
    assert train(log, tmp_path, **settings).run.metrics["test"]["hr@5"] > 0.9


@pytest.mark.parametrize("name", MODELS)
def test_an_encoder_sees_no_order_within_a_basket_and_no_later_basket(name):
    model = trainer_for(small_log(), model=name).frozen()
    history = [[3, 5, 8], 5, [7, 3]]
    together = model(batch_of([[9, 1], 2], history))[3:]
    alone = [model(batch_of(history[: n + 1]))[-1] for n in (0, 0, 0, 1, 2, 2)]
    torch.testing.assert_close(together, torch.stack(alone))
    torch.testing.assert_close(together, model(batch_of([[8, 3, 5], 5, [3, 7]])))
    assert not torch.allclose(together[-1], model(batch_of([[3, 5, 8], [5, 7], 3]))[-1], atol=1e-3)


def test_local_edges_join_each_item_to_those_of_the_next_basket():
    histories = [[[1, 2], [1, 3, 4], [2], [1, 2]], [[2], [1, 2]]]
    got, want = local_edges(batch_of(*histories)), Counter()
    events = [(h[: n + 1], item) for h in histories for n in range(len(h)) for item in h[n]]
    for event, (prefix, item) in enumerate(events):
        want[event, item, SELF] = 1
        moves = [(a, b) for first, second in pairwise(prefix) for a in first for b in second]
        for start, end in moves:
            weight = 1 / sum(a == start for a, _ in moves)
            if end == item:
                want[event, start, INCOMING] += weight
            if start == item:
                want[event, end, OUTGOING] += weight
    assert got == pytest.approx(want)


@pytest.mark.parametrize("max_length", [1, 3, 50])
def test_an_epoch_predicts_each_training_event_once_from_the_basket_before(max_length):
    trainer = trainer_for(basket_log(), max_length=max_length, batch_size=8, global_graph=False)
    split, log, predicted = trainer.split, trainer.split.log, []
    position_of = np.flatnonzero(split.train_mask())
    for windows in trainer.schedule.epoch(2):
        assert windows.lengths.max() <= max_length
        examples = examples_of(trainer, windows, trainer.schedule.capacity)
        batch, follows, target, ids, real, baskets = examples
        assert torch.equal(follows[baskets.first][baskets.of_target][real], follows[real])
        assert windows.baskets.sum() == len(follows[real].unique())
        inputs, targets = (position_of[x[real].numpy()] for x in (batch.ids[follows], ids))
        np.testing.assert_array_equal(log.basket_end(inputs), log.basket_start(targets))
        np.testing.assert_array_equal(target[real], log.events[targets])
        assert windows.targets.sum() == len(targets)
        predicted += targets.tolist()
    later = np.arange(log.n_events) >= np.repeat(log.basket_end(log.offsets[:-1]), log.lengths)
    assert sorted(predicted) == np.flatnonzero(split.train_mask() & later).tolist()


def test_an_example_sees_nothing_of_its_targets_basket():
    log = log_of(u="ab cd ef g h", v="ac be df g h", w="ce ad bf h g")

    def user_vectors(log):
        trainer = trainer_for(log)
        return trainer.model(examples_of(trainer, first_windows(trainer, [0])).batch)

    events = log.events.copy()
    events[3] = log.items.index("h")
    before, after = user_vectors(log), user_vectors(with_events(log, events))
    torch.testing.assert_close(after[0], before[0])
    assert not torch.allclose(after[2], before[2], atol=1e-3)


def test_a_warm_start_gives_up_a_basket_of_which_its_source_knew_a_part(tmp_path):
    settings = SMALL | {"epochs": 1}
    train(log_of(u="a b c", v="a b"), tmp_path / "all", split="none", **settings)
    log = log_of(u="a b cd ef", v="a b c d")
    split = train(log, tmp_path / "warm", warm_start=tmp_path / "all", **settings).run.split
    assert split.train_lengths.tolist() == [4, 2]
    assert cases_of(split, "valid")[1] == [["c"]]
