"""A number that a shapes-only pass did not compute. It prints as `?`, and so does all that comes of it.

To branch on one, or to use it as a size, is to guess: the run is provisional from there on.
"""

from __future__ import annotations

import math

import _torch

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any


def _guess(answer: Any) -> Callable[..., Any]:
    def method(*operands: Any) -> Any:
        if any(isinstance(operand, _torch.TensorHandle) for operand in operands):
            return NotImplemented
        _torch.make_provisional()
        return answer

    return method


def _spread(self: Unknown, other: Any = 0, *rest: Any) -> Any:
    return self if isinstance(other, int | float | None) else NotImplemented


class Unknown(float):
    __slots__ = ()

    def __new__(cls) -> Any:
        return float.__new__(cls, "nan")

    def __repr__(self) -> str:
        return "?"

    def __format__(self, spec: str) -> str:
        return "?"

    def __hash__(self) -> int:
        return self.__index__()

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return Unknown, ()

    __lt__ = __le__ = __gt__ = __ge__ = __eq__ = _guess(False)
    __ne__ = __bool__ = _guess(True)
    __index__ = __int__ = _guess(0)


for _name in ("add", "sub", "mul", "truediv", "floordiv", "mod", "pow"):
    setattr(Unknown, f"__{_name}__", _spread)
    setattr(Unknown, f"__r{_name}__", _spread)
for _name in ("neg", "pos", "abs", "round", "floor", "ceil", "trunc"):
    setattr(Unknown, f"__{_name}__", _spread)


def _is_unknown(value: Any) -> bool:
    return isinstance(value, Unknown) or (isinstance(value, _torch.TensorHandle) and not _torch.is_known(value))


def _passing(function: Callable[..., Any], outcome: Callable[[], Any]) -> Callable[..., Any]:
    def passes_unknowns(*args: Any, **kwargs: Any) -> Any:
        return outcome() if any(map(_is_unknown, args)) else function(*args, **kwargs)

    return passes_unknowns


def install() -> type:
    """Called for a pass's first unknown number. `math` would take it for a NaN, and say so."""
    for name in ("exp", "log", "log2", "log10", "log1p", "sqrt", "pow", "fabs", "sin", "cos", "tanh", "hypot"):
        setattr(math, name, _passing(getattr(math, name), Unknown))
    for name, answer in (("isnan", False), ("isinf", False), ("isfinite", True), ("isclose", False)):
        setattr(math, name, _passing(getattr(math, name), _guess(answer)))
    return Unknown


def percent(text: str, values: list[Any], unknown: list[bool]) -> str:
    """`text % values`, with `?` for those that are unknown."""
    import re

    flags = iter(unknown)

    def mask(field: re.Match[str]) -> str:
        for _ in range(field[0].count("*")):
            next(flags, False)
        return f"{field[1]}s" if field[0] != "%%" and next(flags, False) else field[0]

    pattern = r"(%[-#0 +]*[\d*]*)(?:\.[\d*]+)?[a-zA-Z%]"
    return re.sub(pattern, mask, text) % tuple("?" if hidden else value for value, hidden in zip(values, unknown, strict=True))
