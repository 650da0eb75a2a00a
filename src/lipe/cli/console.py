"""Messages and log records on standard error."""

import logging
import os
import sys
from contextlib import suppress

from lipe.filesystem.urls import redact_urls_in_text
from lipe.progress import print_above_progress_bars


def print_message(text: str) -> None:
    """Print a line above any progress bar, without the credentials of URLs. A write error is ignored."""
    with suppress(OSError):  # The pipe has no reader, or the disk is full.
        print_above_progress_bars(f"lipe: {redact_urls_in_text(text)}")


def format_os_error(error: OSError) -> str:
    """Return "FILE: REASON", without the error number."""
    return f"{f'{error.filename}: ' if error.filename else ''}{error.strerror or error}"


def configure_logging(is_verbose: bool) -> None:
    """Print the package's warnings, and its debug records if `is_verbose`."""
    logger = logging.getLogger("lipe")
    logger.handlers = [_MessageHandler()]
    logger.setLevel(logging.DEBUG if is_verbose else logging.WARNING)


def reopen_closed_streams() -> None:
    """Open the null device on each closed standard descriptor, so that no output file receives its number."""
    while (descriptor := os.open(os.devnull, os.O_RDWR)) <= 2:
        os.set_inheritable(descriptor, True)
    os.close(descriptor)
    if sys.stderr is None:
        sys.stderr = os.fdopen(2, "w", errors="backslashreplace", closefd=False)


def flush_streams() -> None:
    """Flush standard output and error, and discard what cannot be written, which would fail again at exit."""
    for stream in filter(None, (sys.stdout, sys.stderr)):
        try:
            stream.flush()
        except OSError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


class _MessageHandler(logging.Handler):
    """Prints records. A record's extra `parameter` names an argument of the library that is also an option."""

    def emit(self, record: logging.LogRecord) -> None:
        message = self.format(record)
        if parameter := getattr(record, "parameter", None):
            message = message.replace(f"the {parameter} parameter", f"--{parameter}")
        prefix = f"{record.name.removeprefix('lipe.')}: " if record.levelno < logging.WARNING else ""
        print_message(prefix + message)
