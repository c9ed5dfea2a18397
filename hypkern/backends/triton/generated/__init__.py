"""The formulas as Triton functions, printed by `python -m hypkern.codegen`."""
