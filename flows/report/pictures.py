"""Photos and charts as data addresses."""

from base64 import b64encode
from collections.abc import Callable
from io import BytesIO
from typing import Any

import polars as pl

from fashion_features.image.decoding import open_photo
from storage import Snapshot, UserError

SIDE = 280  # pixels; about twice what a page shows, for sharp screens


class Gallery:
    """What the page shows of an item."""

    def __init__(self, snapshot: Snapshot) -> None:
        paths = snapshot.table("photos").filter(pl.col("fault").is_null()).select("image", "path")
        items = snapshot.table("items").select(
            "item_id", "slot", "price", "image", title=pl.coalesce("title", "text")
        )
        self._items = items.join(paths, on="image", how="left")
        self._shown: dict[str, dict[str, Any]] = {}

    def item(self, item_id: str) -> dict[str, Any]:
        if item_id not in self._shown:
            item = self._items.filter(item_id=item_id).row(0, named=True)
            self._shown[item_id] = {
                **item,
                "title": (item["title"] or item_id)[:120],
                **_thumbnails(item["path"]),
            }
        return self._shown[item_id]


def data_address(save: Callable[..., object], **options: Any) -> str:
    content = BytesIO()
    save(content, format="webp", **options)
    return f"data:image/webp;base64,{b64encode(content.getvalue()).decode()}"


def _thumbnails(path: str | None) -> dict[str, str | None]:
    """Encoded anew, so none of a file's metadata gets into the page."""
    made: dict[str, str | None] = {"photo": None, "icon": None}
    try:
        photo = open_photo(path) if path else None
    except UserError:  # moved or damaged since the refresh
        return made
    for name, side in zip(made, (SIDE, SIDE // 3), strict=True):
        if photo:
            photo.thumbnail((side, side))
            made[name] = data_address(photo.save, quality=72)
    return made
