"""Checks of the GPU kernels: those that need no GPU, and those for a machine with one."""
