"""The datasets of transformers 4 that read a text file."""

from __future__ import annotations

import torch
from torch.utils.data import Dataset

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def _read(path: Any) -> str:
    with open(path, encoding="utf-8") as file:
        return file.read()


class TextDataset(Dataset):
    """Whole blocks of tokens."""

    def __init__(self, tokenizer: Any, file_path: Any, block_size: int, overwrite_cache: bool = False, cache_dir: Any = None) -> None:
        ids = tokenizer.convert_tokens_to_ids(tokenizer.tokenize(_read(file_path)))
        self.examples = [ids[at : at + block_size] for at in range(0, len(ids) - block_size + 1, block_size)]

    def __len__(self) -> int:
        return len(self.examples)

    def __getitem__(self, index: int) -> Any:
        return torch.tensor(self.examples[index])


class LineByLineTextDataset(TextDataset):
    def __init__(self, tokenizer: Any, file_path: Any, block_size: int) -> None:
        lines = [line for line in _read(file_path).splitlines() if line.strip()]
        self.examples = tokenizer(lines, truncation=True, max_length=block_size)["input_ids"]

    def __getitem__(self, index: int) -> Any:
        return {"input_ids": super().__getitem__(index)}
