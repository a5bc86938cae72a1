"""Calling a module that has hooks."""

from __future__ import annotations

from _weakref import ref

import torch
from torch import Tensor
from torch.nn.modules.module import Module, _global_forward_hooks, _global_forward_pre_hooks

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any


class BackwardHookFunction(torch.autograd.Function):
    """An identity whose node sees the gradients of all of a module's inputs, or outputs, at once."""

    @staticmethod
    def forward(ctx: Any, on_backward: Callable[..., Any], *tensors: Tensor) -> tuple[Tensor, ...]:
        ctx.on_backward = on_backward
        ctx.set_materialize_grads(False)
        ctx.mark_non_differentiable(*[tensor for tensor in tensors if not tensor.requires_grad])
        return tensors

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> tuple[Any, ...]:
        return None, *ctx.on_backward(grads)


def _watch(values: tuple[Any, ...], on_backward: Callable[..., Any]) -> tuple[Any, ...] | None:
    """The values, routed through a node that passes one gradient for each to `on_backward`."""
    places, count = [i for i, value in enumerate(values) if isinstance(value, Tensor)], len(values)
    if not (torch.is_grad_enabled() and any(values[i].requires_grad for i in places)):
        return None

    def spread(grads: tuple[Any, ...]) -> list[Any]:
        known = dict(zip(places, grads, strict=True))
        result = on_backward(tuple(known.get(i) for i in range(count)))
        return [result[i] for i in places]

    routed = dict(zip(places, BackwardHookFunction.apply(spread, *[values[i] for i in places]), strict=True))
    return tuple(routed.get(i, value) for i, value in enumerate(values))


class _BackwardHooks:
    """The full backward hooks of one call. The outputs' gradients wait here until the inputs' are ready."""

    def __init__(self, module: Module, hooks: list[Any], input_count: int) -> None:
        self.module, self.hooks, self.pre_hooks = module, hooks, list(module._backward_pre_hooks.values())
        self.input_count, self.inputs_watched = input_count, False
        self.grad_outputs: Any = None

    def run(self, hooks: list[Any], grads: Any, *more: Any) -> Any:
        for hook in hooks:
            result = hook(self.module, grads, *more)
            if result is not None:
                if len(result) != len(grads):
                    raise RuntimeError(
                        f"Backward hook returned an invalid number of grad_input, got {len(result)}, "
                        f"but expected {len(grads)}"
                    )
                grads = result
        return grads

    def at_outputs(self, grads: Any) -> Any:
        grads = self.grad_outputs = self.run(self.pre_hooks, grads)
        if not self.inputs_watched:
            self.at_inputs((None,) * self.input_count)
        return grads

    def at_inputs(self, grads: Any) -> Any:
        grad_outputs, self.grad_outputs = self.grad_outputs, None
        return grads if grad_outputs is None else self.run(self.hooks, grads, grad_outputs)


def _hook_last_node(module: Module, hook: Callable[..., Any], result: Any) -> None:
    """The older `register_backward_hook` watches only the node that made the first output."""
    while not isinstance(result, Tensor):
        result = (
            next(value for value in result.values() if isinstance(value, Tensor))
            if isinstance(result, dict)
            else result[0]
        )
    owner = ref(module)
    if result.grad_fn is not None:
        result.grad_fn.register_hook(lambda grad_input, grad_output: hook(owner(), grad_input, grad_output))


def call(module: Module, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
    flags = module.__dict__.get("_hook_flags", ())
    waiting = [*_global_forward_hooks.items(), *module._forward_hooks.items()]
    result = backward = None

    def run_forward_hook(key: int, hook: Callable[..., Any]) -> Any:
        changed = hook(module, args, kwargs, result) if (key, "kwargs") in flags else hook(module, args, result)
        return result if changed is None else changed

    try:
        for key, hook in [*_global_forward_pre_hooks.items(), *module._forward_pre_hooks.items()]:
            if (key, "kwargs") in flags:
                args, kwargs = hook(module, args, kwargs) or (args, kwargs)
            elif (changed := hook(module, args)) is not None:
                args = changed if isinstance(changed, tuple) else (changed,)
        full = [hook for key, hook in module._backward_hooks.items() if (key, "last_node") not in flags]
        if full or module._backward_pre_hooks:
            backward = _BackwardHooks(module, full, len(args))
            watched = _watch(args, backward.at_inputs)
            args, backward.inputs_watched = watched or args, watched is not None
        result = module.forward(*args, **kwargs)
        while waiting:
            result = run_forward_hook(*waiting.pop(0))
    except Exception:
        for key, hook in waiting:
            if (key, "always") in flags:
                run_forward_hook(key, hook)
        raise
    if backward is not None:
        outputs = _watch(result if isinstance(result, tuple) else (result,), backward.at_outputs)
        if outputs is not None:
            result = getattr(result, "_make", tuple)(outputs) if isinstance(result, tuple) else outputs[0]
    for key, hook in module._backward_hooks.items():
        if (key, "last_node") in flags:
            _hook_last_node(module, hook, result)
    return result
