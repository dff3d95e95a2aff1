"""The unit of work: inputs become one shard. Any process that sees the store can do it, twice too."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from fashion_features.encoders.base import Advance, Encoded
from fashion_features.encoders.description import Description
from storage.errors import UserError
from storage.shards import write_shard


@dataclass(frozen=True)
class Job:
    description: Description
    root: Path
    device: str
    keys: list[str]
    values: list[str]


@dataclass(frozen=True)
class Done:
    shard: str | None  # None if every input was faulty
    scales: tuple[int, ...]
    keys: list[str]  # those in the shard
    faults: dict[str, str]


def encode_shard(job: Job) -> Done:
    return _write(job, *_encode(job, lambda count: None))


def encode_shards(jobs: Sequence[Job], advance: Advance) -> Iterator[Done]:
    """Do the jobs in this process. Each shard is written while the next is encoded, or a GPU would wait."""
    with ThreadPoolExecutor(1) as writer:
        writing = None
        for job in jobs:
            last, writing = writing, writer.submit(_write, job, *_encode(job, advance))
            if last:
                yield last.result()
        if writing:
            yield writing.result()


def _encode(job: Job, advance: Advance) -> tuple[Encoded, tuple[int, ...]]:
    from fashion_features.encoders.loader import load_encoder

    if not job.root.is_dir():
        raise UserError(f"a worker does not see the store {job.root}. All need it under the same path.")
    encoder = load_encoder(job.description, job.root, job.device)
    return encoder.encode(job.keys, job.values, advance), encoder.scales


def _write(job: Job, encoded: Encoded, scales: tuple[int, ...]) -> Done:
    rows = [row for row in range(len(job.keys)) if row not in encoded.faults]
    keys = [job.keys[row] for row in rows]
    vectors = encoded.vectors[rows] if encoded.faults else encoded.vectors
    if not np.isfinite(vectors).all():
        name = job.description.model or job.description.family
        value = job.values[rows[np.isfinite(vectors).all(1).argmin()]]
        raise UserError(f"the encoder {name} gave a vector that is not finite for {value[:200]!r}")
    shard = write_shard(job.root, job.description.fingerprint, keys, vectors) if keys else None
    return Done(shard, scales, keys, {job.keys[row]: cause for row, cause in encoded.faults.items()})
