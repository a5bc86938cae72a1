"""Nodes as scripts see them, and the hooks that the graph holds.

The engine calls what it holds through `_run(*tensors)`, which gives a sequence of tensors.
"""

from __future__ import annotations

import _torch

from torch._support import lazy
from torch.utils.hooks import Hooks

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from typing import Any

    from torch import Tensor
    from torch.utils.hooks import RemovableHandle

__getattr__ = lazy(globals(), {})


class TensorHook(Hooks):
    """A table of one hook, which its handle can empty. A hook that returns something replaces its argument."""

    def _run(self, *tensors: Any) -> Sequence[Any]:
        for hook in list(self.values()):
            result = self._call(hook, tensors)
            if result is not None:
                return result
        return tensors

    def _call(self, hook: Callable[..., Any], tensors: tuple[Any, ...]) -> Any:
        result = hook(*tensors)
        return None if result is None else (result,)


class _NodePreHook(TensorHook):
    def _call(self, hook: Callable[..., Any], tensors: tuple[Any, ...]) -> Any:
        return hook(tensors)


class _NodePostHook(TensorHook):
    """It is given the gradients of the node's inputs, and then those of its outputs."""

    inputs = 0

    def _run(self, *tensors: Any) -> Sequence[Any]:
        grads = tensors[: self.inputs]
        for hook in list(self.values()):
            grads = hook(grads, tensors[self.inputs :]) or grads
        return grads


def attach(add: Callable[..., None], owner: Any, kind: type[TensorHook], hook: Any, after: bool) -> RemovableHandle:
    table = kind()
    if isinstance(table, _NodePostHook):
        table.inputs = len(owner.next_functions)
    add(owner, table, after)
    return table.add(hook)


class Node(_torch.NodeHandle):
    __slots__ = ()
    next_functions = property(_torch.next_functions)

    def __hash__(self) -> int:
        return _torch.node_key(self)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Node) and _torch.node_key(self) == _torch.node_key(other)

    def __repr__(self) -> str:
        return f"<{type(self).__name__} object at {0x7F0000000000 + 64 * _torch.node_key(self):#x}>"

    def __getattr__(self, name: str) -> Any:
        leaf, context = _torch.node_leaf(self), _torch.node_context(self)
        if name == "variable" and leaf is not None:
            return leaf
        if context is not None:
            return getattr(context, name)
        saved = _torch.node_saved(self, name.removeprefix("_saved_")) if name.startswith("_saved_") else ()
        if not saved:
            raise AttributeError(f"'{type(self).__name__}' object has no attribute '{name}'")
        return saved[0] if len(saved) == 1 else saved

    def name(self) -> str:
        name = type(self).__name__
        return f"torch::autograd::{name}" if name in ("AccumulateGrad", "CopySlices", "CopyBackwards") else name

    def register_hook(self, hook: Callable[..., Any]) -> RemovableHandle:
        return attach(_torch.add_node_hook, self, _NodePostHook, hook, True)

    def register_prehook(self, hook: Callable[..., Any]) -> RemovableHandle:
        return attach(_torch.add_node_hook, self, _NodePreHook, hook, False)


class _Packed:
    """What a node holds in place of a saved tensor."""

    def __init__(self, packed: Any, unpack: Callable[[Any], Tensor]) -> None:
        self.packed, self.unpack = packed, unpack

    def _run(self) -> tuple[Tensor]:
        return (self.unpack(self.packed),)


class saved_tensors_hooks:
    def __init__(self, pack_hook: Callable[[Tensor], Any], unpack_hook: Callable[[Any], Tensor]) -> None:
        self.pack_hook, self.unpack_hook = pack_hook, unpack_hook

    def __enter__(self) -> None:
        pack, unpack = self.pack_hook, self.unpack_hook
        _torch.push_packer(lambda tensor: _Packed(pack(tensor), unpack))

    def __exit__(self, *error: object) -> None:
        _torch.pop_packer()


class save_on_cpu(saved_tensors_hooks):
    def __init__(self, pin_memory: bool = False, device_type: str = "cuda") -> None:
        super().__init__(lambda tensor: (tensor.device, tensor.cpu()), lambda packed: packed[1].to(packed[0]))
