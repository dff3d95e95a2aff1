from datetime import datetime, timedelta

from fashion_features.refresh.baskets import BULK, purchases_and_outfits
from storage.schemas import BEGINNING, from_rows

NOON = datetime(2025, 3, 1, 12)
WARDROBE = {
    "blouse": ("top", "women"),
    "skirt": ("bottom", "women"),
    "shirt": ("top", "men"),
    "bib": ("top", "children"),
    "scarf": ("accessory", "any"),
    "cap": ("accessory", "any"),
    "gift card": ("other", "any"),
    **{f"tee {number}": ("top", "any") for number in range(BULK + 1)},
}
ITEMS = from_rows("items", [{"item_id": name, "slot": s, "audience": a} for name, (s, a) in WARDROBE.items()])


def basket(*items):
    lines = [
        {
            "order_id": "1",
            "user_id": "ann",
            "time": NOON + timedelta(minutes=place),
            "item_id": item,
            "price": 9,
        }
        for place, item in enumerate(items)
    ]
    return purchases_and_outfits(from_rows("order_lines", lines), from_rows("outfits"), ITEMS)


def outfits(*items):
    return dict(basket(*items)[1].select("outfit_id", "items").rows())


def test_a_basket_has_one_time_and_each_item_once():
    purchases, made = basket("skirt", "blouse", "skirt")
    assert purchases.rows() == [("ann", "1", NOON, "blouse", 9), ("ann", "1", NOON, "skirt", 9)]
    assert made.select("user_id", "time", "items").rows() == [("ann", NOON, ["blouse", "skirt"])]


def test_an_outfit_needs_two_wearable_items():
    assert outfits("skirt", "skirt") == outfits("skirt", "gift card") == {}
    assert outfits("scarf", "cap", "gift card") == {"1": ["cap", "scarf"]}


def test_an_outfit_never_crosses_audiences():
    assert outfits("shirt", "skirt", "bib") == {}
    assert outfits("shirt", "skirt", "blouse") == {"1": ["blouse", "skirt"]}
    assert outfits("shirt", "skirt", "scarf") == {"1/men": ["scarf", "shirt"], "1/women": ["scarf", "skirt"]}


def test_a_bulk_order_is_bought_but_is_no_outfit():
    tees = [name for name in WARDROBE if name.startswith("tee")]
    purchases, made = basket(*tees)
    assert (len(purchases), len(made)) == (BULK + 1, 0)
    assert len(outfits(*tees[1:])["1"]) == BULK


def test_users_outfits_stand_in_for_orders():
    rows = [
        {"split": split, "outfit_id": name, "user_id": user, "position": position, "items": ["skirt"]}
        for split in ("a", "b")
        for position, (name, user) in enumerate([("x", "ann"), ("y", None), ("z", "ann")])
    ]
    purchases, made = purchases_and_outfits(from_rows("order_lines"), from_rows("outfits", rows), ITEMS)
    assert len(made) == 6
    assert purchases.select("basket_id", "time", "price").rows() == [
        ("x", BEGINNING + timedelta(seconds=1), None),
        ("z", BEGINNING + timedelta(seconds=3), None),
    ]
