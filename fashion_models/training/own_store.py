"""Which store a model belongs to, also after its folder has been copied, moved or restored."""

from pathlib import Path

from fashion_models.training.folder import Card
from storage import FeatureStore, UserError
from storage.paths import new_places


def own_store(folder: Path, card: Card) -> FeatureStore:
    """The store that has come along with the model; failing that, the one that it was trained on."""
    folder, original = folder.resolve(), FeatureStore(card.store)
    has_original = (original.root / "CURRENT").is_file()
    if folder != card.folder:
        for place in new_places(card.store, folder.parents):
            if (place / "CURRENT").is_file():
                near = FeatureStore(place)
                if not has_original or near.root == original.root or _same_shop(near, original):
                    return near
    if not has_original:
        raise UserError(f"the model's store, {card.store}, is gone. Name its new place with --store.")
    return original


def _same_shop(first: FeatureStore, second: FeatureStore) -> bool:
    """Nearly every store is called `store`, so its name does not show that it is a copy."""
    own, other = (store.snapshot().table("items").select("item_id", "title") for store in (first, second))
    return not own.join(other, on=own.columns, nulls_equal=True).is_empty()
