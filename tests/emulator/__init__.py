"""Runs the CUDA kernels' own sources on the CPU, through the real backend, under sanitizers.

`python -m tests.emulator ARGS` is pytest with the emulated `cuda` backend as its only one.
"""
