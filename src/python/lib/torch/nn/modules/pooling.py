"""Pooling layers."""

from __future__ import annotations

from torch.nn import functional as F
from torch.nn.modules.module import Module
from torch.nn.modules.utils import _single

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from torch import Tensor


class _MaxPoolNd(Module):
    _shown = "kernel_size= stride= padding= dilation= ceil_mode="

    def __init__(
        self,
        kernel_size: Any,
        stride: Any = None,
        padding: Any = 0,
        dilation: Any = 1,
        return_indices: bool = False,
        ceil_mode: bool = False,
    ) -> None:
        self._configure(
            kernel_size=kernel_size,
            stride=stride or kernel_size,
            padding=padding,
            dilation=dilation,
            return_indices=return_indices,
            ceil_mode=ceil_mode,
        )

    def forward(self, input: Tensor) -> Any:
        pool = getattr(F, self._function)
        return pool(
            input, self.kernel_size, self.stride, self.padding, self.dilation, self.ceil_mode, self.return_indices
        )


class _AvgPoolNd(Module):
    _shown = "kernel_size= stride= padding="

    def __init__(
        self,
        kernel_size: Any,
        stride: Any = None,
        padding: Any = 0,
        ceil_mode: bool = False,
        count_include_pad: bool = True,
        divisor_override: int | None = None,
    ) -> None:
        self._configure(
            kernel_size=kernel_size,
            stride=stride or kernel_size,
            padding=padding,
            ceil_mode=ceil_mode,
            count_include_pad=count_include_pad,
            divisor_override=divisor_override,
        )

    def forward(self, input: Tensor) -> Tensor:
        pool, divisor = getattr(F, self._function), [] if self.divisor_override is None else [self.divisor_override]
        return pool(
            input, self.kernel_size, self.stride, self.padding, self.ceil_mode, self.count_include_pad, *divisor
        )


class _AdaptiveAvgPoolNd(Module):
    _shown = "output_size="

    def __init__(self, output_size: Any) -> None:
        self._configure(output_size=output_size)

    def forward(self, input: Tensor) -> Tensor:
        return getattr(F, self._function)(input, self.output_size)


class _AdaptiveMaxPoolNd(Module):
    _shown = "output_size="

    def __init__(self, output_size: Any, return_indices: bool = False) -> None:
        self._configure(output_size=output_size, return_indices=return_indices)

    def forward(self, input: Tensor) -> Any:
        return getattr(F, self._function)(input, self.output_size, self.return_indices)


class MaxPool1d(_MaxPoolNd):
    _function = "max_pool1d"


class MaxPool2d(_MaxPoolNd):
    _function = "max_pool2d"


class MaxPool3d(_MaxPoolNd):
    _function = "max_pool3d"


class AvgPool1d(_AvgPoolNd):
    _function = "avg_pool1d"

    def __init__(
        self,
        kernel_size: Any,
        stride: Any = None,
        padding: Any = 0,
        ceil_mode: bool = False,
        count_include_pad: bool = True,
    ) -> None:
        super().__init__(
            _single(kernel_size), _single(stride or kernel_size), _single(padding), ceil_mode, count_include_pad
        )


class AvgPool2d(_AvgPoolNd):
    _function = "avg_pool2d"


class AvgPool3d(_AvgPoolNd):
    _function = "avg_pool3d"


class AdaptiveAvgPool1d(_AdaptiveAvgPoolNd):
    _function = "adaptive_avg_pool1d"


class AdaptiveAvgPool2d(_AdaptiveAvgPoolNd):
    _function = "adaptive_avg_pool2d"


class AdaptiveAvgPool3d(_AdaptiveAvgPoolNd):
    _function = "adaptive_avg_pool3d"


class AdaptiveMaxPool1d(_AdaptiveMaxPoolNd):
    _function = "adaptive_max_pool1d"


class AdaptiveMaxPool2d(_AdaptiveMaxPoolNd):
    _function = "adaptive_max_pool2d"


class AdaptiveMaxPool3d(_AdaptiveMaxPoolNd):
    _function = "adaptive_max_pool3d"
