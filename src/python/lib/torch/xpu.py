"""Scripts ask for other makers' GPUs before they settle on CUDA. There are none."""

from torch._support import lazy

__getattr__ = lazy(globals(), {})


def is_available() -> bool:
    return False
