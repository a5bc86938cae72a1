"""DistilBERT: BERT under other names, with no token types and no pooler."""

from __future__ import annotations

import torch
from torch import Tensor, nn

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
    return nn.LayerNorm(config.dim, 1e-12)


class Embeddings(nn.Module):
    def __init__(self, config: Any) -> None:
        super().__init__()
        self.word_embeddings = nn.Embedding(config.vocab_size, config.dim, config.pad_token_id)
        self.position_embeddings = nn.Embedding(config.max_position_embeddings, config.dim)
        self.position_embeddings.requires_grad_(not config.sinusoidal_pos_embds)
        self.LayerNorm, self.dropout = _norm(config), nn.Dropout(config.dropout)
        self.register_buffer(
            "position_ids", torch.arange(config.max_position_embeddings).unsqueeze(0), persistent=False
        )

    def forward(self, input_ids: Any, inputs_embeds: Any = None, position_ids: Any = None) -> Tensor:
        words = inputs_embeds if input_ids is None else self.word_embeddings(input_ids)
        places = self.position_embeddings(
            self.position_ids[:, : words.shape[1]] if position_ids is None else position_ids
        )
        return self.dropout(self.LayerNorm(words + places))


class SelfAttention(Attending):
    def __init__(self, config: Any) -> None:
        if config.dim % config.n_heads:
            raise ValueError(f"config.n_heads {config.n_heads} must divide config.dim {config.dim} evenly")
        size = config.dim // config.n_heads
        self._configure(config=config, attention_head_size=size, scaling=size**-0.5)
        self.q_lin, self.k_lin, self.v_lin, self.out_lin = (nn.Linear(config.dim, config.dim) for _ in range(4))
        self.dropout = nn.Dropout(config.attention_dropout)

    def _softmax(self, scores: Tensor, query: Tensor, value: Tensor) -> Tensor:
        return scores.softmax(-1)

    def forward(self, hidden_states: Tensor, attention_mask: Any = None) -> Any:
        query, key, value = (
            split_heads(layer(hidden_states), self.attention_head_size)
            for layer in (self.q_lin, self.k_lin, self.v_lin)
        )
        mixed, weights = self._attend(query, key, value, attention_mask, self.dropout.p)
        return self.out_lin(mixed), weights


class FFN(nn.Module):
    def __init__(self, config: Any) -> None:
        super().__init__()
        self.dropout = nn.Dropout(config.dropout)
        self.lin1, self.lin2 = nn.Linear(config.dim, config.hidden_dim), nn.Linear(config.hidden_dim, config.dim)
        self.activation = get_activation(config.activation)

    def forward(self, input: Tensor) -> Tensor:
        return self.dropout(self.lin2(self.activation(self.lin1(input))))


class TransformerBlock(GradientCheckpointingLayer):
    def __init__(self, config: Any) -> None:
        super().__init__()
        self.attention, self.sa_layer_norm = of(config, SelfAttention)(config), _norm(config)
        self.ffn, self.output_layer_norm = FFN(config), _norm(config)

    def forward(self, hidden_states: Tensor, attention_mask: Any = None) -> Tensor:
        x, _weights = self.attention(hidden_states, attention_mask)
        x = self.sa_layer_norm(x + hidden_states)
        change = self.ffn(x)
        return self.output_layer_norm(change + x)


class Transformer(nn.Module):
    def __init__(self, config: Any) -> None:
        super().__init__()
        self.layer = nn.ModuleList([TransformerBlock(config) for _ in range(config.n_layers)])

    def forward(self, hidden_states: Tensor, attention_mask: Any = None) -> Any:
        for block in self.layer:
            hidden_states = block(hidden_states, attention_mask)
        return outputs.BaseModelOutput(hidden_states)


class PreTrainedModel(modeling_utils.PreTrainedModel):
    supports_gradient_checkpointing = True
    _no_split_modules = ["TransformerBlock"]
    _input_path = "embeddings.word_embeddings"
    _output_path = "vocab_projector"


class Model(PreTrainedModel):
    def __init__(self, config: Any) -> None:
        super().__init__(config)
        self.embeddings, self.transformer = Embeddings(config), Transformer(config)
        self.post_init()

    @_calls.collecting
    def forward(
        self,
        input_ids: Any = None,
        attention_mask: Any = None,
        inputs_embeds: Any = None,
        position_ids: Any = None,
        **kwargs: Any,
    ) -> Any:
        _calls.check_one_input(input_ids, inputs_embeds)
        embedded = self.embeddings(input_ids, inputs_embeds, position_ids)
        return self.transformer(embedded, mask_for(self.config, embedded, attention_mask, False))


class _WithHead(PreTrainedModel):
    """The base model, and a head whose `_finish` makes the output."""

    def __init__(self, config: Any) -> None:
        super().__init__(config)
        self.distilbert = of(config, Model)(config)
        self.num_labels = config.num_labels

    @_calls.entry
    def forward(
        self, input_ids: Any = None, attention_mask: Any = None, inputs_embeds: Any = None, labels: Any = None,
        position_ids: Any = None, **kwargs: Any,
    ) -> Any:  # fmt: skip
        return self._finish(
            self.distilbert(input_ids, attention_mask, inputs_embeds, position_ids, return_dict=True, **kwargs), labels
        )


class ForMaskedLM(_WithHead):
    _tied_weights_keys = {"vocab_projector.weight": "distilbert.embeddings.word_embeddings.weight"}

    def __init__(self, config: Any) -> None:
        super().__init__(config)
        self.activation = get_activation(config.activation)
        self.vocab_transform, self.vocab_layer_norm = nn.Linear(config.dim, config.dim), _norm(config)
        self.vocab_projector = nn.Linear(config.dim, config.vocab_size)
        self.post_init()

    def _finish(self, base: Any, labels: Any) -> Any:
        logits = self.vocab_projector(
            self.vocab_layer_norm(self.activation(self.vocab_transform(base.last_hidden_state)))
        )
        loss = None if labels is None else _losses.cross_entropy(logits, labels)
        return outputs.MaskedLMOutput(loss, logits, base.hidden_states, base.attentions)


class ForSequenceClassification(_WithHead):
    def __init__(self, config: Any) -> None:
        super().__init__(config)
        self.pre_classifier, self.classifier = (
            nn.Linear(config.dim, config.dim),
            nn.Linear(config.dim, config.num_labels),
        )
        self.dropout = nn.Dropout(config.seq_classif_dropout)
        self.post_init()

    def _finish(self, base: Any, labels: Any) -> Any:
        features = self.dropout(self.pre_classifier(base.last_hidden_state[:, 0]).relu())
        logits = self.classifier(features)
        loss = _losses.classification(logits, labels, self.config)
        return outputs.SequenceClassifierOutput(loss, logits, base.hidden_states, base.attentions)


class ForTokenClassification(TokenHead, _WithHead):
    def __init__(self, config: Any) -> None:
        super().__init__(config, nn.Dropout(config.dropout))


class ForQuestionAnswering(_WithHead):
    def __init__(self, config: Any) -> None:
        super().__init__(config)
        self.qa_outputs, self.dropout = nn.Linear(config.dim, config.num_labels), nn.Dropout(config.qa_dropout)
        self.post_init()

    @_calls.entry
    def forward(
        self, input_ids: Any = None, attention_mask: Any = None, inputs_embeds: Any = None, start_positions: Any = None,
        end_positions: Any = None, position_ids: Any = None, **kwargs: Any,
    ) -> Any:  # fmt: skip
        base = self.distilbert(input_ids, attention_mask, inputs_embeds, position_ids, return_dict=True, **kwargs)
        features = self.dropout(base.last_hidden_state)
        answer = _losses.spans(self.qa_outputs(features), start_positions, end_positions)
        return outputs.QuestionAnsweringModelOutput(*answer, base.hidden_states, base.attentions)


__getattr__ = by_name(globals())
