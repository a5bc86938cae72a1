"""Schedules that rise and fall."""

from __future__ import annotations

import math

from torch.optim.lr_scheduler import LRScheduler, per_group
from torch.optim.optimizer import Optimizer

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any


def _cosine(start: float, end: float, progress: float) -> float:
    return end + (start - end) / 2 * (math.cos(math.pi * progress) + 1)


def _linear(start: float, end: float, progress: float) -> float:
    return (end - start) * progress + start


def _set_momentum(group: dict[str, Any], momentum: float) -> None:
    if "betas" in group:
        group["betas"] = (momentum, *group["betas"][1:])
    elif "momentum" in group:
        group["momentum"] = momentum
    else:
        raise ValueError("optimizer must support momentum or beta1 with `cycle_momentum` option enabled")


def _store(optimizer: Optimizer, **settings: Any) -> None:
    for name, setting in settings.items():
        for group, value in zip(optimizer.param_groups, per_group(optimizer, name, setting), strict=True):
            group[name] = value


class OneCycleLR(LRScheduler):
    def __init__(
        self,
        optimizer: Optimizer,
        max_lr: Any,
        total_steps: int | None = None,
        epochs: int | None = None,
        steps_per_epoch: int | None = None,
        pct_start: float = 0.3,
        anneal_strategy: str = "cos",
        cycle_momentum: bool = True,
        base_momentum: Any = 0.85,
        max_momentum: Any = 0.95,
        div_factor: float = 25.0,
        final_div_factor: float = 1e4,
        three_phase: bool = False,
        last_epoch: int = -1,
    ) -> None:
        self.total_steps = total_steps or (epochs or 0) * (steps_per_epoch or 0)
        if self.total_steps <= 0:
            raise ValueError("You must define either total_steps OR (epochs AND steps_per_epoch)")
        if anneal_strategy not in ("cos", "linear"):
            raise ValueError(f"anneal_strategy must be one of 'cos' or 'linear', instead got {anneal_strategy}")
        self.anneal_strategy, self.cycle_momentum = anneal_strategy, cycle_momentum
        top = pct_start * self.total_steps - 1
        # The step of each turning point, with the group's keys for the rate and the momentum there.
        self._turns = [(0.0, "initial_lr", "max_momentum"), (top, "max_lr", "base_momentum")]
        self._turns += [(2 * top, "initial_lr", "max_momentum")] * three_phase
        self._turns += [(self.total_steps - 1, "min_lr", "max_momentum")]
        if last_epoch == -1:
            initial = [rate / div_factor for rate in per_group(optimizer, "max_lr", max_lr)]
            _store(optimizer, initial_lr=initial, max_lr=max_lr, min_lr=[rate / final_div_factor for rate in initial])
            if cycle_momentum:
                _store(optimizer, max_momentum=max_momentum, base_momentum=base_momentum)
        super().__init__(optimizer, last_epoch)

    def get_lr(self) -> list[float]:
        step, turns = self.last_epoch, self._turns
        if step > self.total_steps:
            raise ValueError(f"Tried to step {step} times. The specified number of total steps is {self.total_steps}")
        phase = sum(step > turn[0] for turn in turns[1:-1])
        start, end = turns[phase : phase + 2]
        progress = (step - start[0]) / (end[0] - start[0])
        anneal = _cosine if self.anneal_strategy == "cos" else _linear
        for group in self.optimizer.param_groups if self.cycle_momentum else ():
            _set_momentum(group, anneal(group[start[2]], group[end[2]], progress))
        return [anneal(group[start[1]], group[end[1]], progress) for group in self.optimizer.param_groups]


class CyclicLR(LRScheduler):
    def __init__(
        self,
        optimizer: Optimizer,
        base_lr: Any,
        max_lr: Any,
        step_size_up: int = 2000,
        step_size_down: int | None = None,
        mode: str = "triangular",
        gamma: float = 1.0,
        scale_fn: Callable[[float], float] | None = None,
        scale_mode: str = "cycle",
        cycle_momentum: bool = True,
        base_momentum: Any = 0.8,
        max_momentum: Any = 0.9,
        last_epoch: int = -1,
    ) -> None:
        if scale_fn is None and mode not in ("triangular", "triangular2", "exp_range"):
            raise ValueError("mode is invalid and scale_fn is None")
        self.up, self.down = step_size_up, step_size_up if step_size_down is None else step_size_down
        self.mode, self.gamma, self.scale_fn, self.scale_mode = mode, gamma, scale_fn, scale_mode
        self.max_lrs, self.cycle_momentum = per_group(optimizer, "max_lr", max_lr), cycle_momentum
        if last_epoch == -1:
            _store(optimizer, lr=base_lr)
        if cycle_momentum:
            _store(optimizer, max_momentum=max_momentum, base_momentum=base_momentum)
        super().__init__(optimizer, last_epoch)

    def get_lr(self) -> list[float]:
        cycles, step = divmod(self.last_epoch, self.up + self.down)
        height = step / self.up if step <= self.up else 1 - (step - self.up) / self.down
        if self.scale_fn is not None:
            height *= self.scale_fn(cycles + 1 if self.scale_mode == "cycle" else self.last_epoch)
        elif self.mode != "triangular":
            height *= 0.5**cycles if self.mode == "triangular2" else self.gamma**self.last_epoch
        for group in self.optimizer.param_groups if self.cycle_momentum else ():
            _set_momentum(group, _linear(group["max_momentum"], group["base_momentum"], height))
        return [_linear(base, top, height) for base, top in zip(self.base_lrs, self.max_lrs, strict=True)]


class CosineAnnealingWarmRestarts(LRScheduler):
    def __init__(
        self, optimizer: Optimizer, T_0: int, T_mult: int = 1, eta_min: float = 0.0, last_epoch: int = -1
    ) -> None:
        if T_0 <= 0 or T_mult < 1:
            raise ValueError(f"Expected positive integers T_0 and T_mult, but got {T_0} and {T_mult}")
        self.T_0, self.T_mult, self.eta_min = T_0, T_mult, eta_min
        super().__init__(optimizer, last_epoch)

    def get_lr(self) -> list[float]:
        self.T_i = self.T_0
        self.T_cur = self.last_epoch % self.T_0 if self.T_mult == 1 else self.last_epoch
        while self.T_cur >= self.T_i:
            self.T_cur, self.T_i = self.T_cur - self.T_i, self.T_i * self.T_mult
        return [_cosine(base, self.eta_min, self.T_cur / self.T_i) for base in self.base_lrs]

    def step(self, epoch: Any = None) -> None:
        super().step(epoch)
        self.last_epoch = math.floor(self.last_epoch)
