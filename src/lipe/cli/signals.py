"""SIGINT and SIGTERM handling."""

import os
import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from threading import current_thread, main_thread

from lipe.cli.exit_status import ExitStatus

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)


def exit_immediately() -> None:
    """End the process as interrupted, without raising an exception."""
    with suppress(OSError):
        os.write(2, b"lipe: interrupted\n")
    os._exit(ExitStatus.INTERRUPTED)


def exit_on_stop_signals() -> None:
    """Call `exit_immediately` on SIGINT and SIGTERM, except within `handle_stop_signals`."""
    for number in STOP_SIGNALS:
        signal.signal(number, lambda *_: exit_immediately())


def _raise_interrupt() -> None:
    raise KeyboardInterrupt


@contextmanager
def handle_stop_signals(on_stop: Callable[[], None] = _raise_interrupt) -> Iterator[None]:
    """Call `on_stop` on SIGINT and SIGTERM during the block. Outside the main thread, do nothing."""
    numbers = STOP_SIGNALS if current_thread() is main_thread() else ()
    previous_handlers = {number: signal.signal(number, lambda *_: on_stop()) for number in numbers}
    try:
        yield
    finally:
        for number, handler in previous_handlers.items():
            signal.signal(number, handler)
