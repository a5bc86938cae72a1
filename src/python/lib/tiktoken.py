"""A stand-in for tiktoken, whose vocabularies are downloads. Theirs are the sizes, and ours the tokens."""

from __future__ import annotations

import re

import _library
from _stand_in import missing, refuse, submodules

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

__getattr__ = submodules(__name__)

_END = "<|endoftext|>"
# English comes to about four characters a token, as it really does.
_PIECE = re.compile(r"<\|endoftext\|>| ?\w{1,7}| ?[^\w\s]|\s")
# The size of each vocabulary, and its token for the end of a text.
_SIZES = {
    "gpt2": (50257, 50256),
    "r50k_base": (50257, 50256),
    "p50k_base": (50281, 50256),
    "cl100k_base": (100277, 100257),
    "o200k_base": (200019, 199999),
}
_made: dict[str, Encoding] = {}


class Encoding:
    special_tokens_set = {_END}

    def __init__(self, name: str) -> None:
        self.name, (self.n_vocab, self.eot_token) = name, _SIZES[name]
        self.max_token_value, self._special_tokens = self.n_vocab - 1, {_END: self.eot_token}
        self._tokens, self._pieces = {_END: self.eot_token}, {self.eot_token: _END}

    def __getattr__(self, name: str) -> Any:
        missing("tiktoken's Encoding", name)

    def encode(self, text: str, **special: Any) -> list[int]:
        pieces = _PIECE.findall(text)
        for piece in dict.fromkeys(pieces):
            self._pieces.setdefault(self._tokens.setdefault(piece, len(self._tokens) % self.eot_token), piece)
        return list(map(self._tokens.__getitem__, pieces))

    def encode_batch(self, text: list[str], **options: Any) -> list[list[int]]:
        return list(map(self.encode, text))

    def decode(self, tokens: Any, errors: str = "replace") -> str:
        return "".join([self._pieces.get(token, "?") if type(token) is int else "?" for token in tokens])

    encode_ordinary, encode_ordinary_batch = encode, encode_batch


def get_encoding(encoding_name: str) -> Encoding:
    if encoding_name not in _SIZES:
        refuse(f"tiktoken's encoding {encoding_name!r}")
    _library.note("tiktoken", "its tokens are words or pieces of words, and not the real ones", True)
    return _made.setdefault(encoding_name, Encoding(encoding_name))


def encoding_for_model(model_name: str) -> Encoding:
    families = {"gpt2": "gpt2", "gpt-2": "gpt2", "gpt-4o": "o200k_base", "gpt-4": "cl100k_base", "gpt-3.5": "cl100k_base"}
    return get_encoding(next((name for start, name in families.items() if model_name.startswith(start)), model_name))
