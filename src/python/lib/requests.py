"""A stand-in for requests. It reaches nothing: a text or an image is made up, and any other download is empty."""

from __future__ import annotations

from io import BytesIO

import _library
from _sandbox.network import download
from _stand_in import add_module, ignore, missing, refuse, submodules

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any, NoReturn, Self

__getattr__ = submodules(__name__)


class RequestException(OSError):
    pass


_ERRORS = {name: type(name, (RequestException,), {}) for name in ("ConnectionError", "HTTPError", "Timeout")}
globals().update(_ERRORS)
exceptions = add_module("requests.exceptions", RequestException=RequestException, **_ERRORS)


class _Closable:
    close = __exit__ = ignore

    def __enter__(self) -> Self:
        return self

    def __getattr__(self, name: str) -> Any:
        missing(f"requests' {type(self).__name__}", name)


class Response(_Closable):
    status_code, ok, encoding = 200, True, "utf-8"
    raise_for_status = ignore
    text = property(lambda self: self.content.decode(errors="replace"))

    def __init__(self, url: str, content: bytes) -> None:
        self.url, self.content, self.raw = url, content, BytesIO(content)
        self.headers = dict.fromkeys(("content-length", "Content-Length"), str(len(content)))

    def iter_content(self, chunk_size: int | None = 1) -> Iterator[bytes]:
        return iter(lambda: self.raw.read(chunk_size), b"")

    def json(self) -> NoReturn:
        refuse(f"the answer of {self.url}: a script reaches no network")


def get(url: str, *args: Any, **options: Any) -> Response:
    return Response(url, download("requests", url))


def post(url: str, *args: Any, **options: Any) -> Response:
    _library.note("requests.post", "it sends nothing")
    return Response(url, b"")


head = put = post


class Session(_Closable):
    get, mount = staticmethod(get), ignore
    post = head = put = staticmethod(post)

    def __init__(self) -> None:
        self.headers: dict[str, str] = {}
