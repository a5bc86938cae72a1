"""The few of PyTorch's internals that scripts about memory call."""

import _torch

from torch._support import lazy

_cuda_clearCublasWorkspaces = _torch.clear_workspaces
__getattr__ = lazy(globals(), {})
