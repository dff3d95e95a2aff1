"""Scores and recommendations from Python. After `make demo`:

python examples/recommend.py demo/models/cmfn 0001-navy
"""

import sys

from fashion_models import load

folder, top = sys.argv[1:]

model = load(folder)
bottoms = model.recommend(top, slot="bottom", k=3)
print(bottoms.select("item_id", "price", "score", "reason"))
print(model.score([[top, bottom] for bottom in bottoms["item_id"]]))
