"""Running an iterator on a background thread."""

from collections.abc import Generator, Iterable
from concurrent.futures import Future
from queue import Empty, Queue, ShutDown
from threading import Thread

MAX_QUEUED_ITEMS = 4
JOIN_TIMEOUT_S = 2.0


class ReadAhead[T]:
    """Iterates over `items` on a thread. FFmpeg releases the GIL, so decoding overlaps tracking."""

    def __init__(self, items: Iterable[T]) -> None:
        self._queue: Queue[T] = Queue(MAX_QUEUED_ITEMS)
        self._outcome: Future[None] = Future()
        self.thread = Thread(target=self._fill_queue, args=[items], name="lipe-decoder", daemon=True)

    def read_items(self, timeout_s: float | None = None) -> Generator[T | None]:
        """Start the thread, and yield the items, or None after each `timeout_s` without one.

        An exception from `items` is raised here, after the items before it.
        """
        self.thread.start()
        try:
            while True:
                try:
                    item = self._queue.get(timeout=timeout_s)
                except Empty:
                    item = None
                except ShutDown:
                    break
                yield item
            self._outcome.result()
        finally:
            self._queue.shutdown(immediate=True)
            self.thread.join(JOIN_TIMEOUT_S)

    def _fill_queue(self, items: Iterable[T]) -> None:
        try:
            for item in items:
                self._queue.put(item)
            self._outcome.set_result(None)
        except Exception as error:  # includes ShutDown, after the consumer has stopped
            self._outcome.set_exception(error)
        finally:
            self._queue.shutdown()
