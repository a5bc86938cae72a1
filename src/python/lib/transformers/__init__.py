"""A stand-in for transformers 5.27, with its module names, parameter shapes, saved tensors and order of work."""

import _library
from torch._support import lazy

__version__ = "5.27.1"

_library.note("transformers", "it has the common architectures, and downloads nothing")


def _each(families: str, parts: str) -> str:
    return " ".join(family + part for family in families.split() for part in parts.split())


_DECODERS = "Llama Mistral Qwen2 Qwen3 Gemma"
_ENCODERS = "Bert Roberta XLMRoberta"
_COMMON = "PreTrainedModel Model ForSequenceClassification ForTokenClassification"

# Each file, and the public names that it supplies.
_HOMES = {
    "_auto": "AutoConfig AutoModel "
    + _each("AutoModelFor", "CausalLM MaskedLM SequenceClassification TokenClassification QuestionAnswering ImageClassification"),
    "_bert": _each(_ENCODERS, f"{_COMMON} ForMaskedLM ForQuestionAnswering"),
    "_collators": "DefaultDataCollator default_data_collator "
    + _each("DataCollator", "WithPadding ForLanguageModeling ForSeq2Seq ForTokenClassification"),
    "_configs": _each(f"{_DECODERS} {_ENCODERS} DistilBert GPT2 ViT", "Config"),
    "_decoder": _each(_DECODERS, f"{_COMMON} ForCausalLM"),
    "_distilbert": _each("DistilBert", f"{_COMMON} ForMaskedLM ForQuestionAnswering"),
    "_gpt2": _each("GPT2", "PreTrainedModel Model LMHeadModel ForSequenceClassification"),
    "_images": "AutoImageProcessor BatchFeature ViTImageProcessor",
    "_quantized": "BitsAndBytesConfig",
    "_text_files": "LineByLineTextDataset TextDataset",
    "_vit": _each("ViT", "PreTrainedModel Model ForImageClassification"),
    "activations": "",
    "cache_utils": "Cache DynamicCache",
    "configuration_utils": "PreTrainedConfig PretrainedConfig",
    "generation": "GenerationConfig GenerationMixin",
    "hf_argparser": "HfArgumentParser",
    "modeling_layers": "GradientCheckpointingLayer",
    "modeling_outputs": "",
    "modeling_utils": "PreTrainedModel",
    "models": "",
    "optimization": "Adafactor AdamW SchedulerType get_scheduler get_constant_schedule "
    + _each("get_constant get_cosine get_linear", "_schedule_with_warmup"),
    "pipelines": "Pipeline TextClassificationPipeline TextGenerationPipeline pipeline",
    "pytorch_utils": "Conv1D",
    "tokenization_utils_base": "AutoTokenizer BatchEncoding PreTrainedTokenizerBase "
    + _each("PreTrained Bert DistilBert Roberta XLMRoberta GPT2 Llama Qwen2 Gemma", "Tokenizer TokenizerFast"),
    "trainer": "Trainer",
    "trainer_callback": "TrainerControl TrainerState " + _each("Trainer EarlyStopping Printer Progress", "Callback"),
    "trainer_seq2seq": "Seq2SeqTrainer Seq2SeqTrainingArguments",
    "trainer_utils": "EvalPrediction IntervalStrategy set_seed",
    "training_args": "TrainingArguments",
    "utils": "logging",
}

__all__ = " ".join(_HOMES.values()).split()
__getattr__ = lazy(globals(), _HOMES)
