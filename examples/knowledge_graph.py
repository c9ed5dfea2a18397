"""Link prediction with RotH (Chami et al., 2020): python examples/knowledge_graph.py

Each relation has its own curvature, so each query of a batch has one. The graph is synthetic: a
tree, with the relations parent, grandparent and sibling, and their inverses.
"""

import torch
from torch import Tensor, nn

import hypkern

ENTITIES, BRANCHES, RELATIONS, WIDTH = 341, 4, 6, 16


class RotH(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.entities = nn.Parameter(0.01 * torch.randn(ENTITIES, WIDTH))
        self.bias = nn.Parameter(torch.zeros(ENTITIES))
        self.shifts = nn.Parameter(0.01 * torch.randn(RELATIONS, 2, WIDTH))
        self.angles = nn.Parameter(torch.randn(RELATIONS, WIDTH // 2))
        self.log_c = nn.Parameter(torch.zeros(RELATIONS, 1))

    def queries(self, head: Tensor, relation: Tensor) -> tuple[Tensor, dict]:
        """The heads shifted, rotated and shifted again, and the keywords that score them."""
        c = self.log_c[relation].exp()  # [B, 1]
        before, after = hypkern.expmap0(self.shifts[relation], c=c[:, None]).unbind(1)
        x = hypkern.mobius_add(hypkern.expmap0(self.entities[head], c=c), before, c=c)
        turn = torch.polar(torch.ones(()), self.angles[relation])
        x = torch.view_as_real(turn * torch.view_as_complex(x.unflatten(1, (-1, 2)))).flatten(1)
        # The catalogue ops map the query and every entity with the query's own curvature.
        u = hypkern.logmap0(hypkern.mobius_add(x, after, c=c), c=c)
        return u, {"c": c, "bias": self.bias, "score": "neg_dist2", "coords": "tangent"}


def triples() -> Tensor:
    """Rows of head, relation and tail. Relation r + 3 is the inverse of r."""
    parent = {child: (child - 1) // BRANCHES for child in range(1, ENTITIES)}
    found = [(a, 0, b) for a, b in parent.items()]
    found += [(a, 1, parent[b]) for a, b in parent.items() if b]
    found += [(a, 2, b) for a in parent for b in parent if a < b and parent[a] == parent[b]]
    return torch.tensor(found)


def with_inverses(facts: Tensor) -> Tensor:
    return torch.cat([facts, facts.flip(1) + torch.tensor([0, RELATIONS // 2, 0])])


def true_tails(queries: Tensor, facts: Tensor) -> Tensor:
    """For each query, the tails of all facts with its head and relation, padded with −1."""
    same = (queries[:, None, :2] == facts[:, :2]).all(-1)
    return facts[:, 2].where(same, -1).topk(int(same.sum(1).max())).values


def main() -> float:
    torch.manual_seed(0)
    facts = triples()
    held_out = torch.rand(len(facts)) < 0.1
    train, test = with_inverses(facts[~held_out]), with_inverses(facts[held_out])
    known, model = true_tails(train, train), RotH()
    optimiser = torch.optim.Adam(model.parameters(), lr=0.02)
    for _ in range(300):
        batch = torch.randint(len(train), (256,))
        head, relation, tail = train[batch].unbind(1)
        u, scoring = model.queries(head, relation)
        optimiser.zero_grad()
        # The other true tails are no rivals. `exclude` never removes the target itself.
        hypkern.poincare_cross_entropy(
            u, model.entities, tail, exclude=known[batch], **scoring
        ).backward()
        optimiser.step()

    with torch.no_grad():
        u, scoring = model.queries(test[:, 0], test[:, 1])
        others = true_tails(test, with_inverses(facts))
        ranks = hypkern.poincare_rank(u, model.entities, test[:, 2], exclude=others, **scoring)
    mrr, hits = (1 / ranks).mean().item(), (ranks <= 10).float().mean().item()
    print(f"filtered mean reciprocal rank {mrr:.3f}, hits at 10 {hits:.3f}")
    print("curvatures", *(f"{c:.2f}" for c in model.log_c.exp().flatten().tolist()))
    return mrr


if __name__ == "__main__":
    main()
