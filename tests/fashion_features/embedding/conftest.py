"""Each family's architecture, narrow and with random weights, saved as the hub would hold it."""

import json
import string

import pytest
import torch

from tests.fashion_features.embedding.stores import Store, draw_photos

NARROW = {"hidden_size": 32, "intermediate_size": 48, "num_attention_heads": 2, "num_hidden_layers": 3}
JAPANESE_WORDS = [
    "綿",
    "の",
    "ワイド",
    "パンツ",
    "です",
    "。",
    "花柄",
    "##柄",
    "花",
    "スカート",
    "shirt",
    "##s",
]


@pytest.fixture(scope="session")
def compile_cache(tmp_path_factory):
    return tmp_path_factory.mktemp("compiled")


@pytest.fixture(autouse=True)
def own_cache(compile_cache, monkeypatch):
    monkeypatch.setenv("FASHION_CACHE", str(compile_cache))


@pytest.fixture
def store(tmp_path):
    return Store(tmp_path / "store")


@pytest.fixture(scope="session")
def photos(tmp_path_factory):
    return draw_photos(tmp_path_factory.mktemp("photos"), 6)


@pytest.fixture(scope="session")
def resnet101(tmp_path_factory):
    import timm

    torch.manual_seed(0)
    folder, narrow = tmp_path_factory.mktemp("resnet101"), {"channels": (4, 8, 12, 16), "num_classes": 2}
    model = timm.create_model("resnet101.a1_in1k", zero_init_last=False, **narrow)
    for norm in model.modules():
        if isinstance(norm, torch.nn.BatchNorm2d):
            norm.momentum = 1.0
    model(torch.randn(4, 3, 64, 64))  # statistics that keep the activations in range
    timm.models.save_for_hf(model, folder, model_args=narrow, safe_serialization=True)
    return folder


@pytest.fixture(scope="session")
def dinov2(tmp_path_factory):
    from transformers import Dinov2Config, Dinov2Model

    torch.manual_seed(0)
    folder = tmp_path_factory.mktemp("dinov2")
    Dinov2Model(Dinov2Config(**NARROW, image_size=518, patch_size=14)).save_pretrained(folder)
    return folder


@pytest.fixture(scope="session")
def clip(tmp_path_factory):
    from transformers import CLIPConfig, CLIPModel, CLIPTokenizer

    torch.manual_seed(0)
    folder = tmp_path_factory.mktemp("clip")
    tokens = [letter + end for letter in string.ascii_lowercase for end in ("", "</w>")]
    tokens += ["<|startoftext|>", "<|endoftext|>"]
    CLIPTokenizer({token: n for n, token in enumerate(tokens)}, merges=[]).save_pretrained(folder)
    text = {**NARROW, "vocab_size": len(tokens), "bos_token_id": 52, "eos_token_id": 53}
    vision = {**NARROW, "image_size": 96, "patch_size": 32}
    CLIPModel(CLIPConfig(text_config=text, vision_config=vision, projection_dim=24)).save_pretrained(folder)
    return folder


@pytest.fixture(scope="session")
def bert_japanese(tmp_path_factory):
    """As a torch checkpoint with a pre-training head, so that such releases load too."""
    from transformers import BertConfig, BertForPreTraining

    torch.manual_seed(0)
    folder = tmp_path_factory.mktemp("bert-japanese")
    tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *JAPANESE_WORDS]
    (folder / "vocab.txt").write_text("\n".join(tokens), encoding="utf-8")
    settings = {
        "tokenizer_class": "BertJapaneseTokenizer",
        "model_max_length": 512,
        "word_tokenizer_type": "mecab",
        "subword_tokenizer_type": "wordpiece",
        "mecab_kwargs": {"mecab_dic": "unidic_lite"},
    }
    (folder / "tokenizer_config.json").write_text(json.dumps(settings))
    model = BertForPreTraining(BertConfig(**NARROW, vocab_size=len(tokens), initializer_range=0.2))
    model.config.save_pretrained(folder)
    torch.save(model.state_dict(), folder / "pytorch_model.bin")
    return folder
