"""Classifiers with torchvision's layers and names, and so its memory. Their weights are always random."""

from __future__ import annotations

from _stand_in import missing

from torchvision.models import _alexnet, resnet, vgg

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def __getattr__(name: str) -> Any:
    for family in (resnet, vgg, _alexnet):
        if name in family.__all__:
            return getattr(family, name)
    missing(f"module '{__name__}'", name)


def get_model(name: str, **config: Any) -> Any:
    return __getattr__(name.lower())(**config)
