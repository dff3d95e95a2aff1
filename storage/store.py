"""Finding a store's snapshots. Readers take no writer's lock and never wait for one."""

from pathlib import Path

from storage.errors import DamageError, UserError, unknown
from storage.files import hashed_files
from storage.manifest import Manifest
from storage.snapshot import Snapshot

CONTENT_FOLDERS = ("tables", "vectors", "assets")


class FeatureStore:
    def __init__(self, root: str | Path) -> None:
        self.root = Path(root).resolve()

    def current_id(self) -> str | None:
        """The live snapshot's id, or None before the first extraction has finished."""
        try:
            return (self.root / "CURRENT").read_text(errors="replace").strip()
        except FileNotFoundError:
            return None

    def snapshot_ids(self) -> list[str]:
        """Oldest first."""
        return sorted(path.stem for path in (self.root / "snapshots").glob("[0-9]*-[0-9]*T[0-9]*.json"))

    def manifest_path(self, snapshot_id: str) -> Path:
        return self.root / "snapshots" / f"{snapshot_id}.json"

    def manifests(self) -> dict[str, Manifest | None]:
        """Oldest first; None for one that is damaged."""
        found: dict[str, Manifest | None] = {}
        for snapshot_id in self.snapshot_ids():
            try:
                found[snapshot_id] = Snapshot(self.manifest_path(snapshot_id)).manifest
            except DamageError:
                found[snapshot_id] = None
            except FileNotFoundError:  # pruned meanwhile
                continue
        return found

    def stored_files(self) -> list[str]:
        """Every table, shard and asset on the disk, whether or not a snapshot uses it."""
        paths = (path for folder in CONTENT_FOLDERS for path in hashed_files(self.root / folder))
        return [path.relative_to(self.root).as_posix() for path in paths]

    def snapshot(self, snapshot_id: str | None = None) -> Snapshot:
        """The snapshot named, or the current one."""
        wanted = snapshot_id or self.current_id()
        if wanted is None:
            raise UserError(f"{self.root} holds no snapshot yet. Run `fashion extract` first.")
        try:
            return Snapshot(self.manifest_path(wanted))
        except FileNotFoundError:
            if snapshot_id is None and self.current_id() != wanted:  # a refresh has just replaced it
                return self.snapshot()
            raise UserError(f"{self.root}: {unknown('snapshot', wanted, self.snapshot_ids())}") from None
