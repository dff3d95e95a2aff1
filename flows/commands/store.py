"""The commands that refresh and inspect the store."""

import json
from typing import Annotated

import typer

from flows.commands.options import DEFAULT_CONFIG, AsJson, ConfigFile
from flows.config import load_config
from flows.status import describe_run, describe_status, store_status
from storage import FeatureStore, UserError
from storage.repair import verify as find_damage
from storage.spares import keep_spares
from storage.writer import writing

AcceptChanges = Annotated[
    bool, typer.Option("--accept-changes", help="Let a large loss of items, photos or prices go live.")
]
Rebuild = Annotated[
    bool,
    typer.Option("--rebuild", help="Forget old orders, retired items and price changes. Keep the vectors."),
]
Verify = Annotated[bool, typer.Option("--verify", help="Check every file against its hash.")]


def extract(
    config: ConfigFile = DEFAULT_CONFIG,
    accept_changes: AcceptChanges = False,
    rebuild: Rebuild = False,
    as_json: AsJson = False,
) -> None:
    """Bring the feature store up to date with the export."""
    from flows import extraction

    summary = extraction.extract(load_config(config), accept_changes=accept_changes, rebuild=rebuild)
    print(json.dumps(summary) if as_json else "\n".join(describe_run(summary)))


def status(config: ConfigFile = DEFAULT_CONFIG, verify: Verify = False, as_json: AsJson = False) -> None:
    """Show the store's snapshots, what each changed, and the age of the export."""
    settings = load_config(config)
    damage = find_damage(FeatureStore(settings.store)) if verify else {}
    try:
        report = store_status(settings)
        lines = describe_status(report)
    except UserError:
        if not damage:
            raise
        report, lines = {}, []
    if verify:
        report["damage"] = damage
        lines += ["", *([f"{name} {cause}" for name, cause in damage.items()] or ["Every file is whole."])]
    print(json.dumps(report) if as_json else "\n".join(lines))
    if damage:
        raise UserError(f"damaged files in {settings.store}: {len(damage)}. `fashion extract` repairs them.")


def rollback(config: ConfigFile = DEFAULT_CONFIG) -> None:
    """Make the snapshot before the live one live again."""
    store = FeatureStore(load_config(config).store)
    store.snapshot()  # or the lock would make a folder where there is no store
    with writing(store) as writer:
        undone, live = writer.roll_back()
        keep_spares(store)
    print(f"Snapshot {live} is live again, in place of {undone}. Mend the export before the next refresh.")
