"""What a snapshot's JSON file holds. File names are relative to the store."""

from datetime import datetime
from typing import Any, Literal

from storage.records import Record

FORMAT_VERSION = 1

Modality = Literal["image", "text"]


class VectorSet(Record):
    """One encoder's vectors."""

    name: str
    modality: Modality
    fingerprint: str
    description: dict[str, Any]  # all that it takes to load the same encoder again
    scales: tuple[int, ...]  # widths of the parts that lie side by side in a row
    shards: tuple[str, ...] = ()
    assets: tuple[str, ...] = ()  # files made once for the encoder, such as a Word2Vec model


class Manifest(Record):
    format_version: int = FORMAT_VERSION
    id: str
    parent: str | None
    created: datetime
    tables: dict[str, str]
    vectors: tuple[VectorSet, ...]
    state: dict[str, Any]  # what a stage keeps for its next run, under the stage's name
    summary: dict[str, Any]

    def files(self) -> set[str]:
        encoded = (file for vectors in self.vectors for file in (*vectors.shards, *vectors.assets))
        return {*self.tables.values(), *encoded}
