"""The feature store: Parquet tables and HDF5 vector shards behind atomic snapshots."""

from storage.errors import UserError
from storage.snapshot import Snapshot
from storage.store import FeatureStore

__all__ = ["FeatureStore", "Snapshot", "UserError"]
