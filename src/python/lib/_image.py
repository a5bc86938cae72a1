"""Pillow's image, as a host tensor of (channels, height, width). Inside a dataset, one may hold a whole batch."""

from __future__ import annotations

import torch
from _stand_in import ignore, missing, refuse

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from torch import Tensor


class Image:
    width = property(lambda self: self._pixels.size(-1))
    height = property(lambda self: self._pixels.size(-2))
    size = property(lambda self: (self.width, self.height))
    mode = property(lambda self: ("L", "LA", "RGB", "RGBA")[self._pixels.size(-3) - 1])
    save = show = close = ignore

    def __init__(self, pixels: Tensor) -> None:
        self._pixels = pixels

    def __getattr__(self, name: str) -> Any:
        missing("'Image' object", name)

    def __repr__(self) -> str:
        return f"<PIL.Image.Image image mode={self.mode} size={self.width}x{self.height}>"

    def __array__(self) -> Any:
        return self._pixels.permute(1, 2, 0).squeeze(2).numpy().copy()

    def copy(self) -> Image:
        return Image(self._pixels.clone())

    def convert(self, mode: str) -> Image:
        if mode not in ("L", "RGB"):
            refuse(f"images of mode {mode!r}")
        pixels = self._pixels[..., : 3 if "RGB" in self.mode else 1, :, :]
        if pixels.size(-3) == len(mode):
            return Image(pixels)
        return Image(torch.cat([pixels] * 3, -3) if mode == "RGB" else _luma(pixels.float()).round().byte())

    def resize(self, size: Any, resample: Any = None) -> Image:
        pixels = self._pixels
        for dim, new in zip((-1, -2), size, strict=True):
            if (old := pixels.size(dim)) != new:
                pixels = pixels.index_select(dim, torch.arange(old, 2 * new * old, 2 * old, device="cpu") // (2 * new))
        return Image(pixels)

    def crop(self, box: Any) -> Image:
        left, top, right, bottom = map(round, box)
        return Image(torch.nn.functional.pad(self._pixels, (-left, right - self.width, -top, bottom - self.height)))

    def transpose(self, method: int) -> Image:
        return Image(self._pixels.flip((-1, -2)[method]))


def _luma(rgb: Tensor) -> Tensor:
    red, green, blue = rgb.split(1, -3)
    return 0.299 * red + 0.587 * green + 0.114 * blue


def fromarray(obj: Any, mode: str | None = None) -> Image:
    pixels = torch.tensor(obj.copy(), device="cpu")
    if pixels.ndim == 3 and pixels.dtype is not torch.uint8:
        raise TypeError(f"Cannot handle this data type: (1, 1, {pixels.size(2)}), {obj.dtype}")
    return Image(pixels[None] if pixels.ndim == 2 else pixels.permute(2, 0, 1))
