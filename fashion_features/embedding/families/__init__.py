"""The built-in encoders, and the families of models that they belong to."""

FAMILIES = {"image": ("resnet", "dinov2", "clip"), "text": ("bert", "minilm", "clip", "word2vec")}

# The family and the hub name of each encoder that a config may name without a table.
BUILT_IN = {
    "resnet18": ("resnet", "timm/resnet18.a1_in1k"),
    "resnet50": ("resnet", "timm/resnet50.a1_in1k"),
    "resnet101": ("resnet", "timm/resnet101.a1_in1k"),
    "dinov2": ("dinov2", "facebook/dinov2-small"),
    "fashion-clip": ("clip", "patrickjohncyh/fashion-clip"),
    "bert-japanese": ("bert", "tohoku-nlp/bert-base-japanese-v3"),
    "bert-multilingual": ("bert", "google-bert/bert-base-multilingual-cased"),
    "minilm": ("minilm", "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"),
    "word2vec": ("word2vec", None),
}


def is_import_path(family: str) -> bool:
    """Whether `family` names the user's own class, as `module:Class`."""
    return ":" in family
