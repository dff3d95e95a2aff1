"""Cutting a text into words. Japanese has no spaces, so MeCab cuts it, through fugashi."""

import re
from functools import cache
from importlib import import_module
from pathlib import Path
from threading import Lock
from typing import Any

from storage.errors import UserError

_JAPANESE = re.compile(r"[\u3040-\u30ff\u3400-\u9fff]")
_WORD = re.compile(r"[^\W_]+")
_PARSING = Lock()  # a tagger's next parse overwrites the last one's nodes


def cut_words(text: str, dictionary: str) -> list[str]:
    if _JAPANESE.search(text):
        with _PARSING:
            text = " ".join(node.surface for node in _tagger(dictionary)(text))
    return _WORD.findall(text)


def dictionary_folder(dictionary: str) -> Path:
    try:
        return Path(import_module(dictionary.replace("-", "_")).DICDIR)
    except ImportError:
        raise UserError(f"the dictionary is not installed. Run `pip install {dictionary}`.") from None


@cache
def _tagger(dictionary: str) -> Any:
    from fugashi import GenericTagger

    folder = dictionary_folder(dictionary)
    return GenericTagger(f'-d "{folder}" -r "{folder / "mecabrc"}"')
