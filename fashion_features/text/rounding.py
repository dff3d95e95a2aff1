"""A linear layer on bytes, for export to ONNX Runtime. In torch it gives the same numbers, but no speed."""

from typing import Any

import torch
from scipy.linalg import hadamard
from torch import Tensor, nn

LEVELS = 127  # each way
BLOCK = 32  # channels that are mixed with each other
BALANCE = 0.4  # 0.5 would give a channel's inputs and weights the same size, but a trial is small


class Rounding(nn.Module):
    """From tokens to bytes, and to the step that each token's bytes count in.

    A few channels run far larger than the rest, and would take all the levels. So each channel is first
    scaled, then each block of them is rotated. The layers' weights undo both.
    """

    def __init__(self, inputs: Tensor, weights: Tensor) -> None:
        super().__init__()
        # The wide middle of a layer is costly to scale, and gains little by it.
        self.is_scaled = weights.shape[1] <= weights.shape[0]
        self.gain = nn.Buffer((_sizes(weights) / _sizes(inputs)) ** (BALANCE if self.is_scaled else 0))
        signs = torch.randint(2, (BLOCK, 1), generator=torch.Generator().manual_seed(0)) * 2 - 1
        self.rotation = nn.Buffer(signs * torch.from_numpy(hadamard(BLOCK)).float() / BLOCK**0.5)
        self._last: tuple[Tensor | None, Any] = None, None

    def rotate(self, rows: Tensor) -> Tensor:
        return (rows.reshape(-1, BLOCK) @ self.rotation).reshape(-1, len(self.gain))

    def forward(self, tokens: Tensor) -> tuple[Tensor, Tensor]:
        if tokens is not self._last[0]:  # query, key and value share one rounding
            rows = self.rotate(tokens * self.gain if self.is_scaled else tokens)
            steps = (torch.maximum(rows.amax(1), -rows.amin(1)) + 1e-20) / LEVELS
            rounded = _Bytes.apply(rows, steps).view_as(tokens)
            self._last = tokens, (rounded, steps.view(tokens.shape[0], -1, 1))
        return self._last[1]


class EightBitLinear(nn.Module):
    def __init__(self, layer: nn.Linear, rounding: Rounding, mean_input: Tensor) -> None:
        super().__init__()
        weights = rounding.rotate(layer.weight / rounding.gain).T
        # Without VNNI, a processor adds two neighbours' products in 16 bits. So their sum must fit as well.
        largest = torch.cat([weights, weights[::2] + weights[1::2]]).abs().amax(0)
        self.steps = nn.Buffer(largest.clamp(min=1e-20) / LEVELS)
        self.weights = nn.Buffer((weights / self.steps).round().to(torch.int8).contiguous())
        # Rounding shifts each output's mean, and the bias takes that back.
        mean_output = rounding.rotate(mean_input * rounding.gain)[0] @ (self.weights * self.steps)
        self.bias = nn.Buffer(layer(mean_input) - mean_output)
        self.rounding = rounding

    def forward(self, tokens: Tensor) -> Tensor:
        rounded, steps = self.rounding(tokens)
        return _Product.apply(rounded, self.weights, self.steps) * steps + self.bias


class _Bytes(torch.autograd.Function):
    """Unsigned, as processors multiply them fastest: 128 stands for zero."""

    @staticmethod
    def forward(context: Any, rows: Tensor, steps: Tensor) -> Tensor:
        return ((rows / steps[:, None]).round() + 128).to(torch.uint8)

    @staticmethod
    def symbolic(graph: Any, rows: Any, steps: Any) -> Any:
        zeros = graph.op("ConstantOfShape", graph.op("Shape", steps), value_t=torch.tensor([128]).byte())
        return graph.op("QuantizeLinear", rows, steps, zeros, axis_i=0)


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, rounded: Tensor, weights: Tensor, steps: Tensor) -> Tensor:
        return (rounded - 128.0) @ weights.float() * steps

    @staticmethod
    def symbolic(graph: Any, rounded: Any, weights: Any, steps: Any) -> Any:
        one, zero = (
            graph.op("Constant", value_t=value) for value in (torch.tensor(1.0), torch.tensor(128).byte())
        )
        product = graph.op("com.microsoft::MatMulIntegerToFloat", rounded, weights, one, steps, zero)
        return product.setType(steps.type().with_sizes([None, None, *steps.type().sizes()]))


def _sizes(rows: Tensor) -> Tensor:
    return rows.square().mean(0).sqrt().clamp(min=1e-3)
