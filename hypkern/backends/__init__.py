"""The backends, and the choice between them."""

import contextlib
import functools
import importlib
import os
import threading
import warnings
from collections.abc import Iterator

# Within this package, `torch` comes to name the backend.
from torch import Tensor
from torch import device as Device

from hypkern.backends.base import Backend

# In order of preference. Each is imported at its first use, so that none slows `import hypkern`.
_CLASSES = {
    "triton": "triton.backend.TritonBackend",
    "cuda": "native.cuda.CudaBackend",
    "cpu": "native.cpu.CpuBackend",
    "torch": "torch.backend.TorchBackend",
}
NAMES = tuple(_CLASSES)
_AUTOMATIC = {"cuda": ("triton", "cuda"), "cpu": ("cpu",)}


class _Forced(threading.local):
    """The backend forced in this thread; the empty name leaves the choice automatic."""

    def __init__(self) -> None:
        self.name = os.environ.get("HYPKERN_BACKEND", "")


forced = _Forced()


def _check_name(name: str) -> None:
    if name not in NAMES:
        raise ValueError(f"the backend must be one of {', '.join(NAMES)}, got {name!r}")


@functools.cache
def _load(name: str) -> Backend | str:
    module, _, attribute = _CLASSES[name].rpartition(".")
    try:
        return getattr(importlib.import_module(f"{__name__}.{module}"), attribute)()
    except (ImportError, OSError) as error:
        return str(error)


def unavailable_reason(name: str, device: Device) -> str | None:
    """Why the named backend cannot run on `device`, or None if it can."""
    backend = _load(name)
    return backend if isinstance(backend, str) else backend.unavailable_reason(device)


@functools.cache
def choose(name: str, device: Device) -> Backend:
    """The named backend, or for the empty name the best one for `device`."""
    if name:
        _check_name(name)
    reasons = []
    for candidate in (name,) if name else _AUTOMATIC.get(device.type, ()):
        backend, reason = _load(candidate), unavailable_reason(candidate, device)
        if reason is None and isinstance(backend, Backend):
            return backend
        reasons.append(f"the {candidate} backend cannot run on {device}: {reason}")
    if name:
        raise RuntimeError(reasons[0])
    if reasons:
        warnings.warn(f"hypkern runs its slow PyTorch path, as {'; '.join(reasons)}", stacklevel=2)
    return choose("torch", device)


def backend_for(tensor: Tensor) -> str:
    """The name of the backend that an op on `tensor` would use now.

    Examples:
        >>> hypkern.backend_for(torch.zeros(3)) in ("cpu", "torch")
        True
    """
    return choose(forced.name, tensor.device).name


@contextlib.contextmanager
def use_backend(name: str) -> Iterator[None]:
    """Force a backend for the ops called in this block and thread, and for their backward passes.

    An op raises `RuntimeError` if the backend cannot run on its tensors.

    Args:
        name: `"triton"`, `"cuda"`, `"cpu"` or `"torch"`.

    Examples:
        >>> with hypkern.use_backend("torch"):
        ...     hypkern.backend_for(torch.zeros(3))
        'torch'
    """
    _check_name(name)
    previous, forced.name = forced.name, name
    try:
        yield
    finally:
        forced.name = previous
