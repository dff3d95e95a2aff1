"""Encoders that start at once and can be watched and held up from outside, through files in $PROBE."""

import os
import time
from pathlib import Path

import numpy as np

from examples.colour_encoder import ColourHistogram


class Letters:
    scales = (16,)

    def __init__(self, model, device):
        pass

    def encode(self, texts):
        return np.array(
            [np.bincount(np.frombuffer(text.encode(), np.uint8) % 16, minlength=16) for text in texts]
        )


class Watched(ColourHistogram):
    """Notes each load. Waits while the file `hold` exists, and fails once if the file `fail` does."""

    def __init__(self, model, device):
        self.folder = Path(os.environ["PROBE"])
        with (self.folder / "loads").open("a") as loads:
            print(os.getpid(), file=loads)

    def encode(self, photos):
        (self.folder / f"busy-{os.getpid()}").touch()
        while (self.folder / "hold").exists():
            time.sleep(0.05)
        if (self.folder / "fail").exists():
            (self.folder / "fail").unlink()
            raise OSError("the file server is away")
        return super().encode(photos)
