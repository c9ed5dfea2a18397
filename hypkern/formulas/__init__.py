"""The maths, written once.

On tensors a formula is ordinary PyTorch. On the symbols of `hypkern.codegen` it records itself,
and is printed with its derivative as Triton and C++.
"""

from hypkern.formulas import lorentz
from hypkern.formulas.ball import adam, basic, cones, gyro, layers, linear, metric, tangent
from hypkern.formulas.catalogue import exact, polar, prologue, softmax

# Importing a module registers its row formulas with the generator.
_BALL = (adam, basic, cones, gyro, layers, linear, metric, tangent)
MODULES = (*_BALL, exact, polar, prologue, softmax, lorentz)
