"""Fixtures that run a test on every backend of this machine.

`HYPKERN_TEST_BACKENDS`, a comma-separated list, replaces the default choice. A listed backend that
cannot run fails its tests.
"""

import dataclasses
import importlib.util
import os

import pytest
import torch

HAS_GPU = torch.cuda.is_available()
if not HAS_GPU:
    os.environ["TRITON_INTERPRET"] = "1"  # Triton reads it on import

DEFAULT_BACKENDS = "cpu,torch,triton,cuda" if HAS_GPU else "cpu,torch,triton"
BACKENDS = (os.environ.get("HYPKERN_TEST_BACKENDS") or DEFAULT_BACKENDS).replace(" ", "").split(",")

pytest.register_assert_rewrite("tests.ops.support")


@pytest.fixture(scope="session", autouse=True)
def quick_interpreter():
    """Spare Triton's interpreter two chores that take over half of its time.

    It builds a check of each integer sum that only debug runs read, and it patches the language
    anew for each call of a function such as `tl.sum`.
    """
    if HAS_GPU or "triton" not in BACKENDS or not importlib.util.find_spec("triton"):
        return
    from triton.language import core
    from triton.runtime import interpreter

    builder, call = interpreter.interpreter_builder, interpreter.InterpretedFunction.__call__
    builder.options = dataclasses.replace(builder.options, sanitize_overflow=False)

    def call_patched(self, *args, **kwargs):
        is_patched = not core.is_builtin(core.full)
        return self.rewrite()(*args, **kwargs) if is_patched else call(self, *args, **kwargs)

    interpreter.InterpretedFunction.__call__ = call_patched


def _forced(name):
    import hypkern

    with hypkern.use_backend(name):
        yield torch.device("cuda" if HAS_GPU and name != "cpu" else "cpu")


@pytest.fixture(params=BACKENDS)
def backend(request):
    """Force each backend in turn, and give the device for its tensors."""
    yield from _forced(request.param)


@pytest.fixture(params=[name for name in BACKENDS if HAS_GPU or name != "triton"])
def fast_backend(request):
    """As `backend`, less Triton's interpreter: for large shapes and many calls."""
    yield from _forced(request.param)


@pytest.fixture(autouse=True)
def seeded():
    torch.default_generator.manual_seed(0)


@pytest.fixture
def threads():
    """Three threads, so that work is split unevenly on any machine."""
    before = torch.get_num_threads()
    torch.set_num_threads(3)
    yield
    torch.set_num_threads(before)


@pytest.fixture
def nan_buffers(monkeypatch):
    """Fill fresh buffers with NaN, so that an element that no kernel writes shows."""

    def poisoned(allocate):
        def allocate_poisoned(*args, **kwargs):
            buffer = allocate(*args, **kwargs)
            if buffer.is_floating_point() and buffer.numel() <= 1 << 20:
                buffer.detach().fill_(torch.nan)
            return buffer

        return allocate_poisoned

    for owner, name in [(torch, "empty"), (torch, "empty_like"), (torch.Tensor, "new_empty")]:
        monkeypatch.setattr(owner, name, poisoned(getattr(owner, name)))
