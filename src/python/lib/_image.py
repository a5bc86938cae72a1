"""Pillow's image, as a host tensor of (channels, height, width). Inside a dataset, one may hold a whole batch."""

from __future__ import annotations

import _library
import torch
from _stand_in import ignore, missing, refuse

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from torch import Tensor


def channels_of(mode: str) -> int:
    return 3 if mode == "YCbCr" else len(mode)


class Image:
    width = property(lambda self: self._pixels.size(-1))
    height = property(lambda self: self._pixels.size(-2))
    size = property(lambda self: (self.width, self.height))
    mode = property(lambda self: self._mode or ("L", "LA", "RGB", "RGBA")[self._pixels.size(-3) - 1])
    save = show = close = load = verify = paste = putpalette = __exit__ = ignore

    def __init__(self, pixels: Tensor, mode: str | None = None) -> None:
        self._pixels, self._mode = pixels, mode

    def __enter__(self) -> Image:
        return self

    def __getattr__(self, name: str) -> Any:
        missing("'Image' object", name)

    def __repr__(self) -> str:
        return f"<PIL.Image.Image image mode={self.mode} size={self.width}x{self.height}>"

    def __array__(self) -> Any:
        return self._pixels.permute(1, 2, 0).squeeze(2).numpy().copy()

    def copy(self) -> Image:
        return Image(self._pixels.clone(), self._mode)

    def _retouched(self, *args: Any, expand: bool = False, **kwargs: Any) -> Image:
        if expand:
            refuse("rotating an image with expand=True")
        _library.note("Pillow's filters and rotations", "they leave the pixels as they are", True)
        return self.copy()

    filter = point = rotate = _retouched

    def transform(self, size: Any, *args: Any, **kwargs: Any) -> Image:
        return self._retouched().resize(size)

    def convert(self, mode: str | None = None) -> Image:
        mode = mode or self.mode
        if mode == self.mode:
            return Image(self._pixels, self._mode)
        if mode not in ("L", "P", "LA", "RGB", "RGBA", "YCbCr", "HSV"):
            refuse(f"images of mode {mode!r}")
        if mode in ("P", "YCbCr", "HSV"):
            self._retouched()
        pixels, has_alpha = self._pixels[..., : 3 if self._pixels.size(-3) > 2 else 1, :, :], mode.endswith("A")
        if pixels.size(-3) != channels_of(mode) - has_alpha:
            pixels = torch.cat([pixels] * 3, -3) if pixels.size(-3) == 1 else _luma(pixels.float()).round().byte()
        return Image(torch.nn.functional.pad(pixels, (0, 0, 0, 0, 0, 1), value=255) if has_alpha else pixels, mode)

    def split(self) -> tuple[Image, ...]:
        return tuple(map(Image, self._pixels.split(1, -3)))

    def resize(self, size: Any, resample: Any = None, reducing_gap: Any = None) -> Image:
        pixels = self._pixels
        for dim, new in zip((-1, -2), size, strict=True):
            if (old := pixels.size(dim)) != new:
                pixels = pixels.index_select(dim, torch.arange(old, 2 * new * old, 2 * old, device="cpu") // (2 * new))
        return Image(pixels, self._mode)

    def thumbnail(self, size: Any, resample: Any = None) -> None:
        scale = min(1, size[0] / self.width, size[1] / self.height)
        self._pixels = self.resize([max(1, round(side * scale)) for side in self.size])._pixels

    def crop(self, box: Any) -> Image:
        left, top, right, bottom = map(round, box)
        sides = (-left, right - self.width, -top, bottom - self.height)
        return Image(torch.nn.functional.pad(self._pixels, sides), self._mode)

    def transpose(self, method: int) -> Image:
        pixels = self._pixels.transpose(-1, -2) if method in (2, 4, 5) else self._pixels
        return Image(pixels.flip(([-1], [-2], [-2], [-1, -2], [-1], [])[method]), self._mode)


def _luma(rgb: Tensor) -> Tensor:
    red, green, blue = rgb.split(1, -3)
    return 0.299 * red + 0.587 * green + 0.114 * blue


def fromarray(obj: Any, mode: str | None = None) -> Image:
    pixels = torch.tensor(obj.copy(), device="cpu")
    if pixels.ndim == 3 and pixels.dtype is not torch.uint8:
        raise TypeError(f"Cannot handle this data type: (1, 1, {pixels.size(2)}), {obj.dtype}")
    return Image(pixels[None] if pixels.ndim == 2 else pixels.permute(2, 0, 1))
