"""BERT and its kin: the mean over a text's real tokens."""

from typing import Any, ClassVar

from fashion_features.embedding.families.base import Tensor, TextFamily


class Bert(TextFamily):
    built_in: ClassVar = {
        "bert-japanese": "tohoku-nlp/bert-base-japanese-v3",
        "bert-multilingual": "google-bert/bert-base-multilingual-cased",
    }
    uses_dictionary = True
    layers: tuple[int, ...] = (1, -1)  # the first and the last, as 0 holds the embeddings

    def pool(self, backbone: Any, ids: Tensor, mask: Tensor) -> tuple[Tensor, ...]:
        states = backbone(input_ids=ids, attention_mask=mask, output_hidden_states=True).hidden_states
        tokens = sum(states[layer].float() for layer in self.layers) / len(self.layers)
        weights = mask[:, :, None].float()
        return ((tokens * weights).sum(1) / weights.sum(1),)


class MiniLM(Bert):
    built_in: ClassVar = {"minilm": "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"}
    layers = (-1,)  # as sentence-transformers pools
