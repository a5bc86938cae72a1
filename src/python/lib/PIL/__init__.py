"""A stand-in for Pillow, as far as torchvision's datasets and transforms need it."""

import _torch
from _stand_in import add_module, submodules

_torch.note_stand_in("PIL", "it reads and writes no image files, and resizes to the nearest pixel")

__getattr__ = submodules(__name__, "Image")
ImageFile = add_module("PIL.ImageFile", LOAD_TRUNCATED_IMAGES=False)
