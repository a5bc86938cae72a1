"""Functions of tensors that PyTorch composes from other ops, as it composes them. Most are methods too."""

from __future__ import annotations

import _torch

import torch
from torch._support import InsideKernel

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from torch import Tensor


def allclose(input: Tensor, other: Tensor, rtol: float = 1e-5, atol: float = 1e-8, equal_nan: bool = False) -> bool:
    return bool(input.isclose(other, rtol, atol, equal_nan).all())


def equal(input: Tensor, other: Tensor) -> bool:
    return input.shape == other.shape and bool((input == other).all())


def count_nonzero(input: Tensor, dim: Any = None) -> Tensor:
    return (input != 0).sum(dim)


def masked_select(input: Tensor, mask: Tensor) -> Tensor:
    input, mask = torch.broadcast_tensors(input, mask)
    return input[mask]


def movedim(input: Tensor, source: Any, destination: Any) -> Tensor:
    sources, places = ([dim % input.ndim for dim in ([d] if isinstance(d, int) else d)] for d in (source, destination))
    order = [dim for dim in range(input.ndim) if dim not in sources]
    for place, dim in sorted(zip(places, sources, strict=True)):
        order.insert(place, dim)
    return input.permute(order)


def ravel(input: Tensor) -> Tensor:
    return input.contiguous().view(-1)


def tile(input: Tensor, *dims: Any) -> Tensor:
    counts = tuple(dims[0]) if isinstance(dims[0], tuple | list) else dims
    return input.repeat((1,) * (input.ndim - len(counts)) + counts)


def unfold(input: Tensor, dimension: int, size: int, step: int) -> Tensor:
    shape, strides = list(input.shape), list(input.stride())
    if not 0 < step or size > shape[dimension]:
        raise RuntimeError(f"maximum size for tensor at dimension {dimension} is {shape[dimension]} but size is {size}")
    stride = strides[dimension]
    shape[dimension], strides[dimension] = (shape[dimension] - size) // step + 1, stride * step
    return input.as_strided([*shape, size], [*strides, stride])


def diag(input: Tensor, diagonal: int = 0) -> Tensor:
    if input.ndim == 2:
        return input.diagonal(diagonal).clone()
    side = len(input) + abs(diagonal)
    matrix = input.new_zeros(side, side)
    matrix.diagonal(diagonal).copy_(input)
    return matrix


def trace(input: Tensor) -> Tensor:
    return input.diagonal().sum()


def diff(input: Tensor, n: int = 1, dim: int = -1) -> Tensor:
    for _ in range(n):
        length = input.size(dim) - 1
        input = input.narrow(dim, 1, length) - input.narrow(dim, 0, length)
    return input


def dist(input: Tensor, other: Tensor, p: float = 2) -> Tensor:
    return (input - other).norm(p)


def take_along_dim(input: Tensor, indices: Tensor, dim: int) -> Tensor:
    shape = list(input.shape)
    shape[dim] = indices.size(dim)
    return input.gather(dim, indices.expand(shape))


def bincount(input: Tensor, weights: Tensor | None = None, minlength: int = 0) -> Tensor:
    length = max(input.max().__index__() + 1 if input.numel() else 0, minlength)
    counts = torch.zeros(length, dtype=torch.int64 if weights is None else weights.dtype, device=input.device)
    with InsideKernel():
        return counts.scatter_add_(0, input, torch.ones_like(input, dtype=torch.int64) if weights is None else weights)


def is_nonzero(input: Tensor) -> bool:
    return bool(input)


def as_tensor(data: Any, dtype: Any = None, device: Any = None) -> Tensor:
    if hasattr(data, "_tensor"):
        data = from_numpy(data)
    if isinstance(data, _torch.TensorHandle):
        return data.to(device=device, dtype=dtype)
    return torch.tensor(data, dtype=dtype, device=device)


def from_numpy(array: Any) -> Tensor:
    if not hasattr(array, "_tensor"):
        raise TypeError(f"expected np.ndarray (got {type(array).__name__})")
    array._check_strides()
    return array._tensor.data


def is_tensor(value: object) -> bool:
    return isinstance(value, _torch.TensorHandle)


moveaxis = movedim
METHODS = (
    "allclose equal count_nonzero masked_select movedim moveaxis ravel tile unfold diag trace diff dist "
    "take_along_dim bincount is_nonzero"
).split()
