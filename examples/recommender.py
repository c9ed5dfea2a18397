"""A Euclidean recommender moved to the Poincaré head: python examples/recommender.py

`Poincare` differs from `Euclidean` in three lines. The sessions are synthetic: each stays within
one of 50 topics.
"""

import torch
from torch import Tensor

import hypkern

ITEMS, TOPICS, WIDTH = 1000, 50, 16


class Euclidean(torch.nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.encoder = torch.nn.EmbeddingBag(ITEMS, WIDTH)
        self.head = torch.nn.Linear(WIDTH, ITEMS)

    def loss(self, history: Tensor, target: Tensor) -> Tensor:
        return torch.nn.functional.cross_entropy(self.head(self.encoder(history)), target)

    def recommend(self, history: Tensor, k: int) -> Tensor:
        return self.head(self.encoder(history)).topk(k).indices


class Poincare(torch.nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.encoder = torch.nn.EmbeddingBag(ITEMS, WIDTH)
        self.head = hypkern.nn.CatalogueHead(WIDTH, ITEMS)  # 1

    def loss(self, history: Tensor, target: Tensor) -> Tensor:
        return self.head.loss(self.encoder(history), target)  # 2

    def recommend(self, history: Tensor, k: int) -> Tensor:
        return self.head.topk(self.encoder(history), k).indices  # 3


def sessions(count: int) -> tuple[Tensor, Tensor]:
    """Five items of one topic, and the next one. A topic's first items are the most popular."""
    within = (ITEMS // TOPICS * torch.rand(count, 6) ** 2).long()
    items = torch.randint(TOPICS, (count, 1)) + TOPICS * within
    return items[:, :-1], items[:, -1]


def hit_rate(model: Euclidean | Poincare) -> float:
    """Train, and give the share of new sessions whose next item is among ten recommended."""
    optimiser = torch.optim.Adam(model.parameters(), lr=0.03)
    for _ in range(200):
        optimiser.zero_grad()
        model.loss(*sessions(256)).backward()
        optimiser.step()
    history, target = sessions(2000)
    with torch.no_grad():
        return (model.recommend(history, 10) == target[:, None]).any(1).float().mean().item()


def main() -> dict[str, float]:
    torch.manual_seed(0)
    found = {kind.__name__: hit_rate(kind()) for kind in (Euclidean, Poincare)}
    for name, rate in found.items():
        print(f"{name}: hit rate at 10 is {rate:.3f}")
    return found


if __name__ == "__main__":
    main()
