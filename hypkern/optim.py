"""Riemannian Adam, with one kernel a step for each table of points."""

import importlib
import math
import sys
from collections.abc import Callable
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.optim.adam import adam
from torch.optim.optimizer import ParamsT

from hypkern import torch_private
from hypkern.backends import choose, forced
from hypkern.backends.layout import AXES
from hypkern.dispatch import checks
from hypkern.formulas.ball.adam import adam_step
from hypkern.formulas.core.rim import MARGINS
from hypkern.nn.curvature import value_of

_MOMENTS = ("exp_avg", "exp_avg_sq", "max_exp_avg_sq")
Group = dict[str, Any]


class _Step(NamedTuple):
    x: Tensor
    grad: Tensor
    moments: list[Tensor]  # the last of `_MOMENTS` only with amsgrad
    number: int  # from 1


class _Ball(NamedTuple):
    c: Tensor | float
    rim: float
    exact: bool


def _ball_of(parameter: Tensor) -> _Ball | None:
    """The ball that a parameter lies in, if the kernel can step in it."""
    if (c := getattr(parameter, "ball_curvature", None)) is not None:
        return _Ball(value_of(c), MARGINS[parameter.dtype], True)
    manifold, geoopt = getattr(parameter, "manifold", None), sys.modules.get("geoopt")
    if manifold is None or geoopt is None:
        return None
    ball = importlib.import_module("hypkern.geoopt.ball")  # only now, as geoopt is optional
    # Not their subclasses, which may move in other ways.
    exact = type(manifold) in (geoopt.PoincareBallExact, ball.PoincareBallExact)
    if not exact and type(manifold) not in (geoopt.PoincareBall, ball.PoincareBall):
        return None
    rim = ball.clipped_rim if getattr(manifold, "clip", True) else MARGINS.__getitem__
    return _Ball(manifold.c, rim(parameter.dtype), exact)


def _kernel_reaches(x: Tensor, ball: _Ball, rows: Tensor | None) -> bool:
    """Whether the kernel can write the points where they lie, with no copy."""
    if rows is None:
        return x.ndim <= AXES + 1 or x.is_contiguous()
    return x.ndim == 2 and not (isinstance(ball.c, Tensor) and ball.c.numel() > 1)


def _flat_steps(steps: list[_Step], group: Group) -> None:
    """torch's own Adam in one call, on copies in the dtype of the moments where that is wider."""
    parameters = [each.x.to(each.moments[0].dtype) for each in steps]
    grads = [each.grad.to(each.moments[0].dtype) for each in steps]
    means, squares, *peaks = map(list, zip(*(each.moments for each in steps), strict=True))
    fused = all(x.is_floating_point() and (x.is_cpu or x.is_cuda) for x in parameters)
    fused &= all(x.is_contiguous() for x in (*parameters, *grads, *means))
    # The fused CUDA kernel reads a count as float32, whatever its dtype.
    done = [
        torch.full(
            (), each.number - 1.0, dtype=torch.float32, device=each.x.device if fused else "cpu"
        )
        for each in steps
    ]
    adam(
        *(parameters, grads, means, squares, peaks[0] if peaks else [], done),
        fused=fused,
        has_complex=any(x.is_complex() for x in parameters),
        beta1=group["betas"][0],
        beta2=group["betas"][1],
        lr=float(group["lr"]),
        maximize=False,
        **{key: group[key] for key in ("amsgrad", "weight_decay", "eps")},
    )
    for each, wide in zip(steps, parameters, strict=True):
        if wide is not each.x:
            each.x.copy_(wide)
    torch.autograd.graph.increment_version([each.x for each in steps])


def _manifold_step(manifold: Any, given: _Step, group: Group) -> None:
    """The same step by the methods of any other geoopt manifold."""
    (beta1, beta2), (x, grad, (mean, square, *peak), step) = group["betas"], given
    grad = manifold.egrad2rgrad(x, grad.add(x, alpha=group["weight_decay"]))
    mean.mul_(beta1).add_(grad, alpha=1 - beta1)
    square.mul_(beta2).add_(manifold.component_inner(x, grad), alpha=1 - beta2)
    if peak:
        square = torch.maximum(square, peak[0], out=peak[0])
    direction = mean / (1 - beta1**step) / ((square / (1 - beta2**step)).sqrt() + group["eps"])
    moved, carried = manifold.retr_transp(x, -group["lr"] * direction, mean)
    if group["stabilize"] and step % group["stabilize"] == 0:
        moved = manifold.projx(moved)
        carried = manifold.proju(moved, carried)
    x.copy_(moved)
    mean.copy_(carried)


def _settings(step: _Step, group: Group) -> tuple[float, ...]:
    """The arguments of `adam_step` from `step_size` on."""
    (beta1, beta2), n = map(float, group["betas"]), step.number
    corrected = (float(group["lr"]) / (1 - beta1**n), 1 / (1 - beta2**n))
    return (
        *corrected,
        beta1,
        beta2,
        1 - beta1,
        1 - beta2,
        float(group["eps"]),
        float(group["weight_decay"]),
    )


class RiemannianAdam(torch.optim.Optimizer):
    """Adam for a whole model, with the arguments, update and checkpoints of geoopt's.

    Points of the ball (`hypkern.nn.Embedding`, `hypkern.nn.on_ball`, geoopt's `ManifoldParameter`)
    take one fused kernel each. Other geoopt manifolds use their own methods, and are projected
    every `stabilize` steps. All other parameters take torch's Adam. A sparse gradient updates only
    its own rows and their moments.
    """

    def __init__(
        self,
        params: ParamsT,
        lr: float = 1e-3,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 0.0,
        amsgrad: bool = False,
        *,
        stabilize: int | None = None,
    ) -> None:
        numbers = {"lr": lr, "eps": eps, "weight_decay": weight_decay}
        for name, value in numbers.items():
            if not 0 <= value < math.inf:
                raise ValueError(f"{name} must be finite and at least 0, got {value}")
        if len(betas) != 2 or not all(0 <= beta < 1 for beta in betas):
            raise ValueError(f"betas must be two numbers from 0 to below 1, got {betas}")
        options = {"betas": betas, "amsgrad": amsgrad, "stabilize": stabilize}
        super().__init__(params, numbers | options)

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        for group in self.param_groups:
            group.setdefault("weight_decay", 0.0)  # geoopt's sparse optimiser has none

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        """Load a state of this optimiser or of geoopt's Adam."""
        super().load_state_dict(state_dict)
        keys = (key for group in state_dict["param_groups"] for key in group["params"])
        parameters = (x for group in self.param_groups for x in group["params"])
        for key, x in zip(keys, parameters, strict=True):
            # From the saved moments, as torch has rounded them to the parameter's dtype.
            if saved := state_dict["state"].get(key):
                state = self.state[x] = {"step": int(saved["step"])}
                for name in (name for name in _MOMENTS if name in saved):
                    blank = self._blank(x, name)
                    # geoopt repeats a point's one second moment along its row.
                    found = saved[name] if blank.shape == x.shape else saved[name][..., :1]
                    state[name] = blank.copy_(found)

    def _blank(self, x: Tensor, name: str) -> Any:
        on_ball = _ball_of(x) is not None
        if hasattr(x, "manifold") and not on_ball:
            return torch.zeros_like(x)
        dtype = torch.promote_types(x.dtype, torch.float32)
        if on_ball and name != "exp_avg":
            return torch.zeros((*x.shape[:-1], 1), dtype=dtype, device=x.device)
        return torch.zeros_like(x, dtype=dtype)

    @torch_private.disable_dynamo
    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        """Update every parameter that has a gradient, and give the closure's result."""
        with torch.enable_grad():
            loss = None if closure is None else closure()
        with torch.no_grad():
            # A learned curvature is read before any update, as the gradients belong to that value.
            work = [
                (group, [(x, _ball_of(x)) for x in group["params"] if x.grad is not None])
                for group in self.param_groups
            ]
            for group, learning in work:
                flat = []
                for x, ball in learning:
                    step, rows = self._begin(x, group)
                    if ball is None and rows is None and not hasattr(x, "manifold"):
                        flat.append(step)
                    elif ball and _kernel_reaches(x, ball, rows):
                        self._ball_step(step, group, ball, rows)
                    else:
                        self._step_on_copies(step, group, ball, rows)
                if flat:
                    _flat_steps(flat, group)
        return loss

    @torch.no_grad()
    def stabilize(self) -> None:
        """Project every geoopt parameter, and its first moment, onto its manifold."""
        for x in (x for group in self.param_groups for x in group["params"]):
            if hasattr(x, "manifold") and (mean := self.state[x].get("exp_avg")) is not None:
                x.copy_(x.manifold.projx(x))
                mean.copy_(x.manifold.proju(x, mean))

    def _begin(self, x: Tensor, group: Group) -> tuple[_Step, Tensor | None]:
        """The next step of x and, if its gradient is sparse, the rows that it holds."""
        state, grad, rows = self.state[x], x.grad, None
        assert grad is not None
        if grad.is_sparse:
            if grad.sparse_dim() != 1 or (x.ndim < 2 and _ball_of(x)):
                raise ValueError(f"a sparse gradient must hold whole rows, got {grad}")
            grad = grad.coalesce()
            rows, grad = (
                checks.in_range("a sparse gradient", grad.indices()[0], len(x)),
                grad.values(),
            )
        names = _MOMENTS[: 3 if group["amsgrad"] else 2]
        state.update({name: self._blank(x, name) for name in names if name not in state})
        mean = state["exp_avg"]
        if (mean.shape, mean.device) != (x.shape, x.device):
            raise ValueError(
                f"a parameter has shape {tuple(x.shape)} on {x.device}, "
                f"but its moments have shape {tuple(mean.shape)} on {mean.device}"
            )
        state["step"] = state.get("step", 0) + 1
        return _Step(x, grad, [state[name] for name in names], state["step"]), rows

    def _step_on_copies(
        self, step: _Step, group: Group, ball: _Ball | None, rows: Tensor | None
    ) -> None:
        tables = [step.x, *step.moments]
        parts = [each.contiguous() if rows is None else each[rows] for each in tables]
        own = step._replace(x=parts[0], moments=parts[1:])
        if ball:
            self._ball_step(own, group, ball, None)
        elif hasattr(step.x, "manifold"):
            _manifold_step(step.x.manifold, own, group)
        else:
            _flat_steps([own], group)
        for table, part in zip(tables, parts, strict=True):
            if part is not table:
                table[... if rows is None else rows] = part

    def _ball_step(self, step: _Step, group: Group, ball: _Ball, rows: Tensor | None) -> None:
        x, grad, (mean, square, *peak), _ = step
        c = ball.c.to(x.device) if isinstance(ball.c, Tensor) else ball.c
        if type(x).__torch_dispatch__ is not Tensor.__torch_dispatch__:
            raise TypeError(f"points must be an ordinary tensor, got {type(x).__name__}")
        if isinstance(c, Tensor) and c.ndim:
            c = c.expand_as(square)
        inputs = (x, grad, mean, square, peak[0] if peak else 0.0, c, ball.rim, float(ball.exact))
        outputs = (x, mean, square[..., 0], peak[0][..., 0] if peak else None)
        operands = (*inputs, *_settings(step, group), *outputs)
        backend, kernel = choose(forced.name, x.device), adam_step.forward
        if rows is None:
            backend.launch(kernel, operands, x.shape[:-1], keyed_by=inputs)
        else:
            tables = ("x", "mean", "square", "result0", "result1", "result2")
            gathered = (*tables, "peak", "result3") if peak else tables
            backend.launch(kernel, operands, rows.shape, rows, gathered, inputs)
        torch.autograd.graph.increment_version(x)
