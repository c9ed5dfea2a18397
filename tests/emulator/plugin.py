"""The pytest plugin that puts the emulated library behind the `cuda` backend."""

import os

from hypkern.backends.native import cuda
from hypkern.backends.native.library import Library


class EmulatedBackend(cuda.CudaBackend):
    def __init__(self, stream=0):
        super().__init__(Library(os.environ["HYPKERN_EMULATED_LIBRARY"], lambda: stream))

    def unavailable_reason(self, device):
        return None if device.type == "cpu" else "the emulator takes CPU tensors"


def pytest_configure():
    cuda.CudaBackend = EmulatedBackend
