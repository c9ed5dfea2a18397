"""Traces the formulas, differentiates them, and prints them as Triton and C++."""
