"""Background threads that keep slow or failing outputs out of the frame loop."""

import logging
import time
from collections.abc import Callable
from contextlib import suppress
from queue import Full, Queue, ShutDown
from threading import Thread

from lipe.errors import WarningHandler

logger = logging.getLogger(__name__)

WARNING_INTERVAL_S = 600.0
"""The minimum time between two identical warnings of one worker."""


class BackgroundWorker:
    """Runs tasks from a bounded queue. A task that raises causes a warning that starts with `name`."""

    def __init__(self, name: str, on_warning: WarningHandler, max_queued: int, thread_count: int = 1) -> None:
        self._name, self._on_warning = name, on_warning
        self._queue: Queue[Callable[[], None]] = Queue(max_queued)
        self._last_warning, self._last_warning_s = "", 0.0
        self._threads = [Thread(target=self._run_tasks, name=name, daemon=True) for _ in range(thread_count)]
        for thread in self._threads:
            thread.start()

    def submit(self, task: Callable[[], None], block: bool = False) -> bool:
        """Queue `task`. If the queue is full, wait if `block` is true, and otherwise return False."""
        try:
            self._queue.put(task, block)
        except Full:
            return False
        return True

    def warn(self, message: str) -> None:
        """Report `message`, unless it repeats the previous one within `WARNING_INTERVAL_S`."""
        now_s = time.monotonic()
        if message != self._last_warning or now_s - self._last_warning_s >= WARNING_INTERVAL_S:
            self._last_warning, self._last_warning_s = message, now_s
            self._on_warning(f"{self._name}: {message}")

    def close(self, timeout_s: float, final_task: Callable[[], None] | None = None) -> None:
        """Wait up to `timeout_s` for the queued tasks and `final_task`, and warn if any is unfinished."""
        deadline_s = time.monotonic() + timeout_s
        if final_task:
            with suppress(Full):
                self._queue.put(final_task, timeout=timeout_s)
        self._queue.shutdown()
        for thread in self._threads:
            thread.join(max(deadline_s - time.monotonic(), 0))
        if any(thread.is_alive() for thread in self._threads):
            self._queue.shutdown(immediate=True)
            self.warn(f"not finished {timeout_s:g} s after the end of the run")

    def _run_tasks(self) -> None:
        while True:
            try:
                self._queue.get()()
            except ShutDown:
                return
            except Exception as error:  # The thread must outlive every failure of a task.
                logger.debug("%s failed", self._name, exc_info=True)
                self.warn(getattr(error, "strerror", None) or str(error))
