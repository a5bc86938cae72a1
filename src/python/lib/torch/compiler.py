"""`torch.compile`, which runs its model eagerly. Real fused kernels keep other tensors, so figures are an estimate."""

from __future__ import annotations

import _library
import _torch

from torch._inert import Block, Settings, marker, never, nothing
from torch._support import lazy
from torch.nn.modules.module import Module

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

__getattr__ = lazy(globals(), {})

config = Settings("torch.compiler.config")
disable = allow_in_graph = assume_constant_result = nested_compile_region = marker
is_compiling = is_dynamo_compiling = is_exporting = never
reset = cudagraph_mark_step_begin = nothing
set_stance = Block


def _note_eager(compiler: str) -> None:
    _library.note(compiler, "the code runs eagerly, so memory figures are an estimate")
    _torch.mark_estimate(compiler)


def _eagerly(compiler: str, function: Callable[..., Any]) -> Callable[..., Any]:
    """Packages compile functions as they are imported, and only one that is called bears on the figures."""
    from functools import wraps

    @wraps(function)
    def compiled(*args: Any, **kwargs: Any) -> Any:
        _note_eager(compiler)
        return function(*args, **kwargs)

    return compiled


class OptimizedModule(Module):
    """Its one child is the model, whose attributes are read and written through it."""

    __module__ = "torch._dynamo.eval_frame"

    def __init__(self, mod: Module) -> None:
        super().__init__()
        self._modules["_orig_mod"] = mod

    def forward(self, *args: Any, **kwargs: Any) -> Any:
        _note_eager("torch.compile")
        return self._orig_mod(*args, **kwargs)

    @property
    def training(self) -> bool:  # type: ignore[override]
        return self._orig_mod.training

    def __getattr__(self, name: str) -> Any:
        if "_modules" not in vars(self):
            raise AttributeError(name)
        model = self._modules["_orig_mod"]
        return model if name == "_orig_mod" else getattr(model, name)

    def __setattr__(self, name: str, value: Any) -> None:
        if name in ("_orig_mod", "forward"):
            super().__setattr__(name, value)
        else:
            setattr(self._orig_mod, name, value)

    def __delattr__(self, name: str) -> None:
        delattr(self._orig_mod, name)

    def __len__(self) -> int:
        return len(self._orig_mod)

    def __bool__(self) -> bool:
        return bool(self._orig_mod)


def compile(
    model: Any = None,
    *,
    fullgraph: bool = False,
    dynamic: bool | None = None,
    backend: Any = "inductor",
    mode: str | None = None,
    options: dict[str, Any] | None = None,
    disable: bool = False,
) -> Any:
    if model is None:
        return lambda model: compile(model, disable=disable)
    if disable or isinstance(model, type):
        return model
    return OptimizedModule(model) if isinstance(model, Module) else _eagerly("torch.compile", model)
