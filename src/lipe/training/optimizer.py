"""Optimizers. Muon for the hidden layers and AdamW for the rest converges in fewer steps than AdamW alone."""

from collections.abc import Callable, Sequence
from contextlib import nullcontext
from typing import Any

import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

from lipe.training.triton_preload import preload_triton

HIDDEN_WEIGHT_DECAY, PRETRAINED_WEIGHT_DECAY = 0.3, 0.05
MAX_GRADIENT_NORM = 1.0
MIN_HIDDEN_UNITS = 16  # a narrower layer is an output layer
HAS_NATIVE_BFLOAT16 = any(map(torch.cpu.get_capabilities().get, ("avx512_bf16", "amx_bf16", "bf16")))


class HybridOptimizer:
    """Optimize the trainable parameters of `network`, whose kernels must be in channels-last format."""

    def __init__(self, network: nn.Module, weight_decay: float = HIDDEN_WEIGHT_DECAY) -> None:
        preload_triton()
        self._network = network
        trainable = [parameter for parameter in network.parameters() if parameter.requires_grad]
        # Muon accepts only matrices, so each kernel is passed as a 2D view of the same memory.
        self._matrices = {
            parameter: _view_as_matrix(parameter.detach())
            for parameter in trainable
            if parameter.ndim > 1 and len(parameter) >= MIN_HIDDEN_UNITS
        }
        remaining = [parameter for parameter in trainable if parameter not in self._matrices]
        self._optimizers = [
            torch.optim.Muon(
                self._matrices.values(), weight_decay=weight_decay, adjust_lr_fn="match_rms_adamw"
            ),
            torch.optim.AdamW(remaining, betas=(0.9, 0.98), weight_decay=0, fused=True),
        ]

    def step(self, loss: Tensor, learning_rate: float) -> None:
        """Backpropagate `loss` and update the parameters at `learning_rate`."""
        self._network.zero_grad()
        loss.backward()
        for parameter, matrix in self._matrices.items():
            matrix.grad = None if parameter.grad is None else _view_as_matrix(parameter.grad)
        with nullcontext() if HAS_NATIVE_BFLOAT16 else _Float32Mode():
            for optimizer in self._optimizers:
                optimizer.param_groups[0]["lr"] = learning_rate
                optimizer.step()

    def state_dict(self) -> list[dict[str, Any]]:
        """Return Muon's state and AdamW's, in that order."""
        return [optimizer.state_dict() for optimizer in self._optimizers]

    def load_state_dict(self, states: list[dict[str, Any]]) -> None:
        """Restore `states`, a result of `state_dict`."""
        for optimizer, state in zip(self._optimizers, states, strict=True):
            optimizer.load_state_dict(state)


class AdamOptimizer:
    """AdamW with gradient clipping, for a pretrained `network`. It has the interface of `HybridOptimizer`."""

    def __init__(self, network: nn.Module) -> None:
        preload_triton()
        self._parameters = list(network.parameters())
        self._optimizer = torch.optim.AdamW(
            self._parameters, weight_decay=PRETRAINED_WEIGHT_DECAY, fused=True
        )
        self.state_dict, self.load_state_dict = self._optimizer.state_dict, self._optimizer.load_state_dict

    def step(self, loss: Tensor, learning_rate: float) -> None:
        self._optimizer.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(self._parameters, MAX_GRADIENT_NORM)
        self._optimizer.param_groups[0]["lr"] = learning_rate
        self._optimizer.step()


type Optimizer = HybridOptimizer | AdamOptimizer


class _Float32Mode(TorchFunctionMode):
    """Replace `dtype=bfloat16` with float32. Muon has no such option, and emulated bfloat16 is far slower."""

    def __torch_function__(
        self, function: Callable[..., Any], types: Any, args: Sequence[Any] = (), kwargs: Any = None
    ) -> Any:
        if kwargs and kwargs.get("dtype") is torch.bfloat16:
            kwargs = kwargs | {"dtype": torch.float32}
        return function(*args, **(kwargs or {}))


def _view_as_matrix(weight: Tensor) -> Tensor:
    return weight.movedim(1, -1).view(len(weight), -1)
