"""Stochastic gradient descent."""

from __future__ import annotations

import _torch

import torch
from torch.optim.optimizer import BuiltIn, gradients, learning_rate

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import Any

    from torch import Tensor


class SGD(BuiltIn):
    def __init__(
        self,
        params: Iterable[Any],
        lr: float = 1e-3,
        momentum: float = 0,
        dampening: float = 0,
        weight_decay: float = 0,
        nesterov: bool = False,
        *,
        maximize: bool = False,
        foreach: bool | None = None,
        differentiable: bool = False,
        fused: bool | None = None,
    ) -> None:
        if nesterov and (momentum <= 0 or dampening != 0):
            raise ValueError("Nesterov momentum requires a momentum and zero dampening")
        super().__init__(
            params,
            lr=lr,
            momentum=momentum,
            dampening=dampening,
            weight_decay=weight_decay,
            nesterov=nesterov,
            maximize=maximize,
            foreach=foreach,
            differentiable=differentiable,
            fused=fused,
        )

    def _prepare(self, group: dict[str, Any], params: list[Tensor]) -> None:
        # The fused kernel is handed empty buffers, which its first launch fills.
        for parameter in params if group["fused"] and group["momentum"] else ():
            if "momentum_buffer" not in self.state[parameter]:
                self.state[parameter].update(momentum_buffer=torch.empty_like(parameter.grad), unfilled=True)
                _torch.mark_optimizer_state(self.state[parameter]["momentum_buffer"])

    def _velocity(self, group: dict[str, Any], parameter: Tensor, grad: Tensor) -> Tensor:
        state = self.state[parameter]
        velocity = state.get("momentum_buffer")
        if velocity is None:
            velocity = state["momentum_buffer"] = grad.detach().clone()
            _torch.mark_optimizer_state(velocity)
            return velocity
        if state.pop("unfilled", False):
            return velocity.copy_(grad)
        return velocity.mul_(group["momentum"]).add_(grad, alpha=1 - group["dampening"])

    def _update(self, group: dict[str, Any], batches: list[list[Tensor]], foreach: bool) -> None:
        lr, momentum = learning_rate(group), group["momentum"]
        for params in batches:
            grads = gradients(group, params, foreach, group["weight_decay"])
            for parameter, grad in zip(params, grads, strict=True):
                if momentum and group["nesterov"]:
                    # Foreach adds in place, even when that overwrites `.grad`.
                    add = torch.Tensor.add_ if foreach else torch.Tensor.add
                    grad = add(grad, self._velocity(group, parameter, grad), alpha=momentum)
                elif momentum:
                    grad = self._velocity(group, parameter, grad)
                parameter.add_(grad, alpha=-lr)
            del grads
            if foreach or group["weight_decay"]:  # Otherwise a negated gradient lives until the next one exists.
                del grad
