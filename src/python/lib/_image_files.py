"""The size and the mode of an image file, from its header. Nothing here decodes pixels."""

from __future__ import annotations

from struct import unpack_from

import _library
from _image import Image
from _made_up import absence, images, name_of
from _stand_in import refuse

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    Header = tuple[int, int, str]


def _jpeg(file: Any) -> Header:
    file.seek(2)
    while len(segment := file.read(10)) == 10:
        marker, length, _, height, width, channels = unpack_from(">xBHBHHB", segment)
        if 0xC0 <= marker <= 0xCF and marker not in (0xC4, 0xC8, 0xCC):
            return width, height, {1: "L", 3: "RGB"}.get(channels, "CMYK")
        file.seek(-9 if marker == 0xFF else length - 8, 1)
    refuse("reading a JPEG file that has no frame")


def _webp(head: bytes) -> Header:
    if head[12:16] == b"VP8 ":
        width, height = unpack_from("<HH", head, 26)
        return width & 0x3FFF, height & 0x3FFF, "RGB"
    if head[12:16] == b"VP8L":
        (bits,) = unpack_from("<I", head, 21)
        return (bits & 0x3FFF) + 1, (bits >> 14 & 0x3FFF) + 1, "RGBA" if bits >> 28 & 1 else "RGB"
    width, height = (int.from_bytes(head[at : at + 3], "little") + 1 for at in (24, 27))
    return width, height, "RGBA" if head[20] & 16 else "RGB"


def _tiff(file: Any, head: bytes) -> Header:
    order = "<" if head.startswith(b"II") else ">"
    file.seek(unpack_from(order + "I", head, 4)[0])
    entries = [file.read(12) for _ in range(unpack_from(order + "H", file.read(2))[0])]
    tags = {}
    for entry in entries:
        tag, kind = unpack_from(order + "HH", entry)
        tags[tag] = unpack_from(order + ("H" if kind == 3 else "I"), entry, 8)[0]
    return tags[256], tags[257], {3: "RGB", 4: "RGBA"}.get(tags.get(277, 1), "L")


def _header(file: Any, name: str) -> Header:
    head = file.read(256)
    if head.startswith(b"\x89PNG"):
        width, height, _, colour = unpack_from(">IIBB", head, 16)
        return width, height, {0: "L", 2: "RGB", 3: "P", 4: "LA", 6: "RGBA"}[colour]
    if head.startswith(b"\xff\xd8"):
        return _jpeg(file)
    if head.startswith(b"GIF8"):
        width, height = unpack_from("<HH", head, 6)
        return width, height, "P"
    if head.startswith(b"BM"):
        width, height, _, bits = unpack_from("<iiHH", head, 18)
        return width, abs(height), "RGB" if bits > 8 else "P"
    if head[8:12] == b"WEBP":
        return _webp(head)
    if head.startswith((b"II*\0", b"MM\0*")):
        return _tiff(file, head)
    if head.startswith((b"P2", b"P3", b"P5", b"P6")):
        words = b" ".join(line.partition(b"#")[0] for line in head.split(b"\n")).split()
        return int(words[1]), int(words[2]), "RGB" if head[1] in b"36" else "L"
    refuse(f"reading {name or 'this file'} as an image: it is no PNG, JPEG, GIF, BMP, WebP, TIFF or PPM file")


def _file(path: Any) -> Any:
    from io import BytesIO
    from os.path import exists

    return open(path, "rb") if exists(path) or absence.is_handled() else BytesIO(images.missing(name_of(path)))


def read(source: Any) -> Image:
    name = name_of(source)
    if hasattr(source, "read"):
        width, height, mode = _header(source, name)
    else:
        with _file(source) as file:
            width, height, mode = _header(file, name)
    _library.note("image decoding", "it reads sizes and modes, and makes up the pixels", True)
    return Image(images.pixels(name, (len(mode), height, width), mode == "P" or images.is_mask(name)), mode)
