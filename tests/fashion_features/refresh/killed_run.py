"""`fashion extract` in small shards, sending itself SIGKILL a given delay after its n-th change to the store.

python killed_run.py STORE N DELAY
"""

import os
import signal
import sys
from itertools import count
from threading import Timer

from fashion_features.embedding import stage
from flows.cli import app

store, last_step, delay = sys.argv[1], int(sys.argv[2]), float(sys.argv[3])
steps = count(1)


def die():
    os.kill(os.getpid(), signal.SIGKILL)


def watch(event, arguments):
    # A file is opened to be written, and again to be flushed.
    changes = event in ("os.rename", "os.remove") or (
        event == "open" and str(arguments[0]).endswith(".partial")
    )
    if changes and str(arguments[0]).startswith(store) and next(steps) == last_step:
        Timer(delay, die).start() if delay else die()


stage.SHARD_ROWS = (2, 2)
sys.addaudithook(watch)
app(["extract"], standalone_mode=False)
print(next(steps) - 1)
