"""The base of the pretrained networks, which are plain torch modules."""

from pathlib import Path
from typing import Any, ClassVar

import torch


class Network(torch.nn.Module):
    """`forward` returns one tensor of shape (batch, width) for each scale."""

    axes: ClassVar[dict[str, dict[int, str]]]  # the inputs' names, and which of their axes vary

    def example(self, size: int) -> tuple[torch.Tensor, ...]:
        """Inputs whose varying axes grow with `size`."""
        raise NotImplementedError


def load_pretrained(kind: Any, folder: Path) -> Any:
    """A transformers model in float32. That library would fill weights that the files lack at random."""
    from transformers.utils import logging

    logging.set_verbosity_error()
    logging.disable_progress_bar()
    model, report = kind.from_pretrained(folder, dtype=torch.float32, output_loading_info=True)
    if missing := sorted(key for key in report["missing_keys"] if not key.startswith("pooler.")):
        raise ValueError(f"its files lack {len(missing)} of the network's weights, such as {missing[0]}")
    return model
