"""From a file's bytes to its text."""

import codecs
from io import BytesIO
from itertools import islice
from pathlib import Path

import chardetng_py

from storage.errors import UserError

CODECS = {"UTF-8": "utf-8", "windows-1252": "cp1252", "Shift_JIS": "cp932"}
SAMPLE_LINES = 500


def read_text(path: Path, encoding: str | None) -> str:
    content = path.read_bytes()
    encoding = encoding or _encoding(content)
    try:
        text = content.decode(encoding or "ascii").removeprefix("\ufeff")
    except UnicodeError as error:
        line = content.count(b"\n", 0, getattr(error, "start", 0)) + 1
        raise UserError(
            f"{path}: line {line} is not {encoding or 'UTF-8, UTF-16, Windows-1252 or Shift-JIS'} text. "
            'Unless the file is damaged or cut short, name its encoding under [source]: encoding = "cp1250".'
        ) from None
    if not text or text.isspace():
        raise UserError(f"{path} is empty")
    return text


def _encoding(content: bytes) -> str | None:
    if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    if content[1:2] == b"\0":
        return "utf-16-le"
    sample = b"".join(islice((line for line in BytesIO(content) if not line.isascii()), SAMPLE_LINES))
    # The domain is Firefox's way to say "of the Latin code pages, expect the Western one".
    return CODECS.get(chardetng_py.detect(sample, allow_utf8=True, tld=b"fr"))
