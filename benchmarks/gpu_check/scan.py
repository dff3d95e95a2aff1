"""mamba-ssm's kernel for CMFN's selective scan, against the loop in PyTorch."""

from functools import partial
from statistics import median

import torch

from benchmarks.gpu_check.checking import Bench, Checks, NotRun, require
from benchmarks.gpu_check.models import shop
from benchmarks.speed.trainers import against_loop
from fashion_models.cmfn import scan
from storage import FeatureStore

ITEMS, SCALES, WIDTH, STATE = 300, 4, 64, 16
TOLERANCE = 1e-3  # as a share of a tensor's length


def kernel(bench: Bench) -> Checks:
    return {"values and gradients": partial(_parity, bench), "speed": partial(_speed, bench)}


def _parity(bench: Bench) -> str:
    _require_kernel(bench)
    torch.manual_seed(0)
    u, (B, C) = torch.randn(ITEMS, SCALES, WIDTH), torch.randn(2, ITEMS, SCALES, STATE)
    drawn = (u, torch.rand_like(u), -torch.rand(WIDTH, STATE), B, C, torch.randn(WIDTH))
    inputs = [tensor.to(bench.device).requires_grad_() for tensor in drawn]
    weights = torch.randn_like(inputs[0])
    outputs = (scan.kernel_scan(*inputs), scan.torch_scan(*inputs))
    ours, theirs = ((output, *torch.autograd.grad(output, inputs, weights)) for output in outputs)
    gap = torch.stack([(a - b).norm() / b.norm() for a, b in zip(ours, theirs, strict=True)]).max().item()
    return require(gap <= TOLERANCE, f"they differ from the loop's by at most {gap:.1e} of their length")


def _speed(bench: Bench) -> str:
    """The product takes the kernel wherever it works, so it must not be clearly slower."""
    _require_kernel(bench)
    row = against_loop(FeatureStore(shop(bench).store).snapshot(), "default", "paper", rounds=5)
    ours, theirs = median(row.ours), median(row.theirs)
    return require(
        ours >= 0.9 * theirs,
        f"CMFN's paper preset trains on {ours:,.0f} outfits a second, with the loop on {theirs:,.0f}",
    )


def _require_kernel(bench: Bench) -> None:
    if not bench.has_gpu:
        raise NotRun("it needs a GPU")
    if fault := scan.kernel_fault():
        raise NotRun(f"it needs mamba-ssm, as docs/cmfn.md installs it. {fault}")
