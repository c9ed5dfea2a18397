"""A reported metric is that of the served lists, under the policies that a run chose and stored."""

import csv
import json
import math
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import phgr
from phgr import Config, Log, PhgrError, split_log
from phgr.compare import compare
from phgr.lists import rank_lists
from phgr.metrics import case_metrics, paired_interval
from tests.recommender.run_support import call
from tests.recommender.training_support import (
    SMALL,
    basket_log,
    cases_of,
    metrics_of_lists,
    small_log,
    train,
)

COLUMNS = ["user_id", "item_id", "timestamp"]
QUICK = SMALL | {"epochs": 1}


def shop(basket_size):
    """200 customers who keep buying from their own ten items, on eight days each."""
    draw, rows = np.random.default_rng(0), []
    for user in range(200):
        own = draw.choice(120, 10, replace=False)
        for day in range(8):
            basket = sorted(draw.choice(own, basket_size, replace=False))
            rows += [(f"u{user}", f"p{item:03}", day) for item in basket]
    return pd.DataFrame(rows, columns=COLUMNS)


@pytest.fixture(scope="module", params=["allow", "exclude"])
def model(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp(request.param)
    return train(basket_log(), folder, repeats=request.param, **SMALL)


def served(model, part, **options):
    """The targets, and the lists that `recommend` gives for the baskets before them."""
    histories, targets = cases_of(model.run.split, part)
    return [answer.items for answer in model.recommend(histories, 20, **options)], targets


def test_the_printed_metric_is_that_of_the_served_lists(tmp_path):
    log = phgr.read_log(shop(1))
    model = train(log, out=tmp_path / "run", epochs=3, split="leave-one-out")
    histories = list(log.histories().values())
    answers = model.recommend([history[:-1] for history in histories], k=10)
    hits = np.mean([h[-1] in a.items for h, a in zip(histories, answers, strict=True)])
    assert model.run.metrics["test"]["hr@10"] == pytest.approx(hits)
    assert hits > 0.25  # about half the targets are repeats, so they must be allowed


@pytest.mark.parametrize("part", ["valid", "test"])
def test_every_metric_of_baskets_is_that_of_the_served_lists(model, part):
    want = metrics_of_lists(*served(model, part))
    unfiltered = metrics_of_lists(*served(model, part, exclude_seen=False))
    assert (want == unfiltered) == (model.run.config.repeats == "allow")
    want |= {f"{name}_unfiltered": value for name, value in unfiltered.items()}
    assert model.run.metrics[part] == pytest.approx(want)
    assert phgr.load(model.run.path).evaluate()[part] == pytest.approx(want)
    assert model.run.ranks(part).metrics() == pytest.approx(want)


def test_early_stopping_watches_the_encoders_lists(model, monkeypatch):
    monkeypatch.setattr(model, "evidence", None)
    best = model.run.curve[model.run.metrics["best_epoch"] - 1]
    assert best["valid"] == pytest.approx(metrics_of_lists(*served(model, "valid")))


def test_targets_that_are_ranked_in_several_calls_keep_their_ranks(model, monkeypatch):
    monkeypatch.setattr("phgr.evaluation._MOST_EXCLUSIONS", 500)
    monkeypatch.setattr("phgr.evidence.scorer._MOST_COMPARISONS", 500)
    assert model.evaluate()["test"] == model.run.metrics["test"]
    monkeypatch.setattr(model, "evidence", None)
    assert model.evaluate()["test"] == model.run.metrics["without_evidence"]["test"]


def test_another_tools_lists_are_scored_under_the_runs_policy(model, tmp_path):
    split = model.run.split
    answers = model.recommend(cases_of(split, "test")[0], 100, exclude_seen=False)
    rows = [
        (split.log.users[user], item, rank)
        for user, answer in zip(split.test.users, answers, strict=True)
        for rank, item in enumerate(answer.items)
    ]
    pd.DataFrame(rows, columns=["user_id", "item_id", "rank"]).to_csv(
        tmp_path / "x.csv", index=False
    )
    for got, want in zip(
        rank_lists(tmp_path / "x.csv", split), model.run.ranks("test"), strict=True
    ):
        np.testing.assert_array_equal(got, want)


def test_the_commands_serve_baskets_under_the_runs_policy(model, tmp_path):
    log = model.run.split.log
    user = max(range(log.n_users), key=lambda u: len(log.baskets(u)[-1]))
    [want] = model.recommend([log.baskets(user)], 100)
    assert (len(want.items) == log.n_items) == (model.run.config.repeats == "allow")
    assert want.items != model.recommend([log.history(user)], 100)[0].items
    baskets = [x for basket in log.baskets(user) for x in ("--basket", ",".join(basket[::-1]))]
    for asked in baskets, ["--user", log.users[user]]:
        printed = call("recommend", model.run.path, *asked, "-k", 100, "--json").stdout
        assert json.loads(printed)["items"] == want.items
    call("recommend", model.run.path, "--all", "-k", 100, "--out", tmp_path / "all.csv")
    everyone = pd.read_csv(tmp_path / "all.csv")
    assert everyone[everyone.user_id == log.users[user]].item_id.tolist() == want.items


def test_an_export_gives_no_target_its_own_basket(model, tmp_path):
    call("export", model.run.path, "--out", tmp_path / "shop")
    split, width = model.run.split, model.run.config.max_length
    events = pd.read_csv(tmp_path / "shop/events.csv")
    got = events.groupby(["user_id", "position"]).item_id.agg(list).tolist()
    assert got == [x for user in range(split.log.n_users) for x in split.log.baskets(user)]
    histories, targets = cases_of(split, "test")
    assert events[events.part == "test"].groupby("user_id").item_id.agg(list).tolist() == targets
    with (tmp_path / "shop/shop.test.inter").open() as file:
        rows = [row[1:] for row in csv.reader(file, delimiter="\t")][1:]
    assert rows == [
        [" ".join([x for basket in history for x in basket][-width:]), item]
        for history, target in zip(histories, targets, strict=True)
        for item in target
    ]


def test_a_refit_a_resume_and_a_warm_start_keep_the_policy(model, tmp_path):
    run, policy = model.run, model.run.config.repeats
    refit = phgr.refit(run.path, tmp_path / "refit", pictures=False, epochs=1).run
    assert (refit.config.repeats, refit.split.log.fingerprint) == (
        policy,
        run.split.log.fingerprint,
    )
    np.testing.assert_array_equal(refit.split.log.times, basket_log().in_baskets().times)
    warm = train(basket_log(), tmp_path / "warm", warm_start=run.path, epochs=1).run
    assert warm.config.repeats == policy
    assert train(basket_log(), warm.path, resume=True, repeats="auto").run.config == warm.config
    other = {"allow": "exclude", "exclude": "allow"}[policy]
    for change in {"repeats": other}, {"ties": "file-order"}, {"split": "none"}:
        with pytest.raises(PhgrError, match="cannot change"):
            train(None, warm.path, resume=True, **change)
    with pytest.raises(PhgrError, match="cannot change"):
        phgr.refit(run.path, tmp_path / "no", ties="file-order")


def test_a_config_resumes_the_run_that_it_started(tmp_path):
    config = Config(**QUICK)
    first = train(small_log(), tmp_path, config=config).run.config
    assert (first.split, first.repeats) == ("leave-one-out", "allow")
    assert train(small_log(), tmp_path, config=config, resume=True).run.config == first


def test_compare_needs_one_task(tmp_path):
    def run(name, log, **policies):
        return train(log, tmp_path / name, model="popularity", **policies).run.path

    first = run("first", basket_log())
    for name, value in ("repeats", "exclude"), ("ties", "file-order"):
        with pytest.raises(PhgrError, match=f"{name}: .* against {value}"):
            compare([first, run(name, basket_log(), **{name: value})])
    untied = [run("a", small_log()), run("b", small_log(), ties="file-order")]
    assert compare(untied)["entries"][1]["difference"]["hr@10"]["mean"] == 0


def test_a_log_with_times_is_split_in_time(tmp_path):
    """Each day has its own hit, which leave-one-out would learn from other users' later events."""
    draw, rows = np.random.default_rng(0), []
    for user in range(3000):
        days = draw.integers(40) + np.arange(5)
        rows += [(user, f"hit of day {day}", 1_700_000_000 + 86_400 * day + user) for day in days]
    model = train(phgr.read_log(pd.DataFrame(rows, columns=COLUMNS)), tmp_path, **QUICK)
    assert model.run.metrics["protocol"]["split"] == model.run.config.split == "global-time"


def test_auto_falls_back_where_a_split_in_time_cannot_judge():
    assert split_log(phgr.synthetic_log(1000, 50)).kind == "global-time"
    assert split_log(replace(phgr.synthetic_log(1000, 50), times=None)).kind == "leave-one-out"
    assert split_log(phgr.synthetic_log(100, 50)).kind == "leave-one-out"


def test_times_as_coarse_as_quarters_are_still_split_in_time():
    log = Log.from_histories({str(user): "abcd" for user in range(100)})
    split = split_log(replace(log, times=np.tile(np.arange(4), 100)))
    assert (split.kind, set(split.train_lengths)) == ("global-time", {2})


def test_a_warm_start_falls_back_when_its_source_knows_the_validation_period(tmp_path):
    frame = shop(1)
    train(phgr.read_log(frame), tmp_path / "all", split="none", **QUICK)
    late = [(f"u{user}", f"new{day}", day) for user in range(20) for day in (8, 9)]
    log = phgr.read_log(pd.concat([frame, pd.DataFrame(late, columns=COLUMNS)]))
    assert split_log(log).kind == "global-time"
    split = train(log, tmp_path / "warm", warm_start=tmp_path / "all", **QUICK).run.split
    assert (split.kind, len(split.valid), len(split.test)) == ("leave-one-out", 20, 20)


@pytest.mark.parametrize(("again", "policy"), [(0, "exclude"), (1, "exclude"), (2, "allow")])
def test_auto_allows_repeats_by_their_share_of_the_training_events(again, policy):
    """There are 200 training events, and every held-out event is a repeat."""
    histories = {str(user): "aaaa" if user < again else "abab" for user in range(100)}
    assert split_log(Log.from_histories(histories)).repeats == policy


def test_train_says_what_it_chose_and_who_wins(tmp_path, monkeypatch):
    monkeypatch.setattr("phgr.training.api.draw_run", lambda path: [])
    shop(4).to_csv(tmp_path / "log.csv", index=False)
    command = ["train", tmp_path / "log.csv", "--model", "popularity", "--out"]
    result = call(*command, tmp_path / "auto")
    [line] = [line for line in result.stderr.splitlines() if line.startswith("Split")]
    for words in "global-time, as the log has", "refit", "allowed, as 60.", "1,600 baskets":
        assert words in line
    rival = phgr.load(tmp_path / "auto").run.metrics["rivals"]["own most frequent"]["test"]
    assert f"{rival['hr@10']:.4f}" in result.stdout
    assert result.stdout.splitlines()[-1].startswith("A trivial rule beats this model")
    assert "may be noise" not in result.stdout

    given = ["--split", "leave-one-out", "--repeats", "exclude", "--ties", "file-order"]
    result = call(*command, tmp_path / "given", *given)
    for words in "Split: leave-one-out (", "Repeats: excluded", "Ties: in file order":
        assert words in result.stderr
    assert "unfiltered" in result.stdout


def test_metrics_of_baskets_follow_their_definitions():
    ranks = np.array([3, 1, np.inf, 7, *range(1, 8), 2, 2])
    found = case_metrics(ranks, np.array([0] * 4 + [1] * 7 + [2] * 2))
    gains = [1 / math.log2(1 + rank) for rank in range(1, 8)]
    assert found["hr@5"] == pytest.approx([2 / 4, 5 / 7, 1])
    assert found["ndcg@5"] == pytest.approx([(gains[0] + gains[2]) / sum(gains[:4]), 1, 1])
    assert found["map@10"] == pytest.approx([(1 + 2 / 3 + 3 / 7) / 4, 1, 1])


def test_a_paired_interval_of_many_distinct_values_agrees_with_the_normal_one():
    differences = np.random.default_rng(0).normal(0.01, 0.1, 200_000)
    found, reach = paired_interval(differences), 1.96 * 0.1 / 200_000**0.5
    assert found["high"] - found["mean"] == pytest.approx(reach, rel=0.06)
    assert found["mean"] - found["low"] == pytest.approx(reach, rel=0.06)
