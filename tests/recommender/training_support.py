"""Small logs and trainers for the tests of models, training and runs."""

from functools import partial

import numpy as np
import torch

import phgr
from phgr import Config, Log, split_log, synthetic_log
from phgr.models import Model
from phgr.models.batch import Batch
from phgr.training.examples import Windows
from phgr.training.trainer import Trainer
from phgr.world import World

CPU = torch.device("cpu")
SMALL = {"dim": 8, "blocks": 1, "max_length": 6, "epochs": 2, "device": "cpu"}

train = partial(phgr.train, pictures=False)


def small_log():
    """Neither count divides by two or three, and some histories exceed `max_length`."""
    return synthetic_log(n_users=61, n_items=37, mean_length=8, seed=1)


def with_events(log, events):
    return Log(log.users, log.items, events.astype(np.int32), log.offsets)


def trainer_for(log, world=None, **settings):
    """A trainer whose weights are shaken, so that every block has a say in the result."""
    model = Model(Config(**SMALL | settings), log.n_items)
    generator = torch.Generator().manual_seed(0)
    for weight in model.parameters():
        # Less for a wide model, whose states would otherwise be thrown onto the rim.
        weight.data += 1.6 / model.config.dim * torch.randn(weight.shape, generator=generator)
    return Trainer(model, split_log(log), world or World(CPU))


def first_windows(trainer, users):
    """The first training window of each of these users that has one."""
    split, users = trainer.split, np.array(users)
    lengths = np.minimum(split.train_lengths[users] - 1, trainer.config.max_length)
    return Windows(users, split.log.offsets[users], lengths)[lengths > 0]


def batch_of(*histories):
    return Batch(np.concatenate(histories), np.array([len(h) for h in histories]), CPU)


def gradients(trainer):
    return {name: w.grad.to_dense().cpu() for name, w in trainer.model.named_parameters()}


def assert_same_arrays(got, want):
    assert got.keys() == want.keys()
    for name in want:
        np.testing.assert_array_equal(got[name], want[name], err_msg=name)
