"""What the dispatcher needs to know about an op."""

import abc
import functools
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

from hypkern.backends.base import Backend

Spec = tuple[Sequence[int], torch.dtype]
Forward = Callable[..., Sequence[Tensor]]

OPS: dict[str, "Op"] = {}


class Op(abc.ABC):
    """An op's arguments are tensors, numbers, strings or None; the first is a tensor.

    `forward` gives `visible` results for the caller, then any that only `backward` reads.
    """

    visible = 1
    differentiable = True

    def __init__(self, name: str) -> None:
        self.name = name
        OPS[name] = self

    @abc.abstractmethod
    def check(self, *args: Any) -> None:
        """Raise for bad arguments, without reading any tensor's values."""

    @abc.abstractmethod
    def specs(self, backend: Backend, *args: Any) -> list[Spec]:
        """The shape and dtype of each result of `forward`. All are fresh and contiguous."""

    @abc.abstractmethod
    def plain(self, *args: Any) -> Sequence[Tensor]:
        """The visible results in plain PyTorch, for `torch.func` and higher derivatives."""

    @abc.abstractmethod
    def forward(self, backend: Backend, *args: Any) -> Sequence[Tensor]: ...

    def bind(self, backend: Backend, args: Sequence[Any]) -> Forward:
        """`forward`, for any arguments with the signature of these."""
        return functools.partial(self.forward, backend)

    def backward(
        self,
        backend: Backend,
        args: Sequence[Any],
        saved: Sequence[Tensor],
        grads: Sequence[Tensor],
        needs: Sequence[bool],
    ) -> Sequence[Tensor | None]:
        """The gradient of each argument that needs one, with that argument's shape and dtype."""
        raise NotImplementedError

    def bind_backward(self, backend: Backend, args: Sequence[Any]) -> Callable[..., Any]:
        """`backward`, for any arguments with the signature of these."""
        return functools.partial(self.backward, backend)


def like_argument(grad: Tensor, arg: Tensor) -> Tensor:
    """A gradient summed over the axes that `arg` was broadcast along, in its dtype and place."""
    if grad.shape != arg.shape:
        grad = grad.sum_to_size(arg.shape) if grad.ndim >= arg.ndim else grad.reshape(arg.shape)
    same = grad.dtype == arg.dtype and grad.device == arg.device
    return grad if same else grad.to(arg.device, arg.dtype)
