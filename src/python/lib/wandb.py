"""A stand-in for Weights & Biases. The real one turns what it is given into text at once, so it keeps no tensor."""

from __future__ import annotations

import sys

import _library
from _stand_in import ignore, missing

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Self

_library.note("wandb", "it logs nothing")


class Config(dict):
    def __getattr__(self, name: str) -> Any:
        if name not in self:
            raise AttributeError(f"<class 'wandb.sdk.wandb_config.Config'> object has no attribute '{name}'")
        return self[name]

    def __setattr__(self, name: str, value: Any) -> None:
        self[name] = value

    def update(self, values: Any, allow_val_change: Any = None) -> None:  # type: ignore[override]
        super().update(values if hasattr(values, "keys") else vars(values))


class _Record:
    """An image, a histogram or a bundle of files."""

    __init__ = add = add_file = add_dir = ignore


class Table:
    """Unlike the log, a table keeps its cells."""

    def __init__(self, columns: Any = None, data: Any = None) -> None:
        self.columns, self.data = columns, [list(row) for row in data or ()]

    def add_data(self, *data: Any) -> None:
        self.data.append(list(data))


class Run:
    id = name = "stand-in"
    dir, url, resumed = ".", None, False
    log = finish = save = unwatch = log_artifact = log_code = log_model = define_metric = alert = staticmethod(ignore)

    def __init__(self) -> None:
        self.config, self.summary = Config(), Config()

    def __getattr__(self, name: str) -> Any:
        missing("wandb", name)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        pass

    def watch(self, *args: Any, **kwargs: Any) -> None:
        _library.note("wandb.watch", "it adds no hooks, and so none of their temporaries", True)


def init(*args: Any, config: Any = None, **options: Any) -> Run:
    started = Run()
    started.config.update(config or {})
    vars(sys.modules[__name__]).update(run=started, config=started.config, summary=started.summary)
    return started


def __getattr__(name: str) -> Any:
    return getattr(run or Run(), name)


run: Run | None = None
config = Config()
login = ignore
Image = Histogram = Artifact = Settings = Video = Audio = _Record
