"""Layers that take or give points of the ball. Only `Embedding` keeps points as parameters."""

import math
from collections.abc import Callable
from typing import Any, Self

import torch
from torch import Tensor, nn

from hypkern.nn import functional
from hypkern.nn.curvature import Curvature, Curved, value_of
from hypkern.rowwise.basic import expmap0, logmap0


# DistributedDataParallel expects a sparse gradient only from an `nn.Embedding`.
class Embedding(nn.Embedding, Curved):
    """A table of points, which start near the origin. `hypkern.optim.RiemannianAdam` trains it.

    Rows are projected as they are looked up, so another optimiser or a growing curvature cannot
    put a result outside the ball.

    Args:
        num_embeddings: The number of rows.
        embedding_dim: Their width d. Indices `[...]` give points `[..., d]`.
        padding_idx: A row that starts at the origin and gets no gradient.
        c: A number or a `Curvature`.
        sparse: Give the table a sparse gradient.

    Examples:
        >>> hypkern.nn.Embedding(100, 8)(torch.tensor([[1, 2, 3]])).shape
        torch.Size([1, 3, 8])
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
        super().__init__(
            num_embeddings, embedding_dim, padding_idx, sparse=sparse, device=device, dtype=dtype
        )
        self.c = c

    @classmethod
    def from_pretrained(  # type: ignore[override]
        cls, embeddings: Tensor, freeze: bool = True, padding_idx: int | None = None, **options: Any
    ) -> Self:
        """A table of the points `embeddings` `[N, d]`, which is trained unless `freeze`.

        `padding_idx` and the `options` `c` and `sparse` are the constructor's.
        """
        count, width = embeddings.shape
        table = cls(count, width, padding_idx, device="meta", **options)
        table.weight = nn.Parameter(embeddings, requires_grad=not freeze)
        return table

    def reset_parameters(self) -> None:
        nn.init.uniform_(self.weight, -1e-3, 1e-3)
        if self.padding_idx is not None:
            nn.init.zeros_(self.weight[self.padding_idx])

    def forward(self, index: Tensor) -> Tensor:
        c = value_of(self.c)
        return functional.embedding(index, self.weight, self.padding_idx, sparse=self.sparse, c=c)

    def extra_repr(self) -> str:
        return f"{self.num_embeddings}, {self.embedding_dim}"

    def _mark_weight(self) -> None:
        """Tell the optimiser the ball. Assigning, loading, moving and copying can each lose it."""
        for name, parameter in self.named_parameters(recurse=False):
            if name == "weight":
                parameter.ball_curvature = self.c  # type: ignore[attr-defined]

    def __setattr__(self, name: str, value: Any) -> None:
        super().__setattr__(name, value)
        if name == "c":
            self._mark_weight()

    def register_parameter(self, name: str, param: nn.Parameter | None) -> None:
        super().register_parameter(name, param)
        self._mark_weight()

    def _load_from_state_dict(self, *args: Any, **kwargs: Any) -> None:
        super()._load_from_state_dict(*args, **kwargs)
        self._mark_weight()

    def _apply(self, *args: Any, **kwargs: Any) -> Self:
        super()._apply(*args, **kwargs)
        self._mark_weight()
        return self

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        self._mark_weight()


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
    """(W ⊗ x) ⊕ expmap0(bias), the layer of Ganea et al. (2018).

    Maps points `[..., in_features]` to points `[..., out_features]`, with a learned `bias` unless
    that is false. `c` is a number or a `Curvature`.

    Examples:
        >>> hypkern.nn.MobiusLinear(8, 4)(torch.zeros(3, 8)).shape
        torch.Size([3, 4])
    """

    def _deviation(self) -> float:
        return 1 / math.sqrt(max(self.in_features, self.out_features, 1))

    def forward(self, x: Tensor) -> Tensor:
        c = value_of(self.c)
        bias = None if self.bias is None else expmap0(self.bias, c=c)
        return functional.mobius_linear(x, self.weight, bias, c=c)


class PoincareLinear(_Dense):
    """The fully connected layer of HNN++; see `functional.poincare_linear`.

    Maps points `[..., in_features]` to points `[..., out_features]`. With `bias`, the hyperplanes'
    offsets are learned. `c` is a number or a `Curvature`.

    Examples:
        >>> hypkern.nn.PoincareLinear(8, 4)(torch.zeros(3, 8)).shape
        torch.Size([3, 4])
    """

    def _deviation(self) -> float:
        # Near the origin the layer is 2 W x, and this keeps it from lengthening x.
        return 0.5 / math.sqrt(max(self.in_features, self.out_features, 1))

    def forward(self, x: Tensor) -> Tensor:
        return functional.poincare_linear(x, self.weight, self.bias, c=value_of(self.c))


class PoincareMLR(_Dense):
    """Logits from distances to one hyperplane per class; see `functional.poincare_mlr`.

    Maps points `[..., in_features]` to logits `[..., out_features]`. With `bias`, the hyperplanes'
    offsets are learned. `c` is a number or a `Curvature`.

    Examples:
        >>> hypkern.nn.PoincareMLR(8, 4)(torch.zeros(3, 8)).shape
        torch.Size([3, 4])
    """

    def forward(self, x: Tensor) -> Tensor:
        return functional.poincare_mlr(x, self.weight, self.bias, c=value_of(self.c))


class Activation(Curved):
    """expmap0(function(logmap0(x))), for points `[..., d]`.

    Args:
        function: By default `nn.ReLU`. That, `nn.LeakyReLU` and `nn.Identity` take one kernel.
        c: The input's curvature, a number or a `Curvature`.
        c_out: The output's, by default `c`.

    Examples:
        >>> hypkern.nn.Activation(c_out=0.0)(torch.tensor([0.5, 0.0]))
        tensor([0.5493, 0.0000])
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
        self.c_out = c_out

    def forward(self, x: Tensor) -> Tensor:
        function, c = self.function, value_of(self.c)
        c_out = c if self.c_out is None else value_of(self.c_out)
        if type(function) is nn.LeakyReLU:
            return functional.mobius_relu(x, function.negative_slope, c=c, c_out=c_out)
        if type(function) in (nn.ReLU, nn.Identity):
            slope = 0.0 if type(function) is nn.ReLU else 1.0
            return functional.mobius_relu(x, slope, c=c, c_out=c_out)
        return expmap0(function(logmap0(x, c=c)), c=c_out)
