"""The base class of layers and models."""

from __future__ import annotations

import _torch

import torch
from torch import Tensor
from torch.nn.parameter import Parameter, is_lazy
from torch.utils.hooks import Hooks, RemovableHandle

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator, Mapping
    from typing import Any, Self

_global_forward_pre_hooks = Hooks()
_global_forward_hooks = Hooks()
outermost_watchers: list[Callable[..., None]] = []  # Told of each call that is inside no other module's.


def register_module_forward_pre_hook(hook: Callable[..., Any]) -> RemovableHandle:
    Module._hooked = True
    return _global_forward_pre_hooks.add(hook)


def register_module_forward_hook(hook: Callable[..., Any]) -> RemovableHandle:
    Module._hooked = True
    return _global_forward_hooks.add(hook)


def _type_name(value: object) -> str:
    kind = type(value)
    if isinstance(value, Tensor):
        return "torch.nn.parameter.Parameter" if kind is Parameter else value.type()
    return kind.__name__ if kind.__module__ == "builtins" else f"{kind.__module__}.{kind.__qualname__}"


def _converted(parameter: Parameter, fn: Callable[[Tensor], Tensor]) -> Parameter:
    """The same parameter with new contents. Only to or from the meta device is it another, which ends any tie."""
    grad, data = parameter.grad, fn(parameter)
    if data.is_meta != parameter.is_meta:
        parameter = Parameter(data, parameter.requires_grad)
        parameter.grad = None if grad is None else fn(grad)
    else:
        parameter.data = data
        if grad is not None:
            grad.data = fn(grad)
    return parameter


class Module:
    training: bool
    _parameters: dict[str, Any]
    _buffers: dict[str, Any]
    _modules: dict[str, Any]
    _hooked = False  # Set by the first hook, so that a plain call tests one flag.
    _shown = ""  # The attributes that the repr lists; those ending in = are written with their names.

    def __init__(self) -> None:
        self.__dict__.update(
            training=True,
            _parameters={},
            _buffers={},
            _non_persistent_buffers_set=set(),
            _modules={},
            _forward_pre_hooks=Hooks(),
            _forward_hooks=Hooks(),
            _backward_pre_hooks=Hooks(),
            _backward_hooks=Hooks(),
        )

    def _configure(self, **settings: Any) -> None:
        """Initialises a built-in layer. Its settings are plain values, which need none of `__setattr__`'s checks."""
        Module.__init__(self)
        self.__dict__.update(settings)

    def _create(self, name: str, shape: Any, device: Any, dtype: Any, wanted: bool = True) -> None:
        self._parameters[name] = Parameter(torch.empty(shape, device=device, dtype=dtype)) if wanted else None

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        outer = _torch.swap_module(id(self))
        try:
            if not outer:
                for watcher in outermost_watchers:
                    watcher(self, args, kwargs)
            if self._hooked:
                from torch.nn.modules._hooked import call

                return call(self, args, kwargs)
            return self.forward(*args, **kwargs)
        finally:
            _torch.swap_module(outer)

    def _no_forward(self, *args: Any, **kwargs: Any) -> Any:
        raise NotImplementedError(f'Module [{type(self).__name__}] is missing the required "forward" function')

    forward: Callable[..., Any] = _no_forward

    # Attributes

    def __getattr__(self, name: str) -> Any:
        own = self.__dict__
        if "_modules" in own:
            if name in own["_parameters"]:
                return own["_parameters"][name]
            if name in own["_modules"]:
                return own["_modules"][name]
            if name in own["_buffers"]:
                return own["_buffers"][name]
        if name == "__qualname__":  # Or else RustPython takes the whole model's repr at every `model(**batch)`.
            return type(self).__name__
        raise AttributeError(f"'{type(self).__name__}' object has no attribute '{name}'")

    def __setattr__(self, name: str, value: Any) -> None:
        own = self.__dict__
        if "_modules" not in own:
            if isinstance(value, (Parameter, Module)):
                kind = "module" if isinstance(value, Module) else "parameters"
                raise AttributeError(f"cannot assign {kind} before Module.__init__() call")
            object.__setattr__(self, name, value)
        elif isinstance(value, Parameter):
            self._forget(name, own, self._buffers, self._modules)
            self.register_parameter(name, value)
        elif name in self._parameters:
            if value is not None:
                raise TypeError(
                    f"cannot assign '{_type_name(value)}' as parameter '{name}' (torch.nn.Parameter or None expected)"
                )
            self._parameters[name] = None
        elif isinstance(value, Module):
            self._forget(name, own, self._buffers)
            self._modules[name] = value
        elif name in self._modules:
            if value is not None:
                raise TypeError(
                    f"cannot assign '{_type_name(value)}' as child module '{name}' (torch.nn.Module or None expected)"
                )
            self._modules[name] = None
        elif isinstance(value, Tensor) and getattr(value, "_is_buffer", False):
            own.pop(name, None)
            self.register_buffer(name, value, value.persistent)
        elif name in self._buffers:
            if value is not None and not isinstance(value, Tensor):
                raise TypeError(
                    f"cannot assign '{_type_name(value)}' as buffer '{name}' (torch.nn.Buffer, "
                    "torch.Tensor or None expected)"
                )
            self._set_buffer(name, value)
        else:
            object.__setattr__(self, name, value)

    def __delattr__(self, name: str) -> None:
        if name in self._parameters or name in self._buffers or name in self._modules:
            self._forget(name, self._parameters, self._buffers, self._modules)
        else:
            object.__delattr__(self, name)

    def __dir__(self) -> list[str]:
        names = {*dir(type(self)), *self.__dict__, *self._parameters, *self._buffers, *self._modules}
        return sorted(name for name in names if not name[0].isdigit())

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        for name, buffer in self._buffers.items():
            self._set_buffer(name, buffer)

    def _forget(self, name: str, *tables: dict[str, Any]) -> None:
        for table in tables:
            table.pop(name, None)
        self._non_persistent_buffers_set.discard(name)

    def _check_name(self, kind: str, name: str, table: str) -> None:
        if table not in self.__dict__:
            raise AttributeError(f"cannot assign {kind} before Module.__init__() call")
        if not isinstance(name, str):
            raise TypeError(f"{kind} name should be a string. Got {_type_name(name)}")
        if "." in name:
            raise KeyError(f'{kind} name can\'t contain "."')
        if not name:
            raise KeyError(f'{kind} name can\'t be empty string ""')
        if name not in self.__dict__[table] and hasattr(self, name):
            raise KeyError(f"attribute '{name}' already exists")

    def _set_buffer(self, name: str, tensor: Tensor | None) -> None:
        if tensor is not None:
            _torch.mark_parameter(tensor)
        self._buffers[name] = tensor

    def register_parameter(self, name: str, param: Parameter | None) -> None:
        self._check_name("parameter", name, "_parameters")
        if param is not None and not isinstance(param, Parameter):
            raise TypeError(
                f"cannot assign '{_type_name(param)}' object to parameter '{name}' (torch.nn.Parameter or None "
                "required)"
            )
        self._parameters[name] = param

    def register_buffer(self, name: str, tensor: Tensor | None, persistent: bool = True) -> None:
        self._check_name("buffer", name, "_buffers")
        if tensor is not None and not isinstance(tensor, Tensor):
            raise TypeError(
                f"cannot assign '{_type_name(tensor)}' object to buffer '{name}' (torch Tensor or None required)"
            )
        self._set_buffer(name, tensor)
        if persistent:
            self._non_persistent_buffers_set.discard(name)
        else:
            self._non_persistent_buffers_set.add(name)

    def add_module(self, name: str, module: Module | None) -> None:
        if module is not None and not isinstance(module, Module):
            raise TypeError(f"{_type_name(module)} is not a Module subclass")
        self._check_name("module", name, "_modules")
        self._modules[name] = module

    register_module = add_module

    # The tree

    def named_modules(
        self, memo: set[Module] | None = None, prefix: str = "", remove_duplicate: bool = True
    ) -> Iterator[tuple[str, Module]]:
        seen = set() if memo is None else memo
        # A generator for each module would pass every item up through all the levels above it.
        levels = [("", iter([(prefix, self)]))]
        while levels:
            above, children = levels[-1]
            for name, module in children:
                if module is None or module in seen:
                    continue
                path = f"{above}.{name}" if above else name
                if module is not self and type(module).named_modules is not Module.named_modules:
                    yield from module.named_modules(seen, path, remove_duplicate)
                    continue
                if remove_duplicate:
                    seen.add(module)
                yield path, module
                if own := module._modules:
                    levels.append((path, iter(own.items())))
                    break
            else:
                levels.pop()

    def _members(self, table: str, prefix: str, recurse: bool, unique: bool) -> Iterator[tuple[str, Any]]:
        seen = set()
        for path, module in self.named_modules(None, prefix, unique) if recurse else [(prefix, self)]:
            for name, member in module.__dict__[table].items():
                if member is not None and id(member) not in seen:
                    if unique:
                        seen.add(id(member))
                    yield f"{path}.{name}" if path else name, member

    def named_parameters(
        self, prefix: str = "", recurse: bool = True, remove_duplicate: bool = True
    ) -> Iterator[tuple[str, Parameter]]:
        return self._members("_parameters", prefix, recurse, remove_duplicate)

    def named_buffers(
        self, prefix: str = "", recurse: bool = True, remove_duplicate: bool = True
    ) -> Iterator[tuple[str, Tensor]]:
        return self._members("_buffers", prefix, recurse, remove_duplicate)

    def named_children(self) -> Iterator[tuple[str, Module]]:
        return self._members("_modules", "", False, True)

    def parameters(self, recurse: bool = True) -> Iterator[Parameter]:
        for _, parameter in self.named_parameters(recurse=recurse):
            yield parameter

    def buffers(self, recurse: bool = True) -> Iterator[Tensor]:
        for _, buffer in self.named_buffers(recurse=recurse):
            yield buffer

    def children(self) -> Iterator[Module]:
        return (child for _, child in self.named_children())

    def modules(self, remove_duplicate: bool = True) -> Iterator[Module]:
        return (module for _, module in self.named_modules(remove_duplicate=remove_duplicate))

    def get_submodule(self, target: str) -> Module:
        module = self
        for name in target.split(".") if target else ():
            if module._modules.get(name) is None:
                raise AttributeError(f"{module._get_name()} has no attribute `{name}`")
            module = module._modules[name]
        return module

    def set_submodule(self, target: str, module: Module, strict: bool = False) -> None:
        if strict:
            self.get_submodule(target)
        path, _, name = target.rpartition(".")
        setattr(self.get_submodule(path), name, module)

    def get_parameter(self, target: str) -> Parameter:
        path, _, name = target.rpartition(".")
        return getattr(self.get_submodule(path), name)

    get_buffer = get_parameter

    def apply(self, fn: Callable[[Module], Any]) -> Self:
        for child in self.children():
            child.apply(fn)
        fn(self)
        return self

    # Modes and gradients

    def train(self, mode: bool = True) -> Self:
        if not isinstance(mode, bool):
            raise ValueError("training mode is expected to be boolean")
        self.__dict__["training"] = mode
        for child in self._modules.values():
            if child is not None:
                child.train(mode)
        return self

    def eval(self) -> Self:
        return self.train(False)

    def requires_grad_(self, requires_grad: bool = True) -> Self:
        for parameter in self.parameters():
            parameter.requires_grad_(requires_grad)
        return self

    def zero_grad(self, set_to_none: bool = True) -> None:
        for parameter in self.parameters():
            if set_to_none:
                parameter.grad = None
            elif parameter.grad is not None:
                parameter.grad.detach_().zero_()

    def compile(self, *args: Any, **kwargs: Any) -> None:
        if not kwargs.get("disable"):
            torch.compiler._note_eager("torch.compile")

    # Devices and dtypes

    def _apply(self, fn: Callable[[Tensor], Tensor], recurse: bool = True) -> Self:
        """Converts one tensor at a time: children, then each parameter and its gradient, then buffers."""
        for child in self.children() if recurse else ():
            child._apply(fn)
        if self._parameters:
            with torch.no_grad():
                for name, parameter in self._parameters.items():
                    if parameter is not None:
                        self._parameters[name] = _converted(parameter, fn)
        for name, buffer in self._buffers.items():
            if buffer is not None:
                self._set_buffer(name, buffer._moved(fn(buffer)) if is_lazy(buffer) else fn(buffer))
        return self

    def to(
        self, *args: Any, device: Any = None, dtype: Any = None, non_blocking: bool = False, memory_format: Any = None
    ) -> Self:
        for arg in args:
            if isinstance(arg, Tensor):
                device, dtype = arg.device, arg.dtype
            elif isinstance(arg, torch.dtype):
                dtype = arg
            elif arg is not None and not isinstance(arg, bool):
                device = torch.device(arg)
        if dtype is not None and not (dtype.is_floating_point or dtype.is_complex):
            raise TypeError(
                f"nn.Module.to only accepts floating point or complex dtypes, but got desired dtype={dtype}"
            )

        def convert(tensor: Tensor) -> Tensor:
            layout = {"memory_format": memory_format} if memory_format is not None and tensor.dim() in (4, 5) else {}
            kind = dtype if dtype is not None and (tensor.is_floating_point() or tensor.is_complex()) else tensor.dtype
            return tensor.to(tensor.device if device is None else device, kind, **layout)

        return self._apply(convert)

    def to_empty(self, *, device: Any, recurse: bool = True) -> Self:
        return self._apply(lambda tensor: torch.empty_like(tensor, device=device), recurse)

    def cuda(self, device: Any = None) -> Self:
        return self._apply(lambda tensor: tensor.cuda(device))

    def cpu(self) -> Self:
        return self._apply(lambda tensor: tensor.cpu())

    def type(self, dst_type: Any) -> Self:
        return self._apply(lambda tensor: tensor.type(dst_type))

    def _cast_floats(self, dtype: Any) -> Self:
        return self._apply(lambda tensor: tensor.to(dtype) if tensor.is_floating_point() else tensor)

    def float(self) -> Self:
        return self._cast_floats(torch.float32)

    def double(self) -> Self:
        return self._cast_floats(torch.float64)

    def half(self) -> Self:
        return self._cast_floats(torch.float16)

    def bfloat16(self) -> Self:
        return self._cast_floats(torch.bfloat16)

    # Hooks

    def _add_hook(self, table: str, hook: Callable[..., Any], prepend: bool, **flags: bool) -> RemovableHandle:
        own = self.__dict__
        if not isinstance(own[table], Hooks):  # Scripts remove all hooks by assigning an empty dict.
            own[table] = Hooks(own[table])
        handle = own[table].add(hook, prepend)
        own["_hooked"] = True
        own.setdefault("_hook_flags", set()).update((handle.id, flag) for flag, on in flags.items() if on)
        return handle

    def register_forward_pre_hook(
        self, hook: Callable[..., Any], *, prepend: bool = False, with_kwargs: bool = False
    ) -> RemovableHandle:
        return self._add_hook("_forward_pre_hooks", hook, prepend, kwargs=with_kwargs)

    def register_forward_hook(
        self, hook: Callable[..., Any], *, prepend: bool = False, with_kwargs: bool = False, always_call: bool = False
    ) -> RemovableHandle:
        return self._add_hook("_forward_hooks", hook, prepend, kwargs=with_kwargs, always=always_call)

    def register_full_backward_pre_hook(self, hook: Callable[..., Any], prepend: bool = False) -> RemovableHandle:
        return self._add_hook("_backward_pre_hooks", hook, prepend)

    def register_full_backward_hook(self, hook: Callable[..., Any], prepend: bool = False) -> RemovableHandle:
        return self._add_hook("_backward_hooks", hook, prepend)

    def register_backward_hook(self, hook: Callable[..., Any]) -> RemovableHandle:
        return self._add_hook("_backward_hooks", hook, False, last_node=True)

    # State

    def state_dict(self, *, destination: Any = None, prefix: str = "", keep_vars: bool = False) -> Any:
        from torch.nn.modules._state import collect

        return collect(self, destination, prefix, keep_vars)

    def load_state_dict(self, state_dict: Mapping[str, Any], strict: bool = True, assign: bool = False) -> Any:
        from torch.nn.modules._state import restore

        return restore(self, state_dict, strict, assign)

    def _load_from_state_dict(self, *args: Any) -> None:
        from torch.nn.modules._state import restore_own

        restore_own(self, *args)

    # Printing

    def _get_name(self) -> str:
        return type(self).__name__

    def extra_repr(self) -> str:
        return ", ".join(
            f"{word}{getattr(self, word[:-1])}" if word[-1] == "=" else str(getattr(self, word))
            for word in self._shown.split()
        )

    def _child_lines(self) -> list[str]:
        return [f"({name}): {child!r}" for name, child in self._modules.items()]

    def __repr__(self) -> str:
        extra, children = self.extra_repr().splitlines(), self._child_lines()
        if not children and len(extra) <= 1:
            return f"{self._get_name()}({''.join(extra)})"
        body = "\n".join(extra + children).replace("\n", "\n  ")
        return f"{self._get_name()}(\n  {body}\n)"
