"""One Adam step for each kind of parameter: hyperbolic points, other manifolds, and flat space."""

from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.optim.adam import adam

from hypkern.backends import choose, forced
from hypkern.formulas.ball.adam import adam_step
from hypkern.formulas.lorentz.adam import lorentz_adam_step
from hypkern.optim.balls import Ball, curvature_operand
from hypkern.optim.hyperboloids import Hyperboloid

MOMENTS = ("exp_avg", "exp_avg_sq", "max_exp_avg_sq")
Group = dict[str, Any]


class Step(NamedTuple):
    x: Tensor
    grad: Tensor
    moments: list[Tensor]  # the last of `MOMENTS` only with amsgrad
    number: int  # from 1


def flat_steps(steps: list[Step], group: Group) -> None:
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


def _manifold_step(manifold: Any, given: Step, group: Group) -> None:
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


def _settings(step: Step, group: Group) -> tuple[float, ...]:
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


def fused_step(step: Step, group: Group, space: Ball | Hyperboloid, rows: Tensor | None) -> None:
    """The step in one kernel, which writes the points and their moments where they lie."""
    x, grad, (mean, square, *peak), _ = step
    geometry: tuple[Tensor | float, ...]
    if isinstance(space, Ball):
        kernel, geometry = adam_step.forward, (space.margin, float(space.along_geodesics))
        times = []
    else:
        kernel, geometry = lorentz_adam_step.forward, (grad[..., :1],)
        times = [x[..., 0], mean[..., 0]]
        x, grad, mean = x[..., 1:], grad[..., 1:], mean[..., 1:]
    c = curvature_operand(step.x, space)
    inputs = (x, grad, mean, square, peak[0] if peak else 0.0, c, *geometry)
    outputs = (x, mean, square[..., 0], peak[0][..., 0] if peak else None, *times)
    operands = (*inputs, *_settings(step, group), *outputs)
    backend = choose(forced.name, x.device)
    if rows is None:
        backend.launch(kernel, operands, x.shape[:-1], keyed_by=inputs)
    else:
        written = (f"result{n}" for n, each in enumerate(outputs) if each is not None)
        gathered = ("x", "mean", "square", *(["peak"] if peak else []), *written)
        backend.launch(kernel, operands, rows.shape, rows, gathered, inputs)
    torch.autograd.graph.increment_version(step.x)


def step_on_copies(
    step: Step, group: Group, space: Ball | Hyperboloid | None, rows: Tensor | None
) -> None:
    """Any kind of step on contiguous copies of the table, or of its `rows`, then written back."""
    tables = [step.x, *step.moments]
    parts = [each.contiguous() if rows is None else each[rows] for each in tables]
    own = step._replace(x=parts[0], moments=parts[1:])
    if space:
        fused_step(own, group, space, None)
    elif hasattr(step.x, "manifold"):
        _manifold_step(step.x.manifold, own, group)
    else:
        flat_steps([own], group)
    for table, part in zip(tables, parts, strict=True):
        if part is not table:
            table[... if rows is None else rows] = part
