"""Tokenizers without their vocabularies. The sizes and the special tokens are real, and the other tokens are made up."""

from __future__ import annotations

import os
import re
from collections import UserDict
from collections.abc import Mapping

import _library
import _torch
import torch
from _stand_in import ignore, missing, refuse, submodules

import transformers

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Self

__getattr__ = submodules(__name__)

LENGTH_VARIABLE, DEFAULT_LENGTH = "MEMGRAD_SEQUENCE_LENGTH", 512
# A text with the first word came from the stand-in for `datasets`, and may really be of any length. One with the second
# word too comes out a little shorter, so that batches need padding, as real ones do.
_MADE_UP, _SHORTER = "lorem", "brevis"
_PIECE = re.compile(r" ?\w{1,7}| ?[^\w\s]|\s")
_ROLES = "bos eos unk pad cls sep mask".split()
_BERT = {"pad": ("[PAD]", 0), "unk": ("[UNK]", 100), "cls": ("[CLS]", 101), "sep": ("[SEP]", 102), "mask": ("[MASK]", 103)}
_ROBERTA = dict.fromkeys(["bos", "cls"], ("<s>", 0)) | dict.fromkeys(["eos", "sep"], ("</s>", 2))
_ROBERTA |= {"pad": ("<pad>", 1), "unk": ("<unk>", 3), "mask": ("<mask>", 4)}
# Others may have a padding token that their config does not name.
_WITHOUT_PADDING = ("meta-llama/", "mistralai/", "gpt2", "openai-community/", "distilgpt2", "distilbert/distilgpt2")
# Qwen's embeddings have spare rows.
_SIZES = {"qwen2": 151665, "qwen3": 151669}


def _special_tokens(config: Any) -> dict[str, tuple[str, int]]:
    family = config.model_type
    if "roberta" in family or "bert" in family or family == "electra":
        return _ROBERTA if "roberta" in family else _BERT
    ids = {role: getattr(config, f"{role}_token_id", None) for role in ("bos", "eos", "pad")}
    if family.startswith("qwen"):
        ids["bos"], ids["pad"] = None, ids["bos"]
    first = {role: one[0] if isinstance(one, list) else one for role, one in ids.items() if one is not None}
    names = {one: f"<|{role}|>" for role, one in first.items()}
    return {role: (names[one], one) for role, one in first.items()} | {"unk": ("<unk>", 0)}


class BatchEncoding(UserDict):
    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name == "data":
            raise AttributeError(name)
        return self.data[name] if name in self.data else missing("'BatchEncoding' object", name)

    def to(self, device: Any, *, non_blocking: bool = False) -> Self:
        self.data = {key: value.to(device) if torch.is_tensor(value) else value for key, value in self.items()}
        return self

    def convert_to_tensors(self, tensor_type: str | None = None) -> Self:
        if tensor_type is not None:
            convert = {"pt": torch.tensor, "np": lambda rows: torch.tensor(rows).numpy()}[tensor_type]
            self.data = {key: value if torch.is_tensor(value) else convert(value) for key, value in self.items()}
        return self


def padded(row: Any, length: int, value: Any, side: str) -> list[Any]:
    row, filling = plain(row), [value] * (length - len(row))
    return row + filling if side == "right" else filling + row


def plain(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else value


def padded_length(rows: Any, fixed: int | None, multiple: int | None) -> int:
    return -(-(fixed or max(map(len, rows))) // (multiple or 1)) * (multiple or 1)


class PreTrainedTokenizerBase:
    pad_token: Any
    is_fast, padding_side, truncation_side, chat_template = True, "right", "right", "made up"
    save_pretrained = push_to_hub = ignore

    def __init__(self, name: str, config: Any) -> None:
        self.name_or_path, family, special = name, config.model_type, _special_tokens(config)
        self.vocab_size = self._size = min(config.vocab_size, _SIZES.get(family, config.vocab_size))
        self._ids, self._known = dict(special.values()), dict(special.values())
        for role in _ROLES:
            setattr(self, f"{role}_token", special[role][0] if role in special else None)
        self._opening = ["cls"] if "cls" in special else ["bos"] if "bos" in special and family != "gpt2" else []
        self.model_max_length = 512 if "cls" in special else getattr(config, "max_position_embeddings", 1024)
        self.model_input_names = ["input_ids", *["token_type_ids"] * (family in ("bert", "electra")), "attention_mask"]

    @classmethod
    def from_pretrained(cls, pretrained_model_name_or_path: Any, *args: Any, **options: Any) -> Any:
        name = os.fspath(pretrained_model_name_or_path)
        tokenizer = PreTrainedTokenizerBase(name, transformers.AutoConfig.from_pretrained(name))
        _library.note("the tokenizer", "its tokens are words or pieces of words, and not the real ones", True)
        tokenizer.add_special_tokens({key: value for key, value in options.items() if key[:-6] in _ROLES})
        for key in {"model_max_length", "padding_side", "truncation_side"} & set(options):
            setattr(tokenizer, key, options[key] or getattr(tokenizer, key))
        return tokenizer

    def __getattr__(self, name: str) -> Any:
        if name.endswith("_token_id") and name[:-9] in _ROLES:
            return self.convert_tokens_to_ids(getattr(self, name[:-3]))
        if name.startswith("_"):
            raise AttributeError(name)
        missing("the tokenizer", name)

    def __setattr__(self, name: str, value: Any) -> None:
        if name.endswith("_token_id"):
            name, value = name[:-3], None if value is None else self.convert_ids_to_tokens(value)
            self._ids.setdefault(value, self._known.get(value, 0))
        vars(self)[name] = value

    def __len__(self) -> int:
        return self._size

    @property
    def all_special_ids(self) -> list[int]:
        return list(self._ids.values())

    @property
    def special_tokens_map(self) -> dict[str, str]:
        return {f"{role}_token": token for role in _ROLES if (token := getattr(self, f"{role}_token"))}

    def add_tokens(self, new_tokens: Any, special_tokens: bool = False) -> int:
        before = self._size
        for token in map(str, new_tokens if isinstance(new_tokens, list | tuple) else [new_tokens]):
            if token not in self._ids:
                self._ids[token] = self._known[token] = self._size
                self._size += 1
        return self._size - before

    def add_special_tokens(self, special_tokens_dict: dict[str, Any], **options: Any) -> int:
        vars(self).update(special_tokens_dict)
        return sum(self.add_tokens(tokens) for tokens in special_tokens_dict.values() if tokens)

    def tokenize(self, text: str, **options: Any) -> list[str]:
        return _PIECE.findall(text)

    def convert_tokens_to_ids(self, tokens: Any) -> Any:
        if not isinstance(tokens, str):
            return tokens and [self.convert_tokens_to_ids(token) for token in tokens]
        # Special tokens lie at the two ends of a vocabulary.
        return self._known.setdefault(tokens, self.vocab_size // 4 + len(self._known) % (self.vocab_size // 2))

    def convert_ids_to_tokens(self, ids: Any, skip_special_tokens: bool = False) -> Any:
        pieces = {one: piece for piece, one in self._known.items()}
        if isinstance(ids := plain(ids), int):
            self._known.setdefault(piece := pieces.get(ids, f"<{ids}>"), ids)
            return piece
        tokens = [pieces.get(one, "?") if type(one) is int else "?" for one in ids]
        return [token for token in tokens if not (skip_special_tokens and token in self._ids)]

    def decode(self, token_ids: Any, skip_special_tokens: bool = False, **options: Any) -> Any:
        ids = plain(token_ids)
        if isinstance(ids, list) and ids and isinstance(plain(ids[0]), list):
            return self.batch_decode(ids, skip_special_tokens)
        return "".join(self.convert_ids_to_tokens(ids if isinstance(ids, list) else [ids], skip_special_tokens))

    def batch_decode(self, sequences: Any, skip_special_tokens: bool = False, **options: Any) -> list[str]:
        return [self.decode(ids, skip_special_tokens) for ids in plain(sequences)]

    def num_special_tokens_to_add(self, pair: bool = False) -> int:
        return len(self._opening) + (self._opening == ["cls"]) * (1 + pair)

    def _made_up_length(self, max_length: int | None) -> int:
        chosen = os.environ.get(LENGTH_VARIABLE)
        if chosen is not None and not (chosen.isdecimal() and 8 <= int(chosen) <= 1 << 20):
            refuse(f"texts of {chosen!r} tokens: {LENGTH_VARIABLE} takes a whole number from 8 to {1 << 20}")
        length = int(chosen) if chosen else max_length or min(DEFAULT_LENGTH, self.model_max_length)
        length = min(length, max_length or length)
        way = "the script's max_length" if length == max_length else f'set by os.environ["{LENGTH_VARIABLE}"]'
        way = way if chosen or length == max_length else f'a guess: set os.environ["{LENGTH_VARIABLE}"] to your longest'
        _torch.assume_data(f"a sequence length of {length}", f"each made-up text comes to about so many tokens, {way}")
        return length

    def _encode(self, text: Any, pair: Any, marks: bool, max_length: int | None, truncates: bool) -> list[int]:
        if not isinstance(text, str) or not isinstance(pair, str | None):
            raise ValueError("text input must be of type `str` (single example) or `list[str]` (batch)")
        opening = [getattr(self, f"{role}_token_id") for role in self._opening if marks]
        closing = [self.sep_token_id] if marks and self._opening == ["cls"] else []
        ids, lower = self.convert_tokens_to_ids(self.tokenize(text)), f"{text} {pair}".lower()
        ids += [] if pair is None else closing + self.convert_tokens_to_ids(self.tokenize(pair))
        frame = len(opening) + len(closing)
        if _MADE_UP in lower:
            length = self._made_up_length(max_length) - frame
            length -= 2 * (_SHORTER in lower and length > 4)
            ids = (ids * (length // len(ids) + 1))[:length]
        return opening + (ids[: (max_length or self.model_max_length) - frame] if truncates else ids) + closing

    def __call__(
        self,
        text: Any = None,
        text_pair: Any = None,
        text_target: Any = None,
        *,
        add_special_tokens: bool = True,
        padding: Any = False,
        truncation: Any = None,
        max_length: int | None = None,
        **options: Any,
    ) -> BatchEncoding:
        for name in ("is_split_into_words", "return_offsets_mapping", "return_overflowing_tokens"):
            if options.get(name):
                refuse(f"a tokenizer's {name}")
        text, text_target = (text_target, None) if text is None else (text, text_target)
        is_batch = not isinstance(text, str)
        texts, pairs = (list(text), text_pair or [None] * len(text)) if is_batch else ([text], [text_pair])
        truncates = truncation not in (False, "do_not_truncate", None) or bool(truncation is None and max_length and not padding)
        limit = max_length if truncates or padding == "max_length" else None
        rows = [
            self._encode(*(one if isinstance(one, list | tuple) else (one, pair)), add_special_tokens, limit, truncates)  # type: ignore[call-arg]
            for one, pair in zip(texts, pairs, strict=True)
        ]
        columns: dict[str, Any] = {"input_ids": rows}
        if options.get("return_token_type_ids", "token_type_ids" in self.model_input_names):
            columns["token_type_ids"] = [[0] * len(row) for row in rows]
        if options.get("return_special_tokens_mask"):
            columns["special_tokens_mask"] = [list(map(int, map(set(self.all_special_ids).__contains__, row))) for row in rows]
        if options.get("return_length"):
            columns["length"] = list(map(len, rows))
        if text_target is not None:
            targets = self(text_target if is_batch else [text_target], padding=padding, truncation=truncation, max_length=max_length)
            columns["labels"] = targets["input_ids"]
        batch = self.pad(columns, padding, max_length, **options)
        return batch if is_batch or options.get("return_tensors") else BatchEncoding({key: batch[key][0] for key in batch})

    encode_plus = batch_encode_plus = __call__

    def encode(self, text: Any, text_pair: Any = None, **options: Any) -> Any:
        return self(text, text_pair, **options)["input_ids"]

    def pad(
        self,
        encoded_inputs: Any,
        padding: Any = True,
        max_length: int | None = None,
        pad_to_multiple_of: int | None = None,
        **options: Any,
    ) -> BatchEncoding:
        if not isinstance(encoded_inputs, Mapping):
            encoded_inputs = {key: [row[key] for row in encoded_inputs] for key in encoded_inputs[0]}
        columns = {key: list(map(plain, rows)) for key, rows in encoded_inputs.items()}
        if options.get("return_attention_mask") is not False:
            columns.setdefault("attention_mask", [[1] * len(row) for row in columns["input_ids"]])
        if padding not in (False, "do_not_pad"):
            if self.pad_token is None and not self.name_or_path.lower().startswith(_WITHOUT_PADDING):
                self.pad_token = self.eos_token
            if self.pad_token is None:
                raise ValueError(
                    "Asking to pad but the tokenizer does not have a padding token. "
                    "Select one, as with `tokenizer.pad_token = tokenizer.eos_token`."
                )
            fixed = max_length or self.model_max_length if padding == "max_length" else None
            length, side = padded_length(columns["input_ids"], fixed, pad_to_multiple_of), options.get("padding_side")
            fillings = {"input_ids": self.pad_token_id, "attention_mask": 0, "token_type_ids": 0, "special_tokens_mask": 1}
            for key in fillings.keys() & columns.keys():
                columns[key] = [padded(row, length, fillings[key], side or self.padding_side) for row in columns[key]]
        return BatchEncoding(columns).convert_to_tensors(options.get("return_tensors"))

    def apply_chat_template(
        self, conversation: Any, tokenize: bool = True, add_generation_prompt: bool = False, **options: Any
    ) -> Any:
        def render(turns: Any) -> str:
            text = "".join(f"<{turn['role']}>\n{turn['content']}\n" for turn in turns)
            return text + "<assistant>\n" * add_generation_prompt

        text = list(map(render, conversation)) if isinstance(conversation[0], list) else render(conversation)
        if not tokenize:
            return text
        encoded = self(text, **options | {"add_special_tokens": False})
        return encoded if options.get("return_dict", True) else encoded["input_ids"]


AutoTokenizer = PreTrainedTokenizer = PreTrainedTokenizerFast = PreTrainedTokenizerBase
BertTokenizer = BertTokenizerFast = DistilBertTokenizer = DistilBertTokenizerFast = PreTrainedTokenizerBase
RobertaTokenizer = RobertaTokenizerFast = GPT2Tokenizer = GPT2TokenizerFast = PreTrainedTokenizerBase
LlamaTokenizer = LlamaTokenizerFast = Qwen2Tokenizer = Qwen2TokenizerFast = PreTrainedTokenizerBase
XLMRobertaTokenizer = XLMRobertaTokenizerFast = GemmaTokenizer = GemmaTokenizerFast = PreTrainedTokenizerBase
