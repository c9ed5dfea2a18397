"""Imports point one way, and the code around hypkern uses only its public names."""

import ast
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]

# The packages of this repository that each folder may import, besides itself.
MAY_IMPORT = {
    "hypkern": set(),
    "phgr": {"hypkern"},
    "examples": {"hypkern"},
    "reference": {"hypkern"},
    "tests": {"hypkern", "phgr", "examples", "reference"},
    "bench": {"hypkern", "phgr", "reference"},
    "bench/tests": {"hypkern", "phgr", "reference", "tests"},
}
PACKAGES = {folder.split("/")[0] for folder in MAY_IMPORT}
# The parts of hypkern, from the bottom up. Each may import those on its own level and below.
LEVELS = [
    ["formulas", "plan_cache", "torch_private"],
    ["codegen", "backends"],
    ["dispatch"],
    ["rowwise", "catalogue"],
]
INTERNAL = {part: level for level, parts in enumerate(LEVELS) for part in parts}


def imports(folder):
    """Each file under a folder, with the parts of each dotted name that it imports."""
    for path in sorted((ROOT / folder).rglob("*.py")):
        file = path.relative_to(ROOT)
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import):
                yield from ((file, alias.name.split(".")) for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                base = file.parts[: -node.level] if node.level else ()
                module = node.module.split(".") if node.module else ()
                yield from ((file, [*base, *module, alias.name]) for alias in node.names)


def shown(found):
    return sorted({f"{file}: {'.'.join(name)}" for file, name in found})


@pytest.mark.parametrize("package", sorted(PACKAGES))
def test_packages_import_one_way(package):
    def allowed(file):
        return {package} | MAY_IMPORT.get("/".join(file.parts[:2]), MAY_IMPORT[package])

    assert (
        shown((f, name) for f, name in imports(package) if name[0] in PACKAGES - allowed(f)) == []
    )


def test_the_parts_of_hypkern_import_downwards():
    def level(part):
        return INTERNAL.get(part, len(LEVELS))  # nn, optim and the other public modules are on top

    own = [(file, name) for file, name in imports("hypkern") if name[0] == "hypkern"]
    assert own
    parts = [(file, name) for file, name in own if name[1:] not in ([], ["__version__"])]
    upwards = [(file, name) for file, name in parts if level(name[1]) > level(file.parts[1])]
    assert shown(upwards) == []


@pytest.mark.parametrize(
    "folder", ["phgr", "examples", "reference", "bench/harness", "bench/peers"]
)
def test_only_public_names_of_hypkern_are_used(folder):
    own = [(file, name) for file, name in imports(folder) if name[0] == "hypkern"]
    assert own
    assert shown((f, n) for f, n in own if any(x in INTERNAL or x[0] == "_" for x in n[1:2])) == []
