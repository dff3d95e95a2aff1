"""Photos on a GPU: the image stage, from files to shards, against the model on tensors on the card."""

from copy import deepcopy

import torch

from benchmarks.speed.inputs import catalogue_photos, copies
from benchmarks.speed.measure import Row, Setup, in_turn, likeness, table
from benchmarks.speed.peers import BATCH, PlainLoop
from benchmarks.speed.stage import Stage
from fashion_features.devices import choose_device
from storage.files import file_key

COPIES = 32  # of each photo, so that the card has seconds of work
BARE_BATCH, BARE_STEPS = 256, 40


def gpu(setup: Setup) -> str:
    device = choose_device("auto")
    if device == "cpu":
        return "No GPU here."
    paths = catalogue_photos(setup, setup.count)
    inputs = {file_key(path): str(path) for path in copies(paths, COPIES, setup.scratch)}
    ours, plain = Stage("image", inputs, device, setup.scratch), PlainLoop()
    model = deepcopy(plain).half().to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    batch = (
        plain.decode((paths * BARE_BATCH)[:BARE_BATCH]).half().to(device, memory_format=torch.channels_last)
    )

    @torch.inference_mode()
    def bare() -> int:
        for _ in range(BARE_STEPS):
            model(batch)
        torch.cuda.synchronize()
        return BARE_STEPS * BARE_BATCH

    bare()
    rates = in_turn({"bare": bare, "ours": ours}, setup.rounds)
    on_cpu = plain.encode(paths[: 8 * BATCH])
    note = likeness(ours.vectors(len(on_cpu)), on_cpu, ours.stored[0].scales)
    work = f"{len(inputs):,} photos on an {torch.cuda.get_device_name()}"
    return table([Row(work, "bare model, half precision", rates["ours"], rates["bare"], "0.8", note)])
