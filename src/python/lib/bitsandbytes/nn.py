"""Linear layers with 4-bit and 8-bit weights. They allocate as bitsandbytes 0.51 does, and do not round their weights."""

from __future__ import annotations

import _library
import _torch
import torch
from _stand_in import refuse, submodules
from torch import Tensor, nn
from torch._support import InsideKernel
from torch.nn import functional as F

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any, Self

# With few tokens, a fused kernel saves a 4-bit layer from unpacking its weight. Between these, the card and the shape decide.
_FUSED_TOKENS = 8
_MOST_FUSED_TOKENS = 1536
# The table of the 8-bit code of scales, which is made once.
_shared: list[Tensor] = []


class _Packed(nn.Parameter):
    """Its data are packed bytes once it is on a GPU. `_values`, which take no modelled memory, are what they stand for."""

    _values: Any = None
    _bits = 0

    def __new__(cls, data: Tensor | None = None, requires_grad: bool = False) -> Self:
        return super().__new__(cls, data, requires_grad)

    @property
    def _packed_bytes(self) -> int:
        return self.numel() * self._bits // 8

    def _quantize(self, device: Any) -> None:
        _library.note(
            "bitsandbytes.nn",
            "its weights are not rounded, and other versions than 0.51 make figures an estimate",
            True,
        )
        if self._bits == 8:
            _torch.mark_estimate("outliers in 8-bit layers")
        with InsideKernel():
            self._values = self.data.clone()
        self._pack(self.data.to(device))

    def _dequantized(self, dtype: Any = None) -> Tensor:
        return torch.empty(self._values.shape, dtype=dtype or self._values.dtype, device=self.device).copy_(
            self._values
        )

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        copy: Any = type(self)(self.data.clone())
        vars(copy).update(
            vars(self), quant_state=[_scales(it.shape, it.dtype, it.device) for it in vars(self).get("quant_state", ())]
        )
        return copy


def _scales(shape: Any, dtype: Any, device: Any) -> Tensor:
    scales = torch.ones(shape, dtype=dtype, device=device)
    _torch.mark_parameter(scales)
    return scales


class Params4bit(_Packed):
    """Each block of 64 weights has a float32 scale. Double quantization packs those too, in blocks of 256."""

    _bits, compress_statistics, quant_storage = 4, True, torch.uint8

    def _pack(self, whole: Tensor) -> None:
        device, blocks = whole.device, -(-whole.numel() // 64)
        self._weights_in_element = 2 * self.quant_storage.itemsize
        scales = _scales(blocks, torch.float32, device)
        packed = torch.empty(-(-whole.numel() // self._weights_in_element), 1, dtype=self.quant_storage, device=device)
        self.quant_state = [scales, _scales(16, torch.float32, device)]
        if self.compress_statistics:
            offset = _scales((), torch.float32, device)
            centred = scales - offset
            _shared[:] = _shared or [_scales(256, torch.float32, device)]
            outer, inner = _scales(-(-blocks // 256), torch.float32, device), _scales(blocks, torch.uint8, device)
            self.quant_state = [inner, self.quant_state[1], offset, outer, _scales(256, torch.float32, device)]
            del centred
        self.data = packed

    def _float_scales(self) -> Tensor:
        return self.quant_state[0].float()


class Int8Params(_Packed):
    """Each row has a float32 scale."""

    _bits = 8

    def _pack(self, whole: Tensor) -> None:
        half = whole.half()
        self.quant_state = [_scales(len(half), torch.float32, half.device)]
        self.data = torch.empty(half.shape, dtype=torch.int8, device=half.device)


class MatMul4Bit(torch.autograd.Function):
    """It saves no input, and unpacks the weight again in backward."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Any, bias: Any) -> Tensor:
        ctx.weight = weight
        if x.numel() < _FUSED_TOKENS * x.shape[-1]:
            output = x.new_empty(*x.shape[:-1], len(weight._values))
            with InsideKernel(), torch.autocast("cuda", enabled=False):
                return output.copy_(F.linear(x, weight._dequantized(x.dtype), bias))
        if x.numel() <= _MOST_FUSED_TOKENS * x.shape[-1]:
            _library.note(
                "The choice of a 4-bit kernel",
                "on short inputs the peak is an estimate, and may be high by one unpacked layer",
            )
        _centred = weight._float_scales()
        _shifted = _centred + 0 if weight.compress_statistics else None
        return F.linear(x, weight._dequantized(x.dtype), bias)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Any, ...]:
        bias_grad = grad.flatten(0, -2).sum(0) if ctx.needs_input_grad[2] else None
        scales = ctx.weight._float_scales()
        whole = ctx.weight._dequantized()
        del scales
        whole = whole.to(grad.dtype)
        return grad @ whole, None, bias_grad


class MatMul8bitLt(torch.autograd.Function):
    """It holds its input as an attribute, which checkpointing does not free. No column is taken to hold outliers."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Any, bias: Any, threshold: float) -> Tensor:
        rows = x.reshape(-1, x.shape[-1])
        half = rows.half()
        _scales_of_rows, _codes = (
            rows.new_empty(len(rows), dtype=torch.float32),
            torch.empty_like(half, dtype=torch.int8),
        )
        outliers = half.abs() >= threshold if threshold else None
        del half, outliers
        _sums = rows.new_empty(len(rows), len(weight), dtype=torch.int32)
        output = torch.empty_like(_sums, dtype=torch.float16)
        with InsideKernel(), torch.autocast("cuda", enabled=False):
            output.copy_(F.linear(rows, weight._dequantized(x.dtype), bias))
        ctx.weight, ctx.dtype, ctx.rows = weight, x.dtype, rows if ctx.needs_input_grad[0] else None
        return output.to(x.dtype).view(*x.shape[:-1], -1)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Any, ...]:
        rows = grad.reshape(-1, grad.shape[-1]).contiguous()
        whole = ctx.weight._dequantized(ctx.dtype)
        return (
            (rows.to(ctx.dtype) @ whole).view(*grad.shape[:-1], -1),
            None,
            rows.sum(0) if ctx.needs_input_grad[2] else None,
            None,
        )


class _PackedLinear(nn.Linear):
    def _take(self, kind: type[_Packed], weight: Tensor, bias: Any) -> None:
        self._configure(in_features=weight.shape[1], out_features=weight.shape[0], _bits=kind._bits)
        self.weight = kind(weight.data)
        self.register_parameter("bias", bias)

    def _apply(self, fn: Callable[[Tensor], Tensor], recurse: bool = True) -> Self:
        """The first move to a GPU packs the weight."""
        if self.weight._values is None and (device := fn(torch.empty(0)).device).type == "cuda":
            self.weight._quantize(device)
        return super()._apply(fn, recurse)

    def _bias_for(self, x: Tensor) -> Any:
        if self.weight._values is None or not x.is_cuda:
            refuse("quantized layers on the CPU")
        if self.bias is not None and self.bias.dtype != x.dtype:
            self.bias.data = self.bias.data.to(x.dtype)
        return self.bias


class Linear4bit(_PackedLinear):
    def __init__(
        self, input_features: int, output_features: int, bias: bool = True, compute_dtype: Any = None, compress_statistics: bool = True,
        quant_type: str = "fp4", quant_storage: Any = torch.uint8, device: Any = None,
    ) -> None:  # fmt: skip
        plain = nn.Linear(input_features, output_features, bias, "cpu")
        self._take(Params4bit, plain.weight, plain.bias)
        self.compute_dtype, self.weight.compress_statistics, self.weight.quant_storage = (
            compute_dtype,
            compress_statistics,
            quant_storage,
        )
        self.to(device)

    def forward(self, x: Tensor) -> Tensor:
        cast = x.to(self.compute_dtype or x.dtype)
        return MatMul4Bit.apply(cast, self.weight, self._bias_for(cast)).to(x.dtype)


class Linear8bitLt(_PackedLinear):
    def __init__(
        self, input_features: int, output_features: int, bias: bool = True, has_fp16_weights: bool = True, threshold: float = 0.0,
        index: Any = None, device: Any = None,
    ) -> None:  # fmt: skip
        if has_fp16_weights:
            refuse("8-bit layers that keep float16 weights")
        plain = nn.Linear(input_features, output_features, bias, "cpu")
        self._take(Int8Params, plain.weight, plain.bias)
        self.threshold = threshold
        self.to(device)

    def forward(self, x: Tensor) -> Tensor:
        return MatMul8bitLt.apply(x, self.weight, self._bias_for(x), self.threshold)


__getattr__ = submodules(__name__)
