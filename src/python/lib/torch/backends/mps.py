"""Scripts ask after Apple's GPUs when they choose a device. The modelled machine has none."""

from __future__ import annotations


def is_available() -> bool:
    return False


is_built = is_available
