"""Run a function on several CPU ranks, which talk over loopback only."""

import os
import sys
from datetime import timedelta
from pathlib import Path

import torch
import torch.distributed as dist
import torch.multiprocessing

from phgr.world import open_group


def on_ranks(size, folder, function, *args):
    """Call `function(*args)` on each rank, and return rank 0's result."""
    torch.multiprocessing.spawn(_rank, (size, folder, function, args), size)
    return torch.load(folder / "result.pt", weights_only=False)


def _rank(rank, size, folder, function, args):
    os.environ["GLOO_SOCKET_IFNAME"] = "lo0" if sys.platform == "darwin" else "lo"
    torch.set_num_threads(1)
    store = (folder / "store").as_uri()
    open_group("gloo", store, timedelta(minutes=5), size, rank)
    result = function(*args)
    if rank == 0:
        torch.save(result, folder / "result.pt")
    dist.destroy_process_group()
    # A thread that is left over aborts the process at exit, but only now and then.
    assert not any("pt_gloo" in name.read_text() for name in Path("/proc/self/task").glob("*/comm"))
