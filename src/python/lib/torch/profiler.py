"""The profilers and their markers, which record nothing."""

from __future__ import annotations

import _library

from torch._inert import Block, nothing
from torch._support import lazy

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

__getattr__ = lazy(globals(), {})

ProfilerActivity = type("ProfilerActivity", (), {"CPU": 0, "XPU": 1, "CUDA": 2})
record_function = emit_nvtx = Block
schedule = tensorboard_trace_handler = nothing


class _Events(list):
    self_cpu_time_total = 0

    def table(self, *args: Any, **options: Any) -> str:
        return "(memgrad does not record profiles)"

    __str__ = table


class profile(Block):
    start = stop = export_chrome_trace = export_stacks = export_memory_timeline = add_metadata = nothing

    def __init__(self, *args: Any, **options: Any) -> None:
        _library.note("torch.profiler", "it records nothing")
        self.step_num = 0

    def step(self) -> None:
        self.step_num += 1

    def events(self, *args: Any, **options: Any) -> _Events:
        return _Events()

    key_averages = events
    table = _Events.table


def supported_activities() -> set[int]:
    return {0, 2}
