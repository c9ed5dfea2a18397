"""Poincaré embeddings of a tree: python examples/tree.py [PICTURE]

Distances in the disc learn to match path lengths in the tree. Two dimensions come close, because a
circle's circumference grows exponentially with its radius, as the tree's levels do. The same
training in the flat plane, c = 0, runs out of room.
"""

import sys

import torch
from matplotlib.figure import Figure
from matplotlib.patches import Circle
from torch import Tensor

import hypkern

BRANCHES, LEVELS, STEPS_A_LEVEL = 3, 4, 100

DEPTH = torch.cat([torch.full([BRANCHES**level], level) for level in range(LEVELS + 1)])
NODES = torch.arange(len(DEPTH))
PARENT = ((NODES - 1) // BRANCHES).clamp(min=0)


def path_lengths() -> Tensor:
    """A path takes each edge that lies above exactly one of its ends."""
    above = torch.eye(len(NODES))
    for node in NODES[1:]:
        above[node] += above[PARENT[node]]
    return torch.cdist(above, above, p=1)


def embed(c: float) -> tuple[Tensor, float]:
    """The nodes' points, and the mean relative error of their distances."""
    torch.manual_seed(0)
    embedding, wanted = hypkern.nn.Embedding(len(NODES), 2, c=c), path_lengths()
    # The levels join one by one, each node beside its parent, so that no branches cross.
    for level in range(1, LEVELS + 1):
        new, count = NODES[level == DEPTH], int((level >= DEPTH).sum())
        with torch.no_grad():
            embedding.weight[new] = hypkern.mobius_add(embedding(PARENT[new]), embedding(new), c=c)
        optimiser = hypkern.optim.RiemannianAdam(embedding.parameters(), lr=0.05)
        pairs = ~torch.eye(count, dtype=torch.bool)
        for _ in range(STEPS_A_LEVEL):
            x = embedding(NODES[:count])
            error = hypkern.poincare_cdist(x, x, c=c)[pairs] / wanted[:count, :count][pairs] - 1
            optimiser.zero_grad()
            error.square().mean().backward()
            optimiser.step()
    return embedding(NODES).detach(), error.abs().mean().item()


def draw(x: Tensor, path: str) -> None:
    """The disc, moved so that the root is its centre, with each edge as a geodesic."""
    x = hypkern.mobius_add(-x[0], x)
    arcs = hypkern.geodesic(torch.linspace(0, 1, 30)[:, None, None], x[PARENT], x)
    figure = Figure(figsize=(6, 6), layout="constrained")
    axes = figure.subplots()
    axes.add_patch(Circle((0, 0), 1, fill=False, color="0.8"))
    axes.plot(arcs[..., 0], arcs[..., 1], color="0.5", linewidth=0.8, zorder=1)
    axes.scatter(x[:, 0], x[:, 1], c=DEPTH, s=120 * 0.5**DEPTH, cmap="plasma", vmax=LEVELS + 1)
    axes.set(aspect="equal", title=f"A tree of {len(x)} nodes in the Poincaré disc")
    axes.axis("off")
    figure.savefig(path, dpi=100)


def main(picture: str = "tree.png") -> tuple[float, float]:
    (x, curved), (_, flat) = embed(1.0), embed(0.0)
    draw(x, picture)
    print(f"mean distortion: {curved:.1%} in the disc, {flat:.1%} in the plane; drew {picture}")
    return curved, flat


if __name__ == "__main__":
    main(*sys.argv[1:])
