"""The optimiser's class: its options, its state, and the order of a step."""

import math
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.optim.optimizer import ParamsT

from hypkern import torch_private
from hypkern.dispatch import checks
from hypkern.optim.balls import Ball, NormBound, ball_of, writable_in_place
from hypkern.optim.hyperboloids import Hyperboloid, hyperboloid_of
from hypkern.optim.steps import MOMENTS, Group, Step, flat_steps, fused_step, step_on_copies


def _space_of(x: Tensor) -> Ball | Hyperboloid | None:
    """Where a parameter lies, if its step is one kernel."""
    return ball_of(x) or hyperboloid_of(x)


def _is_learned(manifold: torch.nn.Module) -> bool:
    return any(each.requires_grad for each in manifold.parameters())


class RiemannianAdam(torch.optim.Optimizer):
    """Adam for a whole model, with the arguments, update and checkpoints of geoopt's.

    Points of the ball (`hypkern.nn.Embedding`, `hypkern.nn.on_ball`, geoopt's `ManifoldParameter`)
    take one fused kernel each, and lie inside it after every step, also if its curvature is
    learned. Points of `geoopt.Lorentz` take one kernel too. Other geoopt manifolds use their own
    methods, and all other parameters torch's Adam. A sparse gradient updates only its own rows and
    their moments.

    Args:
        params: Parameters or parameter groups, of any of these kinds.
        lr: The learning rate, which for a point is a geodesic length.
        betas: The decay rates of the first and second moments.
        eps: Added to the root of the second moment.
        weight_decay: The multiple of a parameter that is added to its gradient.
        amsgrad: Whether to divide by the largest second moment so far.
        stabilize: Project the parameters of other geoopt manifolds after every so many steps.

    Examples:
        >>> table = hypkern.nn.Embedding(10, 2)
        >>> optimiser = hypkern.optim.RiemannianAdam(table.parameters(), lr=0.1)
        >>> (-hypkern.dist(*table(torch.tensor([0, 1])))).backward()
        >>> optimiser.step()  # moves each of the two points 0.1 away from the other
        >>> round(hypkern.dist(*table.weight[:2]).item(), 1)
        0.2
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
        self._bounds: dict[Tensor, NormBound] = {}

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        self._bounds = {}
        for group in self.param_groups:
            group.setdefault("weight_decay", 0.0)  # geoopt's sparse optimiser has none

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        """Load a state of this optimiser or of geoopt's Adam."""
        # torch would round the moments to the parameter's dtype.
        super().load_state_dict(state_dict | {"state": {}})
        keys = (key for group in state_dict["param_groups"] for key in group["params"])
        parameters = (x for group in self.param_groups for x in group["params"])
        for key, x in zip(keys, parameters, strict=True):
            if saved := state_dict["state"].get(key):
                state = self.state[x] = {"step": int(saved["step"])}
                for name in (name for name in MOMENTS if name in saved):
                    blank = self._blank(x, name)
                    # geoopt repeats a point's one second moment along its row.
                    found = saved[name] if blank.shape == x.shape else saved[name][..., :1]
                    state[name] = blank.copy_(found)

    def _blank(self, x: Tensor, name: str) -> Any:
        fused = _space_of(x) is not None
        if hasattr(x, "manifold") and not fused:
            return torch.zeros_like(x)
        dtype = torch.promote_types(x.dtype, torch.float32)
        if fused and name != "exp_avg":
            return torch.zeros((*x.shape[:-1], 1), dtype=dtype, device=x.device)
        return torch.zeros_like(x, dtype=dtype)

    @torch_private.disable_dynamo
    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        """Update every parameter that has a gradient, and give the closure's result."""
        with torch.enable_grad():
            loss = None if closure is None else closure()
        with torch.no_grad():
            self._update()
        return loss

    def _update(self) -> None:
        # The gradients belong to the curvatures as they are now, so those are read first, and the
        # flat parameters, which hold them, move last.
        balls = {x: ball_of(x) for group in self.param_groups for x in group["params"]}
        learned = {x: ball for x, ball in balls.items() if ball and ball.learned}
        self._bounds = {x: self._bounds.get(x) or NormBound(x) for x in learned}
        for bound in self._bounds.values():
            bound.before_step()

        moved_rows: dict[Tensor, Tensor | None] = {}
        flat: list[list[Step]] = [[] for _ in self.param_groups]
        for group, flat_of_group in zip(self.param_groups, flat, strict=True):
            for x in (x for x in group["params"] if x.grad is not None):
                (step, rows), space = self._begin(x, group), balls[x] or hyperboloid_of(x)
                moved_rows[x] = rows
                if space is None and rows is None and not hasattr(x, "manifold"):
                    flat_of_group.append(step)
                elif space and writable_in_place(x, space, rows):
                    fused_step(step, group, space, rows)
                else:
                    step_on_copies(step, group, space, rows)
        for group, flat_of_group in zip(self.param_groups, flat, strict=True):
            if flat_of_group:
                flat_steps(flat_of_group, group)

        # A curvature that grew has shrunk its ball, also under the points that did not move.
        for x, before in balls.items():
            if before and before.learned:
                self._bounds[x].after_step(before, ball_of(x) or before, moved_rows.get(x))
            elif not before and hasattr(x, "manifold") and _is_learned(x.manifold):
                x.copy_(x.manifold.projx(x))

    @torch.no_grad()
    def stabilize(self) -> None:
        """Project every geoopt parameter, and its first moment, onto its manifold."""
        for x in (x for group in self.param_groups for x in group["params"]):
            if hasattr(x, "manifold") and (mean := self.state[x].get("exp_avg")) is not None:
                x.copy_(x.manifold.projx(x))
                mean.copy_(x.manifold.proju(x, mean))

    def _begin(self, x: Tensor, group: Group) -> tuple[Step, Tensor | None]:
        """The next step of x and, if its gradient is sparse, the rows that it holds."""
        state, grad, rows = self.state[x], x.grad, None
        assert grad is not None
        if grad.is_sparse:
            if grad.sparse_dim() != 1 or (x.ndim < 2 and _space_of(x)):
                raise ValueError(f"a sparse gradient must hold whole rows, got {grad}")
            grad = grad.coalesce()
            rows, grad = (
                checks.in_range("a sparse gradient", grad.indices()[0], len(x)),
                grad.values(),
            )
        grad = torch_private.materialised(grad)
        names = MOMENTS[: 3 if group["amsgrad"] else 2]
        state.update({name: self._blank(x, name) for name in names if name not in state})
        mean = state["exp_avg"]
        if (mean.shape, mean.device) != (x.shape, x.device):
            raise ValueError(
                f"a parameter has shape {tuple(x.shape)} on {x.device}, "
                f"but its moments have shape {tuple(mean.shape)} on {mean.device}"
            )
        state["step"] = state.get("step", 0) + 1
        return Step(x, grad, [state[name] for name in names], state["step"]), rows
