"""A hyperbolic graph convolution that labels nodes: python examples/graph_convolution.py

The graph is synthetic: four communities, whose features are too noisy to label a node alone.
"""

import torch
from torch import Tensor

import hypkern

NODES, CLASSES, FEATURES, WIDTH = 1000, 4, 16, 16


class Convolution(torch.nn.Module):
    """A Möbius linear map, the midpoint of each node's neighbours, and an activation."""

    def __init__(self, inputs: int, outputs: int, c: hypkern.nn.Curvature) -> None:
        super().__init__()
        self.c = c
        self.linear = hypkern.nn.MobiusLinear(inputs, outputs, c=c)
        self.activation = hypkern.nn.Activation(torch.nn.LeakyReLU(0.2), c=c)

    def forward(self, x: Tensor, edges: Tensor) -> Tensor:
        return self.activation(hypkern.graph_midpoint(self.linear(x), edges, c=self.c()))


class Network(torch.nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.c = hypkern.nn.Curvature(1.0)
        self.first = Convolution(FEATURES, WIDTH, self.c)
        self.second = Convolution(WIDTH, WIDTH, self.c)
        self.classifier = hypkern.nn.PoincareMLR(WIDTH, CLASSES, c=self.c)

    def forward(self, features: Tensor, edges: Tensor) -> Tensor:
        x = hypkern.expmap0(features, c=self.c())
        return self.classifier(self.second(self.first(x, edges), edges))


def accuracy(features: Tensor, edges: Tensor, labels: Tensor, known: int) -> float:
    """Train on the first `known` nodes, and test on the rest."""
    network = Network()
    optimiser = torch.optim.Adam(network.parameters(), lr=0.02)
    for _ in range(60):
        optimiser.zero_grad()
        logits = network(features, edges)
        torch.nn.functional.cross_entropy(logits[:known], labels[:known]).backward()
        optimiser.step()
    return (network(features, edges).argmax(1) == labels)[known:].float().mean().item()


def main() -> tuple[float, float]:
    """The test accuracy with the graph's edges, and with none."""
    torch.manual_seed(0)
    labels = torch.arange(NODES) % CLASSES
    features = 0.1 * (torch.randn(NODES, FEATURES) + torch.eye(CLASSES, FEATURES)[labels])
    chance = torch.where(labels[:, None] == labels, 0.03, 0.002)
    loops = torch.arange(NODES).expand(2, -1)
    edges = torch.cat([(torch.rand(NODES, NODES) < chance).nonzero().T, loops], 1)
    connected, alone = (accuracy(features, each, labels, 200) for each in (edges, loops))
    print(f"test accuracy: {connected:.1%} with the graph, {alone:.1%} without")
    return connected, alone


if __name__ == "__main__":
    main()
