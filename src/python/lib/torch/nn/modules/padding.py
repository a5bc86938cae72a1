"""Padding layers."""

from __future__ import annotations

from torch.nn import functional as F
from torch.nn.modules.module import Module
from torch.nn.modules.utils import _ntuple

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from torch import Tensor


class _PadNd(Module):
    _shown = "padding"
    value: float | None = None

    def __init__(self, padding: Any) -> None:
        self._configure(padding=_ntuple(2 * self._dims)(padding))

    def forward(self, input: Tensor) -> Tensor:
        return F.pad(input, self.padding, self._mode, self.value)


class _ConstantPadNd(_PadNd):
    _shown = "padding= value="

    def __init__(self, padding: Any, value: float) -> None:
        super().__init__(padding)
        self.value = value


def _family(name: str, mode: str, base: type = _PadNd) -> list[type]:
    """The 1-D, 2-D and 3-D layers of one mode."""
    return [
        type(f"{name}Pad{dims}d", (base,), {"_dims": dims, "_mode": mode, "__module__": __name__}) for dims in (1, 2, 3)
    ]


ConstantPad1d, ConstantPad2d, ConstantPad3d = _family("Constant", "constant", _ConstantPadNd)
ZeroPad1d, ZeroPad2d, ZeroPad3d = _family("Zero", "constant")
ReflectionPad1d, ReflectionPad2d, ReflectionPad3d = _family("Reflection", "reflect")
ReplicationPad1d, ReplicationPad2d, ReplicationPad3d = _family("Replication", "replicate")
CircularPad1d, CircularPad2d, CircularPad3d = _family("Circular", "circular")
