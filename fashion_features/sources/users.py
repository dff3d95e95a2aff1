"""Customers: the keyed hash that stands for an email, and the list of those who asked to be forgotten."""

import hmac
import os
import re
import secrets
from pathlib import Path
from typing import Any

import polars as pl

from storage.errors import UserError
from storage.files import KEY_LENGTH, TEMPORARY_SUFFIX, sync, write_atomically
from storage.records import Record

FORGOTTEN = "forgotten.json"
# An id is one word of ASCII. An email, a name, an address and a phone number are not.
PERSONAL = r"[^!-~]|[@,]|^\+\d|^\(?\d{2,4}\)?[-.]?\d{2,4}[-.]\d{3,4}$"
PERSONAL_HEADER = r"(?i)mail|phone|mobile|(?<![a-z])tel|name|address|電話|氏名|名前|住所|メール"


class Forgotten(Record):
    users: tuple[str, ...] = ()  # as the store calls them
    key: str | None = None  # the fingerprint of the key that hashed them

    @classmethod
    def load(cls, store: Path | None) -> "Forgotten":
        if store is None or not (store / FORGOTTEN).exists():
            return cls()
        try:
            return cls.model_validate_json((store / FORGOTTEN).read_bytes())
        except ValueError:
            raise UserError(f"{store / FORGOTTEN} is damaged. Restore it from a backup.") from None

    def save(self, store: Path) -> None:
        write_atomically(store / FORGOTTEN, lambda path: path.write_text(self.model_dump_json(indent=1)))


class Customers:
    """Turns users into the store's ids. `state` is what a later run needs to do the same."""

    def __init__(self, key_file: Path, store: Path | None, state: dict[str, Any]) -> None:
        """Without a store nothing is kept, so a key that is missing is not made."""
        self.forgotten = Forgotten.load(store)
        self.fingerprint: str | None = state.get("key") or self.forgotten.key
        self._hash_all: bool = state.get("hash_all", False)
        self._key_file, self._may_write = key_file, store is not None
        self._key = _read_key(key_file, self.fingerprint) if self.fingerprint else None

    @property
    def state(self) -> dict[str, Any]:
        if not self.fingerprint:
            return {}
        return {"key": self.fingerprint, "key_file": str(self._key_file), "hash_all": self._hash_all}

    def ids(self, users: pl.Series, header: str | None = None) -> pl.Series:
        """Under a `header` like "Phone" even 5550100 is personal, so every user is hashed from then on."""
        self._hash_all |= bool(header and re.search(PERSONAL_HEADER, header))
        users = users.cast(pl.String).str.strip_chars()
        return self.hide(users, "." if self._hash_all else PERSONAL)

    def hide(self, values: pl.Series, pattern: str) -> pl.Series:
        """`values`, with those that match `pattern` hashed."""
        personal = values.filter(values.str.contains(pattern)).unique()
        personal = personal.filter(~personal.str.contains(rf"^c-[0-9a-f]{{{KEY_LENGTH}}}$"))
        if personal.is_empty():
            return values
        if self._key is None:
            if self._may_write:
                make_key(self._key_file)
            self._key = _read_key(self._key_file, None) if self._key_file.exists() else secrets.token_bytes()
            self.fingerprint = _digest(self._key, "fingerprint")
        spellings = personal.str.normalize("NFKC").str.to_lowercase()
        return values.replace(personal, pl.Series([f"c-{_digest(self._key, text)}" for text in spellings]))


def stored_user_ids(users: pl.Series, state: dict[str, Any]) -> pl.Series:
    """What the store calls the users that a person types. `state` is the source's, from the snapshot."""
    users = users.cast(pl.String)
    if "key" not in state or not users.str.contains("." if state["hash_all"] else PERSONAL).any():
        return users
    return Customers(Path(state["key_file"]), None, state).ids(users)


def make_key(path: Path) -> None:
    """Write a new key that only its owner can read, unless there is one."""
    if path.exists():
        return
    draft = path.with_name(f".{secrets.token_hex(8)}{TEMPORARY_SUFFIX}")
    try:
        with open(draft, "x", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            file.write(f"{secrets.token_hex(32)}\n")
        sync(draft)
        draft.replace(path)
        sync(path.parent)
    except OSError as error:
        raise UserError(
            f"the key that hashes customers can't be written to {path} ({error.strerror}). "
            "Name another place with `key_file` under [source]."
        ) from None


def _read_key(path: Path, fingerprint: str | None) -> bytes:
    remedy = "Put the store's own key back, or name it with `key_file` under [source]."
    if not path.exists():
        raise UserError(f"the key {path} is missing, and the store's customers were hashed with it. {remedy}")
    key = path.read_bytes().strip()
    if fingerprint and _digest(key, "fingerprint") != fingerprint:
        raise UserError(f"the key {path} differs from the one that hashed the store's customers. {remedy}")
    if len(key) < KEY_LENGTH:
        raise UserError(
            f"the key {path} is shorter than {KEY_LENGTH} characters. Delete it, and a new one is made."
        )
    return key


def _digest(key: bytes, text: str) -> str:
    return hmac.digest(key, text.encode(), "sha256").hex()[:KEY_LENGTH]
