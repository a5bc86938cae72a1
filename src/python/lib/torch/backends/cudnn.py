"""cuDNN's switches. They choose algorithms, and so scratch memory: a peak that includes any is called an estimate."""

from __future__ import annotations

from torch._support import lazy

__getattr__ = lazy(globals(), {})

enabled = True
benchmark = False
deterministic = False
allow_tf32 = True


def is_available() -> bool:
    return True


def version() -> int:
    return 91900


class flags:
    def __init__(
        self, enabled: bool = False, benchmark: bool = False, *, deterministic: bool = False, allow_tf32: bool = True
    ) -> None:
        self.other = {
            "enabled": enabled,
            "benchmark": benchmark,
            "deterministic": deterministic,
            "allow_tf32": allow_tf32,
        }

    def __enter__(self, *error: object) -> None:
        switches = globals()
        for name, value in self.other.items():
            self.other[name], switches[name] = switches[name], value

    __exit__ = __enter__
