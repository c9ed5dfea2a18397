"""The formats of the structs in csrc/hypkern.h. The generated version.h checks their sizes."""

import struct

import torch
from torch import Tensor

from hypkern.backends.problem import SoftmaxWeights
from hypkern.backends.radial import PartialGradients

DTYPES = {torch.float32: 0, torch.float64: 1, torch.bfloat16: 2, torch.float16: 3}
ABSENT, CONSTANT, STRIDED, GATHERED = range(4)

_SIDE, _NUMBER, _MATRIX = "P5qP2q", "Pd", "P3q"
OPERAND = struct.Struct("5q")
ROW_LAYOUT = struct.Struct("7q")
ROW_CALL = struct.Struct("qP3q")
PROBLEM = struct.Struct("7q" + 2 * _SIDE + 2 * _NUMBER + "Pqd")
WEIGHTS = struct.Struct("P3q4P")
GRADIENTS = struct.Struct("7P")
CPU_PROBLEM = struct.Struct(PROBLEM.format + "q" + 2 * "qd" + "q5P")
CUDA_TILE = struct.Struct(PROBLEM.format + "3P3q")
PRODUCT = struct.Struct("5q" + 2 * _MATRIX + "P")
EDGES = struct.Struct("4q5P")

STRUCTS = {
    "hk_operand": OPERAND,
    "hk_row_layout": ROW_LAYOUT,
    "hk_row_call": ROW_CALL,
    "hk_problem": PROBLEM,
    "hk_weights": WEIGHTS,
    "hk_gradients": GRADIENTS,
    "hk_cpu_problem": CPU_PROBLEM,
    "hk_tile": CUDA_TILE,
    "hk_product": PRODUCT,
    "hk_edges": EDGES,
}


def address(tensor: Tensor | None) -> int:
    return 0 if tensor is None else tensor.data_ptr()


def side_fields(rows: Tensor, terms: Tensor | None) -> tuple[int, ...]:
    """The fields of an `hk_side`."""
    of_terms = (0, 0, 0) if terms is None else (terms.data_ptr(), *terms.stride()[:2])
    return (rows.data_ptr(), DTYPES[rows.dtype], rows.shape[1], *rows.stride(), *of_terms)


def number_fields(value: Tensor | float) -> tuple[int, float]:
    """The fields of an `hk_number`."""
    return (0, value) if isinstance(value, float) else (value.data_ptr(), 0.0)


def pack_weights(weights: Tensor | SoftmaxWeights) -> bytes:
    if isinstance(weights, SoftmaxWeights):
        return WEIGHTS.pack(0, 0, 0, 0, *map(address, weights))
    return WEIGHTS.pack(weights.data_ptr(), *weights.stride(), 0, 0, 0, 0)


def pack_gradients(gradients: PartialGradients) -> bytes:
    return GRADIENTS.pack(*map(address, gradients))
