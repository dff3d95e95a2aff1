"""Running a network on ONNX Runtime. Once it is compiled, neither torch nor the weights are loaded."""

import logging
import os
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from filelock import FileLock

from storage.files import sync

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

import onnxruntime

if TYPE_CHECKING:
    from fashion_features.encoders.network import Network

GRAPH_VERSION = 2  # raise it when the same fingerprint should compile to another graph

log = logging.getLogger(__name__)


class CpuRuntime:
    """A call uses one core, so call it from a thread for each: that beats splitting a batch among them."""

    def __init__(self, graph: Path) -> None:
        self._session = open_session(graph)
        self.shapes = {node.name: node.shape for node in self._session.get_inputs()}
        self.scales = tuple(node.shape[1] for node in self._session.get_outputs())

    def __call__(self, *inputs: np.ndarray) -> np.ndarray:
        return np.hstack(self._session.run(None, dict(zip(self.shapes, inputs, strict=False))))


def open_session(graph: Path | bytes) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])


def cache_folder() -> Path:
    caches = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    return Path(os.environ.get("FASHION_CACHE") or caches / "fashion-compatibility")


def cached_graph(fingerprint: str, write: Callable[[Path], object]) -> Path:
    """The graph's file, which `write` makes on first use. In a folder, as a large graph is many files."""
    folder = cache_folder() / f"{fingerprint}-{GRAPH_VERSION}"
    graph = folder / "graph.onnx"
    if graph.exists():
        return graph
    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(folder.with_suffix(".lock")):
        if not graph.exists():
            log.info("Compiling the encoder for the CPU, once, into %s", folder)
            draft = folder.with_suffix(".partial")
            for leftover in (folder, draft):
                shutil.rmtree(leftover, ignore_errors=True)
            draft.mkdir()
            write(draft / graph.name)
            for file in draft.iterdir():
                sync(file)
            draft.rename(folder)
    return graph


def float_graph(fingerprint: str, build: Callable[[], "Network"]) -> Path:
    def write(path: Path) -> None:
        from fashion_features.encoders.export import export

        export(build(), path)

    return cached_graph(fingerprint, write)
