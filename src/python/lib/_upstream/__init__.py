"""What is done around the files of packages that run as they were published. Each has a module here, with its `hooks`.

Every pass imports them afresh, so their long lists of imports are put off. Models register themselves as their files are
imported, so a look-up by name first imports the file that has it. Downloads are replaced.
"""

from __future__ import annotations

from _upstream import _deferred

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from types import ModuleType
    from typing import Any


class Hooks:
    def __init__(self, long_lists: str, adapters: dict[str, Callable[[Any], None]]) -> None:
        self.long_lists, self.adapters = long_lists.split(), adapters

    def before(self, module: ModuleType, source: bytes) -> bytes:
        """The source to run."""
        return _deferred.defer(module, source.decode()).encode() if module.__name__ in self.long_lists else source

    def after(self, module: ModuleType) -> None:
        if adapt := self.adapters.get(module.__name__):
            adapt(module)


def precede(module: Any, names: str, action: Callable[..., None]) -> None:
    from functools import wraps

    def preceded(function: Callable[..., Any]) -> Callable[..., Any]:
        @wraps(function)
        def call(*args: Any, **kwargs: Any) -> Any:
            action(*args, **kwargs)
            return function(*args, **kwargs)

        return call

    vars(module).update({name: preceded(vars(module)[name]) for name in names.split() if name in vars(module)})


def pretrained(name: str) -> Any:
    from torch import hub

    return hub._weights_for(name)
