"""Calls of hypkern's public ops, which the compile check, the report and the smoke test share.

A call is a line of text: an op's name, then any of these words.

    bias              pass this optional argument, as a tensor
    exclude:csr       the same, in another of its forms
    coords=tangent    pass this value
    grad=u,bias       take the gradients of these arguments, or of `all`
    dtype=bfloat16    also `item_dtype`, and the sizes `d`, `rows` and `items`

Ops are found in the public modules, and arguments are made from their names. So a new op is covered
as soon as it is exported, or else fails here until `_MAKERS` knows its arguments.
"""

import ast
import contextlib
import inspect
import itertools
import tempfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

import hypkern

_NOT_OPS = ("backend_for", "use_backend")
_SETTINGS = {"dtype": "float32", "item_dtype": "", "d": 64, "rows": 512, "items": 4096, "grad": ""}
_CATALOGUE_METHODS = ("score", "topk", "rank")


def _public_functions() -> dict[str, Callable[..., Any]]:
    found: dict[str, Callable[..., Any]] = {}
    modules = {"": hypkern, "nn.": hypkern.nn.functional}
    if hasattr(hypkern, "lorentz"):
        modules["lorentz."] = hypkern.lorentz
    for prefix, module in modules.items():
        for name in module.__all__:
            function = getattr(module, name)
            if inspect.isfunction(function) and name not in _NOT_OPS:
                found |= {} if function in found.values() else {prefix + name: function}
    return found


OPS = _public_functions()


def _parameters(op: str) -> dict[str, inspect.Parameter]:
    return dict(inspect.signature(OPS[op]).parameters)


def _required(op: str) -> list[str]:
    return [name for name, each in _parameters(op).items() if each.default is each.empty]


def is_catalogue_op(op: str) -> bool:
    """Whether it scores the rows `u` against a table `v`."""
    return {"u", "v", "coords"} <= _parameters(op).keys()


@dataclass
class _Inputs:
    """Makes seeded arguments on the CPU, with floats already rounded to their dtype."""

    dtype: torch.dtype
    item_dtype: torch.dtype
    d: int
    rows: int
    items: int

    def __post_init__(self) -> None:
        self.generator = torch.Generator().manual_seed(0)

    def numbers(self, *shape: int) -> Tensor:
        """From 0.5 to 1, in the dtype of the arithmetic."""
        wide = torch.promote_types(self.dtype, torch.float32)
        return (0.5 + 0.5 * torch.rand(shape, generator=self.generator)).to(wide)

    def points(self, *shape: int, dtype: torch.dtype | None = None) -> Tensor:
        """Norms from 0.05 to 0.75."""
        x = torch.randn(*shape, self.d, generator=self.generator)
        x = x / x.norm(dim=-1, keepdim=True) * (1.4 * self.numbers(*shape, 1) - 0.65)
        return x.to(dtype or self.dtype)

    def indices(self, *shape: int, below: int = 0) -> Tensor:
        return torch.randint(below or self.items, shape, generator=self.generator)

    def ragged(self) -> Tensor:
        """A CSR matrix with about eight entries in a row."""
        return (self.indices(self.rows, self.items) < 8).to_sparse_csr()

    def table(self) -> Tensor:
        return self.points(self.items, dtype=self.item_dtype)


# By the name of the argument. "OP.NAME" and "catalogue.NAME" take precedence.
_MAKERS: dict[str, Callable[[_Inputs], Any]] = {
    **dict.fromkeys(("x", "y", "u", "v", "w", "p", "a", "reference"), lambda m: m.points(m.rows)),
    **dict.fromkeys(("query", "key", "value"), lambda m: m.points(2, m.rows)),
    **dict.fromkeys(("m", "weight"), lambda m: m.points(m.d)),
    **dict.fromkeys(("c", "c_out", "scale"), lambda m: m.numbers()),
    **dict.fromkeys(("r", "t"), lambda m: m.numbers(m.rows, 1).to(m.dtype)),
    **dict.fromkeys(("target", "skip"), lambda m: m.indices(m.rows)),
    "bias": lambda m: m.points(1)[0],
    "offset": lambda m: (m.numbers(m.d) - 0.75).to(m.dtype),
    "weights": lambda m: m.numbers(m.rows).to(m.dtype),
    "edge_index": lambda m: m.indices(2, m.rows, below=m.rows),
    "index": lambda m: m.indices(m.rows, 8),
    "exclude": lambda m: m.indices(m.rows, 8),
    "exclude:csr": _Inputs.ragged,
    "target:several": lambda m: m.indices(m.rows, 5),
    "c:per_query": lambda m: m.numbers(m.rows, 1),
    "reference_bias": lambda m: m.numbers(m.rows),
    "catalogue.k": lambda m: 20,
    "catalogue.v": _Inputs.table,
    "catalogue.bias": lambda m: m.numbers(m.items),
    "nn.embedding.weight": _Inputs.table,
    "lorentz.linear.weight": lambda m: torch.cat([m.points(m.d)[:, :1], m.points(m.d)], 1),
    "poincare_contrastive_loss.v": lambda m: m.points(m.rows),
}


def _argument(op: str, name: str, inputs: _Inputs) -> Any:
    for key in (f"{op}.{name}", f"catalogue.{name}" if is_catalogue_op(op) else name, name):
        if key in _MAKERS:
            return _MAKERS[key](inputs)
    raise LookupError(f"add the argument {name!r} of {op} to _MAKERS in {__file__}")


def _literal(text: str) -> Any:
    try:
        return ast.literal_eval(text)
    except (ValueError, SyntaxError):
        return text


def _is_float(x: object) -> bool:
    return isinstance(x, Tensor) and x.is_floating_point()


def _call_op(op: str, arguments: dict[str, Any], method: str, wanted: list[str]) -> list[Tensor]:
    leaves = [arguments[name].requires_grad_() for name in wanted]
    if method:
        built_from = inspect.signature(hypkern.Catalogue).parameters.keys() & arguments.keys()
        catalogue = hypkern.Catalogue(**{name: arguments.pop(name) for name in built_from})
        out = getattr(catalogue, method)(**arguments)
    else:
        out = OPS[op](**arguments)
    out = out[0] if isinstance(out, tuple) else out
    if not (leaves and out.requires_grad):
        return [out]
    weights = (1 + torch.arange(out.numel(), device=out.device) % 5 / 4).view(out.shape).to(out)
    gradients = torch.autograd.grad(out, leaves, weights, materialize_grads=True)
    return [out.detach(), *(each.to_dense() for each in gradients)]


def _adam_step(table: Tensor, index: Tensor, sparse: bool = False, **options: Any) -> list[Tensor]:
    c = hypkern.nn.Curvature(0.7) if options.pop("learned", False) else 0.7
    layer = hypkern.nn.Embedding(*table.shape, c=c, sparse=sparse).to(table)
    with torch.no_grad():
        layer.weight.copy_(table)
    optimiser = hypkern.optim.RiemannianAdam(layer.parameters(), 0.01, **options)
    layer(index).sum().backward()
    optimiser.step()
    return [layer.weight.detach()]


def _lorentz_adam_step(table: Tensor, sparse: bool = False, **options: Any) -> list[Tensor]:
    manifold = hypkern.geoopt.Lorentz(1.5).to(table.device)
    x = hypkern.geoopt.ManifoldParameter(manifold.projx(3 * table), manifold=manifold)
    x.grad = table.flip(0).to_sparse(1) if sparse else table.flip(0)
    hypkern.optim.RiemannianAdam([x], 0.01, **options).step()
    return [x.detach()]


def _phgr_step(device: torch.device, **options: Any) -> list[Tensor]:
    import phgr
    from phgr.data import synthetic_log

    class Stop(Exception):
        pass

    losses = []

    def stop(progress: Any) -> None:
        losses.append(torch.tensor(progress.loss))
        raise Stop

    log = synthetic_log(60, 400)
    with tempfile.TemporaryDirectory() as folder, contextlib.suppress(Stop):
        phgr.train(log, Path(folder, "run"), device=device.type, progress=stop, **options)
    return losses


def run(call: str, device: torch.device, in_float64: bool = False) -> list[Tensor]:
    """A call's result, then its gradients. `in_float64` widens the same inputs."""
    op, *words = call.split()
    named = [word for word in words if "=" not in word]
    options = {k: _literal(v) for k, _, v in (word.partition("=") for word in words) if v}
    settings = {name: options.pop(name, default) for name, default in _SETTINGS.items()}
    grad, dtype = settings.pop("grad"), settings.pop("dtype")
    dtypes = getattr(torch, dtype), getattr(torch, settings.pop("item_dtype") or dtype)
    inputs = _Inputs(*dtypes, **settings)

    def placed(x: Any) -> Any:
        x = x.double() if in_float64 and _is_float(x) else x
        return x.to(device) if isinstance(x, Tensor) else x

    if op == "phgr":
        return _phgr_step(device, **options)
    if op == "lorentz.adam":
        return _lorentz_adam_step(placed(inputs.table()), **options)
    if op == "adam":
        return _adam_step(placed(inputs.table()), placed(inputs.indices(inputs.rows)), **options)
    method = op.removeprefix("Catalogue.") if op.startswith("Catalogue.") else ""
    op = f"poincare_{method}" if method else op
    if op not in OPS:
        raise LookupError(f"hypkern has no op {op!r}")
    made = {word: _argument(op, word, inputs) for word in (*_required(op), *named)}
    arguments = {word.partition(":")[0]: placed(x) for word, x in made.items()}
    if op == "poincare_count" and "bias" in named:
        arguments["reference_bias"] = placed(_argument(op, "reference_bias", inputs))
    floats = [name for name, x in arguments.items() if _is_float(x)]
    wanted = floats if grad == "all" else [name for name in grad.split(",") if name]
    return _call_op(op, arguments | options, method, wanted)


def _subsets(names: Sequence[str]) -> Iterator[tuple[str, ...]]:
    for size in range(len(names) + 1):
        yield from itertools.combinations(names, size)


def _learned(op: str) -> list[list[str]]:
    """The optional arguments that a model may learn, in groups that are passed together."""
    groups = (("c", "c_out", "scale"), ("bias", "offset", "weights"))
    optional = _parameters(op).keys() - _required(op)
    return [found for group in groups if (found := [x for x in group if x in optional])]


def _every_form(op: str) -> Iterator[str]:
    """Float and tensor curvature, with and without a bias, and each subset of the gradients."""
    tiny = _Inputs(torch.float32, torch.float32, 2, 2, 2)
    floats = [name for name in _required(op) if _is_float(_argument(op, name, tiny))]
    for groups in _subsets([" ".join(group) for group in _learned(op)]):
        named = " ".join(groups).split()
        for wanted in _subsets([*floats, *named]):
            yield " ".join([op, *named, *[f"grad={','.join(wanted)}"] * bool(wanted)])


def _all_learned(op: str) -> str:
    return " ".join([op, *itertools.chain(*_learned(op)), "grad=all"])


SWEEPS = (
    "poincare_score grad=all",
    "poincare_cross_entropy",
    "poincare_cross_entropy grad=all",
    "poincare_cross_entropy label_smoothing=0.1 grad=all",
    "poincare_topk",
    "Catalogue.topk",
    "poincare_rank",
)
_STEPS = (
    "adam",
    "adam sparse=True learned=True amsgrad=True weight_decay=0.1",
    *(("lorentz.adam", "lorentz.adam sparse=True amsgrad=True") if find_spec("geoopt") else ()),
    "phgr",
)
_OPTIONS = (
    "poincare_cross_entropy bias label_smoothing=0.1 coords=tangent dtype=bfloat16 grad=all",
    "poincare_cross_entropy c scale bias score=projected d=300 item_dtype=float16 grad=all",
    "poincare_score score=neg_dist coords=lorentz dtype=float64 d=3 grad=all",
    "poincare_score_at sparse_grad=True coords=tangent grad=all",
    "poincare_topk exclude bias score=neg_dist2 dtype=bfloat16",
    "poincare_rank exclude bias coords=tangent",
    "poincare_cross_entropy exclude:csr label_smoothing=0.1 grad=all",
    "poincare_topk exclude:csr",
    "poincare_rank target:several exclude:csr",
    "poincare_cross_entropy c:per_query scale bias coords=tangent grad=all",
    "poincare_topk c:per_query coords=tangent",
    "Catalogue.topk rows=1",
    "expmap dtype=float64 d=100 grad=all",
    "expmap dtype=bfloat16 d=1024 grad=all",
    "expmap dtype=float16 d=1 grad=all",
    "expmap d=5000 grad=all",
)
_WIDTHS_AND_DTYPES = (
    "dtype=bfloat16",
    "dtype=float16 d=32 score=neg_dist c scale bias",
    "dtype=float64 score=neg_dist2 c scale bias",
    "coords=tangent c scale bias",
    "d=128 c scale bias",
    "dtype=bfloat16 d=128 c scale bias",
    "d=300 score=projected item_dtype=float16",
    "dtype=bfloat16 d=1024 c scale bias",
    "d=3 rows=1",
)


def usual_calls() -> list[str]:
    """Each op once with every gradient, each option once, the optimiser and a PHGR step."""
    return [*SWEEPS, *_STEPS, *_OPTIONS, *map(_all_learned, OPS)]


def every_form() -> list[str]:
    """The usual calls, and each op with every combination of learned arguments and gradients."""
    methods = [f"Catalogue.{name}" for name in _CATALOGUE_METHODS]
    others = ["phgr precision=bf16", "phgr sampled_negatives=64", *methods]
    return [*usual_calls(), *others, *(call for op in OPS for call in _every_form(op))]


def every_tile() -> list[str]:
    """The catalogue ops at the widths and dtypes that take other tiles."""
    return [f"{call} {setting}" for setting in _WIDTHS_AND_DTYPES for call in SWEEPS]
