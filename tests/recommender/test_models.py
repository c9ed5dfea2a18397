"""The encoders and their graphs, against direct readings of the definitions."""

import os
from collections import Counter
from functools import partial
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
import torch

import hypkern
from phgr import Config, Log, read_log, split_log
from phgr.config import BASELINES
from phgr.models.batch import INCOMING, OUTGOING, SELF
from phgr.models.graph import Graph
from phgr.models.layers import Block, Linear, Space
from phgr.models.noise import Noise, noise_key
from phgr.training.examples import Schedule
from phgr.training.losses import SampledSoftmax, ranking_loss
from phgr.world import World
from tests.recommender.training_support import (
    CPU,
    batch_of,
    first_windows,
    local_edges,
    loss_and_gradients,
    small_log,
    trainer_for,
)

VARIANTS = [
    {},
    {"geometry": "euclidean"},
    {"score": "projected"},
    {"global_graph": False},
    {"local_graph": False},
    {"long_view": False},
    {"short_view": False},
    {"long_view": False, "short_view": False},
    {"graph_layers": 2},
    *(
        {"model": model, "geometry": geometry}
        for model in BASELINES
        for geometry in ("poincare", "euclidean")
    ),
]


def noise_of(*numbers):
    return Noise(torch.tensor(noise_key(*numbers)))


@pytest.mark.parametrize("settings", VARIANTS, ids=str)
def test_a_prefix_scores_the_same_alone_and_in_any_batch(settings):
    model = trainer_for(small_log(), **settings).frozen()
    histories = [[3, 5, 3, 7, 5, 3], [9], [5, 5, 2]]
    together = model(batch_of(*histories))
    alone = [model(batch_of(h[: n + 1]))[-1] for h in histories for n in range(len(h))]
    torch.testing.assert_close(together, torch.stack(alone))


def test_every_variant_has_its_own_loss_and_uses_all_its_weights():
    losses = set()
    for settings in VARIANTS:
        trainer = trainer_for(small_log(), **settings)
        loss, grads = loss_and_gradients(trainer, first_windows(trainer, range(30)))
        losses.add(loss)
        assert [name for name, grad in grads.items() if not grad.any()] == []
    assert len(losses) == len(VARIANTS)


def test_local_edges_weigh_their_count_over_the_out_degree_in_the_prefix():
    histories = [[1, 2, 1, 3, 1, 2, 2, 1], [2, 1, 2]]
    got, want = local_edges(batch_of(*histories)), Counter()
    for event, prefix in enumerate(h[: n + 1] for h in histories for n in range(len(h))):
        want[event, prefix[-1], SELF] = 1
        for (start, end), count in Counter(pairwise(prefix)).items():
            weight = count / prefix[:-1].count(start)
            if end == prefix[-1]:
                want[event, start, INCOMING] = weight
            if start == prefix[-1]:
                want[event, end, OUTGOING] = weight
    assert got == pytest.approx(want)


def test_global_neighbours_follow_edge_weights_and_skip_the_own_user():
    log = Log.from_histories({"me": "aabb", "thrice": "aaac", "once": "ad", "apart": "ee"})
    graph = Graph(torch.from_numpy(log.events), torch.from_numpy(log.offsets), log.n_items)
    items, me = torch.tensor([0] * 2000 + [1]), torch.full((2001,), log.users.index("me"))
    (hop,) = graph.sample(items, me, (1, 1), 1, noise_of(0), torch.arange(2001))
    assert hop.reached.tolist() == [True] * 2000 + [False]
    shares = np.bincount(hop.items[:-1].ravel(), minlength=5) / 2000
    assert shares == pytest.approx([9 / 16 + 1 / 8, 0, 3 / 16, 1 / 8, 0], abs=0.03)


@pytest.mark.parametrize("heads", [1, 3])
def test_attention_over_edges_has_the_values_and_gradients_of_a_masked_matrix(heads):
    edges = batch_of([1, [2, 3], 4], [5, 6]).causal
    logits = torch.randn(len(edges.source), heads, requires_grad=True)
    values, incoming = torch.randn(6, heads * 2, requires_grad=True), torch.randn(6, heads * 2)
    got = edges.sum(edges.softmax(logits), values)
    matrix = torch.full((6, 6, heads), -torch.inf).index_put((edges.target, edges.source), logits)
    want = torch.einsum("tsh,shw->thw", matrix.softmax(1), values.view(6, heads, 2)).flatten(1)
    ours, theirs = (torch.autograd.grad(x, (logits, values), incoming) for x in (got, want))
    torch.testing.assert_close((got, *ours), (want, *theirs))


def test_a_linear_layer_is_a_mobius_product_and_sum():
    space = Space(Config(dim=8))
    layer, x, c = Linear(8, 8, space), torch.randn(5, 8), space.c
    layer.weight.data.normal_(std=0.4)
    layer.bias.data.normal_()
    point = partial(hypkern.expmap0, c=c)
    product = hypkern.mobius_matvec(layer.weight, point(x), c=c)
    torch.testing.assert_close(point(layer(x)), hypkern.mobius_add(product, point(layer.bias), c=c))


def test_a_flat_block_is_torchs_own_transformer_layer():
    block = Block(Config(dim=8, geometry="euclidean"), by_lag=False)
    peer = torch.nn.TransformerEncoderLayer(8, 2, 32, 0.0, "gelu", 1e-12, bias=False)
    attention = peer.self_attn
    ours = block.query, block.key, block.value, block.mix, block.widen, block.narrow
    theirs = *attention.in_proj_weight.chunk(3), attention.out_proj.weight
    for layer, weight in zip(
        ours, (*theirs, peer.linear1.weight, peer.linear2.weight), strict=True
    ):
        layer.weight.data.copy_(weight)
    x = torch.randn(5, 8)
    want = peer(x, torch.nn.Transformer.generate_square_subsequent_mask(5))
    torch.testing.assert_close(block(x, batch_of([0] * 5)), want)


def test_dropout_keeps_the_mean_and_a_slice_matches_the_whole():
    whole = next(noise_of(1, 2).masks(0.25, torch.arange(4000), 11, 3))
    assert whole.unique().tolist() == pytest.approx([0, 4 / 3])
    assert (whole == 0).float().mean() == pytest.approx(0.25, abs=0.01)
    assert whole.mean() == pytest.approx(1, abs=0.01)
    part = next(noise_of(1, 2).masks(0.25, torch.arange(100, 107), 11, 3))
    assert torch.equal(part, whole[100:107])
    assert (next(noise_of(1).masks(0.0, torch.arange(400), 11, 3)) == 1).all()


def test_rows_columns_draws_and_keys_give_unrelated_masks():
    first, second = (noise_of(key).masks(0.5, torch.arange(4001), 17, 2) for key in (1, 2))
    a, same_draw, b, c = next(first), next(first), next(first), next(second)
    masks = torch.cat([a[1:], a[:-1], same_draw[1:], b[1:], b[:-1], c[1:]], 1)
    correlations = torch.corrcoef(masks.T) - torch.eye(6 * 17)
    assert correlations.abs().max() < 5 / 4000**0.5


@pytest.mark.parametrize("max_length", [1, 3, 50])
def test_an_epoch_predicts_each_training_event_once(max_length):
    split = split_log(small_log())
    targets = [
        start + 1 + offset
        for windows in Schedule(split, Config(max_length=max_length)).epoch(1)
        for start, length in zip(windows.starts, windows.lengths, strict=True)
        for offset in range(min(length, max_length))
    ]
    wanted = split.train_mask()
    wanted[split.log.offsets[:-1]] = False
    assert sorted(targets) == np.flatnonzero(wanted).tolist()


def test_the_ranking_loss_is_a_margin_on_geodesic_distance():
    trainer = trainer_for(small_log())
    items, config, users = trainer.model.items, trainer.config, torch.randn(2, 8) / 3
    got = ranking_loss(users, torch.tensor([1, 2]), torch.tensor([[3, 4], [2, 5]]), items, config)
    points = [hypkern.expmap0(x, c=config.c) for x in (users[:, None], items.vectors)]
    far = hypkern.dist(*points, c=config.c)
    short = (config.ranking_margin + far[[0, 0, 1], [1, 1, 2]] - far[[0, 0, 1], [3, 4, 5]]).relu()
    assert short.any()
    torch.testing.assert_close(got, torch.stack([short[0] + short[1], short[2]]) / 2)


@pytest.mark.parametrize(
    ("draws", "smoothing", "repeats", "tolerance"), [(5000, 0.3, 1, 1e-4), (20, 0.0, 200, 0.1)]
)
def test_the_sampled_loss_averages_to_the_exact_one(draws, smoothing, repeats, tolerance):
    trainer = trainer_for(small_log(), scale=0.5)
    items, users, target = trainer.model.items, torch.randn(4, 8) / 4, torch.tensor([0, 5, 9, 30])
    sampled = SampledSoftmax(trainer.split.train_popularity(), draws, smoothing, CPU)
    got = torch.stack([sampled(users, target, items, noise_of(n)).exp() for n in range(repeats)])
    want = items.cross_entropy(users, target, smoothing).exp()
    torch.testing.assert_close(got.mean(0), want, rtol=tolerance, atol=0)


def test_a_sampled_step_moves_only_the_rows_that_it_touches():
    log = Log.from_histories({str(u): [f"{u}-{n}" for n in range(6)] for u in range(50)})
    trainer = trainer_for(log, sampled_negatives=5, ranking_negatives=1)
    before = trainer.model.items.vectors.detach().clone()
    trainer.step(first_windows(trainer, [7]), 0)
    moved = (trainer.model.items.vectors != before).any(1)
    assert moved[log.events[log.offsets[7] :][:4].tolist()].all()
    assert moved.sum() <= 4 + 5 + 3 + 1


def test_bfloat16_stays_near_float32():
    low, full = (trainer_for(small_log(), precision=name) for name in ("bf16", "fp32"))
    losses, grads = zip(
        *(loss_and_gradients(t, first_windows(t, range(30))) for t in (low, full)), strict=True
    )
    assert 0 < abs(losses[0] - losses[1]) < 0.02 * losses[1]
    flat = [torch.cat([g.flatten() for g in each.values()]) for each in grads]
    assert torch.cosine_similarity(*flat, dim=0) > 0.99


def assert_triton_takes_the_same_step(log, users, **settings):
    results = []
    for name, device in ("triton", "cuda" if torch.cuda.is_available() else "cpu"), ("cpu", "cpu"):
        with hypkern.use_backend(name):
            trainer = trainer_for(log, World(torch.device(device)), **settings)
            results.append(loss_and_gradients(trainer, first_windows(trainer, users)))
    (loss, got), (wanted_loss, want) = results
    assert loss == pytest.approx(wanted_loss, rel=1e-5)
    for name in want:
        assert (got[name] - want[name]).norm() <= 1e-4 * want[name].norm(), name


def test_triton_takes_the_same_step_as_cpu():
    assert_triton_takes_the_same_step(small_log(), range(4))


@pytest.mark.skipif("PHGR_DATA" not in os.environ, reason="PHGR_DATA names no folder of real logs")
def test_triton_takes_the_same_step_as_cpu_on_beauty():
    histories = read_log(Path(os.environ["PHGR_DATA"], "Beauty.txt"), "sequences").histories()
    log = Log.from_histories(dict(list(histories.items())[:100]))
    assert_triton_takes_the_same_step(log, range(16), dim=64, blocks=2, max_length=50)
