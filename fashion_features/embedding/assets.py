"""What an encoder learns from the catalogue once, and then keeps: word vectors, or an int8 calibration."""

import logging
from contextlib import suppress
from functools import partial

import polars as pl

from fashion_features.embedding.description import Description
from fashion_features.embedding.weights import loading
from storage.files import is_whole
from storage.writer import StoreWriter

TRAINING_TEXTS = 100_000
CALIBRATION_PHOTOS = 64

log = logging.getLogger(__name__)


def with_asset(description: Description, inputs: pl.DataFrame, writer: StoreWriter) -> Description:
    """The same inputs give the same asset, so a run after a killed one finds that one's shards."""
    if not description.needs_asset or (description.asset and is_whole(writer.root / description.asset)):
        return description
    description = description.model_copy(update={"asset": None})
    if inputs.is_empty():
        return description
    make = _calibrate if description.modality == "image" else _train_word2vec
    asset = make(description, inputs.sort("key"), writer)  # sorted by hash, any first rows are a fair sample
    return description.model_copy(update={"asset": asset})


def _train_word2vec(description: Description, texts: pl.DataFrame, writer: StoreWriter) -> str:
    from fashion_features.embedding.families.word2vec import train_word2vec

    log.info("Training Word2Vec on the catalogue's texts; later runs keep this model")
    assert description.dictionary
    sample = texts["value"].head(TRAINING_TEXTS).to_list()
    return writer.put_asset(".bin", partial(train_word2vec, sample, description.dictionary))


def _calibrate(description: Description, photos: pl.DataFrame, writer: StoreWriter) -> str | None:
    from fashion_features.embedding.image_encoders import compile_graph
    from fashion_features.embedding.runtimes.int8 import calibrate
    from fashion_features.photos.decoding import BadPhoto
    from fashion_features.photos.pixels import SIDE, load_pixels

    sample = []
    for key, path in photos.select("key", "value").iter_rows():
        with suppress(BadPhoto):  # encoding will name it
            sample.append(load_pixels(key, path, SIDE))
        if len(sample) == CALIBRATION_PHOTOS:
            break
    if not sample:
        return None
    log.info("Calibrating int8 on %d photos; later runs keep this calibration", len(sample))
    assert description.weights
    with loading(description.weights.source):
        graph = compile_graph(description, writer.root, description.weights.locate())
    return writer.put_asset(".safetensors", partial(calibrate, graph, sample))
