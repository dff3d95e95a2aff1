"""Reading the export and its photos, and refusing one that looks broken before anything is encoded."""

from fnmatch import fnmatch
from pathlib import Path

import polars as pl

from fashion_features import guards
from fashion_features.photos import survey_photos
from fashion_features.sources import read_source
from fashion_features.sources.config import FileConfig, SourceConfig
from fashion_features.sources.export import Export
from flows.refresh import Refresh
from storage import UserError
from storage.schemas import from_rows


def read_export(run: Refresh) -> None:
    source, share = run.config.source, run.config.refresh.max_loss
    state = {} if run.rebuild else run.last_state("source")
    run.export = export = read_source(source, run.writer.root, run.history("items"), state)
    guards.refuse_stale(export.files, source.max_age)
    if export.items.is_empty():
        raise UserError(f"{source.path}: the export holds no usable item. `fashion check` shows why.")

    before, last = run.last_table("items"), run.last_summary()
    tallies = _tallies(export, source)
    run.refuse(
        guards.vanished_items(before, export.items, share)
        + guards.vanished_values(before, export.items, "price", "price", share)
        + guards.vanished_values(before, export.items, "text", "text", share)
        + guards.vanished_rows(last.get("source_outfits", 0), len(export.outfits), "outfits", share)
        + guards.newly_rejected(last.get("read", {}), tallies, share)
    )
    run.rejected["export"] = export.rejected
    run.state |= {"source": export.state, "exports": [str(file) for file in export.files]}
    run.summary |= {"read": tallies, "source_outfits": len(export.outfits)}


def find_photos(run: Refresh) -> None:
    found = from_rows("photos"), from_rows("rejected")
    if run.config.features.image:
        found = survey_photos(run.export.items, run.last_table("photos"), run.config.source, run.writer.root)
    run.tables["photos"], run.rejected["photos"] = found
    guard_photos(run)


def guard_photos(run: Refresh) -> None:
    if not run.config.features.image:
        return
    share, items = run.config.refresh.max_loss, run.export.items.select("item_id", "image")
    items = items.with_columns(image_key=photo_keys(items["image"], run.tables["photos"]))
    named = items.drop_nulls("image")
    tally = {"photos": guards.Tally(rows=len(named), rejected=named["image_key"].null_count())}
    run.refuse(
        guards.vanished_values(run.last_table("items"), items, "image_key", "photo", share)
        or guards.newly_rejected(run.last_summary().get("read", {}), tally, share)
    )
    run.summary["read"] |= tally


def photo_keys(images: pl.Series, photos: pl.DataFrame) -> pl.Series:
    """The key of each image; null where there is none that can be used."""
    usable = photos.filter(pl.col("fault").is_null()).select("image", "image_key")
    return images.to_frame("image").join(usable, on="image", how="left", maintain_order="left")["image_key"]


def _tallies(export: Export, source: SourceConfig) -> dict[str, guards.Tally]:
    """Each kind is judged apart, or a large catalogue would hide a short order file that is wholly bad."""
    by_file = export.rejected["file"].fill_null("").value_counts().rows()

    def rejected_in(table: FileConfig | None) -> int:
        names = [str(Path(name)) for name in table.file] if table else []
        return sum(
            count for file, count in by_file if any(file == name or fnmatch(file, name) for name in names)
        )

    orders, outfits = rejected_in(source.orders), rejected_in(source.outfits)
    others = len(export.rejected) - orders - outfits
    pieces = int(export.outfits["items"].list.len().sum())
    return {
        "product rows": {"rows": max(len(export.items), others), "rejected": others},
        "order lines": {"rows": len(export.order_lines) + orders, "rejected": orders},
        "outfit rows": {"rows": pieces + outfits, "rejected": outfits},
    }
