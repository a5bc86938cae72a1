"""`open()`, on the file system in memory."""

import _io
import errno

from _sandbox import disk

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    Opener = Callable[[Any, int], int]

_FLAGS = {
    "r": 0,
    "w": disk.O_CREAT | disk.O_TRUNC,
    "a": disk.O_CREAT | disk.O_APPEND,
    "x": disk.O_CREAT | disk.O_EXCL,
}


class FileIO(_io._RawIOBase):
    _closefd = False

    def __init__(self, file: Any, mode: str = "r", closefd: bool = True, opener: Opener | None = None) -> None:
        action = mode.replace("b", "", 1).replace("+", "", 1)
        if action not in _FLAGS:
            raise ValueError(f"invalid mode: {mode!r}")
        self._readable = action == "r" or "+" in mode
        self._writable = action != "r" or "+" in mode
        self.mode = action + "b" + "+" * ("+" in mode)
        self.name = file if isinstance(file, int) else disk.fspath(file)
        flags = _FLAGS[action] | (disk.O_RDWR if "+" in mode else disk.O_WRONLY * self._writable)
        opener = opener or disk.open_descriptor
        self._descriptor = self.name if isinstance(self.name, int) else opener(self.name, flags)
        self._handle().seek(0, 2 if action == "a" else 1)
        self._closefd = closefd

    def _handle(self) -> disk.Handle:
        if self.closed:
            raise ValueError("I/O operation on closed file")
        return disk.handle(self._descriptor)

    def readable(self) -> bool:
        return self._readable

    def writable(self) -> bool:
        return self._writable

    def seekable(self) -> bool:
        return True

    def fileno(self) -> int:
        return self._descriptor

    def readall(self) -> bytes:
        return self._handle().read(-1)

    def readinto(self, buffer: Any) -> int:
        if not self._readable:
            raise disk.error(errno.EBADF)
        view = memoryview(buffer).cast("B")
        data = self._handle().read(len(view))
        view[: len(data)] = data
        return len(data)

    def write(self, data: Any) -> int:
        if not self._writable:
            raise disk.error(errno.EBADF)
        return self._handle().write(bytes(memoryview(data)))

    def seek(self, offset: int, whence: int = 0) -> int:
        return self._handle().seek(offset, whence)

    def truncate(self, size: int | None = None) -> int:
        size = self.tell() if size is None else size
        self._handle().file.resize(size)
        return size

    def close(self) -> None:
        if self._closefd:
            disk.handles.pop(self._descriptor, None)
        super().close()


def open_file(
    file: Any,
    mode: str = "r",
    buffering: int = -1,
    encoding: str | None = None,
    errors: str | None = None,
    newline: str | None = None,
    closefd: bool = True,
    opener: Opener | None = None,
) -> Any:
    binary = "b" in mode
    if binary and (encoding, errors, newline) != (None, None, None):
        raise ValueError("binary mode doesn't take an encoding, errors or newline argument")
    raw: Any = FileIO(file, mode if binary else mode.replace("t", "", 1), closefd, opener)
    if binary and buffering == 0:
        return raw
    buffered: Any = _io.BufferedRandom if "+" in mode else _io.BufferedReader if "r" in mode else _io.BufferedWriter
    if binary:
        return buffered(raw)
    encoding = "utf-8" if encoding in (None, "locale") else encoding
    text: Any = _io.TextIOWrapper(buffered(raw), encoding, errors, newline, line_buffering=buffering == 1)
    text.mode = mode
    return text
