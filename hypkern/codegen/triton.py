"""Prints the kernels as Triton functions, for the skeletons in `hypkern.backends.triton`."""

import inspect
import itertools
import math
from collections.abc import Callable
from typing import Any, get_args

from hypkern.codegen.graph import Node, forget, ordered, symbol, values_only
from hypkern.codegen.row_kernels import Pass, RowProgram, operand_names, row_programs
from hypkern.formulas.catalogue import packed, packed_bounds
from hypkern.formulas.catalogue.exact import RESCORE, SPARING_RESCORE
from hypkern.formulas.catalogue.kinds import KINDS, ScoreKind
from hypkern.formulas.catalogue.radial import Radial

_HEADER = '''\
"""Generated from hypkern/formulas by `python -m hypkern.codegen`. Do not edit."""

# ruff: noqa
# mypy: ignore-errors
# fmt: off
import triton.language as tl

from hypkern.backends.triton import {modules}
from hypkern.backends.triton.language import device
{imports}'''
_INFIX = {"add": "+", "sub": "-", "mul": "*", "lt": "<", "le": "<=", "and": "&", "or": "|"}
_PREFIX = {"neg": "-", "not": "~"}
_CALLS = {"where": "tl.where", "abs": "tl.abs", "div": "language.divide"}
_CHUNKS = "for start in tl.range(0, blocking.d, blocking.block_k, loop_unroll_factor=4):"


def _indented(head: str, lines: list[str]) -> list[str]:
    return [head, *("    " + line for line in lines)]


def _is_floor(choice: Node) -> bool:
    """Whether a `where` is `clamp_min`, which as a maximum needs no predicate register."""
    test, floor, x = choice.args
    return test.op == "lt" and test.args == (x, floor)


class _Scope:
    """The names of the nodes that one function can see, and the lines that define them."""

    def __init__(self, dtype: str, exact: bool) -> None:
        self.dtype, self.exact = dtype, exact
        self.names: dict[Node, str] = {}
        self.lines: list[str] = []
        self.fresh = (f"s{n}" for n in itertools.count())

    def bind(self, current: Node, expression: str) -> None:
        self.names[current] = next(self.fresh)
        self.lines.append(f"{self.names[current]} = {expression}")

    def _constant(self, value: float) -> str:
        """A typed constant: Triton rounds a bare one to float32 in comparisons and calls."""
        special = "language.NAN" if math.isnan(value) else "-" * (value < 0) + "language.INFINITY"
        return f"tl.full((), {repr(value) if math.isfinite(value) else special}, {self.dtype})"

    def _horner(self, name: str, x: str, terms: tuple[float, ...]) -> list[str]:
        highest, *rest = map(self._constant, terms[::-1])
        return [f"{name} = {highest}", *(f"{name} = tl.fma({x}, {name}, {k})" for k in rest)]

    def evaluate(self, current: Node) -> None:
        op, args = current.op, [self.names[arg] for arg in current.args]
        is_double = f"{self.dtype} == tl.float64"
        if op == "constant":
            self.bind(current, self._constant(current.data))
        elif op == "by_precision":
            single, double = map(self._constant, current.data)
            self.bind(current, f"{double} if {is_double} else {single}")
        elif op == "polynomial":
            name = self.names[current] = next(self.fresh)
            short, long = (self._horner(name, args[0], terms) for terms in current.data)
            self.lines += [*_indented(f"if {is_double}:", long), *_indented("else:", short)]
        elif op == "div" and not self.exact:
            # The reciprocal of a divisor that a whole tile shares then leaves the loop.
            self.bind(current, f"{args[0]} * (1 / {args[1]})")
        elif op == "where" and not self.exact and _is_floor(current):
            self.bind(current, f"tl.maximum({args[2]}, {args[1]}, tl.PropagateNan.ALL)")
        elif op == "exp" and not self.exact:
            self.bind(current, f"tl.exp2({args[0]} * language.LOG2_E)")
        elif op in _INFIX:
            self.bind(current, f" {_INFIX[op]} ".join(args))
        elif op in _PREFIX:
            self.bind(current, _PREFIX[op] + args[0])
        else:
            self.bind(current, f"{_CALLS.get(op, f'language.{op}')}({', '.join(args)})")

    def listed(self, nodes: list[Node]) -> str:
        return f"({', '.join(self.names[each] for each in nodes)}{',' * (len(nodes) == 1)})"


def _print_pass(step: Pass, scope: _Scope) -> None:
    outer, scope.lines = scope.lines, []
    for current in step.body:
        if current.op == "input":
            row = f"rows[{current.data.removeprefix('row')}]"
            scope.bind(current, f"columns.read({row}, at, start, blocking)")
        else:
            scope.evaluate(current)
    names, before, after, skipped = scope.names, [], [], []
    for total in step.sums:
        name = names[total] = next(scope.fresh)
        before.append(
            f"{name}_terms = tl.full((blocking.block_m, blocking.block_k), 0, blocking.dtype)"
        )
        term = f"columns.unpadded({names[total.args[0]]}, start, blocking)"
        if step.finds_maxima:
            scope.lines.append(f"{name}_terms = tl.maximum({name}_terms, {term})")
            after.append(f"{name} = tl.max({name}_terms, 1, keep_dims=True)")
        else:
            scope.lines.append(f"{name}_terms += {term}")
            after.append(f"{name} = columns.total({name}_terms, blocking)")
        skipped.append(f"{name} = tl.full((blocking.block_m, 1), 0, blocking.dtype)")
    for i, stored in enumerate(step.stores):
        scope.lines.append(f"columns.write(outputs[{i}], at, start, {names[stored]}, blocking)")
    lines = [*before, *_indented(_CHUNKS, scope.lines), *after]
    if step.guard is not None:
        lines = skipped + _indented(f"if language.anywhere({names[step.guard]} & at.live):", lines)
    scope.lines = outer + lines


def _row_function(program: RowProgram) -> list[str]:
    scope = _Scope("blocking.dtype", exact=True)
    for step in program.steps:
        if isinstance(step, Pass):
            _print_pass(step, scope)
        elif step.op == "input":
            scalar = f"scalars[{step.data.removeprefix('scalar')}]"
            scope.bind(step, f"tl.broadcast_to({scalar}, (blocking.block_m, 1))")
        else:
            scope.evaluate(step)
    kernel = program.kernel
    head = f"def {kernel.name}(rows, scalars, outputs, at, blocking: tl.constexpr):"
    layout = [f"# {group}: {names}" for group, names in operand_names(kernel).items()]
    return _indented(
        head, [*layout, *scope.lines, f"return {scope.listed(program.scalar_outputs)}"]
    )


def _module(modules: str, functions: list[list[str]], imports: str = "") -> str:
    bodies = ("\n".join(["", "", "@device", *lines, ""]) for lines in functions)
    return _HEADER.format(modules=modules, imports=imports) + "".join(bodies)


def rows_module() -> str:
    """Each function stores its row results in `outputs`, and returns its scalar results."""
    programs = row_programs(SPARING_RESCORE["tangent"].backward)
    return _module("columns, language", list(map(_row_function, programs)))


def _settings(annotation: Any) -> dict[Any, Any]:
    """A parameter's values by their constants in a kernel, if it is fixed at compile time."""
    if annotation is ScoreKind:
        return KINDS
    return {each: each for each in ((False, True) if annotation is bool else get_args(annotation))}


def _traced(formula: Callable[..., Any], fixed: dict[str, Any]) -> list[str]:
    """The lines that leave a formula's result in `found`. A record stays a record."""
    forget()
    args = dict(fixed)
    for name, parameter in inspect.signature(formula).parameters.items():
        if fields := name not in fixed and getattr(parameter.annotation, "_fields", None):
            args[name] = parameter.annotation(*(symbol(f"{name}.{each}") for each in fields))
        args.setdefault(name, symbol(name))
    found = formula(**args)
    outputs = values_only(list(found) if isinstance(found, tuple) else [found])
    nodes, scope = ordered(outputs), _Scope("dtype", exact=formula in packed.ROW_FORMULAS)
    inputs = [each for each in nodes if each.op == "input"]
    scope.names |= {each: each.data for each in inputs}
    for current in nodes:
        if current.op != "input":
            scope.evaluate(current)
    is_record = isinstance(found, tuple)
    result = type(found).__name__ + scope.listed(outputs) if is_record else scope.names[outputs[0]]
    return [f"dtype: tl.constexpr = {inputs[0].data}.dtype", *scope.lines, f"found = {result}"]


def _tile_function(formula: Callable[..., Any]) -> list[str]:
    """A function with a branch for each choice of the parameters that are fixed at compile time."""
    parameters = inspect.signature(formula).parameters
    settings = {name: x for name, p in parameters.items() if (x := _settings(p.annotation))}
    body = []
    for choice in itertools.product(*settings.values()):
        chosen = dict(zip(settings, choice, strict=True))
        lines = _traced(formula, {name: settings[name][x] for name, x in chosen.items()})
        test = " and ".join(f"{name} == {x!r}" for name, x in chosen.items())
        body += _indented(f"if {test}:", lines) if test else lines
    names = (name + ": tl.constexpr" * (name in settings) for name in parameters)
    return _indented(f"def {formula.__name__}({', '.join(names)}):", [*body, "return found"])


def _rescore_scalars() -> list[str]:
    """The function that puts the scalar inputs of a rescoring kernel in order."""
    kernel = RESCORE["ball"].forward
    fields = {f"{side}_{field}": f"{side}.{field}" for side in "uv" for field in Radial._fields}
    names = [kernel.names[i] for i in kernel.groups()["scalar_in"]]
    head = f"def rescore_scalars(u, v, {', '.join(n for n in names if n not in fields)}):"
    return _indented(head, [f"return {', '.join(fields.get(name, name) for name in names)}"])


def packed_module() -> str:
    """The formulas of the tile kernels."""
    formulas: tuple[Any, ...] = (
        *packed.ROW_FORMULAS,
        *packed.TILE_FORMULAS,
        *packed_bounds.TILE_FORMULAS,
    )
    functions = [_rescore_scalars(), *map(_tile_function, formulas)]
    records = {inspect.signature(each).return_annotation for each in formulas}
    imports = (
        f"from {x.__module__} import {x.__name__}\n" for x in records if issubclass(x, tuple)
    )
    return _module("language", functions, "".join(sorted(imports)))
