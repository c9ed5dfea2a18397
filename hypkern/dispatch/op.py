"""What the dispatcher needs to know about an op."""

import abc
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from torch import Tensor

from hypkern.backends.base import Backend
from hypkern.backends.problem import Spec

OPS: dict[str, "Op"] = {}
Forward = Callable[[Sequence[Any]], Sequence[Tensor]]


class Backward(NamedTuple):
    """What a backward pass gets besides the op's arguments."""

    grads: Sequence[Tensor]  # of the outputs
    saved: Sequence[Tensor]  # what `Op.forward` gave after the outputs
    needs: Sequence[bool]  # for each flat argument, whether it needs a gradient


class Op(abc.ABC):
    """An operation that runs on a backend, with a gradient and a plain PyTorch form.

    Its flat arguments are tensors, numbers, strings or None, and the first is a tensor of rows. A
    subclass gives the arguments their names in its own methods.
    """

    num_outputs = 1
    differentiable = True
    records_backward = False  # whether autograd can record `backward`, for a second derivative

    def __init__(self, name: str) -> None:
        self.name = name
        OPS[name] = self

    def unflatten(self, args: Sequence[Any]) -> Sequence[Any]:
        """The flat arguments as the other methods take them."""
        return args

    def check(self, *args: Any, **kwargs: Any) -> None:  # noqa: B027
        """Raise for bad types and shapes. It runs once for each signature (see `plan_cache`)."""

    def check_numbers(self, *args: Any, **kwargs: Any) -> None:  # noqa: B027
        """Raise for a Python number that is out of range. It runs on every call."""

    @abc.abstractmethod
    def specs(self, backend: Backend, *args: Any, **kwargs: Any) -> list[Spec]:
        """The shape and dtype of each result of `forward`. No float's value may change them."""

    @abc.abstractmethod
    def plain(self, *args: Any, **kwargs: Any) -> Sequence[Tensor]:
        """The outputs from ordinary autograd ops, for `torch.func` and higher derivatives."""

    def plan(self, backend: Backend, args: Sequence[Any]) -> "Plan":
        """What runs the op. The default keeps no set-up, and calls `forward` and `backward`."""
        return Plan(self, backend, args)

    def forward(self, plan: "Plan", *args: Any, **kwargs: Any) -> Sequence[Tensor]:
        """The outputs, and then the tensors that are saved for `backward`. All are fresh."""
        raise NotImplementedError

    def backward(
        self, plan: "Plan", call: Backward, *args: Any, **kwargs: Any
    ) -> Sequence[Tensor | None]:
        """The gradients of the first flat arguments, each with its argument's shape and dtype."""
        raise NotImplementedError


class Plan:
    """An op on a backend, checked and set up for all calls with the signature of `args`."""

    def __init__(self, op: Op, backend: Backend, args: Sequence[Any]) -> None:
        self.op, self.backend = op, backend
        self.tensor_positions = [i for i, arg in enumerate(args) if isinstance(arg, Tensor)]
        self.has_learned = any(args[i].requires_grad for i in self.tensor_positions)
        self.needs_grad = op.differentiable and self.has_learned

    def forward(self, args: Sequence[Any]) -> Sequence[Tensor]:
        """The results that `Op.specs` describes, for flat arguments."""
        op = self.op
        args = op.unflatten(args)
        op.check_numbers(*args)
        return op.forward(self, *args)

    def repeater(self, args: Sequence[Any], results: Sequence[Tensor]) -> Forward:
        """`forward`, for calls with the very shapes and strides of one that gave `results`."""
        return self.forward

    def backward(self, call: Backward, args: Sequence[Any]) -> list[Tensor | None]:
        """One gradient, or None, for each flat argument."""
        found = self.op.backward(self, call, *self.op.unflatten(args))
        return [*found, *[None] * (len(args) - len(found))]


def like_argument(grad: Tensor, arg: Tensor) -> Tensor:
    """A gradient summed over the axes that `arg` was broadcast along, in its dtype and place."""
    if grad.shape != arg.shape:
        grad = grad.sum_to_size(arg.shape) if grad.ndim >= arg.ndim else grad.reshape(arg.shape)
    same = grad.dtype == arg.dtype and grad.device == arg.device
    return grad if same else grad.to(arg.device, arg.dtype)
