"""Models and weights by their addresses. Nothing is downloaded, so weights stay random."""

from __future__ import annotations

import re

import _library

import torch
from torch._inert import nothing
from torch._support import lazy, unsupported

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

__getattr__ = lazy(globals(), {})

HASH_REGEX = re.compile(r"-([a-f0-9]*)\.")
set_dir = nothing


def urlparse(url: str) -> Any:
    from urllib.parse import urlparse

    return urlparse(url)


def _get_torch_home() -> str:
    return "torch_home"


def get_dir() -> str:
    return f"{_get_torch_home()}/hub"


def download_url_to_file(url: str, dst: str, hash_prefix: str | None = None, progress: bool = True) -> None:
    _library.note("torch.hub.download_url_to_file", "it downloads nothing")


def _weights_for(name: str, map_location: Any = None) -> Any:
    from _made_up.checkpoint import Loaded

    _library.note(name, "its weights are random, not pretrained", True)
    return Loaded(name, torch.device(map_location if isinstance(map_location, str | torch.device) else "cpu"), False)


def load_state_dict_from_url(url: str, model_dir: Any = None, map_location: Any = None, *args: Any, **options: Any) -> Any:
    return _weights_for(url.rpartition("/")[2], map_location)


def load(repo_or_dir: str, model: str, *args: Any, **options: Any) -> Any:
    """Only from the repositories whose packages memgrad has."""
    for name in ("source", "trust_repo", "force_reload", "verbose", "skip_validation"):
        options.pop(name, None)
    repository = repo_or_dir.partition(":")[0]
    if repository == "pytorch/vision":
        from torchvision import models

        return models.get_model(model, **options)
    if repository.endswith("/pytorch-image-models"):
        return __import__("timm").create_model(model, *args, **options)
    unsupported(f"Downloading the code of {repo_or_dir!r} with torch.hub.load")
