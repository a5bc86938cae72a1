"""Modules that hold other modules, or parameters, by position or by name."""

from __future__ import annotations

from torch import Tensor
from torch.nn.modules.module import Module
from torch.nn.parameter import Parameter

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator
    from typing import Any, Self


class _ModuleSequence(Module):
    def _key(self, index: int) -> str:
        if not -len(self) <= index < len(self):
            raise IndexError(f"index {index} is out of range")
        return list(self._modules)[index]

    def _renumber(self, modules: list[Module]) -> None:
        self._modules = {str(i): module for i, module in enumerate(modules)}

    def __len__(self) -> int:
        return len(self._modules)

    def __iter__(self) -> Iterator[Module]:
        return iter(self._modules.values())

    def __setitem__(self, index: int, module: Module) -> None:
        setattr(self, self._key(index), module)

    def __delitem__(self, index: int | slice) -> None:
        modules = list(self)
        del modules[index]
        self._renumber(modules)

    def __iadd__(self, modules: Iterable[Module]) -> Self:
        return self.extend(modules)

    def __add__(self, modules: Iterable[Module]) -> Any:
        return (Sequential() if isinstance(self, Sequential) else ModuleList()).extend([*self, *modules])

    def append(self, module: Module) -> Self:
        self.add_module(str(len(self)), module)
        return self

    def extend(self, modules: Iterable[Module]) -> Self:
        for module in modules:
            self.append(module)
        return self

    def insert(self, index: int, module: Module) -> Self:
        modules = list(self)
        modules.insert(index, module)
        self._renumber(modules)
        return self

    def pop(self, key: int | slice) -> Any:
        removed = self[key]
        del self[key]
        return removed

    def __getitem__(self, index: int | slice) -> Any:
        if not isinstance(index, slice):
            return self._modules[self._key(index)]
        if isinstance(self, Sequential):
            return type(self)(dict(list(self._modules.items())[index]))
        return ModuleList(list(self)[index])


class Sequential(_ModuleSequence):
    def __init__(self, *args: Any) -> None:
        super().__init__()
        if len(args) == 1 and isinstance(args[0], dict):
            for name, module in args[0].items():
                self.add_module(name, module)
        else:
            self.extend(args)

    def __mul__(self, count: int) -> Sequential:
        return Sequential(*list(self) * count)

    __rmul__ = __mul__

    def forward(self, input: Any) -> Any:
        for module in self._modules.values():
            input = module(input)
        return input


class ModuleList(_ModuleSequence):
    def __init__(self, modules: Iterable[Module] | None = None) -> None:
        super().__init__()
        if modules is not None:
            self.extend(modules)

    def _child_lines(self) -> list[str]:
        """Neighbours that print alike fold into one entry."""
        texts, lines, first = [repr(module) for module in self], [], 0
        for last, text in enumerate(texts):
            if texts[last + 1 : last + 2] != [text]:
                lines.append(f"({last}): {text}" if first == last else f"({first}-{last}): {last - first + 1} x {text}")
                first = last + 1
        return lines


class _ByName(Module):
    """The dict interface, over the table that `_entries` returns."""

    def __init__(self, entries: Any = None) -> None:
        super().__init__()
        if entries is not None:
            self.update(entries)

    def _entries(self) -> dict[str, Any]:
        return self._modules

    def __getitem__(self, key: str) -> Any:
        return self._entries()[key]

    def __setitem__(self, key: str, value: Any) -> None:
        self.add_module(key, value)

    def __delitem__(self, key: str) -> None:
        del self._entries()[key]

    def __len__(self) -> int:
        return len(self._entries())

    def __iter__(self) -> Iterator[str]:
        return iter(self._entries())

    def __contains__(self, key: str) -> bool:
        return key in self._entries()

    def keys(self) -> Iterable[str]:
        return self._entries().keys()

    def values(self) -> Iterable[Any]:
        return self._entries().values()

    def items(self) -> Iterable[tuple[str, Any]]:
        return self._entries().items()

    def pop(self, key: str) -> Any:
        return self._entries().pop(key)

    def clear(self) -> None:
        self._entries().clear()

    def update(self, entries: Any) -> None:
        for key, value in entries.items() if hasattr(entries, "items") else entries:
            self[key] = value


class ModuleDict(_ByName):
    def __init__(self, modules: Any = None) -> None:
        super().__init__(modules)


def _as_parameter(value: Any) -> Any:
    return Parameter(value) if isinstance(value, Tensor) and not isinstance(value, Parameter) else value


def _describe(parameter: Tensor, kind: str, on_device: str) -> str:
    place = on_device.format(parameter.device) if parameter.is_cuda else ""
    return f"Parameter containing: [{kind} of size {'x'.join(map(str, parameter.shape))}{place}]"


class ParameterDict(_ByName):
    def __init__(self, parameters: Any = None) -> None:
        super().__init__(parameters)

    def _entries(self) -> dict[str, Any]:
        return self._parameters

    def __setitem__(self, key: str, value: Any) -> None:
        self.register_parameter(key, _as_parameter(value))

    def get(self, key: str, default: Any = None) -> Any:
        return self._parameters.get(key, default)

    def update(self, entries: Any) -> None:
        super().update(sorted(entries.items()) if type(entries) is dict else entries)  # PyTorch sorts a plain dict.

    def extra_repr(self) -> str:
        return "\n".join(f"  ({key}): {_describe(p, p.type(), ' ({})')}" for key, p in self.items())


class ParameterList(Module):
    def __init__(self, values: Iterable[Any] | None = None) -> None:
        self._configure(_size=0)
        if values is not None:
            self.extend(values)

    def _key(self, index: int) -> str:
        if not -len(self) <= index < len(self):
            raise IndexError(f"index {index} is out of range")
        return str(int(index) % len(self))

    def __len__(self) -> int:
        return self._size

    def __iter__(self) -> Iterator[Any]:
        return (self[i] for i in range(len(self)))

    def __getitem__(self, index: int | slice) -> Any:
        return type(self)(list(self)[index]) if isinstance(index, slice) else getattr(self, self._key(index))

    def __setitem__(self, index: int, value: Any) -> None:
        setattr(self, self._key(index), _as_parameter(value))

    def append(self, value: Any) -> Self:
        self.__dict__["_size"] += 1
        self[-1] = value
        return self

    def extend(self, values: Iterable[Any]) -> Self:
        for value in values:
            self.append(value)
        return self

    __iadd__ = extend

    def extra_repr(self) -> str:
        return "\n".join(f"  ({key}): {_describe(p, str(p.dtype), ' ({})')}" for key, p in self._parameters.items())
