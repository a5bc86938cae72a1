"""Transforms of an image or a tensor. The last three dimensions are channels, height and width."""

from __future__ import annotations

import _library
import _torch
import torch
from _image import Image, _luma, fromarray
from _stand_in import refuse, submodules
from torch import Tensor
from torch.nn import functional as F

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

__getattr__ = submodules(__name__)


class InterpolationMode:
    NEAREST, NEAREST_EXACT, BILINEAR, BICUBIC, LANCZOS = "nearest", "nearest-exact", "bilinear", "bicubic", "lanczos"
    BOX, HAMMING = "box", "hamming"


def _pixels(img: Any) -> Tensor:
    if not isinstance(img, Image | Tensor):
        raise TypeError(f"img should be PIL Image or Tensor. Got {type(img)}")
    return img._pixels if isinstance(img, Image) else img


def _edit(img: Any, change: Callable[[Tensor], Tensor]) -> Any:
    changed = change(_pixels(img))
    return Image(changed, img._mode) if isinstance(img, Image) else changed


def _pair(size: Any) -> tuple[int, int]:
    return (size[0], size[-1]) if hasattr(size, "__len__") else (int(size), int(size))


def _approximated(img: Any) -> None:
    """On a GPU, the real transform's temporaries would count."""
    if _pixels(img).is_cuda:
        _torch.mark_estimate("torchvision")


def _unchanged(name: str, img: Any) -> Any:
    _library.note(f"torchvision.transforms.{name}", "it leaves the pixels as they are", True)
    _approximated(img)
    return _edit(img, torch.clone)


def _augmentation(name: str) -> Callable[..., Any]:
    def augment(img: Any, *args: Any, expand: bool = False, **kwargs: Any) -> Any:
        return refuse(f"{name}(expand=True)") if expand else _unchanged(name, img)

    return augment


def get_dimensions(img: Any) -> list[int]:
    return [1, *_pixels(img).shape][-3:]


def get_image_size(img: Any) -> list[int]:
    return get_dimensions(img)[:0:-1]


def pil_to_tensor(pic: Any) -> Tensor:
    if isinstance(pic, Image):
        return pic._pixels.clone(memory_format=torch.contiguous_format)
    if isinstance(pic, Tensor) or not hasattr(pic, "_tensor"):
        raise TypeError(f"pic should be PIL Image or ndarray. Got {type(pic)}")
    pixels = torch.from_numpy(pic)
    return (pixels[None] if pixels.ndim == 2 else pixels.permute(2, 0, 1)).contiguous()


def to_tensor(pic: Any) -> Tensor:
    pixels = pil_to_tensor(pic)
    return pixels.float().div_(255) if pixels.dtype is torch.uint8 else pixels


def to_image(inpt: Any) -> Tensor:
    return inpt if isinstance(inpt, Tensor) else pil_to_tensor(inpt)


def to_pil_image(pic: Any, mode: str | None = None) -> Image:
    if isinstance(pic, Tensor):
        if pic.ndim not in (2, 3):
            raise ValueError(f"pic should be 2/3 dimensional. Got {pic.ndim} dimensions.")
        pic = (pic.permute(1, 2, 0) if pic.ndim == 3 else pic).numpy(force=True)
    return fromarray((pic * 255).astype("uint8") if pic.dtype.kind == "f" else pic)


def convert_image_dtype(image: Tensor, dtype: Any = torch.float32) -> Tensor:
    if image.dtype is dtype or (image.is_floating_point() and dtype.is_floating_point):
        return image.to(dtype)
    if image.dtype is torch.uint8 and dtype.is_floating_point:
        return image.to(dtype).mul_(1 / 255)
    if not image.is_floating_point() or dtype is not torch.uint8:
        refuse(f"scaling an image from {image.dtype} to {dtype}")
    return image.mul(255.999).to(dtype)


def to_dtype(inpt: Any, dtype: Any = torch.float32, scale: bool = False) -> Any:
    return inpt if isinstance(inpt, Image) else convert_image_dtype(inpt, dtype) if scale else inpt.to(dtype)


def normalize(tensor: Tensor, mean: Any, std: Any, inplace: bool = False) -> Tensor:
    if not isinstance(tensor, Tensor):
        raise TypeError(f"img should be Tensor Image. Got {type(tensor)}")
    if not tensor.is_floating_point():
        raise TypeError(f"Input tensor should be a float tensor. Got {tensor.dtype}.")
    if tensor.ndim < 3:
        raise ValueError(
            f"Expected tensor to be a tensor image of size (..., C, H, W). Got tensor.size() = {tensor.shape}"
        )
    output = tensor if inplace else tensor.clone()
    shift, scale = (torch.as_tensor(x, tensor.dtype, tensor.device).reshape(-1, 1, 1) for x in (mean, std))
    return output.sub_(shift).div_(scale)


def resize(img: Any, size: Any, interpolation: Any = "bilinear", max_size: Any = None, antialias: Any = True) -> Any:
    _, height, width = get_dimensions(img)
    if not hasattr(size, "__len__") or len(size) == 1:
        short, long = _pair(size)[0], int(_pair(size)[0] * max(height, width) / min(height, width))
        if max_size is not None and long > max_size:
            short, long = int(max_size * short / long), max_size
        size = (long, short) if width <= height else (short, long)
    if tuple(size) == (height, width):
        return img
    if isinstance(img, Image):
        return img.resize(size[::-1])
    mode = "nearest" if interpolation in (0, "nearest", "nearest-exact") else "bilinear"
    if interpolation not in (0, 2, mode) or (
        antialias and mode == "bilinear" and (size[0] < height or size[1] < width)
    ):
        _library.note("torchvision.transforms.Resize", f"it is plain {mode}, with no antialiasing", True)
    batch = img if img.ndim == 4 else img[None]
    resized = F.interpolate(batch if img.is_floating_point() else batch.float(), size, mode=mode)
    resized = resized if img.ndim == 4 else resized[0]
    return resized if img.is_floating_point() else resized.round().to(img.dtype)


def pad(img: Any, padding: Any, fill: Any = 0, padding_mode: str = "constant") -> Any:
    left, top, right, bottom = padding if hasattr(padding, "__len__") and len(padding) == 4 else _pair(padding) * 2
    sides = (left, right, top, bottom)
    if padding_mode == "constant" and not hasattr(fill, "__len__"):
        return _edit(img, lambda x: F.pad(x, sides, value=fill))
    mode = {"edge": "replicate", "reflect": "reflect"}.get(padding_mode) or refuse(f"padding by {padding_mode}, {fill}")
    return _edit(img, lambda x: F.pad(x if x.is_floating_point() else x.float(), sides, mode).to(x.dtype))


def crop(img: Any, top: int, left: int, height: int, width: int) -> Any:
    _, rows, columns = get_dimensions(img)
    if min(top, left) < 0 or top + height > rows or left + width > columns:
        return _edit(img, lambda x: F.pad(x, (-left, left + width - columns, -top, top + height - rows)))
    return _edit(img, lambda x: x[..., top : top + height, left : left + width])


def center_crop(img: Any, output_size: Any) -> Any:
    size = _pair(output_size)
    spares = [old - new for old, new in zip(get_dimensions(img)[1:], size, strict=True)]
    top, left = (round(spare / 2) if spare > 0 else -(-spare // 2) for spare in spares)
    return crop(img, top, left, *size)


def resized_crop(img: Any, top: int, left: int, height: int, width: int, size: Any, *args: Any, **kwargs: Any) -> Any:
    return resize(crop(img, top, left, height, width), size, *args, **kwargs)


def hflip(img: Any) -> Any:
    return _edit(img, lambda x: x.flip(-1))


def vflip(img: Any) -> Any:
    return _edit(img, lambda x: x.flip(-2))


def rgb_to_grayscale(img: Any, num_output_channels: int = 1) -> Any:
    if isinstance(img, Image):
        return img.convert("L").convert("L" if num_output_channels == 1 else "RGB")
    _approximated(img)
    gray = _luma(img).to(img.dtype) if img.size(-3) == 3 else img.clone()
    return gray.expand(*gray.shape[:-3], num_output_channels, -1, -1)


horizontal_flip, vertical_flip, to_grayscale = hflip, vflip, rgb_to_grayscale

# These keep an image's shape and dtype, which is all that memory depends on.
_AUGMENTATIONS = """adjust_brightness adjust_contrast adjust_gamma adjust_hue adjust_saturation adjust_sharpness affine
autocontrast equalize erase gaussian_blur invert perspective posterize rotate solarize""".split()
globals().update({name: _augmentation(name) for name in _AUGMENTATIONS})
