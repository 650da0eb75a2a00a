"""Process-wide utilities: stderr capture and glibc heap trimming."""

import contextlib
import ctypes
import os
import sys
import threading
from collections.abc import Iterator
from typing import IO

XNNPACK_LOG_LINE = b"INFO: Created TensorFlow Lite XNNPACK delegate for CPU."

_stderr_lock = threading.RLock()
_xnnpack_logged = threading.Event()


@contextlib.contextmanager
def capture_stderr() -> Iterator[list[bytes]]:
    """Redirect file descriptor 2 for all threads. The yielded list receives the captured lines on exit."""
    lines: list[bytes] = []
    with _stderr_lock, contextlib.ExitStack() as cleanup:
        with contextlib.suppress(OSError):  # stderr is closed, or the file system is read-only.
            original_stderr = os.dup(2)
            cleanup.callback(os.close, original_stderr)
            log_file = cleanup.enter_context(_open_anonymous_file())
            cleanup.callback(lines.extend, log_file)
            cleanup.callback(log_file.seek, 0)
            cleanup.callback(os.dup2, original_stderr, 2)
            os.dup2(log_file.fileno(), 2)
        yield lines


def _open_anonymous_file() -> IO[bytes]:
    """Return a temporary file. On Linux, it needs neither a writable directory nor the memory of `tempfile`."""
    if hasattr(os, "memfd_create"):
        return os.fdopen(os.memfd_create("stderr"), "w+b")
    import tempfile

    return tempfile.TemporaryFile()


@contextlib.contextmanager
def suppress_xnnpack_log() -> Iterator[None]:
    """Remove `XNNPACK_LOG_LINE` from stderr, and forward all other output.

    LiteRT prints the line at the first tensor allocation of a process and has no option to disable it.
    """
    if _xnnpack_logged.is_set():
        yield
        return
    with _stderr_lock:
        lines: list[bytes] = []
        try:
            with capture_stderr() as lines:
                yield
        finally:
            if other_output := b"".join(lines).replace(XNNPACK_LOG_LINE + os.linesep.encode(), b""):
                os.write(2, other_output)
        _xnnpack_logged.set()


def trim_heap() -> None:
    """Return freed heap pages to the operating system. glibc otherwise retains them."""
    if sys.platform == "linux" and (malloc_trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        malloc_trim(0)
