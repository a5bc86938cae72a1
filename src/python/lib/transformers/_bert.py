"""BERT and RoBERTa, which differ in how they number positions and in their heads."""

from __future__ import annotations

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from transformers import _calls, _losses, modeling_utils
from transformers import modeling_outputs as outputs
from transformers._attention import Attending, mask_for, split_heads
from transformers._families import by_name, of
from transformers.activations import get_activation
from transformers.modeling_layers import GradientCheckpointingLayer, TokenHead

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def _norm(config: Any) -> nn.Module:
    return nn.LayerNorm(config.hidden_size, config.layer_norm_eps)


def _head_dropout(config: Any) -> nn.Module:
    return nn.Dropout(config.hidden_dropout_prob if config.classifier_dropout is None else config.classifier_dropout)


def _is_roberta(config: Any) -> bool:
    return config._prefix == "roberta"


class Embeddings(nn.Module):
    def __init__(self, config: Any) -> None:
        self._configure(padding_idx=config.pad_token_id if _is_roberta(config) else None)
        width, length = config.hidden_size, config.max_position_embeddings
        self.word_embeddings = nn.Embedding(config.vocab_size, width, config.pad_token_id)
        if not _is_roberta(config):
            self.position_embeddings = nn.Embedding(length, width)
        self.token_type_embeddings = nn.Embedding(config.type_vocab_size, width)
        self.LayerNorm, self.dropout = _norm(config), nn.Dropout(config.hidden_dropout_prob)
        self.register_buffer("position_ids", torch.arange(length).unsqueeze(0), persistent=False)
        self.register_buffer("token_type_ids", torch.zeros(1, length, dtype=torch.long), persistent=False)
        if _is_roberta(config):
            self.position_embeddings = nn.Embedding(length, width, self.padding_idx)

    def _positions(self, input_ids: Any, shape: Any) -> Tensor:
        """RoBERTa counts on from the padding token's number, and skips padding."""
        if self.padding_idx is None:
            return self.position_ids[:, : shape[1]]
        if input_ids is None:
            return (self.position_ids[:, : shape[1]] + (self.padding_idx + 1)).expand(shape)
        is_text = (input_ids != self.padding_idx).int()
        return (is_text.cumsum(1).int() * is_text).long() + self.padding_idx

    def forward(
        self, input_ids: Any = None, token_type_ids: Any = None, position_ids: Any = None, inputs_embeds: Any = None
    ) -> Tensor:
        shape = inputs_embeds.shape[:-1] if input_ids is None else input_ids.shape
        positions = self._positions(input_ids, shape) if position_ids is None else position_ids
        if token_type_ids is None:
            token_type_ids = self.token_type_ids.expand(len(positions), -1).gather(1, positions).expand(shape)
        words = self.word_embeddings(input_ids) if inputs_embeds is None else inputs_embeds
        kinds = self.token_type_embeddings(token_type_ids)
        x = words + kinds
        places = self.position_embeddings(positions)
        x = x + places
        x = self.LayerNorm(x)
        return self.dropout(x)


class SelfAttention(Attending):
    def __init__(self, config: Any) -> None:
        width, heads = config.hidden_size, config.num_attention_heads
        if width % heads:
            raise ValueError(f"The hidden size ({width}) is not a multiple of the number of attention heads ({heads})")
        self._configure(
            config=config,
            num_attention_heads=heads,
            attention_head_size=width // heads,
            scaling=(width // heads) ** -0.5,
        )
        self.query, self.key, self.value = (nn.Linear(width, width) for _ in range(3))
        self.dropout = nn.Dropout(config.attention_probs_dropout_prob)

    def _softmax(self, scores: Tensor, query: Tensor, value: Tensor) -> Tensor:
        return scores.softmax(-1)

    def forward(self, hidden_states: Tensor, attention_mask: Any = None) -> Any:
        query, key, value = (
            split_heads(layer(hidden_states), self.attention_head_size) for layer in (self.query, self.key, self.value)
        )
        return self._attend(query, key, value, attention_mask, self.dropout.p)


class SelfOutput(nn.Module):
    _input_size = "hidden_size"

    def __init__(self, config: Any) -> None:
        super().__init__()
        self.dense = nn.Linear(getattr(config, self._input_size), config.hidden_size)
        self.LayerNorm, self.dropout = _norm(config), nn.Dropout(config.hidden_dropout_prob)

    def forward(self, hidden_states: Tensor, input_tensor: Tensor) -> Tensor:
        x = self.dropout(self.dense(hidden_states))
        return self.LayerNorm(x + input_tensor)


class Output(SelfOutput):
    _input_size = "intermediate_size"


class Attention(nn.Module):
    def __init__(self, config: Any) -> None:
        super().__init__()
        self.self, self.output = of(config, SelfAttention)(config), of(config, SelfOutput)(config)

    def forward(self, hidden_states: Tensor, attention_mask: Any = None) -> Any:
        mixed, weights = self.self(hidden_states, attention_mask)
        return self.output(mixed, hidden_states), weights


class Intermediate(nn.Module):
    def __init__(self, config: Any) -> None:
        super().__init__()
        self.dense = nn.Linear(config.hidden_size, config.intermediate_size)
        self.intermediate_act_fn = get_activation(config.hidden_act)

    def forward(self, hidden_states: Tensor) -> Tensor:
        return self.intermediate_act_fn(self.dense(hidden_states))


class Layer(GradientCheckpointingLayer):
    def __init__(self, config: Any, layer_idx: int | None = None) -> None:
        super().__init__()
        self.attention, self.intermediate, self.output = (
            of(config, kind)(config) for kind in (Attention, Intermediate, Output)
        )

    def forward(self, hidden_states: Tensor, attention_mask: Any = None) -> Tensor:
        x, _weights = self.attention(hidden_states, attention_mask)
        return self.output(self.intermediate(x), x)


class Encoder(nn.Module):
    def __init__(self, config: Any) -> None:
        super().__init__()
        self.layer = nn.ModuleList([of(config, Layer)(config) for _ in range(config.num_hidden_layers)])

    def forward(self, hidden_states: Tensor, attention_mask: Any = None) -> Any:
        for layer in self.layer:
            hidden_states = layer(hidden_states, attention_mask)
        return outputs.BaseModelOutputWithPastAndCrossAttentions(hidden_states)


class Pooler(nn.Module):
    def __init__(self, config: Any) -> None:
        super().__init__()
        self.dense, self.activation = nn.Linear(config.hidden_size, config.hidden_size), nn.Tanh()

    def forward(self, hidden_states: Tensor) -> Tensor:
        return self.activation(self.dense(hidden_states[:, 0]))


class PreTrainedModel(modeling_utils.PreTrainedModel):
    supports_gradient_checkpointing = True
    _input_path = "embeddings.word_embeddings"

    @property
    def _no_split_modules(self) -> list[str]:
        return [f"{self.config._family}Embeddings", f"{self.config._family}Layer"]


class Model(PreTrainedModel):
    def __init__(self, config: Any, add_pooling_layer: bool = True) -> None:
        super().__init__(config)
        self.embeddings, self.encoder = of(config, Embeddings)(config), of(config, Encoder)(config)
        self.pooler = of(config, Pooler)(config) if add_pooling_layer else None
        self.gradient_checkpointing = False
        self.post_init()

    @_calls.collecting
    def forward(
        self, input_ids: Any = None, attention_mask: Any = None, token_type_ids: Any = None, position_ids: Any = None,
        inputs_embeds: Any = None, **kwargs: Any,
    ) -> Any:  # fmt: skip
        _calls.check_one_input(input_ids, inputs_embeds)
        embedded = self.embeddings(input_ids, token_type_ids, position_ids, inputs_embeds)
        mask = mask_for(self.config, embedded, attention_mask, False, None, position_ids)
        x = self.encoder(embedded, mask).last_hidden_state
        return outputs.BaseModelOutputWithPoolingAndCrossAttentions(x, None if self.pooler is None else self.pooler(x))


class PredictionHeadTransform(nn.Module):
    def __init__(self, config: Any) -> None:
        super().__init__()
        self.dense = nn.Linear(config.hidden_size, config.hidden_size)
        self.transform_act_fn, self.LayerNorm = get_activation(config.hidden_act), _norm(config)

    def forward(self, hidden_states: Tensor) -> Tensor:
        return self.LayerNorm(self.transform_act_fn(self.dense(hidden_states)))


class LMPredictionHead(nn.Module):
    def __init__(self, config: Any) -> None:
        super().__init__()
        self.transform = of(config, PredictionHeadTransform)(config)
        self.decoder = nn.Linear(config.hidden_size, config.vocab_size)
        self.bias = nn.Parameter(torch.zeros(config.vocab_size))

    def forward(self, hidden_states: Tensor) -> Tensor:
        return self.decoder(self.transform(hidden_states))


class OnlyMLMHead(nn.Module):
    def __init__(self, config: Any) -> None:
        super().__init__()
        self.predictions = of(config, LMPredictionHead)(config)

    def forward(self, sequence_output: Tensor) -> Tensor:
        return self.predictions(sequence_output)


class LMHead(nn.Module):
    def __init__(self, config: Any) -> None:
        super().__init__()
        self.dense, self.layer_norm = nn.Linear(config.hidden_size, config.hidden_size), _norm(config)
        self.decoder = nn.Linear(config.hidden_size, config.vocab_size)
        self.bias = nn.Parameter(torch.zeros(config.vocab_size))

    def forward(self, features: Tensor) -> Tensor:
        return self.decoder(self.layer_norm(F.gelu(self.dense(features))))


class ClassificationHead(nn.Module):
    def __init__(self, config: Any) -> None:
        super().__init__()
        self.dense, self.dropout = nn.Linear(config.hidden_size, config.hidden_size), _head_dropout(config)
        self.out_proj = nn.Linear(config.hidden_size, config.num_labels)

    def forward(self, features: Tensor) -> Tensor:
        return self.out_proj(self.dropout(self.dense(self.dropout(features[:, 0])).tanh()))


class _WithHead(PreTrainedModel):
    """The base model, and a head whose `_finish` makes the output."""

    def __init__(self, config: Any, pools: bool = False) -> None:
        super().__init__(config)
        self.add_module(config._prefix, of(config, Model)(config, pools))
        self.num_labels = config.num_labels

    def post_init(self) -> None:
        if self.config.model_type == "xlm-roberta":  # Its head's parameters come first.
            self._modules["roberta"] = self._modules.pop("roberta")
        super().post_init()

    @_calls.entry
    def forward(
        self, input_ids: Any = None, attention_mask: Any = None, token_type_ids: Any = None, position_ids: Any = None,
        inputs_embeds: Any = None, labels: Any = None, **kwargs: Any,
    ) -> Any:  # fmt: skip
        base = self.base_model(
            input_ids, attention_mask, token_type_ids, position_ids, inputs_embeds, return_dict=True, **kwargs
        )
        return self._finish(base, labels)


class ForMaskedLM(_WithHead):
    def __init__(self, config: Any) -> None:
        super().__init__(config)
        name, kind, path = (
            ("lm_head", LMHead, "lm_head") if _is_roberta(config) else ("cls", OnlyMLMHead, "cls.predictions")
        )
        self.add_module(name, of(config, kind)(config))
        self._output_path = f"{path}.decoder"
        self._tied_weights_keys = {
            f"{path}.decoder.weight": "{}.embeddings.word_embeddings.weight",
            f"{path}.decoder.bias": f"{path}.bias",
        }
        self.post_init()

    def _finish(self, base: Any, labels: Any) -> Any:
        logits = self._modules[self._output_path.partition(".")[0]](base.last_hidden_state)
        loss = None if labels is None else _losses.cross_entropy(logits, labels)
        return outputs.MaskedLMOutput(loss, logits, base.hidden_states, base.attentions)


class ForSequenceClassification(_WithHead):
    def __init__(self, config: Any) -> None:
        super().__init__(config, pools=not _is_roberta(config))
        if _is_roberta(config):
            self.classifier = of(config, ClassificationHead)(config)
        else:
            self.dropout, self.classifier = _head_dropout(config), nn.Linear(config.hidden_size, config.num_labels)
        self.post_init()

    def _finish(self, base: Any, labels: Any) -> Any:
        features = base.last_hidden_state if base.pooler_output is None else self.dropout(base.pooler_output)
        logits = self.classifier(features)
        loss = _losses.classification(logits, labels, self.config)
        return outputs.SequenceClassifierOutput(loss, logits, base.hidden_states, base.attentions)


class ForTokenClassification(TokenHead, _WithHead):
    def __init__(self, config: Any) -> None:
        super().__init__(config, _head_dropout(config))


class ForQuestionAnswering(_WithHead):
    def __init__(self, config: Any) -> None:
        super().__init__(config)
        self.qa_outputs = nn.Linear(config.hidden_size, config.num_labels)
        self.post_init()

    @_calls.entry
    def forward(
        self, input_ids: Any = None, attention_mask: Any = None, token_type_ids: Any = None, position_ids: Any = None,
        inputs_embeds: Any = None, start_positions: Any = None, end_positions: Any = None, **kwargs: Any,
    ) -> Any:  # fmt: skip
        base = self.base_model(
            input_ids, attention_mask, token_type_ids, position_ids, inputs_embeds, return_dict=True, **kwargs
        )
        answer = _losses.spans(self.qa_outputs(base.last_hidden_state), start_positions, end_positions)
        return outputs.QuestionAnsweringModelOutput(*answer, base.hidden_states, base.attentions)


__getattr__ = by_name(globals())
