import json
import os

import pytest

from flows.cli.store import status
from storage import UserError
from storage.repair import verify
from storage.spares import spare_of
from tests.fashion_features.refresh.shop import contents


def flip(path):
    content = bytearray(path.read_bytes())
    content[-20] ^= 0xFF
    path.write_bytes(content)


@pytest.fixture
def aged(live):
    """With a history that its export no longer holds."""
    del live.items["i9"]
    live.items["i2"]["price"] = 1
    live.paint("i3")
    live.night(3)
    live.extract()
    return live


def file_of(shop, kind):
    manifest = shop.store.snapshot().manifest
    others = {
        "shard": manifest.vectors[0].shards[0],
        "manifest": f"snapshots/{manifest.id}.json",
        "CURRENT": "CURRENT",
    }
    return {**manifest.tables, **others}[kind]


@pytest.mark.parametrize("harm", [flip, os.unlink])
@pytest.mark.parametrize("kind", ["shard", "items", "order_lines", "outfits", "manifest", "CURRENT"])
def test_damage_is_named_and_the_next_extract_repairs_it(aged, kind, harm, capsys):
    before, name = contents(aged.store), file_of(aged, kind)
    harm(aged.store.root / name)
    with pytest.raises(UserError, match="`fashion extract` repairs"):
        status(aged.config_file, verify=True, as_json=True)
    assert list(json.loads(capsys.readouterr().out)["damage"]) == [name]

    assert name in aged.extract()["repaired"]
    assert verify(aged.store) == {}
    assert contents(aged.store) == before


def test_damage_that_leaves_no_trace_in_a_files_status_is_repaired_after_verify(live, monkeypatch):
    monkeypatch.setattr("storage.repair._stamp", lambda path: "unchanged")
    live.extract()
    flip(live.store.root / file_of(live, "shard"))
    assert live.extract()["repaired"] == []
    assert verify(live.store)
    assert live.extract()["images_encoded"] == 20
    assert verify(live.store) == {}


def test_history_that_has_no_whole_copy_is_never_dropped_silently(aged):
    name = file_of(aged, "item_changes")
    flip(aged.store.root / name)
    flip(spare_of(aged.store.root, name))
    with pytest.raises(UserError, match=r"'item_changes' and its spare copy are both damaged.*--rebuild"):
        aged.extract()
    aged.extract(rebuild=True)
    assert verify(aged.store) == {}
