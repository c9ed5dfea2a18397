"""The maths, written once.

On tensors a formula is ordinary PyTorch. On the symbols of `hypkern.codegen` it records itself,
and is printed with its derivative as Triton and C++.
"""

from hypkern.formulas import lorentz
from hypkern.formulas.ball import adam, basic, cones, gyro, layers, linear, metric, tangent
from hypkern.formulas.catalogue import exact, prologue

# Importing a module registers its row formulas with the generator.
MODULES = (adam, basic, cones, gyro, layers, linear, metric, tangent, exact, prologue, lorentz)
