"""Where a run computes: its device, and its place among the ranks under torchrun."""

import importlib
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
import torch.distributed as dist
from torch import Tensor

from phgr.errors import PhgrError


@dataclass(frozen=True)
class World:
    """One process among `size`. With one process, every collective here is free."""

    device: torch.device
    rank: int = 0
    size: int = 1

    def upload(self, array: np.ndarray) -> Tensor:
        """The array on the device, without waiting for the work that is queued there."""
        return torch.from_numpy(np.ascontiguousarray(array)).to(self.device, non_blocking=True)

    def sum(self, *tensors: Tensor) -> None:
        """Replace each tensor by its sum over the ranks, in one message."""
        if self.size > 1:
            flat = torch.cat([tensor.flatten() for tensor in tensors])
            dist.all_reduce(flat)
            for tensor, total in zip(
                tensors, flat.split([t.numel() for t in tensors]), strict=True
            ):
                tensor.copy_(total.view_as(tensor))

    def whole(self, shard: Tensor) -> np.ndarray:
        """On rank 0, every rank's rows of a table. One foreign shard is on the device at a time."""
        if self.size == 1:
            return shard.cpu().numpy()
        sizes = torch.zeros(self.size, dtype=torch.long, device=self.device)
        sizes[self.rank] = len(shard)
        self.sum(sizes)
        parts = []
        for rank, size in enumerate(sizes.tolist()):
            part = shard if rank == self.rank else shard.new_empty(size, *shard.shape[1:])
            dist.broadcast(part, rank)
            parts.append((part if self.rank == 0 else part[:0]).cpu().numpy())
        return np.concatenate(parts)

    def lead(self, action: Callable[[], object]) -> None:
        """Have rank 0 act while the others wait. If it meets a user's mistake, all raise it."""
        if self.size == 1:
            action()
            return
        mistake: list[str | None] = [None]
        if self.rank == 0:
            try:
                action()
            except PhgrError as error:
                mistake = [str(error)]
        dist.broadcast_object_list(mistake)
        if mistake[0]:
            raise PhgrError(mistake[0])


def choose_device(name: str) -> torch.device:
    """The device that `auto`, `cpu` or `cuda` stands for in this process."""
    if name not in ("auto", "cpu", "cuda"):
        raise PhgrError(f"device must be one of auto, cpu, cuda, not {name!r}.")
    if name == "cpu" or (name == "auto" and not torch.cuda.is_available()):
        return torch.device("cpu")
    if not torch.cuda.is_available():
        raise PhgrError("PyTorch finds no CUDA GPU here. Use --device cpu.")
    if "LOCAL_RANK" not in os.environ:
        return torch.device("cuda", torch.cuda.current_device())
    ranks, gpus = int(os.environ.get("LOCAL_WORLD_SIZE", 1)), torch.cuda.device_count()
    if ranks > gpus:
        raise PhgrError(
            f"{ranks} ranks need a GPU each, and this machine has {gpus}. "
            "Lower --nproc-per-node, or use --device cpu."
        )
    return torch.device("cuda", int(os.environ["LOCAL_RANK"]))


def open_group(*args: Any) -> None:
    """`init_process_group`, such that `destroy_process_group` really ends the group's threads."""
    # This module's default arguments hold the group that is open when it is first imported, which
    # an optimiser brings about. Gloo's threads then outlive it, and can abort the process at exit.
    importlib.import_module("torch.distributed.nn.functional")
    dist.init_process_group(*args)


@contextmanager
def joined(device_name: str) -> Iterator[World]:
    """Use the process group that is open, or open the one that torchrun describes, or go alone."""
    device = choose_device(device_name)
    is_open = dist.is_available() and dist.is_initialized()
    opens = not is_open and int(os.environ.get("WORLD_SIZE", 1)) > 1
    if opens and device.type == "cuda":
        torch.cuda.set_device(device)
    if opens:
        open_group("nccl" if device.type == "cuda" else "gloo")
    try:
        is_shared = is_open or opens
        yield World(device, dist.get_rank(), dist.get_world_size()) if is_shared else World(device)
    finally:
        if opens:
            dist.destroy_process_group()
