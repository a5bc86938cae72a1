"""Dropout of elements, or of whole channels."""

from __future__ import annotations

from torch.nn import functional as F
from torch.nn.modules.module import Module

TYPE_CHECKING = False
if TYPE_CHECKING:
    from torch import Tensor


class _DropoutNd(Module):
    _shown = "p= inplace="

    def __init__(self, p: float = 0.5, inplace: bool = False) -> None:
        if not 0 <= p <= 1:
            raise ValueError(f"dropout probability has to be between 0 and 1, but got {p}")
        self._configure(p=p, inplace=inplace)

    def forward(self, input: Tensor) -> Tensor:
        return getattr(F, self._function)(input, self.p, self.training, self.inplace)


class Dropout(_DropoutNd):
    _function = "dropout"


class Dropout1d(_DropoutNd):
    _function = "dropout1d"


class Dropout2d(_DropoutNd):
    _function = "dropout2d"


class Dropout3d(_DropoutNd):
    _function = "dropout3d"
