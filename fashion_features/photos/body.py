"""The bytes of a server's answer, within limits of size and time."""

import time
import zlib
from contextlib import suppress

from httpx2 import Response

from fashion_features.photos.addresses import Refused
from fashion_features.photos.found import MAX_BYTES

LONGEST_DOWNLOAD = 120  # seconds
GZIP_OR_ZLIB, BARE_DEFLATE = 32 + zlib.MAX_WBITS, -zlib.MAX_WBITS


def read_body(response: Response) -> bytes:
    too_large = Refused(f"the photo is over the limit of {MAX_BYTES:,} bytes")
    if int(response.headers.get("content-length", 0)) > MAX_BYTES:
        raise too_large
    content, deadline = bytearray(), time.monotonic() + LONGEST_DOWNLOAD
    for chunk in response.iter_raw():
        content += chunk
        if len(content) > MAX_BYTES:
            raise too_large
        if time.monotonic() > deadline:
            raise Refused(f"the download is over the limit of {LONGEST_DOWNLOAD} seconds")
    unpacked = _unpacked(bytes(content))
    if len(unpacked) > MAX_BYTES:
        raise too_large
    return unpacked


def _unpacked(content: bytes) -> bytes:
    """The bytes tell whether they are compressed. Servers put "utf-8" or a false "gzip" into the header."""
    for window in (GZIP_OR_ZLIB, GZIP_OR_ZLIB, BARE_DEFLATE):  # a gzipped file may be gzipped again
        with suppress(zlib.error):
            stream = zlib.decompressobj(window)
            unpacked = stream.decompress(content, MAX_BYTES + 1)
            if stream.eof or len(unpacked) > MAX_BYTES:
                content = unpacked
    return content
