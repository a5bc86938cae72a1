"""Turns texts and conversations into rows of tokens, and those into batches."""

from __future__ import annotations

from dataclasses import dataclass

import _library
import torch
from datasets import Dataset
from transformers._collators import DataCollatorForLanguageModeling
from transformers.tokenization_utils_base import padded, padded_length, plain

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class DataCollatorForCompletionOnlyLM(DataCollatorForLanguageModeling):
    """Which tokens have labels changes no size in the versions that have this class, so all of them do."""

    def __init__(self, response_template: Any, instruction_template: Any = None, *, tokenizer: Any, **options: Any) -> None:
        super().__init__(tokenizer, False, pad_to_multiple_of=options.get("pad_to_multiple_of"))


def setup_chat_format(model: Any, tokenizer: Any, format: str = "chatml", resize_to_multiple_of: int | None = None) -> Any:
    tokenizer.add_special_tokens({"bos_token": "<|im_start|>", "eos_token": "<|im_end|>", "pad_token": "<|im_end|>"})
    tokenizer._has_chat_format = True
    model.resize_token_embeddings(len(tokenizer), resize_to_multiple_of)
    return model, tokenizer


@dataclass
class Collator:
    pad_token_id: int
    padding_free: bool
    pad_to_multiple_of: int | None

    def __call__(self, rows: list[Any]) -> dict[str, Any]:
        ids = [plain(row["input_ids"]) for row in rows]
        columns = {"input_ids": ids, "labels": [plain(row.get("labels", row["input_ids"])) for row in rows]}
        if self.padding_free or "seq_lengths" in rows[0]:
            lengths = [row.get("seq_lengths", [len(row["input_ids"])]) for row in rows]
            columns["position_ids"] = [[at for length in row for at in range(length)] for row in lengths]
        else:
            columns["attention_mask"] = [[1] * len(row) for row in ids]
        if self.padding_free:
            columns = {key: [[one for row in column for one in row]] for key, column in columns.items()}
        length = padded_length(columns["input_ids"], None, self.pad_to_multiple_of)
        fillings = {"input_ids": self.pad_token_id, "labels": -100}
        return {key: torch.tensor([padded(row, length, fillings.get(key, 0), "right") for row in columns[key]]) for key in columns}


def _text(value: Any, tokenizer: Any) -> str:
    if isinstance(value, str):
        return value
    turns = [{"role": turn.get("role", turn.get("from")), "content": turn.get("content", turn.get("value"))} for turn in value]
    return tokenizer.apply_chat_template(turns, tokenize=False)


def _tokenized(row: Any, tokenizer: Any, args: Any, field: str | None) -> dict[str, Any]:
    def encode(text: str) -> list[int]:
        return tokenizer(text, truncation=args.max_length is not None, max_length=args.max_length)["input_ids"]

    if field is not None:
        return {"input_ids": encode(_text(row[field], tokenizer) + tokenizer.eos_token)}
    prompt = _text(row["prompt"], tokenizer)
    ids = encode(prompt + _text(row["completion"], tokenizer) + tokenizer.eos_token)
    # A made-up prompt fills the whole length.
    skipped = 0 if args.completion_only_loss is False or len(encode(prompt)) >= len(ids) else len(encode(prompt))
    return {"input_ids": ids, "labels": [-100] * skipped + ids[skipped:]}


def _packed(dataset: Any, length: int, marks_starts: bool) -> Any:
    _library.note("packing", "each packed row is full, which is the worst case")
    stock = [plain(row["input_ids"]) for row in dataset.take(len(dataset._rows))]
    tokens = [token for row in stock for token in row]
    row: dict[str, Any] = {"input_ids": (tokens * (length // len(tokens) + 1))[:length]}
    row |= {"seq_lengths": [length // 2, length - length // 2]} if marks_starts else {"labels": row["input_ids"]}
    return Dataset([row], -(-len(tokens) * len(dataset) // (len(stock) * length)))


def takes_batches(formatting_func: Any, dataset: Any) -> bool:
    """Older versions give it a batch, and it gives a list."""
    is_used = formatting_func is not None and isinstance(dataset, Dataset) and "input_ids" not in dataset.column_names
    return is_used and isinstance(formatting_func(dataset[0]), list)


def prepared(dataset: Any, tokenizer: Any, args: Any, formatting_func: Any, packs: bool) -> Any:
    if isinstance(dataset, dict):
        return {name: prepared(part, tokenizer, args, formatting_func, packs) for name, part in dataset.items()}
    if not isinstance(dataset, Dataset) or (args.dataset_kwargs or {}).get("skip_prepare_dataset"):
        return dataset
    columns = dataset.column_names
    if "input_ids" in columns:
        kept = [key for key in ("input_ids", "labels") if key in columns and not packs]
        dataset = dataset.map(lambda row: {key: row[key][: args.max_length] for key in kept}) if not args._is_old else dataset
    else:
        field = next((key for key in ("messages", "conversations") if key in columns), args.dataset_text_field)
        if formatting_func is not None:
            is_batched, field = takes_batches(formatting_func, dataset), "text"
            dataset = dataset.map(lambda rows: {"text": formatting_func(rows)}, batched=is_batched, remove_columns=columns)
        has_prompt = formatting_func is None and {"prompt", "completion"} <= set(columns) and not (args._is_old and field in columns)
        given = {"tokenizer": tokenizer, "args": args, "field": None if has_prompt else field}
        dataset = dataset.map(_tokenized, remove_columns=dataset.column_names, fn_kwargs=given)
    return _packed(dataset, args.max_length, not args._is_old and args.packing_strategy != "wrapped") if packs else dataset
