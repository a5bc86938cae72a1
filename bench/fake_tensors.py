"""Prints the seconds that a script takes under PyTorch's FakeTensorMode, after the import.

The fake tensors are the CPU's, since backward on fake CUDA tensors needs a driver. `Module.to` has nothing to move
then, and fails on tied fake weights, so it is left out.
"""

import collections
import contextlib
import io
import sys
import time
from pathlib import Path
from unittest import mock

import torch._dynamo  # noqa: F401  The first optimizer would import it.
from torch._subclasses.fake_tensor import FakeTensorMode

source = Path(sys.argv[1]).read_text().replace('"cuda"', '"cpu"')
no_stats = mock.patch("torch.cuda.memory_stats", lambda: collections.defaultdict(int))
no_move = mock.patch("torch.nn.Module.to", lambda module, device: module)
with no_stats, no_move, contextlib.redirect_stdout(io.StringIO()), FakeTensorMode():
    started = time.perf_counter()
    exec(source, {"__name__": "__main__"})
    seconds = time.perf_counter() - started
print(seconds)
