"""Turning a list of samples into a batch."""

from __future__ import annotations

import torch
from torch import Tensor

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any


def _is_numpy(value: Any) -> bool:
    return type(value).__module__.partition(".")[0] == "numpy" and not isinstance(value, str)


def _like(sample: Any, items: list[Any]) -> Any:
    """A named tuple keeps its type, and a plain one becomes a list."""
    return type(sample)(*items) if hasattr(sample, "_fields") else items


def default_convert(data: Any) -> Any:
    if _is_numpy(data):
        return torch.as_tensor(data)
    if isinstance(data, dict):
        return {key: default_convert(value) for key, value in data.items()}
    return _like(data, list(map(default_convert, data))) if isinstance(data, (list, tuple)) else data


def default_collate(batch: Sequence[Any]) -> Any:
    first = batch[0]
    if isinstance(first, Tensor):
        return torch.stack(batch)
    if _is_numpy(first):
        return torch.stack([torch.as_tensor(sample) for sample in batch])
    if isinstance(first, (int, float)):
        return torch.tensor(batch, dtype=torch.float64 if isinstance(first, float) else None)
    if isinstance(first, (str, bytes)):
        return batch
    if hasattr(first, "keys"):
        return {key: default_collate([sample[key] for sample in batch]) for key in first}
    if isinstance(first, (list, tuple)):
        if any(len(sample) != len(first) for sample in batch):
            raise RuntimeError("each element in list of batch should be of equal size")
        return _like(first, [default_collate(column) for column in zip(*batch, strict=True)])
    raise TypeError(
        f"default_collate: batch must contain tensors, numpy arrays, numbers, dicts or lists; found {type(first)}"
    )
