"""Python's `multiprocessing`, and a `spawn` that runs its first process as the script's own."""

from __future__ import annotations

import _library

from torch._inert import nothing

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

set_sharing_strategy = set_start_method = freeze_support = nothing


def __getattr__(name: str) -> Any:
    if name.startswith("_"):
        raise AttributeError(f"module '{__name__}' has no attribute '{name}'")
    return getattr(__import__("multiprocessing"), name)


def get_sharing_strategy() -> str:
    return "file_descriptor"


class ProcessContext:
    def join(self, timeout: float | None = None, grace_period: float | None = None) -> bool:
        return True


def spawn(
    fn: Callable[..., Any],
    args: tuple[Any, ...] = (),
    nprocs: int = 1,
    join: bool = True,
    daemon: bool = False,
    start_method: str = "spawn",
) -> ProcessContext | None:
    description = "its one process is the script's own" if nprocs == 1 else f"only the first of its {nprocs} processes runs"
    _library.note("torch.multiprocessing.spawn", description)
    fn(0, *args)
    return None if join else ProcessContext()


start_processes = spawn
