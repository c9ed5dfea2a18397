"""A step stays on the device: two uploads, no read, the same shapes, and one compiled graph."""

from dataclasses import replace
from unittest.mock import Mock

import numpy as np
import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

import phgr
from phgr import Config, Log, PhgrError, split_log, synthetic_log
from phgr.evaluation import device_ranks
from phgr.models.model import ENCODERS
from phgr.training.examples import Capacity, Schedule
from phgr.world import World
from tests.recommender.training_support import (
    SMALL,
    basket_log,
    examples_of,
    first_windows,
    loss_and_gradients,
    small_log,
    train,
    trainer_for,
)

META = World(torch.device("meta"))  # its tensors have no values, so any read raises
MODELS = [name for name in ENCODERS if name != "popularity"]


class Watch(TorchDispatchMode):
    """Lists every op with its results' shapes, and each host tensor that an op takes."""

    def __init__(self):
        super().__init__()
        self.ops, self.from_host = [], []

    def __torch_dispatch__(self, op, types, args=(), kwargs=None):
        out = op(*args, **kwargs or {})
        given, made = (
            [x for x in tree_leaves(tree) if isinstance(x, torch.Tensor)]
            for tree in ((args, kwargs), out)
        )
        self.ops.append((op, [x.shape for x in made]))
        if op is not torch.ops.aten.lift_fresh.default:  # which is `torch.from_numpy`
            self.from_host += [x.numel() for x in given if not x.is_meta]
        return out


@pytest.mark.parametrize(
    ("log", "settings"),
    [
        (small_log, {"graph_layers": 2}),
        (small_log, {"sampled_negatives": 8}),
        *((basket_log, {"model": name, "max_length": 3}) for name in MODELS),
        *((small_log, {"model": name, "geometry": "euclidean"}) for name in MODELS),
    ],
    ids=lambda x: getattr(x, "__name__", str(x)),
)
def test_steps_take_two_small_arrays_and_have_the_same_shapes(log, settings):
    trainer = trainer_for(log(), META, **settings)
    steps, watches = (
        [trainer.schedule.epoch(1)[0], trainer.schedule.epoch(2)[0].pick([0])],
        [Watch(), Watch()],
    )
    assert steps[0].needs() != steps[1].needs()
    for number, (windows, watch) in enumerate(zip(steps, watches, strict=True)):
        with watch:
            trainer.step(windows, number)
        assert watch.from_host == [5 * trainer.schedule.capacity.windows, 3]
    assert watches[0].ops == watches[1].ops


def test_validation_uploads_no_more_for_many_chunks_and_reads_nothing(monkeypatch):
    trainer = trainer_for(basket_log(), META)
    trainer.average.freeze(trainer.log.graph)
    split, watches = trainer.split, {100: Watch(), 10**6: Watch()}
    for events, watch in watches.items():
        monkeypatch.setattr("phgr.evaluation._GPU_CHUNK_EVENTS", events)
        with watch:
            device_ranks(trainer.average, split.log, split.valid, META, [True])
    many, one = watches.values()
    assert len(many.ops) > 2 * len(one.ops)
    assert many.from_host == one.from_host


# `aot_eager` takes the in-place ops out as the real compiler does, which is slow for a large graph.
@pytest.mark.parametrize(
    ("settings", "backend"),
    [({}, "eager"), ({"model": "sasrec", "sampled_negatives": 8}, "aot_eager")],
    ids=str,
)
def test_ten_steps_compile_to_one_graph(monkeypatch, settings, backend):
    graphs, compile_ = [], torch.compile

    def counting(graph, inputs):
        graphs.append(torch._dynamo.lookup_backend(backend)(graph, inputs))
        return graphs[-1]

    monkeypatch.setattr(torch, "compile", lambda f, **kw: compile_(f, backend=counting, **kw))
    eager, compiled = (trainer_for(basket_log(), compile=x, **settings) for x in (False, True))
    steps = eager.schedule.epoch(1)[:5] + eager.schedule.epoch(2)[:5]
    for trainer in eager, compiled:
        for number, windows in enumerate(steps):
            trainer.step(windows, number)
    assert len(graphs) == 1
    torch.testing.assert_close(compiled.loss_sum, eager.loss_sum)
    torch.testing.assert_close(compiled.state(), eager.state(), rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize("name", MODELS)
def test_padding_changes_neither_loss_nor_gradients(name):
    trainer = trainer_for(basket_log(), model=name)
    windows = first_windows(trainer, range(12))
    roomy = Capacity(*(need + 9 for need in windows.needs()))
    tight, padded = (loss_and_gradients(trainer, windows, each) for each in (None, roomy))
    torch.testing.assert_close(padded, tight, rtol=1e-5, atol=1e-6)


@pytest.mark.parametrize("log", [small_log, basket_log])
@pytest.mark.parametrize("batch_size", [1, 30, 1536])
def test_every_step_of_every_epoch_fits_the_capacity(log, batch_size):
    split = split_log(log(), "leave-one-out")
    schedule = Schedule(split, Config(max_length=6, batch_size=batch_size))
    epochs = [schedule.epoch(number) for number in range(1, 13)]
    assert (np.max([s.needs() for steps in epochs for s in steps], 0) <= schedule.capacity).all()
    assert len({sum(step.targets.sum() for step in steps) for steps in epochs}) == 1


def test_steps_need_little_padding_even_beside_a_huge_basket():
    log = synthetic_log(n_users=3000, n_items=4000)
    histories = log.histories() | {"~bulk": log.items[:3001]}
    times = np.concatenate([log.times, log.times[:1], np.repeat(log.times[:1] + 1, 3000)])
    split = split_log(replace(Log.from_histories(histories), times=times), "none")
    schedule = Schedule(split, Config())
    used = np.mean([step.needs() for step in schedule.epoch(3)], 0) / schedule.capacity
    assert used.min() > 0.8


def test_the_sparse_update_is_torchs_sparse_adam():
    trainer = trainer_for(small_log(), sampled_negatives=3, neighbour_users=1, neighbour_items=1)
    table = trainer.model.items.vectors
    copy = torch.nn.Parameter(table.detach().clone())
    peer = torch.optim.SparseAdam([copy], trainer.config.learning_rate)
    for user in range(3):
        windows = first_windows(trainer, [user])
        copy.grad = loss_and_gradients(trainer, windows)[1]["items.vectors"].to_sparse(1)
        peer.step()
        trainer.step(windows, 0)
    touched = peer.state[copy]["exp_avg"].any(1)
    assert 0 < touched.sum() < len(table)
    torch.testing.assert_close(table, copy)


@pytest.mark.parametrize("settings", [{"graph_layers": 2}, {"sampled_negatives": 8}], ids=str)
def test_the_gradient_from_the_rows_read_is_autograds(settings):
    trainer = trainer_for(small_log(), **settings)
    windows = first_windows(trainer, range(9))
    examples = examples_of(trainer, windows)
    trainer.losses(examples)[examples.real].mean().backward()
    want = {name: weight.grad for name, weight in trainer.weights.items()}
    torch.testing.assert_close(loss_and_gradients(trainer, windows)[1], want)


@pytest.mark.parametrize("settings", [{}, {"item_bias": False, "label_smoothing": 0}], ids=str)
def test_one_softmax_a_basket_gives_each_target_its_own_loss_and_gradients(settings, monkeypatch):
    trainer = trainer_for(basket_log(), **settings)
    windows, found = first_windows(trainer, range(30)), []
    loss = Mock(wraps=trainer.model.items.cross_entropy)
    monkeypatch.setattr(trainer.model.items, "cross_entropy", loss)
    for shared in True, False:
        examples = examples_of(trainer, windows)
        losses = trainer.losses(examples if shared else examples._replace(baskets=None))
        found.append((losses, torch.autograd.grad(losses.mean(), [*trainer.weights.values()])))
    torch.testing.assert_close(*found)
    queries = [len(call.args[0]) for call in loss.call_args_list]
    assert queries == [windows.baskets.sum(), windows.targets.sum()]


def test_capture_is_refused_on_a_cpu_before_a_run_is_replaced(tmp_path):
    train(small_log(), tmp_path, model="popularity")
    with pytest.raises(PhgrError, match="cuda_graph needs a CUDA GPU"):
        train(small_log(), tmp_path, overwrite=True, cuda_graph=True, **SMALL)
    assert phgr.load(tmp_path).run.config.model == "popularity"
