"""Prints what keeps the native libraries and the Python that calls them in step."""

import hashlib

from hypkern.backends.native.structs import STRUCTS
from hypkern.codegen.cpp import HEADER
from hypkern.formulas.core.row_formula import row_kernels


def limits_header() -> str:
    """The sizes of the arrays that hold a row kernel's operands."""
    groups = [kernel.groups() for kernel in row_kernels()]
    limits = {
        "HK_MAX_ROWS": max(len(each[name]) for each in groups for name in ("row_in", "row_out")),
        "HK_MAX_SCALARS": max(
            len(each[name]) for each in groups for name in ("scalar_in", "scalar_out")
        ),
        "HK_MAX_OPERANDS": max(len(kernel.slots) for kernel in row_kernels()),
    }
    listed = ", ".join(f"{name} = {value}" for name, value in limits.items())
    return f"{HEADER}#pragma once\n\nenum {{ {listed} }};\n"


def digest(*sources: str) -> str:
    """What a library reports, so that one built from other formulas or structs is refused."""
    return hashlib.sha256("".join(sources).encode()).hexdigest()[:16]


def version_header(digest: str) -> str:
    """`hk_version`, and a check of each struct against the format that Python packs it with."""
    lines = ['#include "../hypkern.h"', ""]
    lines += [f"static_assert(sizeof({name}) == {each.size});" for name, each in STRUCTS.items()]
    lines += ["", f'const char* hk_version() {{ return "{digest}"; }}', ""]
    return HEADER + "\n".join(lines)


def version_module(digest: str) -> str:
    return f'"""{HEADER.removeprefix("// ").strip()}"""\n\nVERSION = "{digest}"\n'
