"""Makes `hypkern.geoopt.x` importable for every module `geoopt.x`, with the replaced classes."""

import functools
import importlib
import importlib.abc
import importlib.util
import sys
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

REPLACED: dict[type, type] = {}  # from geoopt's classes to hypkern's


def attribute(original: ModuleType, name: str) -> Any:
    """An attribute of one of geoopt's modules, as its mirror gives it."""
    value = getattr(original, name)
    if isinstance(value, ModuleType) and value.__name__.partition(".")[0] == "geoopt":
        return importlib.import_module(f"hypkern.{value.__name__}")
    return REPLACED.get(value, value) if isinstance(value, type) else value


class Finder(importlib.abc.MetaPathFinder, importlib.abc.Loader):
    """Comes last in `sys.meta_path`, so it sees only the names that have no file here."""

    def find_spec(self, name: str, path: Any, target: Any = None) -> ModuleSpec | None:
        if not name.startswith("hypkern.geoopt."):
            return None
        found = importlib.util.find_spec(name.removeprefix("hypkern."))
        return found and ModuleSpec(name, self, is_package=bool(found.submodule_search_locations))

    def exec_module(self, module: ModuleType) -> None:
        original = importlib.import_module(module.__name__.removeprefix("hypkern."))
        public = {name: value for name, value in vars(original).items() if name[0] != "_"}
        replaces = any(isinstance(value, type) and value in REPLACED for value in public.values())
        if replaces or hasattr(original, "__path__"):
            vars(module).update(
                __all__=getattr(original, "__all__", list(public)),
                __dir__=original.__dir__,
                __getattr__=functools.partial(attribute, original),
            )
        else:
            sys.modules[module.__name__] = original
