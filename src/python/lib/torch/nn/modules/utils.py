"""Sizes given as one number or as one per dimension."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any


def _ntuple(count: int) -> Callable[[Any], tuple[Any, ...]]:
    return lambda value: tuple(value) if hasattr(value, "__iter__") else (value,) * count


_single, _pair, _triple, _quadruple = map(_ntuple, (1, 2, 3, 4))
