"""Checksum files, which tell an output that is as it was written from one that a user has edited."""

import hashlib
from pathlib import Path

from lipe.filesystem.atomic import atomic_write


def write_checksum(path: Path) -> None:
    """Record the content of the file `path` in a hidden file beside it."""
    with atomic_write(_get_checksum_path(path)) as temporary_path:
        temporary_path.write_bytes(_compute_checksum(path))


def matches_checksum(path: Path) -> bool:
    """Return whether the file `path` has the content that `write_checksum` recorded."""
    checksum_path = _get_checksum_path(path)
    return checksum_path.is_file() and checksum_path.read_bytes() == _compute_checksum(path)


def _get_checksum_path(path: Path) -> Path:
    path = path.resolve()
    return path.with_name(f".{path.name}.sha256")


def _compute_checksum(path: Path) -> bytes:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest().encode()
