"""A transformer on the hyperboloid: python examples/lorentz_transformer.py

The task is synthetic: a sequence repeats its first half, and the model predicts the next token.
Only attention can do that, so chance is 1 in 16.
"""

import torch
from torch import Tensor, nn

import hypkern
from hypkern import lorentz

TOKENS, HALF, WIDTH, HEADS = 16, 6, 32, 2


class Block(nn.Module):
    """Attention, then a feed-forward network, each joined to its input by a centroid.

    Points are space parts, and every vector is one. So a norm or an activation acts on them as it
    is, and the time part follows.
    """

    def __init__(self, c: hypkern.nn.Curvature) -> None:
        super().__init__()
        self.c = c
        self.attention = hypkern.nn.LorentzAttention(WIDTH, HEADS, c=c)
        self.norm = nn.LayerNorm(WIDTH)
        self.feed_forward = nn.Sequential(
            nn.LayerNorm(WIDTH),
            hypkern.nn.LorentzLinear(WIDTH, 2 * WIDTH, c=c),
            nn.GELU(),
            hypkern.nn.LorentzLinear(2 * WIDTH, WIDTH, c=c),
        )

    def residual(self, x: Tensor, update: Tensor) -> Tensor:
        return lorentz.centroid(torch.stack([x, update], -2), c=self.c())

    def forward(self, x: Tensor) -> Tensor:
        x = self.residual(x, self.attention(self.norm(x), is_causal=True))
        return self.residual(x, self.feed_forward(x))


class Transformer(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.c = hypkern.nn.Curvature(1.0)
        self.tokens = nn.Parameter(0.15 * torch.randn(TOKENS, WIDTH))
        self.positions = nn.Parameter(0.15 * torch.randn(2 * HALF, WIDTH))
        self.block = Block(self.c)
        self.classifier = hypkern.nn.LorentzMLR(WIDTH, TOKENS, c=self.c)

    def forward(self, tokens: Tensor) -> Tensor:
        x = lorentz.expmap0(self.tokens[tokens] + self.positions[: tokens.shape[1]], c=self.c())
        return self.classifier(self.block(x))


def predictions(model: Transformer, count: int) -> tuple[Tensor, Tensor]:
    """For new sequences, the logits of the second half and its true tokens."""
    tokens = torch.randint(TOKENS, (count, HALF)).repeat(1, 2)
    return model(tokens[:, :-1])[:, HALF - 1 :].flatten(0, 1), tokens[:, HALF:].flatten()


def main() -> float:
    """The share of repeated tokens that it predicts in unseen sequences."""
    torch.manual_seed(0)
    model = Transformer()
    optimiser = torch.optim.Adam(model.parameters(), lr=0.02)
    for _ in range(100):
        optimiser.zero_grad()
        nn.functional.cross_entropy(*predictions(model, 32)).backward()
        optimiser.step()
    logits, tokens = predictions(model, 200)
    accuracy = (logits.argmax(1) == tokens).float().mean().item()
    print(f"next-token accuracy: {accuracy:.1%}, with c = {model.c().item():.2f}")
    return accuracy


if __name__ == "__main__":
    main()
