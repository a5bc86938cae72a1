"""A stand-in for matplotlib. It draws nothing and keeps nothing."""

from __future__ import annotations

import _library
from _stand_in import add_module, ignore, submodules

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_library.note("matplotlib", "it draws nothing")

__getattr__ = submodules(__name__, "pyplot")
rcParams: dict[str, Any] = {}
use = rc = ignore
style = add_module("matplotlib.style", use=ignore)


def _artist(name: str) -> Any:
    return getattr(__getattr__("pyplot").cm, name)


# Colour maps, tick formats, layouts and animations only change how a figure looks.
for _name in ("animation", "cm", "colors", "gridspec", "patches", "ticker"):
    globals()[_name] = add_module(f"matplotlib.{_name}")
    globals()[_name].__getattr__ = _artist
