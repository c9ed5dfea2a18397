"""Checks of the GPU backends: with a GPU (`check`), and by compiling for one (the reports)."""

import os

CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
