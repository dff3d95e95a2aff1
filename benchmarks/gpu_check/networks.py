"""Each family's architecture with seeded random weights, saved as the hub would hold it."""

import json
import string
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import torch

Builder = Callable[[Path], Path]  # fills a folder and returns it

NARROW = {"hidden_size": 32, "intermediate_size": 48, "num_attention_heads": 2, "num_hidden_layers": 3}
VISION = {**NARROW, "image_size": 96, "patch_size": 32}
LETTERS = [start + letter for letter in string.ascii_lowercase for start in ("", "##")]


def resnet50(folder: Path) -> Path:
    """At its real size."""
    return _resnet(folder, "resnet50.a1_in1k", {}, zero_init_last=True)


def resnet101(folder: Path) -> Path:
    narrow = {"channels": (4, 8, 12, 16), "num_classes": 2}
    return _resnet(folder, "resnet101.a1_in1k", narrow, zero_init_last=False)


def dinov2(folder: Path) -> Path:
    from transformers import Dinov2Config, Dinov2Model

    torch.manual_seed(0)
    Dinov2Model(Dinov2Config(**NARROW, image_size=518, patch_size=14)).save_pretrained(folder)
    return folder


def clip(folder: Path) -> Path:
    from transformers import CLIPConfig, CLIPModel

    torch.manual_seed(0)
    text = {**NARROW, "vocab_size": _spelling_tokenizer(folder), "bos_token_id": 52, "eos_token_id": 53}
    CLIPModel(CLIPConfig(text_config=text, vision_config=VISION, projection_dim=24)).save_pretrained(folder)
    return folder


def siglip(folder: Path) -> Path:
    from transformers import SiglipConfig, SiglipModel

    torch.manual_seed(0)
    text = {**NARROW, "vocab_size": _spelling_tokenizer(folder)}
    SiglipModel(SiglipConfig(text_config=text, vision_config=VISION)).save_pretrained(folder)
    return folder


def siglip2(folder: Path) -> Path:
    """The photos' tower at its real size."""
    from transformers import SiglipConfig, SiglipModel

    torch.manual_seed(0)
    SiglipModel(SiglipConfig(text_config=NARROW)).save_pretrained(folder)
    return folder


def bert(folder: Path, words: Sequence[str] = LETTERS) -> Path:
    """A Japanese one, as a torch checkpoint with a pre-training head, so that such releases load too."""
    from transformers import BertConfig, BertForPreTraining

    torch.manual_seed(0)
    tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *words]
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


BY_FAMILY: dict[str, Builder] = {
    "resnet": resnet101,
    "dinov2": dinov2,
    "bert": bert,
    "minilm": bert,
    "clip": clip,
    "siglip": siglip,
}


def _resnet(folder: Path, name: str, shape: dict[str, Any], zero_init_last: bool) -> Path:
    import timm

    torch.manual_seed(0)
    model = timm.create_model(name, zero_init_last=zero_init_last, **shape)
    for norm in model.modules():
        if isinstance(norm, torch.nn.BatchNorm2d):
            norm.momentum = 1.0
    model(torch.randn(4, 3, 64, 64))  # statistics that keep the activations in range
    timm.models.save_for_hf(model, folder, model_args=shape, safe_serialization=True)
    return folder


def _spelling_tokenizer(folder: Path) -> int:
    """Save one that knows only letters, and return its size."""
    from transformers import CLIPTokenizer

    tokens = [letter + end for letter in string.ascii_lowercase for end in ("", "</w>")]
    tokens += ["<|startoftext|>", "<|endoftext|>"]
    CLIPTokenizer({token: n for n, token in enumerate(tokens)}, merges=[]).save_pretrained(folder)
    return len(tokens)
