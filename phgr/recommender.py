"""A trained run, serving recommendations in the user's own ids."""

import logging
import numbers
from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor

import hypkern
from phgr.data import normalise_id
from phgr.errors import PhgrError
from phgr.evaluation import Histories, evaluate
from phgr.models import Model
from phgr.runs import Run, StrPath
from phgr.world import World, choose_device

logger = logging.getLogger("phgr")

Ids = Iterable[Any]


@dataclass(frozen=True)
class Recommendation:
    """The answer for one history, user or item.

    Attributes:
        items: Item ids, best first; fewer than k if the catalogue has no more to offer.
        scores: Their logits, which can be compared within this list. From `similar`, their
            distances, negated.
        unknown: The ids asked about that the run has never seen, and so ignored.
    """

    items: list[str]
    scores: list[float]
    unknown: list[str]


class Recommender:
    """A run's model with its ids. `phgr.load` and `phgr.train` return one.

    Attributes:
        run: The folder, with its settings, metrics and copy of the log.
        model: The weights, as a torch module.
    """

    def __init__(self, run: Run, device: str = "cpu", lazy: bool = False) -> None:
        """With `lazy`, the weights are read when they are first used."""
        self.run, self._log, self._device = run, run.split.log, choose_device(device)
        if not lazy:
            _ = self.model

    @cached_property
    def model(self) -> Model:
        model = Model(self.run.config, self._log.n_items).to(self._device)
        model.load(self.run.weights())
        return model.requires_grad_(False)

    def recommend(
        self,
        histories: Iterable[Ids],
        k: int = 10,
        only: Ids | None = None,
        block: Ids | None = None,
        exclude_seen: bool | None = None,
    ) -> list[Recommendation]:
        """The best `k` items for each history, which is a list of item ids, oldest first.

        A list within a history is a basket: items that were taken together, in no order. A run
        with `ties="file-order"` reads them one after another.

        A history with no known item gets the items that were most popular in training, scored by
        the logarithm of their share of its events.

        Args:
            only: Recommend no item but these. Ids that the run does not know are ignored.
            block: Never recommend these, even if they are in `only`.
            exclude_seen: Whether to leave out a history's own items. None is the run's policy.
        """
        number, candidates = self._item_numbers, self._candidates(only, block)
        known, unknown = [], []
        for history in _listed(histories, "histories"):
            baskets = self._baskets(history)
            indices = [[number[item] for item in basket if item in number] for basket in baskets]
            known.append([basket for basket in indices if basket])
            unknown.append(list(dict.fromkeys(x for b in baskets for x in b if x not in number)))
        top = self._top(Histories.of_baskets([*filter(None, known)]), k, candidates, exclude_seen)
        return self._answers(top, list(map(bool, known)), unknown, k, candidates)

    def recommend_users(
        self,
        users: Ids,
        k: int = 10,
        only: Ids | None = None,
        block: Ids | None = None,
        exclude_seen: bool | None = None,
    ) -> list[Recommendation]:
        """As `recommend`, for users of the run's log, each from their whole history.

        An unknown user gets the most popular items, and their id in the answer's `unknown`.
        """
        number, candidates = self._user_numbers, self._candidates(only, block)
        named = _ids(users, "users", number)
        histories = self._histories([number[user] for user in named if user in number])
        top = self._top(histories, k, candidates, exclude_seen)
        unknown = [[] if user in number else [user] for user in named]
        return self._answers(top, [user in number for user in named], unknown, k, candidates)

    def top_items(
        self,
        users: Sequence[int] | np.ndarray,
        k: int = 10,
        only: Ids | None = None,
        block: Ids | None = None,
        exclude_seen: bool | None = None,
    ) -> tuple[np.ndarray, np.ndarray]:
        """Scores and item indices, `[users, min(k, candidates)]`, for users given by index.

        Rows that run out of items are padded with -inf and -1.
        """
        return self._top(self._histories(users), k, self._candidates(only, block), exclude_seen)

    def similar(
        self, items: Ids, k: int = 10, only: Ids | None = None, block: Ids | None = None
    ) -> list[Recommendation]:
        """For each item, the `k` other items nearest to it in the ball, scored by minus distance.

        Only items that occur in training have a place in the ball. Any other is never listed; asked
        about, it gets an empty list and its id in the answer's `unknown`. `only` and `block` are
        those of `recommend`.
        """
        self.run.require_item_vectors()
        number, candidates = self._item_numbers, self._candidates(only, block)
        named, trained = _ids(items, "items", number), self._trained
        number = {x: number[x] for x in named if x in number and trained[number[x]]}
        candidates = trained if candidates is None else trained & candidates
        known = [number[item] for item in named if item in number]
        asked = torch.tensor(known, dtype=torch.long, device=self.model.device)
        table = self.model.items.vectors
        search = _Search(table, None, self.model.items.geometry | {"score": "neg_dist"}, candidates)
        top = search.top(table[asked], _checked_k(k), asked[:, None])
        answers = (self._answer(scores, nearest, []) for scores, nearest in zip(*top, strict=True))
        return [next(answers) if x in number else Recommendation([], [], [x]) for x in named]

    def evaluate(self) -> dict[str, Any]:
        """Score the validation and test targets again from the weights. Nothing is written."""
        self.run.require_held_out()
        report, ranks = evaluate(self.model, self.run.split, World(self.model.device))
        repeats = any(np.isinf(part.filtered).any() for part in ranks.values())
        if repeats and self.run.has_metrics and "repeats" not in self.run.metrics["protocol"]:
            logger.warning(
                f"The metrics saved in {self.run.path} let a repeated target be a hit, though the "
                "run's lists leave it out. These figures are those of its lists."
            )
        return report

    def __repr__(self) -> str:
        return f"Recommender({self.run.config.model}, {self._log.n_items:,} items, {self.run.path})"

    def _excludes_seen(self, asked: bool | None) -> bool:
        """Whether lists leave out a history's own items: as asked, or else by the run's policy."""
        return self.run.split.excludes_seen if asked is None else asked

    def _histories(self, users: Sequence[int] | np.ndarray) -> Histories:
        return Histories.of_users(self._log, np.asarray(users, np.int64))

    def _baskets(self, history: Ids) -> list[list[str]]:
        """A history as the run reads it, with a list of ids for each moment."""
        baskets: list[list[str]] = []
        for entry in _listed(history, "Each history"):
            axes: int = getattr(entry, "ndim", 0)
            is_basket = isinstance(entry, list | tuple | Set) or axes > 0
            ids = _ids(entry if is_basket else [entry], "Each basket", self._item_numbers)
            if self.run.config.ties == "basket":
                baskets.append(ids)
            else:
                baskets += [[x] for x in (sorted(ids) if isinstance(entry, Set) else ids)]
        return baskets

    def _candidates(self, only: Ids | None, block: Ids | None) -> np.ndarray | None:
        """`[n_items]` booleans: the items that a list may hold. None stands for all."""
        if only is None and block is None:
            return None
        number, allowed = self._item_numbers, np.full(self._log.n_items, only is None)
        for what, ids, value in (("only", only, True), ("block", block, False)):
            if ids is not None:
                allowed[[number[x] for x in _ids(ids, what, number) if x in number]] = value
        return allowed

    def _top(
        self, histories: Histories, k: int, candidates: np.ndarray | None, exclude_seen: bool | None
    ) -> tuple[np.ndarray, np.ndarray]:
        search = self._whole_catalogue if candidates is None else self._search(candidates)
        shape = len(histories.starts), min(_checked_k(k), search.size)
        scores, items = np.empty(shape, np.float32), np.empty(shape, np.int64)
        excludes = self._excludes_seen(exclude_seen)
        for chunk in histories.encoded(self.model, World(self.model.device)):
            seen = chunk.seen if excludes else None
            scores[chunk.numbers], items[chunk.numbers] = search.top(chunk.users, k, seen)
        return scores, items

    def _answers(
        self,
        top: tuple[np.ndarray, np.ndarray],
        has_history: list[bool],
        unknown: list[list[str]],
        k: int,
        candidates: np.ndarray | None,
    ) -> list[Recommendation]:
        """The rows of `top` for those who have a history, and the popular items for the others."""
        rows = zip(*top, strict=True)
        popular = None if all(has_history) else self._most_popular(k, candidates)
        answers = []
        for known, ids in zip(has_history, unknown, strict=True):
            scores, items = popular if popular and not known else next(rows)
            answers.append(self._answer(scores, items, ids))
        return answers

    def _most_popular(self, k: int, candidates: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
        scores, items = self._popular
        kept = slice(None) if candidates is None else candidates[items]
        return scores[kept][:k], items[kept][:k]

    def _answer(self, scores: np.ndarray, items: np.ndarray, unknown: list[str]) -> Recommendation:
        ids = [self._log.items[item] for item in items[items >= 0].tolist()]
        return Recommendation(ids, scores[items >= 0].tolist(), unknown)

    def _search(self, candidates: np.ndarray | None) -> "_Search":
        items = self.model.items
        return _Search(items.vectors, items.bias, items.scoring, candidates)

    @cached_property
    def _whole_catalogue(self) -> "_Search":
        return self._search(None)

    @cached_property
    def _popular(self) -> tuple[np.ndarray, np.ndarray]:
        counts = self.run.split.train_popularity()
        order = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]
        return np.log(counts[order] / counts.sum()), order

    @cached_property
    def _trained(self) -> np.ndarray:
        return self.run.split.train_popularity() > 0

    @cached_property
    def _item_numbers(self) -> dict[str, int]:
        return {item: index for index, item in enumerate(self._log.items)}

    @cached_property
    def _user_numbers(self) -> dict[str, int]:
        return {user: index for index, user in enumerate(self._log.users)}


class _Search:
    """Exact top-k over the candidate rows of an item table, in the whole table's indices."""

    def __init__(
        self,
        vectors: Tensor,
        bias: Tensor | None,
        scoring: Mapping[str, Any],
        candidates: np.ndarray | None,
    ) -> None:
        kept = np.arange(len(vectors)) if candidates is None else np.flatnonzero(candidates)
        self.size = len(kept)
        # Both maps end in -1, so that the padding index -1 maps to itself.
        row_of_item = np.full(len(vectors) + 1, -1)
        row_of_item[kept] = np.arange(self.size)
        self._row_of_item = torch.from_numpy(row_of_item).to(vectors.device)
        self._item_of_row = np.append(kept, -1)
        if candidates is not None:
            vectors, bias = vectors[kept], None if bias is None else bias[kept]
        self._catalogue = hypkern.Catalogue(vectors, bias=bias, **scoring)

    @torch.no_grad()
    def top(self, queries: Tensor, k: int, exclude: Tensor | None) -> tuple[np.ndarray, np.ndarray]:
        """Scores and item indices, `[queries, min(k, size)]`, padded with -inf and -1."""
        shape = len(queries), min(int(k), self.size)
        if 0 in shape:
            return np.empty(shape, np.float32), np.empty(shape, np.int64)
        rows = None if exclude is None else self._row_of_item[exclude]
        scores, best = self._catalogue.topk(queries, shape[1], exclude=rows)
        return scores.cpu().numpy(), self._item_of_row[best.cpu().numpy()]


def load(path: StrPath, device: str = "cpu") -> Recommender:
    """Open a run folder. It needs neither the log nor the device or ranks that trained it."""
    return Recommender(Run(path), device)


def _checked_k(k: int) -> int:
    if not isinstance(k, numbers.Integral) or k < 1:
        raise PhgrError(f"k must be a whole number of at least 1, not {k!r}.")
    return int(k)


def _listed(values: Iterable[Any], what: str) -> list[Any]:
    is_table = hasattr(values, "columns")  # iterating over a DataFrame gives its column names
    if isinstance(values, str | bytes | dict) or is_table or not isinstance(values, Iterable):
        raise PhgrError(
            f'{what} must be a list, not {values!r:.60}. Ids go in a list, such as ["A", "B"], '
            "and histories in a list of lists."
        )
    # NumPy's own scalars keep the precision by which `normalise_id` judges a float.
    return values.tolist() if isinstance(values, Tensor) and values.ndim else list(values)


def _ids(values: Ids, what: str, known: Mapping[str, int]) -> list[str]:
    """Ids as the reader spells them. A `Log` built by hand may know text that it would trim."""
    listed = _listed(values, what)
    return [str(x) if isinstance(x, str) and x in known else normalise_id(x) for x in listed]
