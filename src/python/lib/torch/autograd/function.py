"""Custom functions. The node owns `ctx`, and `ctx` finds its node through a weak handle."""

from __future__ import annotations

import _torch

import torch
from torch import Tensor

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from typing import Any


class FunctionCtx:
    _forward_cls: Any
    needs_input_grad: tuple[bool, ...] = ()
    materialize_grads = True
    _node: Any = None
    # These three are handed to the node once forward has returned.
    to_save: tuple[Any, ...] = ()
    dirty_tensors: tuple[Tensor, ...] = ()
    non_differentiable: tuple[Tensor, ...] = ()
    _saved_places: Sequence[bool] = ()
    _outputs: Sequence[Any] = ()

    def save_for_backward(self, *tensors: Tensor | None) -> None:
        self.to_save = tensors

    def mark_dirty(self, *tensors: Tensor) -> None:
        self.dirty_tensors = tensors

    def mark_non_differentiable(self, *tensors: Tensor) -> None:
        self.non_differentiable = tensors

    def set_materialize_grads(self, value: bool) -> None:
        self.materialize_grads = value

    @property
    def saved_tensors(self) -> tuple[Any, ...]:
        node = _torch.live_node(self._node)
        if node is None:
            return ()
        saved = iter(_torch.node_saved(node, "saved_tensors"))
        return tuple(next(saved) if present else None for present in self._saved_places)

    def _run(self, *grads: Any) -> Sequence[Any]:
        if self.materialize_grads:
            grads = tuple(
                torch.zeros(like[0], dtype=like[1], device=like[2]) if grad is None and like else grad
                for grad, like in zip(grads, self._outputs, strict=True)
            )
        result = self._forward_cls.backward(self, *grads)
        return result if isinstance(result, tuple) else (result,)

    def _finish(self, inputs: tuple[Any, ...], outputs: tuple[Any, ...]) -> tuple[Any, ...]:
        self._saved_places = [tensor is not None for tensor in self.to_save]
        self._outputs = [(out.shape, out.dtype, out.device) if isinstance(out, Tensor) else None for out in outputs]
        marked = [tensor for tensor in self.to_save if tensor is not None], self.dirty_tensors, self.non_differentiable
        self.to_save = self.dirty_tensors = self.non_differentiable = ()
        joined, self._node = _torch.attach_function(type(self).__name__, self, inputs, outputs, *marked)
        return tuple(other if tensor is None else tensor for tensor, other in zip(joined, outputs, strict=True))


class Function:
    _backward_cls: type[FunctionCtx]
    forward: Callable[..., Any]
    backward: Callable[..., Any]
    setup_context: Callable[..., Any] | None = None

    def __init_subclass__(cls) -> None:
        cls._backward_cls = type(f"{cls.__name__}Backward", (FunctionCtx,), {"_forward_cls": cls})

    @classmethod
    def apply(cls, *args: Any) -> Any:
        ctx = cls._backward_cls()
        ctx.needs_input_grad = tuple(isinstance(arg, Tensor) and arg.requires_grad for arg in args)
        with torch.no_grad():
            if cls.setup_context is None:
                output = cls.forward(ctx, *args)
            else:
                output = cls.forward(*args)
                cls.setup_context(ctx, args, output)
        return ctx._finish(args, output) if isinstance(output, tuple) else ctx._finish(args, (output,))[0]


def once_differentiable(backward: Callable[..., Any]) -> Callable[..., Any]:
    return torch.no_grad()(backward)
