"""Exact lists and ranks under the evidence.

Off the shortlist a score is the catalogue's, with another scale and bias. So the best k items lie
within the shortlist and the catalogue's best k of the rest, and a rank is a sum of two counts.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from phgr.data.log import Log
from phgr.data.ranges import groups, offsets_of, slices
from phgr.data.split import Targets
from phgr.evaluation import Histories, user_vectors
from phgr.evidence.events import Events
from phgr.evidence.network import Network
from phgr.evidence.shortlist import GRAPH_EVENTS, Shortlist, graph_terms, rows_of, shortlist
from phgr.evidence.tables import Tables
from phgr.models import Model
from phgr.runs import Arrays
from phgr.search import Search
from phgr.world import World

# Entries of the shortlists that are built at once, each of about 500 bytes.
_CPU_ENTRIES, _GPU_ENTRIES = 2**16, 2**21
_MOST_COMPARISONS = 2**21  # targets times the width of their shortlists, in one call


@dataclass(frozen=True)
class Evidence:
    """All that a run stores of the evidence, on one device."""

    tables: Tables
    network: Network

    @classmethod
    def from_arrays(cls, arrays: Arrays, repeats: bool, device: torch.device) -> "Evidence":
        tables = Tables(
            *(torch.from_numpy(arrays[f"tables.{x}"]).to(device) for x in Tables._fields)
        )
        return cls(tables, Network.from_arrays(arrays, repeats).to(device))

    def arrays(self) -> Arrays:
        parts = {"tables": self.tables._asdict(), "network": self.network.state_dict()}
        return {
            f"{part}.{name}": tensor.cpu().numpy()
            for part, tensors in parts.items()
            for name, tensor in tensors.items()
        }

    def chunks(self, histories: Histories) -> Iterator[tuple[np.ndarray, Tensor, Events]]:
        """Groups of like length and bounded size: their numbers, also as a tensor, and events."""
        lengths, world = histories.ends - histories.starts, World(self.tables.features.device)
        order, most = np.argsort(lengths, kind="stable"), self.tables.neighbours.shape[1]
        entries = lengths + np.minimum(lengths, GRAPH_EVENTS) * most
        budget = _CPU_ENTRIES if world.device.type == "cpu" else _GPU_ENTRIES
        for group in groups(entries[order], budget):
            chunk = order[group]
            yield chunk, world.upload(chunk), Events.of(histories, chunk, world)

    def shortlist(self, events: Events) -> Shortlist:
        """The histories' shortlists, with the features that the network reads."""
        return shortlist(events, self.tables, self.network.repeats)

    @torch.no_grad()
    def rank_targets(
        self, model: Model, log: Log, targets: Targets, world: World, filters: Sequence[bool]
    ) -> np.ndarray:
        """As `phgr.evaluation.rank_targets`, in the lists that the evidence gives."""
        histories = Histories.of_users(log, targets.users, targets.positions)
        users = user_vectors(model, histories, world)
        scorer = Scorer(self, Search.of(model.items), world)
        sizes = log.basket_end(targets.positions) - targets.positions
        columns = offsets_of(sizes)
        counts = torch.zeros(3, columns[-1], dtype=torch.long, device=world.device)
        for chunk, index, events in self.chunks(histories):
            rows, positions = log.basket_events(targets.positions[chunk])
            work = np.stack([rows, log.events[positions], slices(columns[chunk], sizes[chunk])])
            row, target, column = world.upload(work)
            short = self.shortlist(events)
            counts[:, column] = scorer.counts(users[index], short, row, target)
        world.sum(counts)
        unseen, seen, is_seen = counts.cpu().numpy()
        filtered = np.where(is_seen > 0, np.inf, 1 + unseen)
        return np.stack([filtered if x else 1.0 + unseen + seen for x in filters])

    def reasons(self, histories: Histories, items: np.ndarray, most: int) -> list[list[list[int]]]:
        """For each history's listed `items`, the `most` of its own that give the most support.

        An item that is a repeat, in a run that allows them, comes first in its own reasons.
        """
        found: list[list[list[int]]] = [[] for _ in items]
        for chunk, _, events in self.chunks(histories):
            neighbours, terms = graph_terms(events, self.tables)
            support = self.network.support(terms)
            on_host = (x.cpu().numpy() for x in (events.items, neighbours, support))
            for number, own, near, strength in zip(chunk, *on_host, strict=True):
                sources, source_of = np.unique(own[:GRAPH_EVENTS], return_inverse=True)
                for item in items[number][items[number] >= 0].tolist():
                    given = np.bincount(source_of, (strength * (near == item)).sum(1))
                    best = sources[np.argsort(-given, kind="stable")[: np.count_nonzero(given)]]
                    itself = [item] if self.network.repeats and item in own else []
                    found[number].append((itself + best.tolist())[:most])
        return found


class Scorer:
    """The evidence over the items of a search. Under several ranks, each searches its shard.

    Every rank then passes all the histories, and gets the whole result.
    """

    def __init__(self, evidence: Evidence, search: Search, world: World) -> None:
        self.evidence, self.search, self.world = evidence, search, world
        self.sharpness = float(evidence.network.sharpness)
        self.prior = evidence.network.prior(evidence.tables.features)
        self.rest = search.rescaled(self.sharpness, self.prior)

    def top(
        self, users: Tensor, short: Shortlist, k: int, excludes_seen: bool
    ) -> tuple[Tensor, Tensor]:
        """Scores and items, `[histories, k]`, best first and padded with -inf and -1."""
        scores, _, allowed = self._shortlisted(users, short)
        allowed = allowed & ~short.seen if excludes_seen else allowed
        listed = scores.where(allowed, -torch.inf), short.items.where(allowed, -1)
        parts = zip(listed, self.rest.top(users, k, short.items), strict=True)
        scores, items = (torch.cat(both, 1) for both in parts)
        scores, items = _best(scores, items, k)
        if self.world.size > 1:
            scores, items = _best(self._of_all_ranks(scores), self._of_all_ranks(items), k)
        return scores, items

    def counts(self, users: Tensor, short: Shortlist, rows: Tensor, targets: Tensor) -> Tensor:
        """This rank's share of three numbers for each of `targets`, whose history is in `rows`.

        They count the unseen and the seen items that are not behind it, and whether it is seen.
        """
        of_history = users, short.items, short.seen, *self._shortlisted(users, short)
        parts = 1 + len(rows) * short.items.shape[1] // _MOST_COMPARISONS
        work = zip(rows.tensor_split(parts), targets.tensor_split(parts), strict=True)
        return torch.cat(
            [self._count(part, *(x[row] for x in of_history)) for row, part in work], 1
        )

    def _count(
        self,
        target: Tensor,
        users: Tensor,
        items: Tensor,
        seen: Tensor,
        scores: Tensor,
        boosts: Tensor,
        here: Tensor,
    ) -> Tensor:
        rest, is_target = self.rest, items == target[:, None]
        vectors, bias = rest.rows(target)
        # A listed target takes the very number that lists are sorted by.
        listed = is_target.any(1)
        unlisted, held = rest.scores(users, target[:, None])
        own = torch.where(listed, scores.where(is_target, 0).sum(1), unlisted[:, 0]) * held[:, 0]
        bias = bias + boosts.where(is_target & here, 0).sum(1)
        self.world.sum(vectors, bias, own)
        ahead = ~(scores < own[:, None]) & here & ~is_target
        others = rest.count(users, vectors, bias, torch.cat([items, target[:, None]], 1))
        found = ahead & ~seen, ahead & seen, is_target & seen
        counts = torch.stack([x.sum(1) for x in found])
        counts[0] += others
        return counts

    def _shortlisted(self, users: Tensor, short: Shortlist) -> tuple[Tensor, Tensor, Tensor]:
        """The shortlists' scores, the boosts within them, and which items the search holds."""
        logits, here = self.search.scores(users, short.items)
        features = rows_of(self.evidence.tables.features, short.items)
        boosts = self.evidence.network.boost(short, features, logits)
        return self.sharpness * logits + rows_of(self.prior, short.items) + boosts, boosts, here

    def _of_all_ranks(self, own: Tensor) -> Tensor:
        everyones = own.new_zeros(len(own), self.world.size, own.shape[1])
        everyones[:, self.world.rank] = own
        self.world.sum(everyones)
        return everyones.flatten(1)


def _best(scores: Tensor, items: Tensor, k: int) -> tuple[Tensor, Tensor]:
    """The best `k` of each row. Ties go to the lower item, as in hypkern."""
    # A float's bits, with those of a negative one flipped, are in the order of the floats.
    bits = scores.view(torch.int32).long()
    keys = (torch.where(bits < 0, bits ^ 0x7FFFFFFF, bits) << 32) - items
    best = keys.topk(k).indices
    return scores.gather(1, best), items.gather(1, best)
