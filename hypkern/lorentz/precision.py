"""When a matrix product of points needs float64.

A Minkowski product subtracts terms as large as the product of the two heights h = √c x₀, and so
loses that many roundings.
"""

import torch
from torch import Tensor

from hypkern.backends.tiling import torch_rounds_products
from hypkern.dispatch.route import is_plain_eager
from hypkern.formulas.core.row_formula import compute_dtype
from hypkern.torch_private import forward_mode_is_active

SPARE_IN_FLOAT64 = 2.0**24  # roundings that float64 can lose, and keep all of float32's digits
_FAR_PLANE = 3.0  # √c times the distance from the origin at which a plane's height passes 10


def may_read(x: Tensor) -> bool:
    """Whether a call may choose its formula by the values of x, with no wait for a device."""
    return x.is_cpu and is_plain_eager() and not forward_mode_is_active()


def widest_dtype(x: Tensor) -> torch.dtype:
    return torch.float32 if x.is_mps else torch.float64  # MPS has no float64


def dtype_for_planes(
    dtype: torch.dtype, offset: Tensor | None, c: Tensor | float, unit: float = 1.0
) -> torch.dtype:
    """That of the products of points with hyperplanes at the distances `unit * offset`.

    Offsets that cannot be read count as far, unless the user lets torch round products anyway.
    """
    if offset is None or not offset.numel():
        return compute_dtype(dtype)
    if may_read(offset):
        farthest = unit * torch.linalg.vector_norm(offset.detach(), torch.inf).item()
        far = (c.item() if isinstance(c, Tensor) else c) * farthest * farthest > _FAR_PLANE**2
    else:
        far = not torch_rounds_products(offset.is_cuda)
    return widest_dtype(offset) if far else compute_dtype(dtype)
