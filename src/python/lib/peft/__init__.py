"""A stand-in for the LoRA of peft 0.22, with its module names, parameter shapes, saved tensors and order of work."""

import _library
from torch._support import lazy

__version__ = "0.22.0"

_library.note("peft", "it has only LoRA, and saves no weights")

_HOMES = {
    "config": "LoraConfig PeftConfig PeftType TaskType",
    "peft_model": """AutoPeftModelForCausalLM LoraModel PeftModel PeftModelForCausalLM PeftModelForFeatureExtraction
        PeftModelForQuestionAnswering PeftModelForSequenceClassification PeftModelForTokenClassification get_peft_model
        get_peft_model_state_dict prepare_model_for_int8_training prepare_model_for_kbit_training set_peft_model_state_dict""",
    "tuners": "",
}

__all__ = " ".join(_HOMES.values()).split()
__getattr__ = lazy(globals(), _HOMES)
