"""The training loop: seeded, and resumable from a checkpoint."""

import logging
import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import torch
from torch import Tensor, nn

from lipe.progress import create_progress_bar
from lipe.training.checkpoints import dump_weights, load_weights, open_checkpoint, write_checkpoint
from lipe.training.optimizer import HybridOptimizer, Optimizer

logger = logging.getLogger(__name__)

WARMUP_FRACTION = 0.03
CHECKPOINT_INTERVAL_S = 30.0


@contextmanager
def _flush_denormals() -> Iterator[None]:
    """Flush denormal floats to zero. The momentum of dead units decays into them, and they are slow."""
    torch.set_flush_denormal(True)
    try:
        yield
    finally:
        torch.set_flush_denormal(False)


@_flush_denormals()
def run_training_loop(
    network: nn.Module,
    compute_loss: Callable[[], Tensor],
    step_count: int,
    learning_rate: float,
    seed: int,
    checkpoint_path: Path,
    create_optimizer: Callable[[nn.Module], Optimizer] = HybridOptimizer,
) -> None:
    """Train `network` in place, and leave it in evaluation mode.

    Args:
        network: The network. Each of its attributes needs an entry in `checkpoints.STORED_PREFIXES`.
        compute_loss: Returns the loss of a new batch, sampled with PyTorch's global generator.
        step_count: Total number of steps, including those in the checkpoint.
        learning_rate: Peak of a schedule with linear warmup and cosine decay.
        seed: Seed of the global generator.
        checkpoint_path: Written every `CHECKPOINT_INTERVAL_S`. If it exists, training resumes from it.
        create_optimizer: Returns the optimizer of `network`.

    Raises:
        InputError: The checkpoint is corrupt.
    """
    network.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
    optimizer = create_optimizer(network)
    torch.manual_seed(seed)
    completed_steps = _load_state(checkpoint_path, network, optimizer) if checkpoint_path.exists() else 0
    logger.debug("%s: %d of %d steps are complete", checkpoint_path, completed_steps, step_count)

    network.train()
    last_save_s = time.monotonic()
    steps = range(completed_steps + 1, step_count + 1)
    for step in create_progress_bar(steps, unit="steps", total=step_count, initial=completed_steps):
        loss = compute_loss()
        optimizer.step(loss, learning_rate * _get_learning_rate_factor((step - 0.5) / step_count))
        if step == step_count or time.monotonic() - last_save_s >= CHECKPOINT_INTERVAL_S:
            _save_state(checkpoint_path, network, optimizer, step)
            logger.debug("%s: saved step %d, batch loss %.4f", checkpoint_path, step, loss.item())
            last_save_s = time.monotonic()
    network.eval()


def _get_learning_rate_factor(progress: float) -> float:
    return min(progress / WARMUP_FRACTION, 1) * (1 + math.cos(math.pi * progress)) / 2


# The keys in the next two functions are the checkpoint's stored format.
def _save_state(path: Path, network: nn.Module, optimizer: Optimizer, completed_steps: int) -> None:
    state = {
        "network": dump_weights(network),
        "optimiser": optimizer.state_dict(),
        "random": torch.get_rng_state(),
        "steps": completed_steps,
    }
    write_checkpoint(path, state)


def _load_state(path: Path, network: nn.Module, optimizer: Optimizer) -> int:
    """Restore the network, the optimizer and the global generator. Return the number of completed steps."""
    with open_checkpoint(path) as state:
        load_weights(network, state["network"])
        optimizer.load_state_dict(state["optimiser"])
        torch.set_rng_state(state["random"])
        return int(state["steps"])
