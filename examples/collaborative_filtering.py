"""Collaborative filtering, ranked against all items: python examples/collaborative_filtering.py

One call ranks all of each user's held-out items, with the user's training items left out. The
interactions are synthetic: each user favours one of 20 topics.
"""

import torch
from torch import Tensor

import hypkern

USERS, ITEMS, TOPICS, WIDTH, K = 400, 1000, 20, 16, 20
SCORING: dict = {"score": "neg_dist2", "coords": "tangent"}


def interactions() -> Tensor:
    """Whether each user took each item. A topic's first items are the most popular."""
    topic, place = torch.arange(ITEMS) % TOPICS, torch.arange(ITEMS) // TOPICS
    favoured = torch.randint(TOPICS, (USERS, 1)) == topic
    return torch.rand(USERS, ITEMS) < torch.where(favoured, 0.8, 0.01) * 0.96**place


def padded(taken: Tensor) -> Tensor:
    """Each user's items, padded with −1."""
    return torch.arange(ITEMS).where(taken, -1).topk(int(taken.sum(1).max())).values


def metrics(ranks: Tensor) -> dict[str, float]:
    """Recall and NDCG at K, from the ranks [users, M] of the held-out items; −1 is padding."""
    ranks = ranks[(ranks > 0).any(1)]
    count, listed = (ranks > 0).sum(1), (ranks > 0) & (ranks <= K)
    gain = torch.where(listed, 1 / (1 + ranks).log2(), 0).sum(1)
    ideal = (1 / torch.arange(2, K + 2).log2()).cumsum(0)[count.clamp(max=K) - 1]
    return {"recall": (listed.sum(1) / count).mean().item(), "ndcg": (gain / ideal).mean().item()}


def main() -> dict[str, dict[str, float]]:
    torch.manual_seed(0)
    taken, held_out = interactions(), torch.rand(USERS, ITEMS) < 0.2
    pairs, targets = (taken & ~held_out).nonzero(), padded(taken & held_out)
    seen = (taken & ~held_out).to_sparse_csr()  # its cost follows the entries, not the longest row

    users, items = (torch.nn.Parameter(0.01 * torch.randn(n, WIDTH)) for n in (USERS, ITEMS))
    optimiser = torch.optim.AdamW([users, items], lr=0.02, weight_decay=0.3)
    for _ in range(100):
        user, item = pairs[torch.randint(len(pairs), (1024,))].unbind(1)
        optimiser.zero_grad()
        hypkern.poincare_cross_entropy(users[user], items, item, **SCORING).backward()
        optimiser.step()

    # With every row at the origin, the bias alone orders the items.
    popularity = pairs[:, 1].bincount(minlength=ITEMS) + torch.rand(ITEMS)
    ranks = {
        "model": hypkern.poincare_rank(users, items, targets, exclude=seen, **SCORING),
        "popularity": hypkern.poincare_rank(
            0 * users, 0 * items, targets, exclude=seen, bias=popularity
        ),
    }
    found = {name: metrics(each) for name, each in ranks.items()}
    for name, each in found.items():
        print(f"{name}: recall at {K} is {each['recall']:.3f}, NDCG {each['ndcg']:.3f}")
    return found


if __name__ == "__main__":
    main()
