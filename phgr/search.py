"""Exact scores, top-k and counts over some of the items, in the whole catalogue's indices."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

import torch
from torch import Tensor

import hypkern
from phgr.models.items import Items


class Search:
    """The items that a list may hold, or that one rank holds. Nothing here reads from the device.

    Args:
        vectors: One row for each of `items`, as has `bias`.
        scoring: The keywords of hypkern's catalogue ops.
        items: Their indices, in rising order, among all `n_items`.
    """

    def __init__(
        self,
        vectors: Tensor,
        bias: Tensor | None,
        scoring: Mapping[str, Any],
        items: Tensor,
        n_items: int,
    ) -> None:
        self.vectors, self.bias, self.scoring, self.items = vectors, bias, scoring, items
        self.n_items = n_items
        # Both maps end in -1, so that the padding index -1 maps to itself.
        self._item_of_row = torch.cat([items, items.new_full([1], -1)])
        self.row_of_item = items.new_full([n_items + 1], -1)
        self.row_of_item[items] = torch.arange(len(items), device=items.device)

    @classmethod
    def of(cls, items: Items, **scoring: Any) -> "Search":
        """The search over the rows that this rank holds, by the model's score or by another."""
        own = torch.arange(items.own.start, items.own.stop, device=items.vectors.device)
        bias = None if scoring or items.bias is None else items.bias.detach()
        return cls(items.vectors.detach(), bias, scoring or items.scoring, own, items.n_items)

    def __len__(self) -> int:
        return len(self.items)

    def among(self, allowed: Tensor | None) -> "Search":
        """The search over the items that `[n_items]` booleans allow. None allows all."""
        if allowed is None:
            return self
        kept = allowed[self.items]
        bias = None if self.bias is None else self.bias[kept]
        return Search(self.vectors[kept], bias, self.scoring, self.items[kept], self.n_items)

    def rescaled(self, factor: float, added: Tensor) -> "Search":
        """The search whose scores are `factor` times these, plus `[n_items]` numbers."""
        bias = added[self.items] + (0 if self.bias is None else factor * self.bias)
        scoring = {**self.scoring, "scale": factor * self.scoring["scale"]}
        return Search(self.vectors, bias, scoring, self.items, self.n_items)

    def top(self, queries: Tensor, k: int, exclude: Tensor | None) -> tuple[Tensor, Tensor]:
        """Scores and items, `[queries, k]`, padded with -inf and -1."""
        if not (len(self) and len(queries) and k):
            shape = len(queries), k
            return queries.new_full(shape, -torch.inf), self.items.new_full(shape, -1)
        if len(self) == self.n_items:  # rows are items
            return self._catalogue.topk(queries, k, exclude=exclude)
        rows = None if exclude is None else self.row_of_item[exclude]
        scores, best = self._catalogue.topk(queries, k, exclude=rows)
        return scores, self._item_of_row[best]

    def scores(self, queries: Tensor, items: Tensor) -> tuple[Tensor, Tensor]:
        """Each query's scores of its own `[queries, n]` items, and which of those are here."""
        rows = items if len(self) == self.n_items else self.row_of_item[items]
        if not len(self):
            return queries.new_zeros(items.shape), rows >= 0
        at = rows.clamp(min=0)
        scores = hypkern.poincare_score_at(
            queries, self.vectors, at, bias=self.bias, **self.scoring
        )
        return scores, rows >= 0

    def rows(self, items: Tensor) -> tuple[Tensor, Tensor]:
        """These items' vectors and biases, with zeros for those that are not here."""
        assert self.bias is not None
        rows = self.row_of_item[items]
        if not len(self):
            return self.bias.new_zeros(len(rows), self.vectors.shape[1]), self.bias.new_zeros(
                len(rows)
            )
        return self.vectors[rows] * (rows >= 0)[:, None], self.bias[rows] * (rows >= 0)

    def count(self, queries: Tensor, vectors: Tensor, bias: Tensor, exclude: Tensor) -> Tensor:
        """How many items score at least as high as would an item with this vector and bias."""
        rows = self.row_of_item[exclude]
        return hypkern.poincare_count(
            queries,
            self.vectors,
            vectors,
            reference_bias=bias,
            exclude=rows,
            bias=self.bias,
            **self.scoring,
        )

    @cached_property
    def _catalogue(self) -> hypkern.Catalogue:
        return hypkern.Catalogue(self.vectors, bias=self.bias, **self.scoring)
