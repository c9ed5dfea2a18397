"""How a step is run: op by op or compiled, and on a GPU perhaps replayed as a CUDA graph."""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import Tensor
from torch.fx.experimental.proxy_tensor import make_fx

from phgr.config import Config
from phgr.errors import PhgrError
from phgr.world import World

_WARM_UP_STEPS = 3  # before capture, so that every kernel is compiled and loaded


def check_execution(config: Config, world: World) -> None:
    """Raise if steps cannot run here as the settings ask."""
    if (config.compile or config.cuda_graph) and world.size > 1:
        raise PhgrError(
            "compile and cuda_graph are for one process, as ranks exchange sizes in every step. "
            "Set both to false."
        )
    if config.cuda_graph and world.device.type != "cuda":
        raise PhgrError("cuda_graph needs a CUDA GPU. Set cuda_graph=false to train on a CPU.")


class _Compiled:
    """Records the ops of the first step as it runs, and compiles that record for all later ones.

    `torch.compile` by itself would break the graph at the backward pass and at the optimiser.
    """

    def __init__(self, step: Callable[..., None]) -> None:
        self._step = step
        self._compiled: Callable[..., None] | None = None

    def __call__(self, *inputs: Tensor) -> None:
        if self._compiled is None:
            record = make_fx(lambda *given: self._step(*given))(*inputs)
            self._compiled = torch.compile(record, fullgraph=True, dynamic=False)
        else:
            with torch.no_grad():  # the record holds the backward pass
                self._compiled(*inputs)


class StepRunner:
    """Calls `step` on a few int64 arrays from the host, and never waits for the device.

    With `compile` or `capture`, the arrays and all that `step` makes must keep their shapes, and
    `step` must change its state in place.
    """

    def __init__(
        self, step: Callable[..., None], device: torch.device, *, compile: bool, capture: bool
    ) -> None:
        self._step = _Compiled(step) if compile else step
        self._device, self._captures, self._calls = device, capture, 0
        self._graph: torch.cuda.CUDAGraph | None = None
        self._inputs: Sequence[Tensor] = ()
        if device.type == "cpu":
            # glibc keeps freed memory up to twice the largest block that it has seen freed, if that
            # is under 32 MiB. Otherwise every step faults its pages in again, for 5% of its time.
            torch.empty(31 << 20, dtype=torch.uint8)

    def __call__(self, *arrays: np.ndarray) -> None:
        given = [torch.from_numpy(array) for array in arrays]
        if self._device.type == "cuda":  # a copy from pageable memory would wait
            given = [x.pin_memory() for x in given]
        if self._graph is None:
            self._inputs = [x.to(self._device, non_blocking=True) for x in given]
        else:
            for captured, x in zip(self._inputs, given, strict=True):
                captured.copy_(x, non_blocking=True)
        if self._captures:
            self._replay()
        else:
            self._step(*self._inputs)

    def _replay(self) -> None:
        """Warm up by real steps, as capture itself runs nothing. Then capture once, and replay."""
        self._calls += 1
        if self._calls <= _WARM_UP_STEPS:
            main, side = torch.cuda.current_stream(), torch.cuda.Stream()
            side.wait_stream(main)
            with torch.cuda.stream(side):
                self._step(*self._inputs)
            main.wait_stream(side)
            return
        if self._graph is None:
            self._graph = torch.cuda.CUDAGraph()
            with torch.cuda.graph(self._graph):
                self._step(*self._inputs)
        self._graph.replay()
