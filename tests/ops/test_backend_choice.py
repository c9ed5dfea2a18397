"""Choosing a backend, and the environment report."""

import os
import subprocess
import sys
import threading

import pytest
import torch

import hypkern as hk
from tests.ops.support import assert_same_bits, inputs, op, value_and_grads

X = torch.zeros(2, 3)


def python(*args, **environment):
    """Run Python as a user would, without the interpreter that the tests switch on."""
    inherited = {k: v for k, v in os.environ.items() if k != "TRITON_INTERPRET"}
    return subprocess.run(
        [sys.executable, *args], env=inherited | environment, capture_output=True, text=True
    )


def test_the_fixture_forces_the_backend_it_names(backend, request):
    assert hk.backend_for(X.to(backend)) == request.node.callspec.params["backend"]


def test_the_compiled_kernels_are_the_default():
    assert hk.backend_for(X) == "cpu"
    if torch.cuda.is_available():
        assert hk.backend_for(X.cuda()) == "triton"


def test_other_devices_take_plain_torch():
    assert hk.backend_for(X.to("meta")) == "torch"
    assert hk.dist(X.to("meta"), X.to("meta")).shape == (2,)


def test_forcing_nests_and_ends_with_the_block():
    with hk.use_backend("torch"):
        with pytest.raises(KeyError), hk.use_backend("cpu"):
            assert hk.backend_for(X) == "cpu"
            raise KeyError
        assert hk.backend_for(X) == "torch"
    assert hk.backend_for(X) == "cpu"


def test_forcing_does_not_leak_out_of_a_thread():
    entered, done = threading.Event(), threading.Event()

    def force():
        with hk.use_backend("torch"):
            entered.set()
            done.wait()

    thread = threading.Thread(target=force, daemon=True)
    thread.start()
    assert entered.wait(60)
    chosen = hk.backend_for(X)
    done.set()
    thread.join()
    assert chosen == "cpu"


def test_an_unknown_backend_is_refused():
    with pytest.raises(ValueError, match="opencl"), hk.use_backend("opencl"):
        hk.dist0(X)


def test_a_forced_backend_that_cannot_run_raises():
    with pytest.raises((RuntimeError, ValueError), match="cpu"), hk.use_backend("cpu"):
        hk.dist0(X.to("meta"))


@pytest.mark.parametrize("name", ["expmap", "poincare_cross_entropy"])
@pytest.mark.parametrize("forced", ["cpu", "torch"])
def test_backward_keeps_the_backend_of_its_forward(name, forced):
    args = inputs(name, rows=(40,), d=33)

    def forward_only(*args):
        with hk.use_backend(forced):
            return op(name)(*args)

    with hk.use_backend(forced):
        want = value_and_grads(op(name), *args)
    with hk.use_backend("torch" if forced == "cpu" else "cpu"):
        assert_same_bits(value_and_grads(forward_only, *args), want)


def test_the_environment_forces_a_backend_and_does_not_fall_back():
    code = "import torch, hypkern; hypkern.dist0(torch.zeros(3))"
    run = python("-c", code, HYPKERN_BACKEND="triton")
    assert run.returncode != 0
    assert "triton" in run.stderr.splitlines()[-1]


def test_the_report_names_versions_and_backends():
    run = python("-m", "hypkern")
    assert run.returncode == 0, run.stderr
    for word in (torch.__version__.partition("+")[0], "hypkern", "triton", "cuda", "cpu", "torch"):
        assert word in run.stdout
