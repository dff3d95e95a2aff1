"""Writing the whole catalogue's recommendations, piece by piece."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

import polars as pl
from pyarrow.parquet import ParquetWriter

from fashion_models.recommending.lists import AllLists
from fashion_models.training.trained import TrainedModel
from flows.config import ExportFile
from flows.printing import as_csv
from storage import UserError
from storage.files import write_atomically

ROWS_AT_ONCE = 100_000
NO_LISTS = pl.DataFrame(schema={"query": int, "rank": int, "row": int, "score": pl.Float32})


def write_export(
    trained: TrainedModel, config: ExportFile, guard: Callable[[int], None] = lambda rows: None
) -> dict[str, Any]:
    """The file is replaced only when it is whole and `guard` has accepted its size. Returns a summary."""
    items, lists = trained.catalogue.items, AllLists(trained, config.k, config.slots)
    served: set[int] = set()
    summary: dict[str, Any] = {"out": str(config.out), "snapshot": trained.catalogue.snapshot.id, "rows": 0}

    def pieces() -> Iterator[pl.DataFrame]:
        for found in _gathered(lists):
            served.update(found["query"].unique())
            summary["rows"] += len(found)
            yield _named(found, items)
        if not served:
            raise UserError(
                f"{trained.card.model} has no available item to recommend in the slots "
                f"{', '.join(config.slots)}, so {config.out} was not written."
            )
        guard(summary["rows"])

    write = _write_csv if config.out.suffix.lower() == ".csv" else _write_parquet
    write_atomically(config.out, lambda path: write(path, _named(NO_LISTS, items), pieces()))
    unserved = int((~items["retired"]).sum()) - len(served)
    return {**summary, "items": len(served), "items_without": unserved, "kept": round(lists.kept, 3)}


def _gathered(frames: Iterable[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    """Joined into pieces that make good row groups."""
    held = NO_LISTS
    for frame in frames:
        held = pl.concat([held, frame.select(NO_LISTS.columns)])
        if len(held) >= ROWS_AT_ONCE:
            yield held
            held = NO_LISTS
    yield held


def _named(found: pl.DataFrame, items: pl.DataFrame) -> pl.DataFrame:
    shown = items.select("item_id", "slot", "product_id", "colour")
    own, other = shown[found["query"]], shown[found["row"]]
    return pl.DataFrame(
        {
            "item_id": own["item_id"],
            "slot": other["slot"],
            "rank": found["rank"],
            "recommended_id": other["item_id"],
            "score": found["score"],
            "product_id": own["product_id"],
            "colour": own["colour"],
            "recommended_product_id": other["product_id"],
            "recommended_colour": other["colour"],
        }
    )


def _write_csv(path: Path, empty: pl.DataFrame, pieces: Iterable[pl.DataFrame]) -> None:
    header = as_csv(empty)
    with path.open("w", encoding="utf-8", newline="") as file:
        file.write(header)
        file.writelines(as_csv(piece).removeprefix(header) for piece in pieces)


def _write_parquet(path: Path, empty: pl.DataFrame, pieces: Iterable[pl.DataFrame]) -> None:
    with ParquetWriter(path, empty.to_arrow().schema) as writer:
        for piece in pieces:
            writer.write_table(piece.to_arrow())
