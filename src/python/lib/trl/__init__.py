"""A stand-in for the supervised fine-tuning of trl 1.21. A script in the spelling of trl 0.12 gets that version's memory."""

from torch._support import lazy

__version__ = "1.21.0"

_HOMES = {
    "_config": "SFTConfig",
    "_data": "DataCollatorForCompletionOnlyLM setup_chat_format",
    "trainer": "SFTTrainer",
}

__all__ = " ".join(_HOMES.values()).split()
__getattr__ = lazy(globals(), _HOMES)
