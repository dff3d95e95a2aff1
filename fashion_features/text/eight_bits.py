"""A transformer's matrix products in eight bits, for a model whose vectors stay in place under that.

Nothing is learned from a catalogue, and each token is rounded on its own, so a text's vector depends on
that text alone.
"""

import logging
from collections import defaultdict
from collections.abc import Sequence
from typing import cast

import torch
from torch import Tensor, nn

from fashion_features.encoders.network import Network
from fashion_features.text.networks import MiniLM
from fashion_features.text.rounding import BLOCK, EightBitLinear, Rounding
from fashion_features.text.tokens import Tokenizer

LEAST_COSINE = 0.9997  # in the trial: a catalogue's worst text is about three times as far off
NARROWEST = 256  # in a narrower layer, rounding takes about as long as it saves
EXACT_SHARE = 1 / 6  # of the layers: the first feed-forward parts stay exact, as their errors grow most

# They show how large each channel runs.
SAMPLE_TEXTS = (
    "dress",
    "黒",
    "XL 42/44",
    "Slim jeans, dark blue",
    "Robe longue en soie à fines bretelles",
    "Gefütterter Wintermantel mit Kapuze und zwei Taschen.",
    "Zapatillas de piel blanca con suela de goma",
    "花柄のロングスカート",
    "綿100%のワイドパンツです。ウエストはゴムで、春から秋まで楽に着られます。",
    "Fine-knit jumper in a soft wool blend, with a round neck, dropped shoulders and ribbed cuffs.",
    "A small leather bag for evenings out. It has a gold-coloured chain, a zip at the top and an inner "
    "pocket. Height 14 cm, width 22 cm. Wipe it clean with a damp cloth, and keep it out of the sun!",
)
# They judge the result, and are as long as the texts that get rounded.
TRIAL_TEXTS = tuple(" ".join(SAMPLE_TEXTS[first : first + 3]) for first in range(2, 9))

Trial = Sequence[Sequence[Tensor]]  # batches of the network's inputs

log = logging.getLogger(__name__)


@torch.no_grad()
def round_products(network: Network, tokenizer: Tokenizer) -> bool:
    """Change `network` in place. Returns whether it is now faster and keeps each trial text's vector."""
    if not isinstance(network, MiniLM):  # only a mean over the tokens evens their errors out
        return False
    trial = _inputs(tokenizer, TRIAL_TEXTS)
    exact = _vectors(network.eval(), trial)
    groups = list(_inputs_of_products(network, _inputs(tokenizer, SAMPLE_TEXTS)).items())
    for place, (names, inputs) in enumerate(groups):
        layers = [cast(nn.Linear, network.get_submodule(name)) for name in names]
        if place < EXACT_SHARE * len(groups) and layers[0].in_features != layers[0].out_features:
            continue
        rounding = Rounding(inputs, torch.cat([layer.weight for layer in layers]))
        for name, layer in zip(names, layers, strict=True):
            network.set_submodule(name, EightBitLinear(layer, rounding, inputs.mean(0)))
    least = torch.cosine_similarity(_vectors(network, trial), exact).min().item()
    if least < LEAST_COSINE:
        log.info("In eight bits this encoder's cosine would fall to %.4f, so it runs in float32", least)
    return bool(groups) and least >= LEAST_COSINE


def _inputs(tokenizer: Tokenizer, texts: Sequence[str]) -> Trial:
    batches = tokenizer.batches(texts, budget=1, pad=False)
    return [(torch.from_numpy(ids), torch.from_numpy(mask)) for _, ids, mask in batches]


def _inputs_of_products(network: Network, trial: Trial) -> dict[tuple[str, ...], Tensor]:
    """In the order of their use, the layers that share an input, and the rows of that input."""
    seen: dict[str, list[Tensor]] = defaultdict(list)
    hooks = [
        layer.register_forward_pre_hook(lambda _, inputs, name=name: seen[name].append(inputs[0]))
        for name, layer in network.named_modules()
        if isinstance(layer, nn.Linear) and layer.in_features >= NARROWEST and layer.in_features % BLOCK == 0
    ]
    _vectors(network, trial)
    for hook in hooks:
        hook.remove()
    groups = defaultdict(list)
    for name, inputs in seen.items():
        if inputs[0].ndim == 3:  # a row for each token, where a pooler has one for each text
            groups[id(inputs[0])].append(name)
    return {tuple(names): torch.cat(seen[names[0]], dim=1)[0] for names in groups.values()}


def _vectors(network: Network, trial: Trial) -> Tensor:
    return torch.cat([torch.cat(network(*batch), dim=1) for batch in trial])
