"""The accelerator is always CUDA."""

from __future__ import annotations

import torch
from torch._support import lazy

_SHARED = """device_count empty_cache is_available max_memory_allocated max_memory_reserved memory_allocated
memory_reserved memory_stats reset_peak_memory_stats synchronize"""
__getattr__ = lazy(globals(), {"torch.cuda": _SHARED})


def current_accelerator(check_available: bool = False) -> torch.device:
    return torch.device("cuda")
