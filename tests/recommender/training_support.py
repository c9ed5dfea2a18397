"""Small logs and trainers for the tests of models, training and runs."""

from collections import Counter
from dataclasses import replace
from functools import partial

import numpy as np
import torch

import phgr
from phgr import Config, split_log, synthetic_log
from phgr.models import Model
from phgr.models.batch import Batch, count_pairs
from phgr.models.model import is_per_item
from phgr.training.examples import Windows
from phgr.training.optimiser import RowGradients
from phgr.training.trainer import Trainer
from phgr.world import World

CPU = torch.device("cpu")
SMALL = {"dim": 8, "blocks": 1, "max_length": 6, "epochs": 2, "device": "cpu"}

train = partial(phgr.train, pictures=False)


def small_log():
    """Neither count divides by two or three, and some histories exceed `max_length`."""
    return synthetic_log(n_users=61, n_items=37, mean_length=8, seed=1)


def basket_log():
    """`small_log` with times so coarse that many baskets form, some larger than `max_length`."""
    log = small_log()
    days = np.repeat(np.arange(log.n_users) % 4 + 1, log.lengths) * 10 * 86_400
    return replace(log, times=log.times // days * days)


def shuffled_within_baskets(log):
    basket = np.cumsum(~log.same_time())
    order = np.lexsort((np.random.default_rng(0).random(log.n_events), basket))
    assert (log.events[order] != log.events).any()
    return with_events(log, log.events[order])


def with_events(log, events):
    return replace(log, events=events.astype(np.int32))


def trainer_for(log, world=None, **settings):
    """A trainer whose weights are shaken, so that every block has a say in the result."""
    model = Model(Config(**SMALL | settings), log.n_items)
    generator = torch.Generator().manual_seed(0)
    for weight in model.parameters():
        # Less for a wide model, whose states would otherwise be thrown onto the rim.
        weight.data += 1.6 / model.config.dim * torch.randn(weight.shape, generator=generator)
    if world and world.size > 1:
        whole, model = model.state_dict(), Model(model.config, log.n_items, sharded=True)
        rows = {k: model.own_rows if is_per_item(k, w) else ... for k, w in whole.items()}
        model.load({name: weight[rows[name]].numpy() for name, weight in whole.items()})
    return Trainer(model, split_log(log, "leave-one-out"), world or World(CPU))


def first_windows(trainer, users):
    """The first training window of each of these users that has one."""
    split, users = trainer.split, np.array(users)
    starts = split.log.offsets[users]
    longest = np.minimum(split.input_lengths[users], trainer.config.max_length)
    lengths = split.log.basket_start(starts + longest) - starts
    return Windows.of(split.log, users, starts, lengths).pick(lengths > 0)


def batch_of(*histories):
    """A list within a history is a basket, whose order is kept."""
    nested = [[np.atleast_1d(entry) for entry in history] for history in histories]
    baskets = [basket for history in nested for basket in history]
    tied = np.concatenate([np.arange(len(basket)) > 0 for basket in baskets])
    lengths = np.array([sum(map(len, history)) for history in nested])
    pairs = int(count_pairs(tied, np.cumsum(lengths) - lengths, lengths).sum())
    tensors = map(torch.from_numpy, (np.concatenate(baskets), lengths, tied))
    return Batch(*tensors, pairs, int(lengths.max()))


def examples_of(trainer, windows, capacity=None):
    """This rank's examples in step 0, by default with the least padding."""
    capacity = capacity or windows.share(trainer.world.rank, trainer.world.size).needs()
    arrays = trainer.describe(windows, 0, capacity)
    described, header = (torch.from_numpy(array).to(trainer.world.device) for array in arrays)
    return trainer.examples(described, header[0], capacity)


def loss_and_gradients(trainer, windows, capacity=None):
    examples = examples_of(trainer, windows, capacity)
    loss, grads = trainer.gradients(examples, int(windows.targets.sum()))
    for name, grad in grads.items():
        if isinstance(grad, RowGradients):
            grads[name] = torch.zeros_like(trainer.weights[name]).index_copy(0, *grad)
    return loss.item(), {name: grads[name].cpu() for name in trainer.weights}


def local_edges(batch):
    """The weight of each (event, neighbouring item, kind of edge) in the local graph."""
    found, edges = Counter(), batch.causal
    for edge, kind in batch.transitions.nonzero().tolist():
        key = int(edges.target[edge]), int(batch.items[edges.source[edge]]), kind
        found[key] += float(batch.transitions[edge, kind])
    return found


def assert_same_arrays(got, want):
    assert got.keys() == want.keys()
    for name in want:
        np.testing.assert_array_equal(got[name], want[name], err_msg=name)


def cases_of(split, part):
    """Each case's history, as a list of baskets of ids, and its target basket."""
    histories, targets, held = [], [], getattr(split, part)
    for user, position in zip(held.users, held.positions, strict=True):
        baskets = split.log.baskets(user)
        count = np.cumsum([*map(len, baskets)]).tolist().index(position - split.log.offsets[user])
        histories.append(baskets[: count + 1])
        targets.append(baskets[count + 1])
    return histories, targets


def metrics_of_lists(lists, targets):
    """Recall, NDCG and MAP as textbooks define them, averaged over the lists."""
    found = {}
    for k in (5, 10, 20):
        rows = []
        for items, basket in zip(lists, targets, strict=True):
            places = np.flatnonzero([item in basket for item in items[:k]]) + 1
            best = np.arange(min(len(basket), k)) + 1
            ndcg = np.sum(1 / np.log2(places + 1)) / np.sum(1 / np.log2(best + 1))
            precision = np.sum(best[: len(places)] / places) / len(best)
            rows.append((len(places) / len(basket), ndcg, precision))
        found |= zip((f"hr@{k}", f"ndcg@{k}", f"map@{k}"), np.mean(rows, 0), strict=True)
    return found
