"""Finding the bytes of every photo, at the cost of what has changed."""

import os
from pathlib import Path

import polars as pl

from fashion_features.sources.config import SourceConfig
from storage.files import file_key
from storage.schemas import from_rows


def survey_photos(
    items: pl.DataFrame, previous: pl.DataFrame | None, config: SourceConfig, store: Path
) -> tuple[pl.DataFrame, pl.DataFrame]:
    known = {} if previous is None else {row["image"]: row for row in previous.iter_rows(named=True)}
    photos, rejected = [], []
    for image, item_id in items.select("image", "item_id").drop_nulls().unique("image", maintain_order=True).rows():
        try:
            status = os.stat(image)
        except OSError as error:
            rejected.append({"file": image, "item_id": item_id, "cause": error.strerror})
            continue
        stamp = f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns} {status.st_ino}"
        if known.get(image, {}).get("stamp") == stamp:
            photos.append(known[image])
        else:
            photos.append({"image": image, "path": image, "stamp": stamp, "image_key": file_key(Path(image))})
    return from_rows("photos", photos), from_rows("rejected", rejected)
