"""Image-text contrastive training with entailment cones: python examples/image_text.py

It follows MERU (Desai et al., 2023). A caption says less than its image, so besides matching the
two, the loss puts each image inside its caption's cone. The features are synthetic: an image shows
a concept with details, and its caption names only the concept.

The curvature stays at 1. A learned one needs a floor, or it falls until every cone is wide open.
"""

import torch
from torch import Tensor, nn

import hypkern
from hypkern import lorentz

CONCEPTS, FEATURES, WIDTH = 64, 32, 16


class Encoders(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.image, self.text = nn.Linear(FEATURES, WIDTH), nn.Linear(FEATURES, WIDTH)
        self.log_scale = nn.Parameter(torch.tensor(2.0))  # the inverse temperature

    def forward(self, images: Tensor, captions: Tensor) -> tuple[Tensor, Tensor]:
        """Both as points of the hyperboloid."""
        factor = 2 * WIDTH**-0.5  # so that they start near radius 1
        image, text = factor * self.image(images), factor * self.text(captions)
        return lorentz.expmap0(image), lorentz.expmap0(text)


def outside_cone(text: Tensor, image: Tensor) -> Tensor:
    """The entailment loss: the angle by which each image lies outside its caption's cone."""
    return (lorentz.exterior_angle(text, image) - lorentz.half_aperture(text, k=0.25)).relu()


def pairs(concepts: Tensor) -> tuple[Tensor, Tensor]:
    """New features of one image and one caption for each concept."""
    looks, words = concepts
    return looks + 0.15 * torch.randn_like(looks), words + 0.05 * torch.randn_like(words)


def train(concepts: Tensor, cone_weight: float) -> tuple[float, float]:
    """The shares of new images that retrieve their own caption, and that lie in its cone."""
    model = Encoders()
    optimiser = torch.optim.Adam(model.parameters(), lr=0.01)
    for _ in range(200):
        image, text = model(*pairs(concepts))
        loss = hypkern.poincare_contrastive_loss(
            image, text, scale=model.log_scale.exp(), score="neg_dist", coords="lorentz"
        )
        optimiser.zero_grad()
        (loss + cone_weight * outside_cone(text, image).mean()).backward()
        optimiser.step()

    image, text = model(*pairs(concepts))
    nearest = hypkern.poincare_topk(image, text, 1, score="neg_dist", coords="lorentz").indices
    retrieved = (nearest[:, 0] == torch.arange(CONCEPTS)).float().mean().item()
    entailed = (outside_cone(text, image) == 0).float().mean().item()
    print(f"cone weight {cone_weight}: {retrieved:.0%} retrieved, {entailed:.0%} inside the cone")
    radii = [lorentz.dist0(x).mean().item() for x in (text, image)]
    print(f"  mean distance from the origin: captions {radii[0]:.1f}, images {radii[1]:.1f}")
    return retrieved, entailed


def main() -> list[tuple[float, float]]:
    """The results of `train` without the entailment loss, and with it."""
    torch.manual_seed(0)
    concepts = torch.randn(2, CONCEPTS, FEATURES)
    return [train(concepts, weight) for weight in (0.0, 3.0)]


if __name__ == "__main__":
    main()
