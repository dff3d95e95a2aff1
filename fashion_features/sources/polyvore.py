"""Polyvore Outfits."""

import json

import polars as pl

from fashion_features.sources.export import Export
from fashion_features.sources.reading import Reading
from storage.schemas import CATALOGUE, PARTS, from_rows, conform

SLOTS = {"tops": "top", "bottoms": "bottom", "outerwear": "outerwear", "all-body": "full-body", "shoes": "shoes", "bags": "bag"}


def read(reading: Reading, known_items: pl.DataFrame | None) -> Export:
    root = reading.config.path
    reading.files.append(root / "polyvore_item_metadata.json")
    items = [
        {"item_id": key, "product_id": key, "text": item["title"] or item["url_name"], "category": item["category_id"],
         "coarse_category": item["semantic_category"], "slot": SLOTS.get(item["semantic_category"], "accessory"),
         "audience": "any", "available": True, "image": f"{root}/images/{key}.jpg"}
        for key, item in json.loads(reading.files[0].read_bytes()).items()
    ]
    outfits, questions = [], []
    for split in ("disjoint", "nondisjoint"):
        for part in PARTS:
            place = {"split": split, "part": part}
            sets = json.loads((root / split / f"{part}.json").read_bytes())
            ids = {f"{s['set_id']}_{i['index']}": i["item_id"] for s in sets for i in s["items"]}
            outfits += [{**place, "outfit_id": s["set_id"], "position": n, "items": [i["item_id"] for i in s["items"]]} for n, s in enumerate(sets)]
            for n, line in enumerate((root / split / f"compatibility_{part}.txt").read_text().splitlines()):
                label, *tokens = line.split()
                questions.append({**place, "kind": "compatibility", "question_id": n, "items": [ids[t] for t in tokens], "label": int(label)})
            for n, q in enumerate(json.loads((root / split / f"fill_in_blank_{part}.json").read_bytes())):
                right = [a.split("_")[0] for a in q["answers"]].index(q["question"][0].split("_")[0])
                questions.append({**place, "kind": "blank", "question_id": n, "items": [ids[t] for t in q["question"]], "answers": [ids[t] for t in q["answers"]], "label": right})
    return Export(conform(pl.DataFrame(items), CATALOGUE), from_rows("outfits", outfits), from_rows("questions", questions))
