"""Lines from a FIFO or a growing file, as they are written."""

import os
from collections.abc import Iterator
from io import FileIO
from pathlib import Path
from threading import Event

POLL_INTERVAL_S = 0.05
BLOCK_BYTES = 64 << 10
"""The size of one read, and the maximum length of a line."""


def read_first_lines(path: Path) -> list[bytes]:
    """Return the complete lines in the first block of a regular file. Return none for any other file."""
    if not path.is_file():
        return []
    with path.open("rb") as file:
        return _split_lines(file.read(BLOCK_BYTES))[:-1]


def follow_lines(path: Path, stop: Event) -> Iterator[bytes]:
    """Yield each line that is written to `path` from now on, until `stop` is set or the file is replaced.

    It never blocks on a FIFO that has no writer. It also ends if the file is truncated.
    """
    with FileIO(path, opener=lambda name, flags: os.open(name, flags | getattr(os, "O_NONBLOCK", 0))) as file:
        is_regular, pending, skips_line = path.is_file(), b"", False
        if is_regular and (size := file.seek(0, os.SEEK_END)):
            file.seek(size - 1)
            skips_line = True  # The last line, whether or not it is complete, was started before now.
        while not stop.is_set():
            if block := file.read(BLOCK_BYTES):
                *lines, pending = _split_lines(pending + block)
                if lines:
                    yield from lines[skips_line:]
                    skips_line = False
                if len(pending) > BLOCK_BYTES:
                    pending, skips_line = b"", True
                continue
            status = path.stat()
            if not os.path.samestat(status, os.fstat(file.fileno())) or (
                is_regular and status.st_size < file.tell()
            ):
                return
            stop.wait(POLL_INTERVAL_S)


def _split_lines(data: bytes) -> list[bytes]:
    return data.replace(b"\r", b"\n").split(b"\n")
