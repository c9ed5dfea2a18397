"""A trained run, serving recommendations in the user's own ids."""

import numbers
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, islice
from typing import Any

import numpy as np
import torch

import hypkern
from phgr.data.log import offsets_of
from phgr.errors import PhgrError
from phgr.evaluation import Histories, evaluate
from phgr.models import Model
from phgr.runs import Run, StrPath
from phgr.world import World, choose_device


@dataclass(frozen=True)
class Recommendation:
    """The answer for one history.

    Attributes:
        items: Item ids, best first; fewer than k if the catalogue has no more to offer.
        scores: Their logits, which can be compared within this list.
        unknown: The history's ids that the run has never seen, and so ignored.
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

    def __init__(self, run: Run, device: str = "cpu") -> None:
        self.run, self._log = run, run.split.log
        self.model = Model(run.config, self._log.n_items).to(choose_device(device))
        self.model.load(run.weights())
        self.model.requires_grad_(False)

    def recommend(
        self, histories: Iterable[Iterable[Any]], k: int = 10, *, exclude_seen: bool = True
    ) -> list[Recommendation]:
        """The best `k` items for each history, which is a list of item ids, oldest first.

        A history with no known item gets the items that were most popular in training, scored by
        the logarithm of their share of its events.
        """
        named = [_ids(history, "Each history") for history in _listed(histories, "histories")]
        number = self._item_numbers
        known = [[number[item] for item in history if item in number] for history in named]
        offsets = offsets_of([len(history) for history in known if history])
        events = np.fromiter(chain.from_iterable(known), np.int64)
        top = self._top(Histories(events, offsets[:-1], offsets[1:]), k, exclude_seen)
        rows = zip(*top, strict=True)
        answers = []
        for history, items in zip(named, known, strict=True):
            scores, best = next(rows) if items else self._popular
            unknown = list(dict.fromkeys(item for item in history if item not in number))
            answers.append(self._answer(scores[:k], best[:k], unknown))
        return answers

    def recommend_users(
        self, users: Iterable[Any], k: int = 10, *, exclude_seen: bool = True
    ) -> list[Recommendation]:
        """The best `k` items for users of the run's log, each from their whole history."""
        users = _ids(users, "users")
        strangers = list(islice((user for user in users if user not in self._user_numbers), 5))
        if strangers:
            raise PhgrError(
                f"The run's log has no user {', '.join(map(repr, strangers))}. "
                "For a new user, give their items instead."
            )
        indices = np.array([self._user_numbers[user] for user in users], np.int64)
        top = self.top_items(indices, k, exclude_seen=exclude_seen)
        return [self._answer(scores, items, []) for scores, items in zip(*top, strict=True)]

    def top_items(
        self, users: Sequence[int] | np.ndarray, k: int = 10, *, exclude_seen: bool = True
    ) -> tuple[np.ndarray, np.ndarray]:
        """Scores and item indices, `[users, min(k, n_items)]`, for users given by index.

        Rows that run out of items are padded with -inf and -1.
        """
        log, users = self._log, np.asarray(users, np.int64)
        histories = Histories(log.events, log.offsets[:-1][users], log.offsets[1:][users])
        return self._top(histories, k, exclude_seen)

    def evaluate(self) -> dict[str, Any]:
        """Score the validation and test targets again from the weights. Nothing is written."""
        self.run.require_held_out()
        return evaluate(self.model, self.run.split, World(self.model.device))[0]

    def __repr__(self) -> str:
        return f"Recommender({self.run.config.model}, {self._log.n_items:,} items, {self.run.path})"

    def _top(
        self, histories: Histories, k: int, exclude_seen: bool
    ) -> tuple[np.ndarray, np.ndarray]:
        if not isinstance(k, numbers.Integral) or k < 1:
            raise PhgrError(f"k must be a whole number of at least 1, not {k!r}.")
        shape = len(histories.starts), min(int(k), self._log.n_items)
        scores, items = np.empty(shape, np.float32), np.empty(shape, np.int64)
        for chunk in histories.chunks():
            seen = histories.seen(chunk, self.model.device) if exclude_seen else None
            with torch.no_grad():
                users = histories.encode(self.model, chunk)
                top = self._catalogue.topk(users, shape[1], exclude=seen)
            scores[chunk], items[chunk] = (part.cpu().numpy() for part in top)
        return scores, items

    def _answer(self, scores: np.ndarray, items: np.ndarray, unknown: list[str]) -> Recommendation:
        ids = [self._log.items[item] for item in items[items >= 0].tolist()]
        return Recommendation(ids, scores[items >= 0].tolist(), unknown)

    @cached_property
    def _catalogue(self) -> "hypkern.Catalogue":
        items = self.model.items
        return hypkern.Catalogue(items.vectors, bias=items.bias, **items.scoring)

    @cached_property
    def _popular(self) -> tuple[np.ndarray, np.ndarray]:
        counts = self.run.split.train_popularity()
        order = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]
        return np.log(counts[order] / counts.sum()), order

    @cached_property
    def _item_numbers(self) -> dict[str, int]:
        return {item: index for index, item in enumerate(self._log.items)}

    @cached_property
    def _user_numbers(self) -> dict[str, int]:
        return {user: index for index, user in enumerate(self._log.users)}


def load(path: StrPath, device: str = "cpu") -> Recommender:
    """Open a run folder. It needs neither the log nor the device or ranks that trained it."""
    return Recommender(Run(path), device)


def _listed(values: Iterable[Any], what: str) -> list[Any]:
    if isinstance(values, str | bytes | dict) or not isinstance(values, Iterable):
        raise PhgrError(
            f"{what} must be a list, not {values!r:.60}. Histories are a list of lists of ids, "
            'such as [["A", "B"]].'
        )
    axes: int = getattr(values, "ndim", 0)
    return values.tolist() if axes and hasattr(values, "tolist") else list(values)


def _ids(values: Iterable[Any], what: str) -> list[str]:
    return [str(value) for value in _listed(values, what)]
