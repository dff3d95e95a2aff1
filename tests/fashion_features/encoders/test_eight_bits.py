"""Eight-bit products give a text the float32 vector, or are not used."""

import numpy as np
import pytest
import torch

from fashion_features.encoders.cpu import CpuRuntime, cache_folder
from fashion_features.encoders.export import export
from fashion_features.encoders.network import Network
from fashion_features.text import eight_bits
from fashion_features.text.networks import Bert, ClipText
from fashion_features.text.rounding import BLOCK, EightBitLinear, Rounding
from fashion_features.text.tokens import Tokenizer
from tests.fashion_features.encoders.stores import Store, cosines

WIDTH = 256
WORDS = (
    "soft washed cotton linen wool jersey shirt with a round neck long sleeves 綿 の ワイド パンツ 花柄 。"
)


def draw_texts(count, fewest=20, most=40):
    random = np.random.default_rng(0)
    return [" ".join(random.choice(WORDS.split(), random.integers(fewest, most))) for _ in range(count)]


def rounded_graph(store):
    return next(cache_folder().glob(f"{store.stored[0].fingerprint}-rounded-*/graph.onnx"))


def wide_bert(folder):
    from transformers import BertConfig, BertModel, BertTokenizer

    torch.manual_seed(sum(folder.name.encode()))
    tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *WORDS.split()]
    BertTokenizer({token: number for number, token in enumerate(tokens)}).save_pretrained(folder)
    sizes = {"hidden_size": WIDTH, "intermediate_size": 2 * WIDTH, "num_attention_heads": 4}
    BertModel(BertConfig(**sizes, num_hidden_layers=2, vocab_size=len(tokens))).save_pretrained(folder)
    return {"family": "minilm", "model": str(folder)}


@torch.no_grad()
def in_float32(encoder, texts):
    from transformers import AutoModel, AutoTokenizer

    tokenizer, model = (kind.from_pretrained(encoder["model"]) for kind in (AutoTokenizer, AutoModel))
    return np.stack([model(**tokenizer(text, return_tensors="pt"))[0][0].mean(0) for text in texts])


def test_long_texts_are_rounded_and_short_ones_are_not(store, tmp_path):
    encoder, texts = wide_bert(tmp_path / "rounded"), draw_texts(4, 1, 9) + draw_texts(8)
    ours, exact = store.encode(encoder, texts), in_float32(encoder, texts)
    errors = np.abs(ours - exact).max(1)
    assert errors[:4].max() < 1e-5 < errors[4:].min()
    assert cosines(ours, exact, (WIDTH,)).min() >= 0.999


def test_a_model_that_fails_the_trial_stays_in_float32(store, tmp_path, monkeypatch):
    monkeypatch.setattr("fashion_features.text.rounding.LEVELS", 1)
    encoder, texts = wide_bert(tmp_path / "coarse"), draw_texts(4)
    np.testing.assert_allclose(store.encode(encoder, texts), in_float32(encoder, texts), atol=1e-5)
    assert rounded_graph(store).stat().st_size == 0


def test_a_vector_of_one_token_is_never_rounded(clip, bert_japanese, monkeypatch):
    monkeypatch.setattr(eight_bits, "NARROWEST", BLOCK)
    monkeypatch.setattr(eight_bits, "LEAST_COSINE", 0)
    assert eight_bits.round_products(Bert(bert_japanese), Tokenizer(bert_japanese, "unidic-lite"))
    assert not eight_bits.round_products(ClipText(clip), Tokenizer(clip, None))


def test_minilm_with_its_real_weights(store, tmp_path):
    from sentence_transformers import SentenceTransformer

    texts = ["red", "tunic", "花柄のスカート", "long " * 400, "綿のパンツ。" * 200, *draw_texts(60)]
    ours = store.encode("minilm", texts)
    assert rounded_graph(store).stat().st_size
    library = SentenceTransformer(store.stored[0].description["model"], device="cpu").encode(texts)
    assert cosines(ours, library, (384,)).min() >= 0.999
    np.testing.assert_allclose(ours[:3], library[:3], atol=1e-4)

    among_others = Store(tmp_path / "other").encode("minilm", texts[::7])
    np.testing.assert_allclose(among_others, ours[::7], atol=1e-5)


class OneLayer(Network):
    axes = {"tokens": {0: "batch", 1: "length"}}  # noqa: RUF012

    def __init__(self, layer, inputs):
        super().__init__()
        self.layer = EightBitLinear(layer, Rounding(inputs, layer.weight), inputs.mean(0))

    def example(self, size):
        return (torch.randn(size, size + 1, WIDTH),)

    def forward(self, tokens):
        return (self.layer(tokens).sum(1),)


@torch.no_grad()
@pytest.mark.parametrize("outputs", [64, WIDTH])
def test_the_largest_bytes_do_not_overflow(tmp_path, outputs):
    torch.manual_seed(0)
    layer = torch.nn.Linear(WIDTH, outputs)
    network = OneLayer(layer, torch.randn(100, WIDTH))
    export(network, tmp_path / "graph.onnx")
    rounding = network.layer.rounding
    largest = (torch.ones(WIDTH // BLOCK, BLOCK) @ rounding.rotation.T).flatten() / rounding.gain
    tokens = torch.stack([largest, -largest, 0 * largest])[:, None]
    assert rounding(tokens)[0][:, 0].unique(dim=1).tolist() == [[255], [1], [128]]
    found = CpuRuntime(tmp_path / "graph.onnx")(tokens.numpy())
    np.testing.assert_allclose(found, network(tokens)[0], atol=1e-4)


@torch.no_grad()
def test_a_huge_channel_leaves_the_others_their_precision():
    torch.manual_seed(0)
    layer, tokens = torch.nn.Linear(WIDTH, WIDTH), torch.randn(200, WIDTH)
    tokens[:, 5] *= 300
    layer.weight[:, 5] /= 300
    found = OneLayer(layer, tokens[:100]).layer(tokens[None, 100:])[0]
    assert torch.cosine_similarity(found, layer(tokens[100:])).min() > 0.9995
