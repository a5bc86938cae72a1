"""Events, which read the virtual clock. Other streams than the default have their own pools, and are not modelled."""

from __future__ import annotations

import time

from torch._support import lazy

__getattr__ = lazy(globals(), {})


class Event:
    def __init__(self, enable_timing: bool = False, blocking: bool = False, interprocess: bool = False) -> None:
        self.enable_timing = enable_timing
        self._recorded: int | None = None

    def record(self, stream: None = None) -> None:
        self._recorded = time.monotonic_ns()

    def query(self) -> bool:
        return True

    def synchronize(self) -> None:
        pass

    def wait(self, stream: None = None) -> None:
        pass

    def elapsed_time(self, end_event: Event) -> float:
        """In milliseconds."""
        if not (self.enable_timing and end_event.enable_timing):
            raise ValueError("Both events must be created with argument 'enable_timing=True'.")
        if self._recorded is None or end_event._recorded is None:
            raise ValueError("Both events must be recorded before calculating elapsed time.")
        return (end_event._recorded - self._recorded) / 1e6
