"""Möbius matrix-vector multiplication."""

import torch
from torch import Tensor

from hypkern.formulas import rows as formulas
from hypkern.formulas.rim import MARGINS
from hypkern.formulas.rowop import compute_dtype
from hypkern.ops import checks
from hypkern.ops.dispatch import apply
from hypkern.ops.rowwise import RowwiseOp

_LOGMAP0 = {dtype: RowwiseOp(formulas.logmap0, dtype) for dtype in (torch.float32, torch.float64)}
_EXPMAP0 = {dtype: RowwiseOp(formulas.expmap0, dtype) for dtype in MARGINS}


def mobius_matvec(m: Tensor, x: Tensor, *, c: Tensor | float = 1.0) -> Tensor:
    """M ⊗ x = expmap0(M logmap0(x)), for `m` of shape `[out, in]`."""
    checks.floats("m", m, axes=2)
    checks.floats("x", x, m.device)
    checks.same_width(("m", "x"), (m, x))
    dtype = torch.promote_types(m.dtype, x.dtype)
    wide = compute_dtype(dtype)
    with torch.autocast(x.device.type, enabled=False):
        product = apply(_LOGMAP0[wide], x, c) @ m.to(wide).mT
    return apply(_EXPMAP0[dtype], product, c)
