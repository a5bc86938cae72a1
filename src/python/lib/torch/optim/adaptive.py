"""RMSprop, Adagrad and Adadelta. In each, a batch's temporaries live until the next batch's replace them."""

from __future__ import annotations

import torch
from torch.optim.optimizer import BuiltIn, gradients, learning_rate

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import Any

    from torch import Tensor


class RMSprop(BuiltIn):
    def __init__(
        self,
        params: Iterable[Any],
        lr: float = 1e-2,
        alpha: float = 0.99,
        eps: float = 1e-8,
        weight_decay: float = 0,
        momentum: float = 0,
        centered: bool = False,
        capturable: bool = False,
        foreach: bool | None = None,
        maximize: bool = False,
        differentiable: bool = False,
    ) -> None:
        super().__init__(
            params,
            lr=lr,
            momentum=momentum,
            alpha=alpha,
            eps=eps,
            centered=centered,
            weight_decay=weight_decay,
            capturable=capturable,
            foreach=foreach,
            maximize=maximize,
            differentiable=differentiable,
        )

    def _buffers(self, group: dict[str, Any]) -> list[str]:
        return ["square_avg"] + ["momentum_buffer"] * (group["momentum"] > 0) + ["grad_avg"] * group["centered"]

    def _deviation(self, group: dict[str, Any], state: dict[str, Any], grad: Tensor) -> Tensor:
        alpha = group["alpha"]
        state["step"].add_(1)
        squares = state["square_avg"].mul_(alpha).addcmul_(grad, grad, value=1 - alpha)
        if not group["centered"]:
            return squares.sqrt().add_(group["eps"])
        mean = state["grad_avg"].lerp_(grad, 1 - alpha)
        return torch.addcmul(squares, mean, mean, value=-1).sqrt_().add_(group["eps"])

    def _update(self, group: dict[str, Any], batches: list[list[Tensor]], foreach: bool) -> None:
        lr = learning_rate(group)
        for params in batches:
            grads = gradients(group, params, foreach, group["weight_decay"])
            deviations = [self._deviation(group, self.state[p], grads[i]) for i, p in enumerate(params)]
            for i, parameter in enumerate(params):
                if group["momentum"] > 0:
                    velocity = self.state[parameter]["momentum_buffer"].mul_(group["momentum"])
                    parameter.add_(velocity.addcdiv_(grads[i], deviations[i]), alpha=-lr)
                else:
                    parameter.addcdiv_(grads[i], deviations[i], value=-lr)
            del grads


class Adagrad(BuiltIn):
    def __init__(
        self,
        params: Iterable[Any],
        lr: float = 1e-2,
        lr_decay: float = 0,
        weight_decay: float = 0,
        initial_accumulator_value: float = 0,
        eps: float = 1e-10,
        foreach: bool | None = None,
        *,
        maximize: bool = False,
        differentiable: bool = False,
        fused: bool | None = None,
    ) -> None:
        super().__init__(
            params,
            lr=lr,
            lr_decay=lr_decay,
            eps=eps,
            weight_decay=weight_decay,
            initial_accumulator_value=initial_accumulator_value,
            foreach=foreach,
            maximize=maximize,
            differentiable=differentiable,
            fused=fused,
        )
        for group in self.param_groups:  # Alone among the optimizers, it allocates before the first step.
            self._prepare(group, group["params"])

    def _buffers(self, group: dict[str, Any]) -> list[str]:
        return ["sum"]

    def _prepare(self, group: dict[str, Any], params: list[Tensor]) -> None:
        new = [parameter for parameter in params if not self.state[parameter]]
        super()._prepare(group, new)
        for parameter in new:
            self.state[parameter]["sum"].fill_(self.defaults["initial_accumulator_value"])

    def _update(self, group: dict[str, Any], batches: list[list[Tensor]], foreach: bool) -> None:
        for params in batches:
            states = [self.state[parameter] for parameter in params]
            grads = gradients(group, params, foreach, group["weight_decay"])
            rates = [
                -learning_rate(group) / (1 + (state["step"].add_(1).item() - 1) * group["lr_decay"]) for state in states
            ]
            roots = [
                state["sum"].addcmul_(grads[i], grads[i]).sqrt().add_(group["eps"]) for i, state in enumerate(states)
            ]
            if foreach and not (group["weight_decay"] or group["maximize"]):
                # Foreach scales the gradients first, and may not overwrite `.grad` to do so.
                grads, rates = [grad * rate for grad, rate in zip(grads, rates, strict=True)], [1] * len(params)
            for i, parameter in enumerate(params):
                parameter.addcdiv_(grads[i], roots[i], value=rates[i])
            del grads


class Adadelta(BuiltIn):
    def __init__(
        self,
        params: Iterable[Any],
        lr: float = 1.0,
        rho: float = 0.9,
        eps: float = 1e-6,
        weight_decay: float = 0,
        foreach: bool | None = None,
        *,
        capturable: bool = False,
        maximize: bool = False,
        differentiable: bool = False,
    ) -> None:
        super().__init__(
            params,
            lr=lr,
            rho=rho,
            eps=eps,
            weight_decay=weight_decay,
            maximize=maximize,
            capturable=capturable,
            foreach=foreach,
            differentiable=differentiable,
        )

    def _buffers(self, group: dict[str, Any]) -> list[str]:
        return ["square_avg", "acc_delta"]

    def _update(self, group: dict[str, Any], batches: list[list[Tensor]], foreach: bool) -> None:
        rho, eps = group["rho"], group["eps"]
        for params in batches:
            states = [self.state[parameter] for parameter in params]
            grads = gradients(group, params, foreach, group["weight_decay"])
            for i, state in enumerate(states):
                state["step"].add_(1)
                state["square_avg"].mul_(rho).addcmul_(grads[i], grads[i], value=1 - rho)
            roots = [state["square_avg"].add(eps).sqrt_() for state in states]
            deltas = [state["acc_delta"].add(eps).sqrt_() for state in states]
            for i, state in enumerate(states):
                deltas[i].div_(roots[i]).mul_(grads[i])
                state["acc_delta"].mul_(rho).addcmul_(deltas[i], deltas[i], value=1 - rho)
                params[i].add_(deltas[i], alpha=-learning_rate(group))
            del grads
