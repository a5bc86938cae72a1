"""The functions that build a named model, and the names of its pretrained weights."""

from __future__ import annotations

import _library

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any


class Weights:
    meta = {"categories": [f"class_{label}" for label in range(1000)]}

    def transforms(self, antialias: Any = True) -> Any:
        from torchvision import transforms as t

        scaling = t.Normalize((0.485, 0.456, 0.406), (0.229, 0.224, 0.225))
        return t.Compose([t.Resize(256), t.CenterCrop(224), t.ToImage(), t.ConvertImageDtype(), scaling])


def declare(namespace: dict[str, Any], title: str, model: Callable[..., Any], *args: Any, **defaults: Any) -> None:
    """Adds `resnet18` and `ResNet18_Weights`, say, to a module."""
    name = title.lower()

    def build(pretrained: bool = False, progress: bool = True, *, weights: Any = None, **options: Any) -> Any:
        if pretrained or weights is not None:
            _library.note(f"torchvision.models.{name}", "its weights are random, not pretrained", True)
            if (classes := options.get("num_classes", 1000)) != 1000:
                raise ValueError(f"The parameter 'num_classes' expected value 1000 but got {classes} instead.")
        return model(*args, **defaults | options)

    build.__name__ = build.__qualname__ = name
    versions = dict.fromkeys(("DEFAULT", "IMAGENET1K_V1", "IMAGENET1K_V2"), Weights())
    namespace.update({name: build, f"{title}_Weights": type(f"{title}_Weights", (), versions)})
    namespace["__all__"] += [name, f"{title}_Weights"]
