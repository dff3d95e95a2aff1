"""Choosing the device, without importing torch on a machine that has no GPU."""

import ctypes
import os
from functools import cache

from storage.errors import UserError


@cache
def choose_device(asked: str) -> str:
    if asked == "cpu":
        return asked
    gpus = _count_gpus()
    if asked == "auto":
        return "cuda" if gpus else "cpu"
    if int(asked.partition(":")[2] or 0) >= gpus:
        raise UserError(f"[compute] device is {asked!r}, but torch sees {gpus} GPUs on this machine")
    return asked


def count_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _count_gpus() -> int:
    try:
        ctypes.CDLL("libcuda.so.1")
    except OSError:
        return 0
    import torch

    return torch.cuda.device_count() if torch.cuda.is_available() else 0
