"""What is particular to each baseline, against a direct reading of its definition."""

import pytest
import torch

import hypkern
from tests.recommender.training_support import batch_of, small_log, trainer_for

HISTORY = [3, 5, 3, 7, 9, 3, 2, 3, 8, 3]


def encoder_of(name, **settings):
    """The encoder, its rows for `HISTORY`, and the item vectors as it reads them."""
    model = trainer_for(small_log(), model=name, max_length=10, **settings).frozen()
    rows = model.encoder(batch_of(HISTORY), model.items)
    return model.encoder, rows, model.encoder.embedded(model.items.vectors[HISTORY])


def test_fossil_adds_a_markov_chain_to_the_scaled_sum():
    encoder, rows, x = encoder_of("fossil")
    want = x.sum(0) / len(x) ** 0.5 + encoder.lag_weights @ x.flip(0)[:3]
    torch.testing.assert_close(rows[-1], want)


@pytest.mark.parametrize("geometry", ["poincare", "euclidean"])
def test_hme_is_the_midpoint_of_the_history_and_its_last_item(geometry):
    encoder, rows, x = encoder_of("hme", geometry=geometry)
    share, c = encoder.last_logit.sigmoid(), encoder.c
    weights = (1 - share) / len(x) + share * (torch.arange(len(x)) == len(x) - 1)
    want = hypkern.weighted_midpoint(hypkern.expmap0(x, c=c), weights, c=c)
    torch.testing.assert_close(hypkern.expmap0(rows[-1], c=c), want)


def test_lessr_reads_an_items_last_predecessors_in_order():
    encoder, _, x = encoder_of("lessr")
    got = encoder.predecessors(x, batch_of(HISTORY))
    for event, item in enumerate(HISTORY):
        state = torch.zeros(1, 8)
        for visit in [n for n in range(1, event + 1) if HISTORY[n] == item][-3:]:
            state = encoder.cell(x[visit - 1][None], state)
        torch.testing.assert_close(got[event], state[0])


def test_lightsans_attends_to_pooled_interests_and_to_positions():
    encoder, _, x = encoder_of("lightsans", geometry="euclidean", heads=1)
    block, root = encoder.blocks[0], 8**0.5
    interests = block.interests(x).softmax(0).T @ x
    by_interest = (block.key(interests) @ block.query(x[-1]) / root).softmax(0)
    by_position = (block.positions[1] @ block.positions[0, -1] / root).softmax(0)
    want = by_interest @ block.value(interests) + by_position @ block.value(x)
    torch.testing.assert_close(block.attend(x, batch_of(HISTORY))[-1], want)


def test_narm_weighs_the_grus_states_by_the_last_one():
    encoder, rows, x = encoder_of("narm", geometry="euclidean")
    states = [torch.zeros(1, 8)]
    for row in x:
        states.append(encoder.cell(row[None], states[-1]))
    states, readout = torch.cat(states[1:]), encoder.readout
    weights = readout.q((readout.last(states[-1]) + readout.other(states)).sigmoid()).softmax(0)
    torch.testing.assert_close(rows[-1:], encoder.combine([states[-1:], weights.T @ states]))
