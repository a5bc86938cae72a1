"""The norms of `torch.linalg`."""

from __future__ import annotations

import _torch

import torch
from torch._support import lazy, unsupported

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

vector_norm = _torch.vector_norm
matmul = torch.matmul
__getattr__ = lazy(globals(), {})


def norm(
    A: torch.Tensor, ord: Any = None, dim: Any = None, keepdim: bool = False, *, dtype: Any = None
) -> torch.Tensor:
    folded = A.ndim if dim is None else 1 if isinstance(dim, int) else len(dim)
    if folded > 1 and ord not in (None, "fro"):
        unsupported(f"the matrix norm of order {ord}")
    return vector_norm(A, ord, dim, keepdim, dtype=dtype)
