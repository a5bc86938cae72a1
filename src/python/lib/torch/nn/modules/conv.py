"""Convolution layers."""

from __future__ import annotations

from torch.nn import functional as F
from torch.nn.modules.linear import reset_affine
from torch.nn.modules.module import Module
from torch.nn.modules.utils import _ntuple

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any

    from torch import Tensor


class _ConvNd(Module):
    _dims: int
    transposed = False

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Any,
        stride: Any = 1,
        padding: Any = 0,
        dilation: Any = 1,
        groups: int = 1,
        bias: bool = True,
        padding_mode: str = "zeros",
        device: Any = None,
        dtype: Any = None,
    ) -> None:
        each = _ntuple(self._dims)
        for name, channels in (("in_channels", in_channels), ("out_channels", out_channels)):
            if channels % groups:
                raise ValueError(f"{name} must be divisible by groups")
        if padding == "same" and set(each(stride)) != {1}:
            raise ValueError("padding='same' is not supported for strided convolutions")
        if padding_mode not in ("zeros", "reflect", "replicate", "circular"):
            raise ValueError(f"padding_mode must be zeros, reflect, replicate or circular, but got '{padding_mode}'")
        self._configure(
            in_channels=in_channels,
            out_channels=out_channels,
            kernel_size=each(kernel_size),
            stride=each(stride),
            padding=padding if isinstance(padding, str) else each(padding),
            dilation=each(dilation),
            output_padding=each(0),
            groups=groups,
            padding_mode=padding_mode,
        )
        first, second = (in_channels, out_channels) if self.transposed else (out_channels, in_channels)
        self._create("weight", (first, second // groups, *self.kernel_size), device, dtype)
        self._create("bias", (out_channels,), device, dtype, bias)
        self.reset_parameters()

    def reset_parameters(self) -> None:
        reset_affine(self.weight, self.bias)

    def _spans(self) -> list[int]:
        """How far the kernel reaches past its first element, in each dimension."""
        return [dilation * (size - 1) for dilation, size in zip(self.dilation, self.kernel_size, strict=True)]

    def _conv_forward(self, input: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        padding = self.padding
        if self.padding_mode != "zeros":
            totals = (
                self._spans()
                if padding == "same"
                else [0] * self._dims
                if padding == "valid"
                else [2 * p for p in padding]
            )
            sides = [side for total in reversed(totals) for side in (total // 2, total - total // 2)]
            input, padding = F.pad(input, sides, self.padding_mode), 0
        return getattr(F, f"conv{self._dims}d")(input, weight, bias, self.stride, padding, self.dilation, self.groups)

    def forward(self, input: Tensor) -> Tensor:
        return self._conv_forward(input, self.weight, self.bias)

    def extra_repr(self) -> str:
        zeros, ones = (0,) * self._dims, (1,) * self._dims
        defaults = {
            "kernel_size": None,
            "stride": None,
            "padding": zeros,
            "dilation": ones,
            "output_padding": zeros,
            "groups": 1,
        }
        words = [
            f"{name}={getattr(self, name)}" for name, default in defaults.items() if getattr(self, name) != default
        ]
        words += ["bias=False"] * (self.bias is None) + [f"padding_mode={self.padding_mode}"] * (
            self.padding_mode != "zeros"
        )
        return ", ".join([f"{self.in_channels}, {self.out_channels}", *words])


class _ConvTransposeNd(_ConvNd):
    transposed = True

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Any,
        stride: Any = 1,
        padding: Any = 0,
        output_padding: Any = 0,
        groups: int = 1,
        bias: bool = True,
        dilation: Any = 1,
        padding_mode: str = "zeros",
        device: Any = None,
        dtype: Any = None,
    ) -> None:
        if padding_mode != "zeros":
            raise ValueError(f'Only "zeros" padding mode is supported for {type(self).__name__}')
        super().__init__(
            in_channels, out_channels, kernel_size, stride, padding, dilation, groups, bias, "zeros", device, dtype
        )
        self.output_padding = _ntuple(self._dims)(output_padding)

    def forward(self, input: Tensor, output_size: Sequence[int] | None = None) -> Tensor:
        extra = self.output_padding
        if output_size is not None:
            dims = range(-self._dims, 0)
            least = [(input.size(d) - 1) * self.stride[d] - 2 * self.padding[d] + self._spans()[d] + 1 for d in dims]
            extra = tuple(output_size[d] - least[d] for d in dims)
            if not all(0 <= extra[d] < self.stride[d] for d in dims):
                raise ValueError(f"requested an output size of {output_size}, but valid sizes start at {least}")
        convolve = getattr(F, f"conv_transpose{self._dims}d")
        return convolve(input, self.weight, self.bias, self.stride, self.padding, extra, self.groups, self.dilation)


class Conv1d(_ConvNd):
    _dims = 1


class Conv2d(_ConvNd):
    _dims = 2


class Conv3d(_ConvNd):
    _dims = 3


class ConvTranspose1d(_ConvTransposeNd):
    _dims = 1


class ConvTranspose2d(_ConvTransposeNd):
    _dims = 2


class ConvTranspose3d(_ConvTransposeNd):
    _dims = 3
