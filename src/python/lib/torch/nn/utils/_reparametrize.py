"""Weights that a hook works out afresh before each forward, and leaves on the module with their graph."""

from __future__ import annotations

from torch.nn.parameter import Parameter

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from torch import Tensor
    from torch.nn.modules.module import Module


class WeightHook:
    label: str
    suffixes: tuple[str, ...]

    def __init__(self, module: Module, name: str) -> None:
        if self._find(module, name) is not None:
            raise RuntimeError(f"Cannot register two {self.label} hooks on the same parameter {name}")
        self.name = name

    def __call__(self, module: Module, inputs: Any) -> None:
        setattr(module, self.name, self.weight(module, module.training))

    def weight(self, module: Module, training: bool) -> Tensor:
        raise NotImplementedError

    def parts(self, module: Module) -> list[Tensor]:
        return [getattr(module, self.name + suffix) for suffix in self.suffixes]

    @classmethod
    def _find(cls, module: Module, name: str) -> int | None:
        hooks = module._forward_pre_hooks.items()
        return next((key for key, hook in hooks if isinstance(hook, cls) and hook.name == name), None)

    @classmethod
    def remove(cls, module: Module, name: str) -> Module:
        key = cls._find(module, name)
        if key is None:
            raise ValueError(f"{cls.label} of '{name}' not found in {module}")
        weight = module._forward_pre_hooks.pop(key).weight(module, False).detach()
        for suffix in ("", *cls.suffixes):
            delattr(module, name + suffix)
        module.register_parameter(name, Parameter(weight))
        return module
