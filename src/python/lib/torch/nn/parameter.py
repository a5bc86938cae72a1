"""Tensors that a module registers when they are assigned to it."""

from __future__ import annotations

import _torch

import torch
from torch import Tensor

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Self


class Parameter(Tensor):
    def __new__(cls, data: Tensor | None = None, requires_grad: bool = True) -> Self:
        parameter = Tensor._make_subclass(cls, torch.empty(0) if data is None else data, requires_grad)
        _torch.mark_parameter(parameter)
        return parameter

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        pass

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return type(self)(self.data.clone(), self.requires_grad)

    def __repr__(self) -> str:
        return "Parameter containing:\n" + super().__repr__()


def Buffer(data: Tensor | None = None, *, persistent: bool = True) -> Tensor:
    buffer = torch.empty(0) if data is None else data.detach().requires_grad_(data.requires_grad)
    buffer.persistent, buffer._is_buffer = persistent, True
    return buffer
