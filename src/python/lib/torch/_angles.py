"""The angle of a point."""

from __future__ import annotations

import torch
from torch._kernels import Kernel
from torch._support import InsideKernel

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from torch import Tensor


def _sign_bit(x: Tensor) -> Tensor:
    return (x < 0) | (x.reciprocal() < 0)


class Atan2(Kernel):
    @staticmethod
    def forward(ctx: Any, y: Tensor, x: Tensor) -> Tensor:
        ctx.save_for_backward(y, x)
        with InsideKernel():
            rise, run = y.abs(), x.abs()
            angle = (rise / run).masked_fill_(rise == run, 1).masked_fill_((rise == 0) & (run == 0), 0).atan_()
            angle.copy_(torch.where(_sign_bit(x), torch.pi - angle, angle))
            angle.copy_(torch.where(_sign_bit(y), -angle, angle))
        return angle.clone()

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Any, Any]:
        y, x = ctx.saved_tensors
        square = y * y + x * x
        inverse = square.reciprocal().masked_fill(square == 0, 0)
        of_y = grad * x * inverse if ctx.needs_input_grad[0] else None
        return of_y, grad * -y * inverse if ctx.needs_input_grad[1] else None


def atan2(input: Tensor, other: Tensor) -> Tensor:
    return Atan2.apply(input, other)


arctan2 = atan2
