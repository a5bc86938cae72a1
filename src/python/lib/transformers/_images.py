"""ViT's image processor, which makes up pixels of the right shape."""

from __future__ import annotations

import _library
import torch
from _stand_in import ignore, refuse

from transformers._checkpoints import settings_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Self


class BatchFeature(dict):
    @property
    def pixel_values(self) -> Any:
        return self["pixel_values"]

    def to(self, *args: Any, **options: Any) -> Self:
        self.update({name: value.to(*args, **options) for name, value in self.items()})
        return self


class ViTImageProcessor:
    def __init__(self, size: Any = 224, do_resize: bool = True, **settings: Any) -> None:
        if not do_resize:
            refuse("an image processor that does not resize")
        self.size = size if isinstance(size, dict) else {"height": size, "width": size}
        vars(self).update({"image_mean": [0.5] * 3, "image_std": [0.5] * 3, "do_normalize": True} | settings)

    @classmethod
    def from_pretrained(cls, pretrained_model_name_or_path: Any, **settings: Any) -> Self:
        model = settings_of(pretrained_model_name_or_path)
        if model["model_type"] != "vit":
            refuse(f"the image processor of the architecture '{model['model_type']}'")
        return cls(**{"size": model.get("image_size", 224)} | settings)

    def __call__(
        self, images: Any, return_tensors: str | None = None, size: Any = None, **options: Any
    ) -> BatchFeature:
        _library.note("ViTImageProcessor", "its pixels are made up", True)
        is_batch, size = isinstance(images, (list, tuple)) or getattr(images, "ndim", 3) == 4, size or self.size
        pixels = torch.randn(len(images) if is_batch else 1, 3, size["height"], size["width"])
        return BatchFeature(
            pixel_values=pixels.numpy() if return_tensors == "np" else pixels if return_tensors else list(pixels)
        )

    preprocess = __call__
    save_pretrained = ignore


AutoImageProcessor = ViTImageProcessor
