"""What the columns of a plain table mean, by their headers and their values."""

import re
from collections.abc import Callable
from typing import Any

import polars as pl

from fashion_features.sources.config import Spelling
from fashion_features.sources.guessing.sample import Sample
from fashion_features.sources.tabular.cells import Kind, convert
from fashion_features.sources.tabular.headers import plain
from fashion_features.sources.words import COMMON_COLOURS, sure_slots

_ID = "(id|no|nr|number|code|ref)"
# Patterns for headers in lower case without spaces and punctuation, the surest first.
HEADERS = {
    "id": (
        f"^(item|article|variant)?{_ID}$",
        f"^product{_ID}$|商品(コード|番号|id)|品番",
        "sku|artikel",
        "^cod|id$",
    ),
    "product": (f"^(product|parent|style|model|group|itemgroup)({_ID}|sku)$|^(product|parent|handle)$",),
    "sku": ("^(variant)?sku$",),
    "title": (
        "^(product|prod|item|article)?(name|title)$|商品名",
        "^(product|titel|bezeichnung|nom|nombre)$",
    ),
    "description": ("description|desc$|details?$|^(body|text)|beschreibung|説明",),
    "material": ("material|fabric|composition|pattern|appearance|素材",),
    "colour": ("colou?r|farbe|couleur|カラー|^色",),
    "category": ("categor|kategorie|type|family|group|class|slot|カテゴリ|種類|分類",),
    "brand": ("brand|ブランド", "vendor|manufacturer|designer|^marke$|メーカー"),
    "price": (
        "^(unit|retail|list|regular)?price",
        "^(?!.*(cost|compare|total)).*(price|preis|prix|precio|価格|単価)",
    ),
    "available": ("^(is)?(available|availability|instock|stock|active|published|status)$|^在庫",),
    "gender": ("gender|sex$|audience|性別",),
    "age": ("^(des)?age(group)?$",),
    "outfit": (f"outfit|^(look|set){_ID}?$|コーデ",),
    "order": (f"^(order|basket|cart|invoice|transaction|receipt){_ID}?$|注文(番号|id)|bestell(nummer|nr)",),
    "user": (
        f"^(customer|user|client|buyer|member|kunden?){_ID}?$|(顧客|会員)(id|番号|コード)",
        "mail|メール",
        "customer",
    ),
    "time": ("(order|purchase|created).*(date|time|at$)|注文日|購入日", "date|time|dat$|datum|day|日"),
    "quantity": ("quantity|qty|menge|数量|個数",),
    "status": ("(order|financial|payment)status", "status|ステータス|状態"),
}
PHOTO = r"(?i)\.(?:jpe?g|png|webp|avif|hei[cf]|gif|tiff?|bmp)(?:$|[?,;| ])"
ANY_SPELLING = Spelling(decimal=".", date_order="day-first"), Spelling(decimal=".", date_order="month-first")


def product_columns(sample: Sample) -> dict[str, Any]:
    """The keys of `[source.products]`."""
    cells = sample.cells

    def distinct(name: str) -> float:
        return cells[name].drop_nulls().n_unique() / max(cells[name].count(), 1)

    def share(name: str, pattern: str) -> float:
        return _share(cells[name].str.contains(pattern))

    codes = [name for name in cells.columns if share(name, r"^\S{1,64}$") > 0.9 and share(name, PHOTO) < 0.5]
    item = _first(cells, "id", lambda name: distinct(name) > 0.7) or next(
        (name for name in codes if distinct(name) == 1 and name not in _named(cells, "price")), None
    )
    links = [name for name in cells.columns if re.search("image|img|photo|picture|bild|画像", plain(name))]
    photos = {
        name: share(name, PHOTO) + share(name, "^https?://") * (name in links) for name in cells.columns
    }
    colours = {
        name: share(name, f"(?i){COMMON_COLOURS}") + share(name, r"\p{L}") for name in _named(cells, "colour")
    }
    # A category may stand in any column, and a finer one tells the models more.
    kinds = {
        name: sure_slots(cells[name].drop_nulls())
        for name in _named(cells, "category")
        if name not in colours
    }
    categories = {
        name: (round(_share(slots.is_not_null()), 1), cells[name].n_unique()) for name, slots in kinds.items()
    }
    found: dict[str, Any] = {
        "id": item,
        "product": _first(cells, "product", lambda name: name != item and name in codes),
        "sku": _first(cells, "sku", lambda name: name != item),
        "title": _first(cells, "title"),
        "category": max(categories, key=categories.__getitem__, default=None),
        "colour": _best(colours),
        "audience": [name for role in ("gender", "age") for name in _named(cells, role)[:1]],
        "brand": _first(cells, "brand"),
        "price": _first(cells, "price", lambda name: _reads_as(cells[name], "number")),
        "available": _first(cells, "available", lambda name: _reads_as(cells[name], "flag")),
        "image": _best(photos),
    }
    texts = [
        found["title"],
        found["colour"],
        found["category"],
        *_named(cells, "material"),
        *_named(cells, "description"),
    ]
    found["text"] = list(dict.fromkeys(filter(None, texts)))
    return {key: value for key, value in found.items() if value}


def link_columns(sample: Sample, codes: pl.Series) -> tuple[str | None, dict[str, str]]:
    """Whether a table that names items by `codes` holds "orders" or "outfits", and the keys for it."""
    cells, known = sample.cells, codes.str.strip_chars_start("0").implode()
    # Quantities and order numbers may happen to be item ids too.
    taken = {name for role in ("quantity", "order", "outfit", "price") for name in _named(cells, role)}
    taken.update(_named(cells, "user"))
    item = _best(
        {
            name: _share(cells[name].str.strip_chars_start("0'").str.strip_suffix(".0").is_in(known))
            for name in cells.columns
            if name not in taken
        }
    )
    if item is None:
        return None, {}
    dates = [
        name for name in cells.columns if _share(cells[name].str.contains(r"\d[-/.年 ]\w+[-/.月 ]\d")) > 0.5
    ]
    times = [name for name in (*_named(cells, "time"), *dates) if _reads_as(cells[name], "time")]
    found = {"item": item, "user": _first(cells, "user"), "time": next(iter(times), None)}
    order, outfit = _first(cells, "order"), _first(cells, "outfit")
    if outfit:
        kind, found = "outfits", {"outfit": outfit, **found}
    elif found["time"] and (order or found["user"]):
        numbers = {
            key: _first(cells, key, lambda name: _reads_as(cells[name], "number"))
            for key in ("price", "quantity")
        }
        kind, found = "orders", {"order": order, **found, **numbers, "status": _first(cells, "status")}
    elif order:  # baskets without dates
        kind, found = "outfits", {"outfit": order, **found}
    else:
        return None, {}
    return kind, {key: name for key, name in found.items() if name}


def _named(cells: pl.DataFrame, role: str) -> list[str]:
    names = (name for pattern in HEADERS[role] for name in cells.columns if re.search(pattern, plain(name)))
    return list(dict.fromkeys(names))


def _first(cells: pl.DataFrame, role: str, suits: Callable[[str], bool] = bool) -> str | None:
    return next(filter(suits, _named(cells, role)), None)


def _best(shares: dict[str, float]) -> str | None:
    return max((name for name in shares if shares[name] > 0.5), key=shares.__getitem__, default=None)


def _share(marks: pl.Series) -> float:
    return float(marks.sum()) / max(marks.count(), 1)


def _reads_as(cells: pl.Series, kind: Kind) -> bool:
    return any(convert(cells, kind, "", spelling).count() >= cells.count() / 2 for spelling in ANY_SPELLING)
