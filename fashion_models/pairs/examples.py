"""The training lists. They are drawn and described once, so that an epoch only picks lines."""

import numpy as np
import polars as pl
from tqdm import tqdm

from fashion_features.price.timeline import moments
from fashion_features.vocabulary import codes, distinct
from fashion_models.pairs.events import SIDES
from fashion_models.pairs.inputs import Described, Inputs
from fashion_models.pairs.lists import Lists, Side
from fashion_models.pairs.negatives import training_negatives
from fashion_models.pairs.settings import LearnerSettings

_LISTS_AT_ONCE = 1024


def training_lists(
    inputs: Inputs, pairs: pl.DataFrame, settings: LearnerSettings, rng: np.random.Generator
) -> list[Described]:
    """Each pair among negative bottoms, and each among negative tops."""
    events, share = inputs.events, settings.recent_share
    users, times = events.user_codes(pairs["user_id"], len(pairs)), moments(pairs["time"])
    outfits = codes(pairs["outfit_id"], distinct(pairs["outfit_id"]))
    right = {side: pairs[side].to_numpy() for side in SIDES}
    described = []
    for varied, count in ("bottom", settings.wrong_bottoms), ("top", settings.wrong_tops):
        if count:
            drawn = training_negatives(events, varied, outfits, right[varied], times, count, share, rng)
            rows = {side: right[side][:, None] for side in SIDES}
            rows[varied] = np.hstack([rows[varied], drawn])
            described.append(_describe(inputs, users[:, None], times[:, None], rows, settings.hide, rng))
    return described


def _describe(
    inputs: Inputs,
    users: np.ndarray,
    times: np.ndarray,
    rows: dict[str, np.ndarray],
    hide: float,
    rng: np.random.Generator,
) -> Described:
    """Chunk by chunk, with signals in half precision: at IQON3000's size they are most of the memory."""
    whole: Described = {}
    for start in tqdm(range(0, len(users), _LISTS_AT_ONCE), "Preparing", leave=False, delay=2, disable=None):
        chunk = slice(start, start + _LISTS_AT_ONCE)
        sides = (Side.partly_hidden(rows[side][chunk], hide, rng) for side in SIDES)
        for key, array in inputs.describe(Lists(users[chunk], times[chunk], *sides)).items():
            if key not in whole:
                dtype = np.float16 if array.dtype == np.float32 else array.dtype
                whole[key] = np.empty((len(users), *array.shape[1:]), dtype)
            whole[key][chunk] = array
    return whole
