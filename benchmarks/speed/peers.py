"""ResNet-50 without this project: the loop that anyone would write, and the bare runtimes at their best."""

import sys
import warnings
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import onnx
import timm
import torch
from PIL import Image
from torchvision import transforms

from fashion_features.devices import count_cores
from fashion_features.embedding.runtimes.cpu import open_session

BATCH = 32
RESNET_PRODUCTS = 4.09e9  # multiplications in ResNet-50's convolutions, for one photo


class PlainLoop(torch.nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.model = timm.create_model(
            "resnet50.a1_in1k", pretrained=True, features_only=True, out_indices=(1, 2, 3, 4)
        )
        normalise = transforms.Normalize(timm.data.IMAGENET_DEFAULT_MEAN, timm.data.IMAGENET_DEFAULT_STD)
        self.transform = transforms.Compose([transforms.Resize((224, 224)), transforms.ToTensor(), normalise])
        self.eval()

    def forward(self, batch: torch.Tensor) -> torch.Tensor:
        return torch.cat([stage.mean((2, 3)) for stage in self.model(batch)], dim=1)

    def decode(self, photos: list[Path]) -> torch.Tensor:
        return torch.stack([self.transform(Image.open(path).convert("RGB")) for path in photos])

    @torch.inference_mode()
    def encode(self, photos: list[Path]) -> np.ndarray:
        batches = (photos[start : start + BATCH] for start in range(0, len(photos), BATCH))
        return torch.cat([self(self.decode(batch)) for batch in batches]).numpy()


def bare_runtimes(plain: PlainLoop, photos: list[Path], scratch: Path) -> dict[str, Callable[[], int]]:
    """On decoded tensors, in float32, a photo at a time on each core. OpenVINO where it is installed."""
    tensors = plain.decode(photos).numpy()[:, None]
    graph = scratch / "bare.onnx"
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(plain, (torch.from_numpy(tensors[0]),), graph, input_names=["x"], dynamo=False)
    runtimes = {"ONNX Runtime": _onnx_runtime(graph, tensors)}
    if find_spec("openvino"):
        runtimes["OpenVINO"] = _openvino(graph, tensors)
    for run in runtimes.values():
        run()
    return runtimes


def eight_bit_limit() -> Callable[[], int]:
    """Nothing but eight-bit matrix products on every core, counted in photos' worth."""
    rows, depth, width, photos = 384, 2304, 256, 64 * count_cores()
    graph = onnx.parser.parse_model(
        f"""<ir_version: 10, opset_import: ["": 20]>
        product (uint8[{rows}, {depth}] x) => (int32[{rows}, {width}] y) {{ y = MatMulInteger(x, w) }}"""
    )
    graph.graph.initializer.append(onnx.numpy_helper.from_array(np.ones((depth, width), np.int8), "w"))
    session, threads = open_session(graph.SerializeToString()), ThreadPoolExecutor(count_cores())
    inputs = {"x": np.ones((rows, depth), np.uint8)}

    def multiply(_: int) -> None:
        session.run(None, inputs)

    def run() -> int:
        list(threads.map(multiply, range(round(photos * RESNET_PRODUCTS / (rows * depth * width)))))
        return photos

    return run


def _onnx_runtime(graph: Path, tensors: np.ndarray) -> Callable[[], int]:
    session, threads = open_session(graph), ThreadPoolExecutor(count_cores())
    return lambda: len(list(threads.map(lambda tensor: session.run(None, {"x": tensor}), tensors)))


def _openvino(graph: Path, tensors: np.ndarray) -> Callable[[], int]:
    sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]  # without it, nothing is sent
    import openvino

    # Left to itself it may pick bfloat16, which moves the last stage's vector too far.
    settings = {"NUM_STREAMS": count_cores(), "INFERENCE_PRECISION_HINT": "f32"}
    queue = openvino.AsyncInferQueue(openvino.Core().compile_model(graph, "CPU", settings), count_cores())

    def run() -> int:
        for tensor in tensors:
            queue.start_async(tensor)
        queue.wait_all()
        return len(tensors)

    return run
