"""Schedules of the learning rate, and Adafactor."""

from __future__ import annotations

import math

import _library
import torch
from _stand_in import refuse, submodules
from torch.optim.lr_scheduler import LambdaLR

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

__getattr__ = submodules(__name__)


class SchedulerType(str):
    LINEAR, COSINE, CONSTANT, CONSTANT_WITH_WARMUP = "linear", "cosine", "constant", "constant_with_warmup"
    value = property(str)


def _warmed(optimizer: Any, warmup: int, total: int, shape: Callable[[float], float], last_epoch: int) -> LambdaLR:
    """`shape` takes the share of the steps after the warm-up that have run."""

    def factor(step: int) -> float:
        return step / warmup if step < warmup else max(0.0, shape((step - warmup) / max(1, total - warmup)))

    return LambdaLR(optimizer, factor, last_epoch)


def get_constant_schedule_with_warmup(optimizer: Any, num_warmup_steps: int, last_epoch: int = -1) -> LambdaLR:
    return _warmed(optimizer, num_warmup_steps, 0, lambda share: 1.0, last_epoch)


def get_constant_schedule(optimizer: Any, last_epoch: int = -1) -> LambdaLR:
    return get_constant_schedule_with_warmup(optimizer, 0, last_epoch)


def get_linear_schedule_with_warmup(
    optimizer: Any, num_warmup_steps: int, num_training_steps: int, last_epoch: int = -1
) -> LambdaLR:
    return _warmed(optimizer, num_warmup_steps, num_training_steps, lambda share: 1 - share, last_epoch)


def get_cosine_schedule_with_warmup(
    optimizer: Any, num_warmup_steps: int, num_training_steps: int, num_cycles: float = 0.5, last_epoch: int = -1
) -> LambdaLR:
    def shape(share: float) -> float:
        return (1 + math.cos(math.tau * num_cycles * share)) / 2

    return _warmed(optimizer, num_warmup_steps, num_training_steps, shape, last_epoch)


def get_scheduler(
    name: Any,
    optimizer: Any,
    num_warmup_steps: int = 0,
    num_training_steps: int = 0,
    scheduler_specific_kwargs: Any = None,
) -> LambdaLR:
    if name in ("constant", "constant_with_warmup"):
        return get_constant_schedule_with_warmup(optimizer, 0 if name == "constant" else num_warmup_steps)
    if name == "cosine":
        return get_cosine_schedule_with_warmup(optimizer, num_warmup_steps, num_training_steps, **scheduler_specific_kwargs or {})
    if name != "linear":
        _library.note(f"the schedule {name}", "the learning rate falls in a straight line", True)
    return get_linear_schedule_with_warmup(optimizer, num_warmup_steps, num_training_steps)


def _rms(tensor: torch.Tensor) -> Any:
    return tensor.norm(2) / math.sqrt(tensor.numel())


class AdamW(torch.optim.AdamW):
    """That of transformers 4, which updates one parameter at a time."""

    def __init__(
        self, params: Any, lr: float = 1e-3, betas: Any = (0.9, 0.999), eps: float = 1e-6, weight_decay: float = 0.0,
        correct_bias: bool = True, no_deprecation_warning: bool = False,
    ) -> None:  # fmt: skip
        _library.note("transformers.AdamW", "PyTorch's takes its place, without `foreach`", True)
        super().__init__(params, lr, betas, eps, weight_decay, foreach=False)


class Adafactor(torch.optim.Optimizer):
    """A matrix's second moments are kept as the means of its rows and of its columns."""

    def __init__(
        self,
        params: Any,
        lr: float | None = None,
        eps: tuple[float, float] = (1e-30, 1e-3),
        clip_threshold: float = 1.0,
        decay_rate: float = -0.8,
        beta1: float | None = None,
        weight_decay: float = 0.0,
        scale_parameter: bool = True,
        relative_step: bool = True,
        warmup_init: bool = False,
    ) -> None:
        if beta1 is not None:
            refuse("Adafactor(beta1=...)")
        self.eps, self.clip_threshold, self.decay_rate = eps, clip_threshold, decay_rate
        self.scale_parameter, self.relative_step, self.warmup_init = scale_parameter, relative_step, warmup_init
        super().__init__(params, {"lr": lr, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        loss = closure and closure()
        # One parameter's temporaries live until the next one's replace them.
        for group, parameter in [(each, one) for each in self.param_groups for one in each["params"] if one.grad is not None]:
            grad, state = parameter.grad, self.state[parameter]
            grad = grad.float()
            shapes = {"exp_avg_sq_row": grad.shape[:-1], "exp_avg_sq_col": grad.shape[:-2] + grad.shape[-1:]}
            shapes = shapes if grad.dim() > 1 else {"exp_avg_sq": grad.shape}
            state.update({name: grad.new_zeros(shape) for name, shape in shapes.items() if name not in state})
            weight = parameter
            weight = weight.float()
            step = state["step"] = state.get("step", 0) + 1
            state["RMS"] = _rms(weight)
            rate = min(1e-6 * step if self.warmup_init else 1e-2, step**-0.5) if self.relative_step else group["lr"]
            rate = state["RMS"].clamp(min=self.eps[1]) * rate if self.scale_parameter else rate
            update, share = grad**2 + self.eps[0], step**self.decay_rate
            if grad.dim() > 1:
                rows, columns = (state[name].lerp_(update.mean(dim), share) for name, dim in zip(shapes, (-1, -2), strict=True))
                update = (rows / rows.mean(-1, keepdim=True)).rsqrt_().unsqueeze(-1) * columns.unsqueeze(-2).rsqrt()
            else:
                update = state["exp_avg_sq"].lerp_(update, share).rsqrt()
            update.mul_(grad).div_((_rms(update) / self.clip_threshold).clamp_(min=1.0)).mul_(rate)
            weight.mul_(1 - group["weight_decay"] * rate).add_(-update)
            if weight is not parameter:
                parameter.copy_(weight)
        return loss
