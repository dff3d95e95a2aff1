"""Finding a store's snapshots. Readers take no writer's lock and never wait for one."""

from pathlib import Path

from storage.errors import UserError, unknown
from storage.snapshot import Snapshot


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
        return sorted(path.stem for path in (self.root / "snapshots").glob("*.json"))

    def manifest_path(self, snapshot_id: str) -> Path:
        return self.root / "snapshots" / f"{snapshot_id}.json"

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
