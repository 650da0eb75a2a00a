"""Executors for batch jobs: local processes or a Dask cluster."""

import logging
import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, Future, ProcessPoolExecutor, ThreadPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from multiprocessing.connection import Connection, wait
from typing import Any

from lipe.errors import DependencyError, LipeError, WarningHandler

CONNECT_TIMEOUT_S = 10


class IsolatedProcessPool(ThreadPoolExecutor):
    """A pool with one process for each thread, so that a crash fails only the task that caused it.

    The processes exit when the pool's block ends or the parent dies. Each calls `initializer` when it starts.
    """

    def __init__(self, worker_count: int, initializer: Callable[[], None] | None = None) -> None:
        super().__init__(worker_count)
        self._process_initializer = initializer
        self._process_by_thread: dict[int, ProcessPoolExecutor] = {}
        self._parent_pipe, self._parent_pipe_writer = multiprocessing.Pipe(duplex=False)

    def submit(self, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future:
        """Schedule a call in a worker process. The future raises `LipeError` if that process dies."""
        return super().submit(lambda: self._call_in_process(function, *args, **kwargs))

    def __exit__(self, *_: object) -> None:
        self.shutdown(wait=False, cancel_futures=True)
        self._parent_pipe_writer.close()
        self.shutdown()
        for process in self._process_by_thread.values():
            process.shutdown()
        self._parent_pipe.close()

    def _call_in_process(self, function: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        thread_id = threading.get_ident()
        if thread_id not in self._process_by_thread:
            self._process_by_thread[thread_id] = ProcessPoolExecutor(
                1,
                multiprocessing.get_context("spawn"),
                _initialize_worker,
                (self._parent_pipe, self._process_initializer),
            )
        if hasattr(signal, "pthread_sigmask"):  # The child inherits the mask, which covers its start-up.
            signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
        try:
            return self._process_by_thread[thread_id].submit(function, *args, **kwargs).result()
        except BrokenProcessPool:
            self._process_by_thread.pop(thread_id).shutdown()
            raise LipeError("the worker process crashed or was killed") from None


def _initialize_worker(parent_pipe: Connection, initializer: Callable[[], None] | None) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_exit_on_pipe_close, args=[parent_pipe], daemon=True).start()
    if initializer:
        initializer()


def _exit_on_pipe_close(parent_pipe: Connection) -> None:
    wait([parent_pipe])
    os._exit(0)


@contextmanager
def connect_cluster(address: str, on_warning: WarningHandler) -> Iterator[Executor]:
    """Yield an executor on the Dask scheduler at `address`. Raise `DependencyError` if it is unavailable."""
    try:
        from distributed import Client
    except ModuleNotFoundError:
        raise DependencyError("a cluster needs Dask: install lipe-gaze with its cluster extra") from None
    dask_logger = logging.getLogger("distributed")
    previous_level = dask_logger.level
    dask_logger.setLevel(logging.CRITICAL)  # It logs a traceback for each error that is raised here.
    try:
        try:
            client = Client(address, timeout=CONNECT_TIMEOUT_S, set_as_default=False)
        except (OSError, ValueError) as error:
            raise DependencyError(f"cannot reach the scheduler at {address}: {error}") from None
        try:
            if not client.nthreads():
                on_warning(f"the scheduler at {address} has no workers yet: waiting")
            yield client.get_executor(pure=False)
        finally:
            client.close()
    finally:
        dask_logger.setLevel(previous_level)
