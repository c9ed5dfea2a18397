"""A trained run, serving recommendations in the user's own ids."""

import logging
import numbers
from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor

from phgr.data import normalise_id
from phgr.errors import PhgrError
from phgr.evaluation import Histories, evaluate, rank_targets, user_vectors
from phgr.evidence import Evidence, Scorer
from phgr.models import Model
from phgr.runs import Run, StrPath
from phgr.search import Search
from phgr.world import World, choose_device

logger = logging.getLogger("phgr")

Ids = Iterable[Any]

_REASONS = 3


@dataclass(frozen=True)
class Recommendation:
    """The answer for one history, user or item.

    Attributes:
        items: Item ids, best first; fewer than k if the catalogue has no more to offer.
        scores: Their logits, which can be compared within this list. From `similar`, their
            distances, negated.
        unknown: The ids asked about that the run has never seen, and so ignored.
        because: If `explain` was asked for: for each of `items`, up to three of the history's
            items that gave evidence for it, the strongest first. A repeat names itself first.
    """

    items: list[str]
    scores: list[float]
    unknown: list[str]
    because: list[list[str]] | None = None


class Recommender:
    """A run's model with its ids. `phgr.load` and `phgr.train` return one.

    Attributes:
        run: The folder, with its settings, metrics and copy of the log.
        model: The weights, as a torch module.
        evidence: What is added to its logits, if the run has any.
    """

    def __init__(self, run: Run, device: str = "cpu", lazy: bool = False) -> None:
        """With `lazy`, the weights are read when they are first used."""
        self.run, self._log, self._device = run, run.split.log, choose_device(device)
        self._world = World(self._device)
        if not lazy:
            _ = self.model, self.evidence

    @cached_property
    def model(self) -> Model:
        model = Model(self.run.config, self._log.n_items).to(self._device)
        model.load(self.run.weights())
        return model.requires_grad_(False)

    @cached_property
    def evidence(self) -> Evidence | None:
        if not self.run.has_evidence:
            return None
        repeats = not self.run.split.excludes_seen
        return Evidence.from_arrays(self.run.evidence(), repeats, self._device)

    def recommend(
        self,
        histories: Iterable[Ids],
        k: int = 10,
        only: Ids | None = None,
        block: Ids | None = None,
        exclude_seen: bool | None = None,
        explain: bool = False,
    ) -> list[Recommendation]:
        """The best `k` items for each history, which is a list of item ids, oldest first.

        A list within a history is a basket: items that were taken together, in no order. A run
        with `ties="file-order"` reads them one after another.

        A history with no known item gets the items that were most popular in training, scored by
        the logarithm of their share of its events.

        Args:
            histories: A list of histories. Each gets one answer, in the same order.
            k: The most items in an answer.
            only: Recommend no item but these. Ids that the run does not know are ignored.
            block: Never recommend these, even if they are in `only`.
            exclude_seen: Whether to leave out a history's own items. None is the run's policy.
            explain: Whether to fill each answer's `because`.
        """
        number, candidates = self._item_numbers, self._candidates(only, block)
        known, unknown = [], []
        for history in _listed(histories, "histories"):
            baskets = self._baskets(history)
            indices = [[number[item] for item in basket if item in number] for basket in baskets]
            known.append([basket for basket in indices if basket])
            unknown.append(list(dict.fromkeys(x for b in baskets for x in b if x not in number)))
        usable = Histories.of_baskets([*filter(None, known)])
        has_history = list(map(bool, known))
        return self._answers(usable, has_history, unknown, k, candidates, exclude_seen, explain)

    def recommend_users(
        self,
        users: Ids,
        k: int = 10,
        only: Ids | None = None,
        block: Ids | None = None,
        exclude_seen: bool | None = None,
        explain: bool = False,
    ) -> list[Recommendation]:
        """As `recommend`, for users of the run's log, each from their whole history.

        An unknown user gets the most popular items, and their id in the answer's `unknown`.
        """
        number, candidates = self._user_numbers, self._candidates(only, block)
        named = _ids(users, "users", number)
        histories = self._histories([number[user] for user in named if user in number])
        unknown = [[] if user in number else [user] for user in named]
        has_history = [user in number for user in named]
        return self._answers(histories, has_history, unknown, k, candidates, exclude_seen, explain)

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
        table = self.model.items
        search = Search.of(table, **table.geometry, score="neg_dist").among(self._mask(candidates))
        width = min(_checked_k(k), len(search))
        top = (x.cpu().numpy() for x in search.top(table.vectors[asked], width, asked[:, None]))
        answers = (self._answer(scores, nearest, []) for scores, nearest in zip(*top, strict=True))
        return [next(answers) if x in number else Recommendation([], [], [x]) for x in named]

    def evaluate(self) -> dict[str, Any]:
        """Score the validation and test targets again from the weights. Nothing is written."""
        self.run.require_held_out()
        rank = self.evidence.rank_targets if self.evidence else rank_targets
        report, ranks = evaluate(self.model, self.run.split, self._world, rank)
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
        """The best scores and items, which are read from the device once, at the end."""
        search = self._catalogue.among(self._mask(candidates))
        scorer = None
        if self.evidence:
            scorer = (
                self._scorer if candidates is None else Scorer(self.evidence, search, self._world)
            )
        shape = len(histories.starts), min(_checked_k(k), len(search))
        excludes = self._excludes_seen(exclude_seen)
        with torch.inference_mode():  # one history's time goes to dispatching small ops
            scores = torch.empty(shape, dtype=torch.float32, device=self._device)
            items = torch.empty(shape, dtype=torch.long, device=self._device)
            if scorer:
                users = user_vectors(self.model, histories, self._world)
                for _, rows, events in scorer.evidence.chunks(histories):
                    short = scorer.evidence.shortlist(events)
                    scores[rows], items[rows] = scorer.top(users[rows], short, shape[1], excludes)
            else:
                for chunk in histories.encoded(self.model, self._world):
                    rows, seen = self._world.upload(chunk.numbers), chunk.seen if excludes else None
                    scores[rows], items[rows] = search.top(chunk.users, shape[1], seen)
        return scores.cpu().numpy(), items.cpu().numpy()

    def _answers(
        self,
        histories: Histories,
        has_history: list[bool],
        unknown: list[list[str]],
        k: int,
        candidates: np.ndarray | None,
        exclude_seen: bool | None,
        explain: bool,
    ) -> list[Recommendation]:
        """Lists for those who have one of `histories`, and the popular items for the others."""
        if explain and not self.evidence:
            raise PhgrError(
                f"{self.run.path} has no evidence, so it cannot say why. To add it, resume its "
                "training with evidence=true."
            )
        top = self._top(histories, k, candidates, exclude_seen)
        rows = zip(*top, strict=True)
        popular = None if all(has_history) else self._most_popular(k, candidates)
        answers = []
        for known, ids in zip(has_history, unknown, strict=True):
            scores, items = popular if popular and not known else next(rows)
            answers.append(self._answer(scores, items, ids))
        if self.evidence and explain:
            reasons = iter(self.evidence.reasons(histories, top[1], _REASONS))
            for number, (known, answer) in enumerate(zip(has_history, answers, strict=True)):
                sources = next(reasons) if known else [[]] * len(answer.items)
                because = [[self._log.items[item] for item in own] for own in sources]
                answers[number] = replace(answer, because=because)
        return answers

    def _most_popular(self, k: int, candidates: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
        scores, items = self._popular
        kept = slice(None) if candidates is None else candidates[items]
        return scores[kept][:k], items[kept][:k]

    def _answer(self, scores: np.ndarray, items: np.ndarray, unknown: list[str]) -> Recommendation:
        ids = [self._log.items[item] for item in items[items >= 0].tolist()]
        return Recommendation(ids, scores[items >= 0].tolist(), unknown)

    def _mask(self, candidates: np.ndarray | None) -> Tensor | None:
        return None if candidates is None else torch.from_numpy(candidates).to(self.model.device)

    @cached_property
    def _catalogue(self) -> Search:
        return Search.of(self.model.items)

    @cached_property
    def _scorer(self) -> Scorer:
        assert self.evidence
        return Scorer(self.evidence, self._catalogue, self._world)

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


def load(path: StrPath, device: str = "cpu") -> Recommender:
    """Open a run folder. It needs neither the log nor the device or ranks that trained it.

    Args:
        path: A folder that `train` or `refit` wrote.
        device: `"cpu"`, `"cuda"`, or `"auto"` for a GPU if there is one.
    """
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
