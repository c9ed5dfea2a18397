"""Prints the kernels as C++ templates that serve SIMD vectors on a CPU and scalars on a GPU."""

import itertools
import math
import zlib
from collections.abc import Iterable, Sequence

from hypkern.codegen.graph import Node, ordered
from hypkern.codegen.row_kernels import Pass, RowProgram, operand_names, row_programs
from hypkern.codegen.tile_functions import (
    CONSTANTS,
    VARIANTS,
    TileFunction,
    per_query_tile_functions,
    tile_functions,
)
from hypkern.formulas.catalogue.exact import RESCORE
from hypkern.formulas.catalogue.filter import Line
from hypkern.formulas.catalogue.kinds import KINDS
from hypkern.formulas.catalogue.prologue import PROLOGUES
from hypkern.formulas.catalogue.radial import Radial
from hypkern.formulas.core.row_formula import RowKernel

HEADER = "// Generated from hypkern/formulas by `python -m hypkern.codegen`. Do not edit.\n"
_INFIX = {"add": "+", "sub": "-", "mul": "*", "div": "/", "lt": "<", "le": "<="}
_INFIX |= {"and": "&", "or": "|"}
_SLOW = ("fast_rsqrt", "fast_log2p1", "polynomial")
_PREFIX = {"neg": "-", "not": "!"}
_ROW_PARTS = 8


def _number(value: float) -> str:
    if math.isfinite(value):
        return repr(value)
    return "NAN" if math.isnan(value) else "INFINITY" if value > 0 else "-INFINITY"


class _Scope:
    """The names of the nodes that one C++ block can see, and the lines that define them."""

    def __init__(self, prefix: str) -> None:
        self.names: dict[Node, str] = {}
        self.lines: list[str] = []
        self._fresh = (f"{prefix}{n}" for n in itertools.count())

    def bind(self, current: Node, expression: str) -> None:
        self.names[current] = next(self._fresh)
        self.lines.append(f"const auto {self.names[current]} = {expression};")

    def evaluate(self, current: Node) -> None:
        op, args = current.op, [self.names[arg] for arg in current.args]
        if op == "constant":
            self.names[current] = f"splat<S>({_number(current.data)})"
        elif op == "by_precision":
            self.bind(current, f"by_precision<S>({', '.join(map(_number, current.data))})")
        elif op == "polynomial":
            single, double = (f"horner({args[0]}, {', '.join(map(repr, k))})" for k in current.data)
            self.bind(current, f"is_double<S> ? {double} : {single}")
        elif op in _INFIX:
            self.bind(current, f" {_INFIX[op]} ".join(args))
        elif op in _PREFIX:
            self.bind(current, _PREFIX[op] + args[0])
        else:
            self.bind(current, f"math::{op}({', '.join(args)})")

    def listed(self, nodes: list[Node]) -> str:
        return ", ".join(self.names[each] for each in nodes)


def _block(head: str, lines: list[str], tail: str = "}") -> list[str]:
    return [head + " {", *("  " + line for line in lines), tail]


def _print_pass(step: Pass, outer: _Scope, number: int) -> None:
    inner = _Scope("r")
    inner.names = {scalar: f"k[{i}]" for i, scalar in enumerate(step.scalars)}
    for current in step.body:
        if current.op == "input":
            inner.bind(current, f"at.load({current.data.removeprefix('row')})")
        else:
            inner.evaluate(current)
    take, reduce = ("keep_larger", "maximum") if step.finds_maxima else ("add", "sum")
    inner.lines += [f"at.{take}({i}, {inner.names[n.args[0]]});" for i, n in enumerate(step.sums)]
    inner.lines += [f"at.store({i}, {inner.names[n]});" for i, n in enumerate(step.stores)]
    if step.sums:
        outer.lines.append(f"S sums{number}[{len(step.sums)}] = {{}};")
        outer.names |= {total: f"sums{number}[{i}]" for i, total in enumerate(step.sums)}
    call = f"rows.{reduce}(sums{number}, " if step.sums else "rows.write("
    if step.guard is not None:
        call = f"if (rows.any({outer.names[step.guard]})) {call}"
    head = f"{call}[](auto& at, const auto* k) HK_LAMBDA"
    tail = "}" + "".join(f", {outer.names[scalar]}" for scalar in step.scalars) + ");"
    outer.lines += _block(head, inner.lines, tail)


def _operand_layout(kernel: RowKernel) -> list[str]:
    """An enum for each group of a kernel's operands, which names their positions."""
    groups = operand_names(kernel).items()
    return [f"struct {group} {{ enum {{ {names} }}; }};" for group, names in groups]


def _row_kernel(program: RowProgram) -> list[str]:
    scope = _Scope("s")
    for number, step in enumerate(program.steps):
        if isinstance(step, Pass):
            _print_pass(step, scope, number)
        elif step.op == "input":
            scope.bind(step, f"rows.scalar({step.data.removeprefix('scalar')})")
        else:
            scope.evaluate(step)
    results = [f"rows.result({i}, {scope.names[n]});" for i, n in enumerate(program.scalar_outputs)]
    body = ["using S = typename Rows::Scalar;", *scope.lines, *results]
    run = _block("template <class Rows> static HK_INLINE void run(Rows& rows)", body)
    layout = [f"// {group}: {names}" for group, names in operand_names(program.kernel).items()]
    return _block(f"struct {program.kernel.name}", [*layout, *run], "};")


def _part_of(kernel: RowKernel) -> int:
    """It depends on the formula's name alone, so a new kernel moves no other."""
    return zlib.crc32(kernel.name.removesuffix("_backward").encode()) % _ROW_PARTS


def _list_macro(name: str, kernels: list[RowKernel]) -> str:
    return " \\\n".join([f"#define {name}(X)", *(f"  X({kernel.name})" for kernel in kernels)])


def rows_header() -> str:
    """Every row kernel or, where HK_ROW_PART is defined, those of that part."""
    lines, kernels = ["#pragma once", "", "namespace kernels {", ""], []
    for program in row_programs():
        kernels.append(program.kernel)
        wanted = f"#if !defined(HK_ROW_PART) || HK_ROW_PART == {_part_of(program.kernel)}"
        lines += [wanted, *_row_kernel(program), "#endif", ""]
    lines += ["}", "", _list_macro("HK_ROW_KERNELS", kernels), ""]
    for part in range(_ROW_PARTS):
        own = [kernel for kernel in kernels if _part_of(kernel) == part]
        lines += [_list_macro(f"HK_ROW_KERNELS_{part}", own), ""]
    return HEADER + "\n".join(lines)


def row_part_sources() -> dict[str, str]:
    """A source file for each part of the CPU's row kernels, by its name.

    The parts compile side by side, and a changed formula makes only its own part compile again.
    """
    return {
        f"rows_{part}.cpp": f"{HEADER}#define HK_ROW_PART {part}\n"
        f'#include "../cpu/row_kernels.h"\n\nHK_ROW_KERNELS_{part}(HK_COMPILE_ROW_KERNEL)\n'
        for part in range(_ROW_PARTS)
    }


def _tile_function(
    function: TileFunction,
    extra: str = "",
    given: dict[Node, str] | None = None,
    keep: Sequence[Node] = (),
) -> list[str]:
    """With the parameter `extra`, it reads the nodes `given` or writes those to `keep`."""
    scope = _Scope("s")
    scope.names |= given or {}
    for current in ordered(function.outputs, known=scope.names):
        if current.op == "input":
            scope.names[current] = current.data
        else:
            scope.evaluate(current)
    scope.lines += [f"kept[{i}] = {scope.names[n]};" for i, n in enumerate(keep)]
    # Adding −0.0 changes no number, so the compiler drops the sums of gradients that are zero.
    scope.names |= {n: "splat<S>(-0.0)" for n in function.outputs if n.is_constant(0)}
    result = scope.listed(function.outputs)
    if len(function.outputs) > 1:
        record = "LogitGradient" if function.name == "logit_backward" else "Line"
        result = f"{record}<S>{{{result}}}"
    parameters = ", ".join(
        f"const {record.__name__}<S>& {name}" if record else f"S {name}"
        for name, record in function.parameters.items()
    )
    parameters += extra and f", {extra}"
    head = f"template <class S> static HK_INLINE auto {function.name}({parameters})"
    return _block(head, [*scope.lines, f"return {result};"])


def _staged(forward: TileFunction, backward: TileFunction) -> list[str]:
    """`logit` and `logit_backward` again, with the slow steps handed from one to the other.

    Together they are one chain, too long for a CPU core to overlap with the next.
    """
    slow = [[n for n in f.nodes if n.op in _SLOW] for f in (forward, backward)]
    kept = {_text(n): i for i, n in enumerate(slow[0])}
    given = {n: f"kept[{kept[_text(n)]}]" for n in slow[1] if _text(n) in kept}
    return [
        f"static constexpr int KEPT = {len(kept)};",
        *_tile_function(forward, "S* kept", {}, slow[0]),
        *_tile_function(backward, "const S* kept", given),
    ]


def _text(current: Node) -> str:
    """The whole expression, by which a node of one trace is found in another."""
    return f"{current.op}{current.data}({','.join(map(_text, current.args))})"


Groups = dict[tuple[str | None, str | None], list[str]]


def _grouped(functions: Iterable[TileFunction]) -> Groups:
    """The printed functions, by their kind and variant."""
    groups: Groups = {}
    for previous, function in itertools.pairwise([None, *functions]):
        assert function is not None
        group = groups.setdefault((function.kind, function.variant), [])
        group += _tile_function(function)
        if previous and function.name == "logit_backward":
            group += _staged(previous, function)
    return groups


def _kinds(groups: Groups, per_query: bool) -> list[str]:
    """A struct with the traits and functions of each kind of score, and a table of them."""
    lines, family = [], "per_query" if per_query else "score"
    for kind, record in KINDS.items():
        traits = {
            "uses_distance": record.uses_distance,
            "has_filter": record.limit is not None and not per_query,
            "zero_at_origin": record.zero_at_origin,
            "per_query": per_query,
        }
        members = [f"static constexpr bool {n} = {str(x).lower()};" for n, x in traits.items()]
        members += groups.get((kind, None), [])
        for variant in VARIANTS:
            members += _block(f"struct {variant}", groups[kind, variant], "};")
        lines += ["", *_block(f"struct {kind}_{family}", members, "};")]
    table = " ".join(f"X({n}, {kind}_{family})" for n, kind in enumerate(KINDS))
    return [*lines, "", f"#define HK_{family.upper()}_KINDS(X) {table}"]


def tiles_header() -> str:
    groups = _grouped(tile_functions())
    lines = ["#pragma once", ""]
    lines += [f"constexpr double {name} = {value!r};" for name, value in CONSTANTS.items()]
    for record in (Radial, Line):
        lines.append(
            f"template <class S> struct {record.__name__} {{ S {', '.join(record._fields)}; }};"
        )
    lines += [
        "template <class S> struct LogitGradient { S product; Radial<S> u, v; S c, scale, bias; };",
        "",
        "// The operands of the row kernels that tile kernels call, for any coordinates.",
        *_block("struct Prologue", _operand_layout(PROLOGUES["ball"].forward), "};"),
        *_block("struct Rescore", _operand_layout(RESCORE["ball"].backward), "};"),
        "",
        *groups[None, None],
    ]
    lines += _kinds(groups, per_query=False)
    lines += _kinds(_grouped(per_query_tile_functions()), per_query=True)
    return HEADER + "\n".join([*lines, ""])
