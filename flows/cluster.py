"""Where the shards are encoded."""

from collections.abc import Iterator
from contextlib import contextmanager

from fashion_features.encoders.config import ComputeConfig
from flows.refresh import Spread


@contextmanager
def spreading(compute: ComputeConfig) -> Iterator[Spread]:
    yield map
