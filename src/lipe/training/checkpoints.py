"""Reading and writing of PyTorch files, and the names under which every file stores a tensor."""

import pickle
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from lipe.errors import InputError
from lipe.filesystem.atomic import atomic_write

STORED_PREFIXES = {
    "appearance": "appearance",
    "geometry": "geometry",
    "pitch": "pitch",
    "yaw": "yaw",
    "landmark_mean": "landmark_mean",
    "eye_encoder": "eye",
    "output_head": "verdict",
    "features": "features",
    "state": "state",
    "points": "points",
    "point_mean": "point_mean",
    "backbone": "backbone",
    "head_pose": "head_pose",
}
"""For each attribute of a network, the first component of its tensors' names in `.pt` and `.lipe` files."""


def get_stored_name(name: str) -> str:
    """Return the stored name of the `state_dict` key `name`."""
    attribute, separator, suffix = name.partition(".")
    return STORED_PREFIXES[attribute] + separator + suffix


def dump_weights(network: nn.Module) -> dict[str, Tensor]:
    """Return the tensors of `network` by stored name."""
    return {get_stored_name(name): tensor for name, tensor in network.state_dict().items()}


def load_weights(network: nn.Module, weights: Mapping[str, Tensor]) -> None:
    """Copy `weights`, keyed by stored name, into `network`."""
    network.load_state_dict({name: weights[get_stored_name(name)] for name in network.state_dict()})


def write_checkpoint(path: Path, content: dict[str, Any]) -> None:
    """Write `content`, which holds only tensors and plain values, to `path` atomically."""
    with atomic_write(path) as temporary:
        torch.save(content, temporary)


@contextmanager
def open_checkpoint(path: Path) -> Iterator[dict[str, Any]]:
    """Yield the content of `path`. Only tensors and plain values are unpickled, so no code runs.

    Raises:
        InputError: The file is corrupt, or the block finds a key missing or a value of the wrong type or shape.
    """
    with path.open("rb") as file:
        try:
            yield torch.load(file, weights_only=True)
        except (
            pickle.UnpicklingError,
            EOFError,
            LookupError,
            OSError,
            RuntimeError,
            TypeError,
            ValueError,
        ) as error:
            raise InputError(
                f"{path} is corrupt or is not a training checkpoint: delete it and train again"
            ) from error
