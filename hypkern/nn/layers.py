"""Layers that take or give points of the ball. Only `Embedding` keeps points as parameters."""

import math
from collections.abc import Callable
from typing import Any, Self

import torch
from torch import Tensor, nn

from hypkern.nn import functional
from hypkern.nn.curvature import Curvature, Curved, accepted, on_ball, value_of
from hypkern.rowwise.basic import expmap0, logmap0


class Embedding(Curved):
    """A table of points, which start near the origin. `hypkern.optim.RiemannianAdam` trains it.

    Rows are projected as they are looked up, so another optimiser or a growing curvature cannot
    put a result outside the ball.
    """

    def __init__(
        self,
        num_embeddings: int,
        embedding_dim: int,
        padding_idx: int | None = None,
        *,
        c: Curvature | float = 1.0,
        sparse: bool = False,
        device: Any = None,
        dtype: Any = None,
    ) -> None:
        super().__init__(c)
        self.num_embeddings, self.embedding_dim = num_embeddings, embedding_dim
        self.padding_idx, self.sparse = padding_idx, sparse
        shape = (num_embeddings, embedding_dim)
        self.weight = nn.Parameter(torch.empty(shape, device=device, dtype=dtype))
        self.reset_parameters()

    def reset_parameters(self) -> None:
        nn.init.uniform_(self.weight, -1e-3, 1e-3)
        if self.padding_idx is not None:
            nn.init.zeros_(self.weight[self.padding_idx])

    def forward(self, index: Tensor) -> Tensor:
        c = value_of(self.c)
        return functional.embedding(index, self.weight, self.padding_idx, sparse=self.sparse, c=c)

    def extra_repr(self) -> str:
        return f"{self.num_embeddings}, {self.embedding_dim}"

    # Assigning, moving and copying can each replace the weight by a tensor without the mark.
    def register_parameter(self, name: str, param: nn.Parameter | None) -> None:
        super().register_parameter(name, param)
        if name == "weight" and param is not None:
            on_ball(param, self.c)

    def _apply(self, *args: Any, **kwargs: Any) -> Self:
        super()._apply(*args, **kwargs)
        on_ball(self.weight, self.c)
        return self

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        on_ball(self.weight, self.c)


class _Dense(Curved):
    """A weight `[out, in]` and a bias `[out]`, which any optimiser can train."""

    def __init__(
        self,
        in_features: int,
        out_features: int,
        bias: bool = True,
        *,
        c: Curvature | float = 1.0,
        device: Any = None,
        dtype: Any = None,
    ) -> None:
        super().__init__(c)
        self.in_features, self.out_features = in_features, out_features
        placement = {"device": device, "dtype": dtype}
        self.weight = nn.Parameter(torch.empty(out_features, in_features, **placement))
        self.bias = nn.Parameter(torch.empty(out_features, **placement)) if bias else None
        self.reset_parameters()

    def _deviation(self) -> float:
        return 1 / math.sqrt(max(self.in_features, 1))

    def reset_parameters(self) -> None:
        nn.init.normal_(self.weight, std=self._deviation())
        if self.bias is not None:
            nn.init.zeros_(self.bias)

    def extra_repr(self) -> str:
        return f"{self.in_features}, {self.out_features}, bias={self.bias is not None}"


class MobiusLinear(_Dense):
    """(W ⊗ x) ⊕ expmap0(bias), the layer of Ganea et al. (2018)."""

    def _deviation(self) -> float:
        return 1 / math.sqrt(max(self.in_features, self.out_features, 1))

    def forward(self, x: Tensor) -> Tensor:
        c = value_of(self.c)
        bias = None if self.bias is None else expmap0(self.bias, c=c)
        return functional.mobius_linear(x, self.weight, bias, c=c)


class PoincareLinear(_Dense):
    """The fully connected layer of HNN++; see `functional.poincare_linear`."""

    def _deviation(self) -> float:
        # Near the origin the layer is 2 W x, and this keeps it from lengthening x.
        return 0.5 / math.sqrt(max(self.in_features, self.out_features, 1))

    def forward(self, x: Tensor) -> Tensor:
        return functional.poincare_linear(x, self.weight, self.bias, c=value_of(self.c))


class PoincareMLR(_Dense):
    """Logits from a point's distances to one hyperplane a class; see `functional.poincare_mlr`."""

    def forward(self, x: Tensor) -> Tensor:
        return functional.poincare_mlr(x, self.weight, self.bias, c=value_of(self.c))


class Activation(Curved):
    """expmap0(function(logmap0(x))), from the ball `c` to the ball `c_out`, by default `c`.

    With `nn.ReLU`, which is the default, `nn.LeakyReLU` or `nn.Identity` it is one kernel.
    """

    def __init__(
        self,
        function: Callable[[Tensor], Tensor] | None = None,
        *,
        c: Curvature | float = 1.0,
        c_out: Curvature | float | None = None,
    ) -> None:
        super().__init__(c)
        self.function = nn.ReLU() if function is None else function
        self.c_out = None if c_out is None else accepted(c_out)

    def forward(self, x: Tensor) -> Tensor:
        function, c = self.function, value_of(self.c)
        c_out = c if self.c_out is None else value_of(self.c_out)
        if type(function) is nn.LeakyReLU:
            return functional.mobius_relu(x, function.negative_slope, c=c, c_out=c_out)
        if type(function) in (nn.ReLU, nn.Identity):
            slope = 0.0 if type(function) is nn.ReLU else 1.0
            return functional.mobius_relu(x, slope, c=c, c_out=c_out)
        return expmap0(function(logmap0(x, c=c)), c=c_out)
