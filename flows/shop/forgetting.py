"""Removing a customer from a store, for good."""

import polars as pl

from fashion_features.sources.config import SourceConfig
from fashion_features.sources.users import Customers, Forgotten
from storage import FeatureStore
from storage.forgotten import digest
from storage.pruning import delete_unused
from storage.repair import repair
from storage.schemas import TABLES
from storage.writer import StoreWriter, writing

PERSONAL_TABLES = [name for name, schema in TABLES.items() if "user_id" in schema]


def forget_customer(store: FeatureStore, source: SourceConfig, user: str) -> int:
    """Returns the number of snapshots that held the customer. A run that is killed can simply be repeated."""
    with writing(store) as writer:
        repair(writer)
        state = store.snapshot().manifest.state.get("source", {}) if store.current_id() else {}
        customers = Customers(source.key_file, store.root, state)
        header = next((table.user for table in (source.orders, source.outfits) if table and table.user), None)
        (user_id,) = customers.ids(pl.Series([user]), header)
        users = tuple(sorted({*customers.forgotten.users, user_id}))
        Forgotten(users=users, key=customers.fingerprint).save(store.root)

        changed = 0
        for snapshot_id, manifest in store.manifests().items():
            if manifest is None:  # nobody can tell what it holds
                store.manifest_path(snapshot_id).unlink()
                continue
            tables = {name: _without(writer, name, manifest.tables[name], users) for name in PERSONAL_TABLES}
            changed += not tables.items() <= manifest.tables.items()
            update = {"tables": manifest.tables | tables, "forgotten": tuple(sorted(map(digest, users)))}
            writer.put_manifest(manifest.model_copy(update=update))
        if store.current_id():
            delete_unused(writer)
    return changed


def _without(writer: StoreWriter, name: str, file: str, users: tuple[str, ...]) -> str:
    """The file of the table `name` without the rows of `users`."""
    if not (writer.root / file).exists():
        return file
    table = pl.read_parquet(writer.root / file, glob=False)
    kept = table.filter(~pl.col("user_id").is_in(users).fill_null(False))
    return file if len(kept) == len(table) else writer.put_table(name, kept)
