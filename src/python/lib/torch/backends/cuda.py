"""cuBLAS's switches. They permit a loss of precision that memgrad never takes, and move no memory."""

from __future__ import annotations

from torch._support import lazy

__getattr__ = lazy(globals(), {})


class _Matmul:
    allow_tf32 = False
    allow_fp16_reduced_precision_reduction = True
    allow_bf16_reduced_precision_reduction = True


matmul = _Matmul()


def is_built() -> bool:
    return True
