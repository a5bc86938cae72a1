"""Tensors from the bytes of real files, and the other way. Those are little-endian."""

from __future__ import annotations

import struct
from array import array

import _library
import _torch
import torch

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from torch import Tensor

# Every pass reads a file afresh, so past this many bytes it gives only its shapes.
MOST = 32 << 20
# The engine keeps narrow numbers in wider ones.
_WIDER = dict.fromkeys("bhHiIQ", "q") | {"e": "f"}


def decode(data: bytes, code: str, kind: Any, device: Any = "cpu") -> Tensor:
    """`code` is the `struct` module's."""
    count = len(data) // struct.calcsize(code)
    if code in _WIDER and code != "Q":
        data = array(_WIDER[code], struct.unpack(f"<{count}{code}", data)).tobytes()
    return _torch.from_storage_bytes(data, count, kind, torch.device(device))


def encode(tensor: Tensor, code: str) -> bytes | None:
    """None if its values were not computed."""
    data = _torch.storage_bytes(tensor.clone(memory_format=torch.contiguous_format))
    if data is None or code not in _WIDER:
        return data
    numbers = array(_WIDER[code], data)
    return struct.pack(f"<{len(numbers)}{code}", *numbers)


def zeros(name: str, count: int, kind: Any, device: Any = "cpu") -> Tensor:
    """They take no real memory until they are written."""
    _library.note(name, "its shapes are read, but its numbers are taken to be zeros", True)
    return torch.empty(count, dtype=kind, device=device)


def read(name: str, take: Callable[[int], bytes], count: int, code: str, kind: Any) -> Tensor:
    size = count * struct.calcsize(code)
    return zeros(name, count, kind) if size > MOST else decode(take(size), code, kind)
