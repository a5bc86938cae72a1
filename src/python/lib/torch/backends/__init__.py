"""Switches for the libraries behind PyTorch's kernels."""

from torch._support import lazy

__getattr__ = lazy(globals(), {"cuda": "", "cudnn": "", "mha": "", "mps": ""})
