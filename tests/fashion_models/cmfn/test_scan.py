import re
import sys
from types import SimpleNamespace

import pytest
import torch
from torch.nn.functional import silu
from torch.testing import assert_close

from fashion_models.cmfn import scan
from fashion_models.cmfn.mamba import Branch, CMMamba

WIDTH, STATE = 24, 5


@pytest.mark.slow
@pytest.mark.parametrize("length", [1, 4, 7])
def test_a_branch_has_the_values_and_gradients_of_transformers_mamba(length, monkeypatch):
    monkeypatch.setitem(sys.modules, "mamba_ssm", None)  # or transformers calls its kernel, even on the CPU
    from transformers.models.mamba.modeling_mamba import MambaConfig, MambaMixer

    torch.manual_seed(0)
    branch = Branch(WIDTH, STATE)
    torch.nn.init.normal_(branch.dt_proj.bias)  # large steps, so that the state matters
    mixer = MambaMixer(MambaConfig(hidden_size=WIDTH, state_size=STATE, expand=1, num_hidden_layers=1), 0)
    gate = torch.randn(WIDTH, WIDTH)
    ours = branch.state_dict()
    extra = {"in_proj.weight": torch.cat([ours["in_proj.weight"], gate]), "out_proj.weight": torch.eye(WIDTH)}
    mixer.load_state_dict({**ours, **extra})

    sequence, weights = torch.randn(3, length, WIDTH, requires_grad=True), torch.randn(3, length, WIDTH)
    got, expected = branch(sequence) * silu(sequence @ gate.T), mixer.eval()(sequence)
    assert_close(got, expected, atol=1e-5, rtol=1e-4)

    def gradients(output, module):
        inputs = [sequence, *(module.get_parameter(name) for name in ours)]
        return torch.autograd.grad((output * weights).sum(), inputs, materialize_grads=True)

    for own, theirs in zip(gradients(got, branch), gradients(expected, mixer), strict=True):
        assert_close(own, theirs[: len(own)], atol=1e-4, rtol=1e-3)


def test_each_scale_hears_of_both_the_finer_and_the_coarser_ones():
    torch.manual_seed(0)
    scales = torch.randn(1, 4, WIDTH, requires_grad=True)
    (gradient,) = torch.autograd.grad(CMMamba(WIDTH, STATE)(scales)[0, 1].sum(), scales)
    assert gradient[0].abs().sum(1).min() > 0


def test_a_mamba_ssm_is_used_only_if_a_call_of_it_works(monkeypatch):
    def fail(*_):
        raise RuntimeError("no CUDA extension")

    ones, interface = torch.ones, SimpleNamespace(selective_scan_fn=lambda u, *_: u)
    monkeypatch.setattr(torch, "ones", lambda *shape, device: ones(shape))  # or a lack of a GPU fails first
    monkeypatch.setitem(sys.modules, "mamba_ssm.ops.selective_scan_interface", interface)
    monkeypatch.setattr(scan, "kernel_fault", scan.kernel_fault.__wrapped__)
    assert "on mamba-ssm's CUDA kernel" in scan.describe_scan(torch.device("cuda"))
    interface.selective_scan_fn = fail
    assert re.search("in PyTorch, since .* no CUDA extension", scan.describe_scan(torch.device("cuda")))


def loop_in_the_kernels_layout(u, delta, A, B, C, D):
    return scan.torch_scan(u.mT, delta.mT, A, B.mT, C.mT, D).mT


@pytest.mark.parametrize("items", [1, 500])  # the kernel works in chunks of 2,048 steps
def test_items_joined_for_the_kernel_keep_the_values_and_gradients_of_the_loop(items, monkeypatch):
    """On mamba-ssm's own kernel where that works."""
    device = "cpu" if scan.kernel_fault() else "cuda"
    if device == "cpu":
        interface = SimpleNamespace(selective_scan_fn=loop_in_the_kernels_layout)
        monkeypatch.setitem(sys.modules, "mamba_ssm.ops.selective_scan_interface", interface)
    torch.manual_seed(0)
    u, delta, (B, C) = torch.randn(items, 4, 64), torch.rand(items, 4, 64), torch.randn(2, items, 4, 16)
    A, D = -torch.rand(64, 16), torch.randn(64)
    inputs = [tensor.to(device).requires_grad_() for tensor in (u, delta, A, B, C, D)]
    got, expected = scan.kernel_scan(*inputs), scan.torch_scan(*inputs)
    assert_close(got, expected, atol=1e-4, rtol=1e-4)
    weights = torch.randn_like(got)
    assert_close(*(torch.autograd.grad(y, inputs, weights) for y in (got, expected)), atol=2e-3, rtol=1e-3)
