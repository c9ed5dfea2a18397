"""The maths, written once.

On tensors a formula is ordinary PyTorch. On the symbols of `hypkern.codegen` it records itself,
and is printed with its derivative as Triton and C++. Importing this package registers every row op.
"""

from hypkern.formulas import adam, exact, gyro, layers, linear, lorentz, radial, rows, tangent
from hypkern.formulas.rowop import ROW_OPS, RowOp

__all__ = [
    "ROW_OPS",
    "RowOp",
    "adam",
    "exact",
    "gyro",
    "layers",
    "linear",
    "lorentz",
    "radial",
    "rows",
    "tangent",
]
