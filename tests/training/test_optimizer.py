import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode

from lipe.training import optimizer


class DtypeRecorder(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.dtypes = set()

    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        result = function(*args, **(kwargs or {}))
        self.dtypes.add(getattr(result, "dtype", None))
        return result


def run_step(monkeypatch, has_native_bfloat16):
    """Return the weight update of one step, and the dtypes that it computed in."""
    monkeypatch.setattr(optimizer, "HAS_NATIVE_BFLOAT16", has_native_bfloat16)
    torch.manual_seed(0)
    layer = torch.nn.Linear(24, 16)
    initial, hybrid = layer.weight.detach().clone(), optimizer.HybridOptimizer(layer, 0)
    with DtypeRecorder() as recorder:
        hybrid.step(layer(torch.randn(64, 24)).square().mean(), 0.01)
    return layer.weight.detach() - initial, recorder.dtypes


def test_step_without_native_bfloat16_gives_same_update_in_float32(monkeypatch):
    native_update, native_dtypes = run_step(monkeypatch, True)
    update, dtypes = run_step(monkeypatch, False)
    assert torch.bfloat16 in native_dtypes - dtypes
    assert ((update - native_update).norm() / update.norm()).item() == pytest.approx(0, abs=0.05)
