"""Imports geoopt, also on a torch that no longer has the `torch.jit.script` that it calls."""

import contextlib
import importlib
from collections.abc import Iterator
from types import ModuleType

import torch


@contextlib.contextmanager
def _unscripted() -> Iterator[None]:
    """Let `torch.jit.script` return its function, as it does under PYTORCH_JIT=0."""
    jit = vars(torch.jit)
    jit["script"] = lambda function: function
    try:
        yield
    finally:
        jit.pop("script", None)


def load() -> ModuleType:
    """geoopt's own package. A later `import geoopt` finds it."""
    if hasattr(torch.jit, "script"):
        return importlib.import_module("geoopt")
    with _unscripted():
        linalg = vars(importlib.import_module("geoopt.linalg.batch_linalg"))
    if "_sym_funcm_impl" in linalg:  # which scripts its functions when they are first used
        linalg["_sym_funcm_impl"] = _unscripted()(linalg["_sym_funcm_impl"])
    return importlib.import_module("geoopt")
