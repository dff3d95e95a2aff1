"""From a reader's rows to items: sizes collapse, and every item gets a slot and an audience."""

from collections.abc import Sequence

import polars as pl

from fashion_features.sources.reading import Reading
from fashion_features.sources.words import find_audiences, find_slots
from storage.schemas import CATALOGUE, conform

COLOUR_OPTION = r"(?i)colou?r|farbe|couleur|カラー|^色$"
URL = r"^[a-zA-Z][a-zA-Z0-9+.-]*://|^data:"


def coloured_id(product: pl.Expr, colour: pl.Expr) -> pl.Expr:
    """An id that depends on neither title nor row order, nor on the colour's case and punctuation."""
    name = colour.str.normalize("NFKC").str.to_lowercase().str.extract_all(r"[^\s\p{P}]+").list.join("-")
    return pl.when(product.is_not_null()).then(pl.concat_str(product, name, separator=":", ignore_nulls=True))


def joined(*columns: str | pl.Expr, separator: str = "\n") -> pl.Expr:
    """The columns that have a value, side by side; null if none has."""
    return pl.concat_str(*columns, separator=separator, ignore_nulls=True).replace("", None)


def to_items(
    reading: Reading,
    variants: pl.DataFrame,
    *,
    slot_from: Sequence[str] = ("category",),
    audience_from: Sequence[str] = ("category",),
    slot_from_title: bool = True,
    tags: str | None = None,
) -> pl.DataFrame:
    """`variants` has `file`, `row`, any of CATALOGUE's columns, and what orders call it: `sku`, `name`."""
    absent = [name for name in ("title", "category", "image", "sku", "name") if name not in variants.columns]
    variants = variants.with_columns(pl.lit(None, pl.String).alias(name) for name in absent)
    variants = reading.drop(variants, pl.col("item_id").is_null(), "the row has no id")
    if "price" in variants.columns:
        variants = reading.blank(variants, "price", pl.col("price") < 0, "the price is negative")
    reading.name_items(variants)
    items = _collapse(variants.drop("file", "row"))

    config, title = reading.config, items["title"]
    nothing = title.clear(len(title))
    slots = find_slots(
        [items[name] for name in slot_from],
        title if slot_from_title else nothing,
        items[tags] if tags else nothing,
        config.slots,
    )
    audiences = find_audiences([items[name] for name in audience_from], title, config.audiences)
    return conform(items.with_columns(slot=slots, audience=audiences), CATALOGUE).with_columns(
        pl.col("available").fill_null(True),
        product_id=pl.coalesce("product_id", "item_id"),
        coarse_category="slot",
        image=_located(pl.col("image"), reading),
    )


def _collapse(variants: pl.DataFrame) -> pl.DataFrame:
    """An item costs what its cheapest size does, and is available while any size is."""
    lists = {"skus": "sku", "names": "name"}
    if variants["item_id"].n_unique() == len(variants):
        return variants.with_columns(
            pl.when(pl.col(one).is_not_null()).then(pl.concat_list(one)).alias(many)
            for many, one in lists.items()
        )
    items = variants.group_by("item_id", maintain_order=True).agg(
        pl.exclude("price", "available", *lists.values()).drop_nulls().first(),
        pl.col("^price$").min(),
        pl.col("^available$").fill_null(True).any(),
        *(pl.col(one).drop_nulls().unique().sort().alias(many) for many, one in lists.items()),
    )
    return items.with_columns(pl.when(pl.col(many).list.len() > 0).then(many) for many in lists)


def _located(image: pl.Expr, reading: Reading) -> pl.Expr:
    """The first of a list of URLs, or a path made absolute. The survey says whether it may be opened."""
    image = image.str.replace(r"^//", "https://")
    path = image.str.replace_all("\\", "/", literal=True).str.strip_prefix("./")
    return (
        pl.when(image.str.contains(URL))
        .then(image.str.replace(r"(?i)\s*[,;|\s]\s*https?://.*", ""))
        .when(path.str.starts_with("/"))
        .then(path)
        .otherwise(pl.lit(f"{reading.config.photo_root()}/") + path)
    )
