"""Tables of hooks, and the handles that remove from them."""

from __future__ import annotations

from _weakref import ref

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Self


class Hooks(dict):
    """Hooks by handle id, in calling order. Unlike a plain dict, it can be held weakly."""

    def add(self, hook: Any, prepend: bool = False) -> RemovableHandle:
        handle = RemovableHandle(self)
        later = dict(self) if prepend else {}
        if prepend:
            self.clear()
        self[handle.id] = hook
        self.update(later)
        return handle


class RemovableHandle:
    """Holds its table weakly, so a handle keeps neither a hook nor what the hook captured."""

    next_id = 0

    def __init__(self, hooks: Any) -> None:
        self.hooks_dict_ref = ref(hooks)
        self.id = RemovableHandle.next_id
        RemovableHandle.next_id += 1

    def remove(self) -> None:
        hooks = self.hooks_dict_ref()
        if hooks is not None:
            hooks.pop(self.id, None)

    def __getstate__(self) -> tuple[Any, int]:
        return self.hooks_dict_ref(), self.id

    def __setstate__(self, state: tuple[Any, int]) -> None:
        self.hooks_dict_ref, self.id = ref(Hooks() if state[0] is None else state[0]), state[1]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.remove()
