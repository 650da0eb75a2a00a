"""Appending to files that must stay valid after a crash, a power failure or a write error."""

import json
import os
from pathlib import Path
from typing import IO

from lipe.filesystem.atomic import annotate_os_errors, sync_directory
from lipe.filesystem.text import MAX_LINE_LENGTH


def write_all(file: IO[bytes], data: bytes) -> None:
    """Write `data` to an unbuffered file, repeating after a short write."""
    while data:
        data = data[file.write(data) :]


def append_durably(path: Path, data: bytes) -> None:
    """Append `data` and flush it to storage. If that raises `OSError`, the file keeps its previous content."""
    with annotate_os_errors(path), path.open("ab", buffering=0) as file:
        previous_size = file.tell()
        try:
            write_all(file, data)
            os.fsync(file.fileno())
        except OSError:
            file.truncate(previous_size)
            raise
    if not previous_size:
        sync_directory(path.parent)


def repair_json_lines(path: Path) -> None:
    """Terminate an unterminated last line if it is complete JSON, and remove it if it is not."""
    with path.open("rb") as file:
        size = file.seek(0, os.SEEK_END)
        file.seek(max(size - 1, 0))
        if file.read(1) in (b"", b"\n"):
            return
        file.seek(max(size - MAX_LINE_LENGTH, 0))
        last_line = file.read().rpartition(b"\n")[2]
    try:
        json.loads(last_line.decode())
    except ValueError, RecursionError:
        os.truncate(path, size - len(last_line))
    else:
        append_durably(path, b"\n")
