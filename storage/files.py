"""Writing so that a crash leaves the old file or the new one, and naming content by its hash."""

import hashlib
import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from uuid import uuid4

KEY_LENGTH = 32
TEMPORARY_SUFFIX = ".partial"
_HASHED = re.compile(rf"[0-9a-f]{{{KEY_LENGTH}}}(\.|$)")


def content_key(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:KEY_LENGTH]


def file_key(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:KEY_LENGTH]


def write_atomically(path: Path, write: Callable[[Path], object]) -> None:
    """Let `write` fill a temporary file, then put that in the place of `path`."""
    with _temporary(path.parent) as temporary:
        write(temporary)
        _publish(temporary, path)


def write_by_content(folder: Path, suffix: str, write: Callable[[Path], object]) -> Path:
    """Let `write` fill a file that is then named by its hash. Doing so twice is harmless."""
    with _temporary(folder) as temporary:
        write(temporary)
        path = folder / f"{file_key(temporary)}{suffix}"
        if not is_whole(path):
            _publish(temporary, path)
    return path


def is_whole(path: Path) -> bool:
    """Whether a file that is named by its hash exists and still has that hash."""
    return path.is_file() and file_key(path) == path.name[:KEY_LENGTH]


def hashed_files(folder: Path) -> list[Path]:
    """The files below `folder` that are named by a hash. Whatever else lies there is not the store's."""
    return sorted(path for path in folder.rglob("*") if _HASHED.match(path.name) and path.is_file())


def sync(path: Path) -> None:
    """Flush a file, or a folder's entries, to the disk."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


@contextmanager
def _temporary(folder: Path) -> Iterator[Path]:
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / f".{uuid4().hex}{TEMPORARY_SUFFIX}"
    try:
        yield path
    finally:
        path.unlink(missing_ok=True)


def _publish(temporary: Path, path: Path) -> None:
    sync(temporary)
    temporary.replace(path)
    sync(path.parent)
