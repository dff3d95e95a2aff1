"""What an encoder learns from the catalogue once, and then keeps: word vectors, or an int8 calibration."""

import logging
from functools import partial

import polars as pl

from fashion_features.encoders.description import Description
from storage.files import is_whole
from storage.writer import StoreWriter

log = logging.getLogger(__name__)


def with_asset(description: Description, inputs: pl.DataFrame, writer: StoreWriter) -> Description:
    """The same inputs give the same asset, so a run after a killed one finds that one's shards."""
    if not description.needs_asset or (description.asset and is_whole(writer.root / description.asset)):
        return description
    description = description.model_copy(update={"asset": None})
    if inputs.is_empty():
        return description
    inputs = inputs.sort("key")  # by hash: any first rows are a fair sample
    from fashion_features.text.word2vec import train_word2vec

    log.info("Training Word2Vec on the catalogue's %d texts; later runs keep this model", len(inputs))
    assert description.dictionary
    asset = writer.put_asset(
        ".bin", partial(train_word2vec, inputs["value"].to_list(), description.dictionary)
    )
    return description.model_copy(update={"asset": asset})
