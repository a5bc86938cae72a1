"""A weight divided by its largest singular value, which power iteration tracks."""

from __future__ import annotations

import torch
from torch.nn import functional as F
from torch.nn.utils._reparametrize import WeightHook

TYPE_CHECKING = False
if TYPE_CHECKING:
    from torch import Tensor
    from torch.nn.modules.module import Module


class SpectralNorm(WeightHook):
    label, suffixes = "spectral_norm", ("_orig", "_u", "_v")

    def __init__(self, module: Module, name: str, iterations: int, dim: int, eps: float) -> None:
        if iterations <= 0:
            raise ValueError(f"Expected n_power_iterations to be positive, but got n_power_iterations={iterations}")
        super().__init__(module, name)
        self.iterations, self.dim, self.eps = iterations, dim, eps

    def matrix(self, weight: Tensor) -> Tensor:
        rows_first = weight.movedim(self.dim, 0) if self.dim else weight
        return rows_first.reshape(len(rows_first), -1)

    def _normalize_into(self, target: Tensor, vector: Tensor) -> None:
        length = vector.norm(2, 0, keepdim=True).clamp_min(self.eps)
        target.copy_(vector).div_(length)

    def weight(self, module: Module, training: bool) -> Tensor:
        weight, left, right = self.parts(module)
        matrix = self.matrix(weight)
        if training:
            with torch.no_grad():
                for _ in range(self.iterations):
                    self._normalize_into(right, matrix.t().mv(left))
                    self._normalize_into(left, matrix.mv(right))
                # The next forward overwrites the buffers, perhaps before this one's backward.
                left, right = left.clone(), right.clone()
        return weight / left.dot(matrix.mv(right))


def spectral_norm(
    module: Module, name: str = "weight", n_power_iterations: int = 1, eps: float = 1e-12, dim: int | None = None
) -> Module:
    if dim is None:
        dim = int(isinstance(module, (torch.nn.ConvTranspose1d, torch.nn.ConvTranspose2d, torch.nn.ConvTranspose3d)))
    hook, weight = SpectralNorm(module, name, n_power_iterations, dim, eps), module._parameters[name]
    if weight is None:
        raise ValueError(f"`SpectralNorm` cannot be applied as parameter `{name}` is None")
    with torch.no_grad():
        left, right = [F.normalize(weight.new_empty(n).normal_(), dim=0, eps=eps) for n in hook.matrix(weight).shape]
    delattr(module, name)
    module.register_parameter(f"{name}_orig", weight)
    setattr(module, name, weight.data)
    module.register_buffer(f"{name}_u", left)
    module.register_buffer(f"{name}_v", right)
    module.register_forward_pre_hook(hook)
    return module


def remove_spectral_norm(module: Module, name: str = "weight") -> Module:
    return SpectralNorm.remove(module, name)
