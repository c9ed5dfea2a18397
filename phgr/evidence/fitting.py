"""Fit the network on the validation period, whose events neither the encoder nor the tables saw.

On training events the encoder's logits and the graph's edges would already know the answer.
"""

import math
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from phgr.data.ranges import count_up, owners
from phgr.data.split import Split, Targets
from phgr.evaluation import Histories, user_vectors
from phgr.evidence.events import Events
from phgr.evidence.network import Network
from phgr.evidence.scorer import Evidence, Scorer
from phgr.evidence.shortlist import Shortlist
from phgr.evidence.tables import Tables, count_tables
from phgr.metrics import CHOSEN_BY
from phgr.models import Model
from phgr.runs import Arrays
from phgr.search import Search
from phgr.world import World

_CUTOFF = int(CHOSEN_BY.partition("@")[2])
_MOST_EXAMPLES = 10_000
_MOST_BASKETS = 8  # of one user
_CANDIDATES = 160  # of one example: the items that the network so far ranks first
_FIRST_ROUND = 1500  # examples. Its network chooses the candidates of the second round.
_FEW_STEPS, _MORE_STEPS = 200, 600  # for a small log, and in addition for the most examples
_BATCH, _LEARNING_RATE = 96, 0.03
_PRIOR_STRENGTH = 2.0  # of the pull towards the first weights, against one example's loss


class _Examples(NamedTuple):
    """Each example's candidates. `targets` is what listing each one first would add to NDCG."""

    short: Shortlist
    logits: Tensor
    listed: Tensor
    targets: Tensor


@torch.no_grad()
def fit_evidence(model: Model, split: Split, world: World, given: Arrays) -> Evidence:
    """Count the tables, and fit the network. With nothing held out, take any that is `given`."""
    device, repeats = world.device, not split.excludes_seen
    tables = Tables(*(torch.from_numpy(array).to(device) for array in count_tables(split)))
    if not len(split.valid):
        network = Network.from_arrays(given, repeats) if given else Network(repeats)
        return Evidence(tables, network.requires_grad_(False).to(device))
    evidence = Evidence(tables, Network(repeats).requires_grad_(False).to(device))
    targets, weights = _validation_baskets(split)
    strides = [math.ceil(len(targets) / _FIRST_ROUND)] if split.log.n_items > _CANDIDATES else []
    for stride in [*strides, 1]:
        scorer = Scorer(evidence, Search.of(model.items), world)
        examples = _examples(model, scorer, split, targets[::stride])
        network = _fitted(Network(repeats).to(device), examples, weights[::stride], tables)
        for weight in network.parameters():  # GPUs agree only to rounding, so rank 0 decides
            world.sum(weight.mul_(world.rank == 0))
        evidence = Evidence(tables, network.requires_grad_(False))
    return evidence


def _validation_baskets(split: Split) -> tuple[Targets, np.ndarray]:
    """The validation targets and the baskets between them and training, and each one's weight.

    Every user has the same weight, as in the metrics.
    """
    log, cases = split.log, split.valid.sample(_MOST_EXAMPLES)
    first = np.maximum(split.train_end[cases.users], log.basket_end(log.offsets[cases.users]))
    last = log.basket_number(cases.positions)
    most = min(_MOST_BASKETS, _MOST_EXAMPLES // len(cases))
    counts = np.minimum(last - log.basket_number(first) + 1, most)
    case = owners(counts)
    positions = log.basket_bounds[last[case] - count_up(counts)]
    return Targets(cases.users[case], positions), 1 / counts[case]


def _examples(model: Model, scorer: Scorer, split: Split, targets: Targets) -> _Examples:
    log, evidence, world = split.log, scorer.evidence, scorer.world
    histories = Histories.of_users(log, targets.users, targets.positions)
    ends = log.basket_end(targets.positions)
    baskets = Histories(log.events, targets.positions, ends)
    users, k = user_vectors(model, histories, world), min(_CANDIDATES, log.n_items)
    ideal = (1 / torch.arange(2, 2 + _CUTOFF, device=world.device).log2()).cumsum(0)
    columns: list[Tensor] = []
    for chunk, index, events in evidence.chunks(histories):
        whole = evidence.shortlist(events)
        short, listed = whole.find(scorer.top(users[index], whole, k, split.excludes_seen)[1])
        logits, here = scorer.search.scores(users[index], short.items)
        world.sum(logits.mul_(here))
        basket = Events.of(baskets, chunk, world).items.sort(1).values
        at = torch.searchsorted(basket, short.items).clamp_(max=basket.shape[1] - 1)
        hits = (basket.gather(1, at) == short.items) & (short.items >= 0)
        best = ideal[(basket >= 0).sum(1, keepdim=True).clamp(max=len(ideal)) - 1]
        found = [*short, logits, listed, hits / best]
        columns = columns or [x.new_empty(len(targets), *x.shape[1:]) for x in found]
        for column, rows in zip(columns, found, strict=True):
            column[index] = rows
    return _Examples(Shortlist(*columns[:-3]), *columns[-3:])


@torch.enable_grad()
def _fitted(network: Network, examples: _Examples, weights: np.ndarray, tables: Tables) -> Network:
    """Minimise the softmax loss among the candidates, given that a target is one of them."""
    chances = examples.targets.sum(1).cpu().numpy() * weights
    if not chances.any():
        return network
    chances /= chances.sum()
    count = 1 / np.square(chances).sum()  # the examples that they are worth
    steps = min(math.ceil(2 * count), _FEW_STEPS + _MORE_STEPS * len(chances) // _MOST_EXAMPLES)
    shape = steps, min(_BATCH, len(chances))
    batches = np.random.default_rng(0).choice(len(chances), shape, p=chances)
    first = torch.nn.utils.parameters_to_vector(network.parameters()).detach()
    optimiser = torch.optim.Adam(network.parameters(), fused=True)
    for step, batch in enumerate(torch.from_numpy(batches).to(first.device)):
        short = Shortlist(*(x.index_select(0, batch) for x in examples.short))
        logits, listed, targets = (x.index_select(0, batch) for x in examples[1:])
        scores = network(short, tables.features[short.items], logits, listed)
        log_chances = scores.masked_fill(short.items < 0, -1e9).log_softmax(1)
        loss = -((log_chances * targets).sum(1) / targets.sum(1)).mean()
        moved = torch.nn.utils.parameters_to_vector(network.parameters()) - first
        optimiser.zero_grad()
        (loss + _PRIOR_STRENGTH / count * moved.square().sum()).backward()
        optimiser.param_groups[0]["lr"] = _LEARNING_RATE * (1 - step / steps)
        optimiser.step()
    return network.requires_grad_(False)
