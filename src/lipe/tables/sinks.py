"""Destinations for encoded rows: a partial file, a stream, or a stream behind a queue."""

import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from queue import Full, Queue, ShutDown
from threading import Thread
from typing import IO

from lipe.errors import OutputError, WarningHandler
from lipe.filesystem.append import write_all
from lipe.filesystem.atomic import annotate_os_errors, commit_file, create_partial_file
from lipe.filesystem.paths import PathName

type Sink = Callable[[bytes], None]
"""Writes whole rows."""

STANDARD_OUTPUT = "-"
MAX_QUEUED_ROWS = 2000
FLUSH_TIMEOUT_S = 2.0


@contextmanager
def open_file_sink(
    path: Path, suffix: str, on_warning: WarningHandler, commit: Callable[[Path, Path], None] = commit_file
) -> Iterator[Sink]:
    """Write to a partial file with `suffix`. If the block succeeds, call `commit(partial, path)`."""
    committed_size = 0

    def write_rows(data: bytes) -> None:
        nonlocal committed_size
        try:
            write_all(file, data)
        except OSError:
            with annotate_os_errors(path):
                file.truncate(committed_size)  # A truncated row would parse as a wrong number.
                raise
        committed_size += len(data)

    with create_partial_file(path, suffix, on_warning) as partial:
        with partial.open("wb", buffering=0) as file:
            yield write_rows
        with annotate_os_errors(path):
            commit(partial, path)


@contextmanager
def open_stream_sink(path: PathName, is_live: bool) -> Iterator[Sink]:
    """Write to `STANDARD_OUTPUT` or a device. If `is_live`, a write never blocks."""

    def write_rows(data: bytes) -> None:
        with annotate_os_errors(name):
            write_all(file, data)

    file: IO[bytes]
    with ExitStack() as stack:
        if path != STANDARD_OUTPUT:
            name, file = str(path), stack.enter_context(Path(path).open("ab", buffering=0))
        elif sys.stdout is None:
            raise OutputError("standard output is closed: name an output file")
        else:
            sys.stdout.flush()
            # The raw stream has no lock that a blocked writer thread could hold at interpreter exit.
            name, file = "standard output", getattr(sys.stdout.buffer, "raw", sys.stdout.buffer)
        yield stack.enter_context(_open_async_sink(write_rows, name)) if is_live else write_rows


@contextmanager
def _open_async_sink(sink: Sink, name: str) -> Iterator[Sink]:
    """Call `sink` on a thread. Rows beyond `MAX_QUEUED_ROWS` are dropped, and reported when the block ends."""
    queue: Queue[bytes] = Queue(MAX_QUEUED_ROWS)
    errors: list[OSError] = []
    submitted_count = written_count = 0

    def drain_queue() -> None:
        nonlocal written_count
        try:
            while True:
                sink(queue.get())
                written_count += 1
        except OSError as error:
            errors.append(error)
        except ShutDown:
            pass

    def enqueue_rows(data: bytes) -> None:
        nonlocal submitted_count
        if errors:
            raise errors[0]
        if data:
            submitted_count += 1
            with suppress(Full):
                queue.put_nowait(data)

    thread = Thread(target=drain_queue, name="lipe-table-writer", daemon=True)
    thread.start()
    try:
        yield enqueue_rows
    finally:
        queue.shutdown()
        thread.join(FLUSH_TIMEOUT_S)
    if submitted_count > written_count:
        cause = f"{name}: {errors[0].strerror}" if errors else f"the reader of {name} was too slow"
        raise OutputError(f"{submitted_count - written_count} rows were lost: {cause}")
