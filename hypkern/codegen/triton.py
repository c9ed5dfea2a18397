"""Prints the kernels as Triton functions, for the skeletons in `hypkern.backends.triton`."""

import itertools
import math

from hypkern.codegen.graph import Node
from hypkern.codegen.row_kernels import Pass, RowProgram, operand_names, row_programs
from hypkern.codegen.tile_functions import TileFunction, tile_functions
from hypkern.formulas.catalogue.exact import RESCORE
from hypkern.formulas.catalogue.radial import Radial

_HEADER = '''\
"""Generated from hypkern/formulas by `python -m hypkern.codegen`. Do not edit."""

# ruff: noqa: E501
# mypy: ignore-errors
# fmt: off
import triton.language as tl

from hypkern.backends.triton import {modules}
from hypkern.backends.triton.language import device
'''
_INFIX = {"add": "+", "sub": "-", "mul": "*", "lt": "<", "le": "<=", "and": "&", "or": "|"}
_PREFIX = {"neg": "-", "not": "~"}
_CALLS = {"where": "tl.where", "abs": "tl.abs", "div": "language.divide"}
_CHUNKS = "for start in tl.range(0, walk.d, walk.width, loop_unroll_factor=4):"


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
            scope.bind(current, f"columns.read({row}, at, start, walk)")
        else:
            scope.evaluate(current)
    names, before, after, skipped = scope.names, [], [], []
    for total in step.sums:
        name = names[total] = next(scope.fresh)
        before.append(f"{name}_terms = tl.full((walk.height, walk.width), 0, walk.dtype)")
        term = f"columns.unpadded({names[total.args[0]]}, start, walk)"
        if step.finds_maxima:
            scope.lines.append(f"{name}_terms = tl.maximum({name}_terms, {term})")
            after.append(f"{name} = tl.max({name}_terms, 1, keep_dims=True)")
        else:
            scope.lines.append(f"{name}_terms += {term}")
            after.append(f"{name} = columns.total({name}_terms, walk)")
        skipped.append(f"{name} = tl.full((walk.height, 1), 0, walk.dtype)")
    for i, stored in enumerate(step.stores):
        scope.lines.append(f"columns.write(outputs[{i}], at, start, {names[stored]}, walk)")
    lines = [*before, *_indented(_CHUNKS, scope.lines), *after]
    if step.guard is not None:
        lines = skipped + _indented(f"if language.anywhere({names[step.guard]} & at.live):", lines)
    scope.lines = outer + lines


def _row_function(program: RowProgram) -> list[str]:
    scope = _Scope("walk.dtype", exact=True)
    for step in program.steps:
        if isinstance(step, Pass):
            _print_pass(step, scope)
        elif step.op == "input":
            scalar = f"scalars[{step.data.removeprefix('scalar')}]"
            scope.bind(step, f"tl.broadcast_to({scalar}, (walk.height, 1))")
        else:
            scope.evaluate(step)
    kernel = program.kernel
    head = f"def {kernel.name}(rows, scalars, outputs, at, walk: tl.constexpr):"
    layout = [f"# {group}: {names}" for group, names in operand_names(kernel).items()]
    return _indented(
        head, [*layout, *scope.lines, f"return {scope.listed(program.scalar_outputs)}"]
    )


def _module(modules: str, functions: list[list[str]]) -> str:
    bodies = ("\n".join(["", "", "@device", *lines, ""]) for lines in functions)
    return _HEADER.format(modules=modules) + "".join(bodies)


def rows_module() -> str:
    """Each function stores its row results in `outputs`, and returns its scalar results."""
    return _module("columns, language", list(map(_row_function, row_programs())))


def _tile_branch(function: TileFunction) -> list[str]:
    scope = _Scope("plan.dtype", exact=False)
    for current in function.nodes:
        if current.op == "input":
            scope.names[current] = current.data
        else:
            scope.evaluate(current)
    outputs = function.outputs
    result = scope.listed(outputs) if outputs[1:] else scope.names[outputs[0]]
    lines = [*scope.lines, f"found = {result}"]
    tests = [f'plan.kind == "{function.kind}"'] if function.kind else []
    tests += {"general": ["general"], "fast": ["not general"], None: []}[function.variant]
    return _indented(f"if {' and '.join(tests)}:", lines) if tests else lines


def _rescore_scalars() -> list[str]:
    """The function that puts the scalar inputs of a rescoring kernel in order."""
    kernel = RESCORE["ball"].forward
    fields = {f"{side}_{field}": f"{side}.{field}" for side in "uv" for field in Radial._fields}
    names = [kernel.names[i] for i in kernel.groups()["scalar_in"]]
    head = f"def rescore_scalars(u, v, {', '.join(n for n in names if n not in fields)}):"
    return _indented(head, [f"return {', '.join(fields.get(name, name) for name in names)}"])


def tiles_module() -> str:
    """Each function picks its formula at compile time, by `plan.kind` and `general`."""
    by_name: dict[str, list[TileFunction]] = {}
    for function in tile_functions():
        by_name.setdefault(function.name, []).append(function)
    functions = [_rescore_scalars()]
    for name, forms in by_name.items():
        settings = ["general: tl.constexpr"] * bool(forms[0].variant) + ["plan: tl.constexpr"]
        head = f"def {name}({', '.join([*forms[0].parameters, *settings])}):"
        body = [line for form in forms for line in _tile_branch(form)]
        functions.append(_indented(head, [*body, "return found"]))
    return _module("language", functions)
