"""A copy of a model that follows the average of its weights."""

from __future__ import annotations

from copy import deepcopy

import torch
from torch._support import by_device_and_dtype, lazy, unsupported
from torch.nn.modules.module import Module

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from torch import Tensor

__getattr__ = lazy(globals(), {})


def _check_decay(decay: float) -> None:
    if not 0 <= decay <= 1:
        raise ValueError(f"Invalid decay value {decay} provided. Please provide a value in [0,1] range.")


def get_ema_avg_fn(decay: float = 0.999) -> Callable[..., Tensor]:
    _check_decay(decay)
    return torch.no_grad()(lambda average, current, count: decay * average + (1 - decay) * current)


def get_ema_multi_avg_fn(decay: float = 0.999) -> Callable[..., None]:
    _check_decay(decay)

    @torch.no_grad()
    def update(averages: list[Tensor], currents: list[Tensor], count: Tensor) -> None:
        for average, current in zip(averages, currents, strict=True):
            if average.is_floating_point():
                average.lerp_(current, 1 - decay)
            else:
                average.copy_(average * decay + current * (1 - decay))

    return update


def _equal_weights(averages: list[Tensor], currents: list[Tensor], count: Tensor) -> None:
    share = 1 / (count.item() + 1)
    for average, current in zip(averages, currents, strict=True):
        if not average.is_floating_point():
            unsupported("an equally weighted average of integer buffers")
        average.lerp_(current, share)


class AveragedModel(Module):
    def __init__(
        self, model: Module, device: Any = None, avg_fn: Any = None, multi_avg_fn: Any = None, use_buffers: bool = False
    ) -> None:
        if avg_fn is not None and multi_avg_fn is not None:
            raise AssertionError("Only one of avg_fn and multi_avg_fn should be provided")
        super().__init__()
        self.module = deepcopy(model) if device is None else deepcopy(model).to(device)
        self.register_buffer("n_averaged", torch.tensor(0, device=device))
        self.avg_fn, self.multi_avg_fn, self.use_buffers = avg_fn, multi_avg_fn, use_buffers

    def forward(self, *args: Any, **kwargs: Any) -> Any:
        return self.module(*args, **kwargs)

    def _averaged(self, model: Module) -> list[Tensor]:
        return [tensor.detach() for tensor in (*model.parameters(), *(model.buffers() if self.use_buffers else ()))]

    def update_parameters(self, model: Module) -> None:
        pairs = zip(self._averaged(self.module), self._averaged(model), strict=False)
        currents = {average: current.to(average.device) for average, current in pairs}
        if self.n_averaged == 0:
            for average, current in currents.items():
                average.copy_(current)
        elif self.avg_fn is not None:
            for average, current in currents.items():
                average.copy_(self.avg_fn(average, current, self.n_averaged.to(average.device)))
        else:
            update = self.multi_avg_fn or _equal_weights
            for batch in by_device_and_dtype(currents):
                update(batch, [currents[average] for average in batch], self.n_averaged.to(batch[0].device))
        if not self.use_buffers:
            for own, buffer in zip(self.module.buffers(), model.buffers(), strict=True):
                own.detach().copy_(buffer.detach().to(own.device))
        self.n_averaged.add_(1)
