"""The log directory: daily event files and the saved road."""

import errno
import logging
import math
import os
import sys
import tempfile
import time
from collections import deque
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path

from lipe.driver.road import Road
from lipe.errors import LipeError, OutputError, WarningHandler
from lipe.filesystem.append import append_durably, repair_json_lines
from lipe.filesystem.atomic import sync_directory
from lipe.io.monitor_settings import load_road, save_road
from lipe.pipeline.alerting.records import AlertRecord, encode_record
from lipe.pipeline.alerting.worker import BackgroundWorker

logger = logging.getLogger(__name__)

DAILY_FILE_PATTERN = "????-??-??.jsonl"
ROAD_NAME = "road.json"
STORAGE_ERRORS = (errno.ENOSPC, errno.EDQUOT, errno.EROFS, errno.EIO)
"""Faults of the storage, not of the configuration. They do not prevent a start."""
MAX_PENDING_RECORDS = 10_000
FLUSH_INTERVAL_S = 0.5
ROAD_SAVE_ANGLE = math.radians(0.5)
ROAD_SAVE_INTERVAL_S = 60.0
"""A road that has moved less than `ROAD_SAVE_ANGLE` is saved this often, which limits wear on flash storage."""
CLOSE_TIMEOUT_S = 10.0


class LogDirectory:
    """Writes records and the road on a thread. What cannot be written stays in memory and is retried.

    Raises:
        OutputError: Another process uses the directory.
        OSError: `path` is not a directory, or writing to it is not permitted.
    """

    def __init__(self, path: Path, on_warning: WarningHandler) -> None:
        self.path, self._on_warning = path, on_warning
        self._pending_records: deque[AlertRecord] = deque()
        self._dropped_count = 0
        self._road: Road | None = None
        self._saved_road: Road | None = None
        self._road_saved_s = self._flush_requested_s = -math.inf
        with ExitStack() as resources:
            try:
                self._prepare_directory(resources)
            except OSError as error:
                if error.errno not in STORAGE_ERRORS:
                    raise OutputError(f"cannot use {path} as the log directory: {error.strerror}") from None
                on_warning(f"cannot write to {path}: {error.strerror}")
            self._resources = resources.pop_all()
        self._worker = BackgroundWorker(f"cannot write to {path}", on_warning, max_queued=1)

    @property
    def unwritten_count(self) -> int:
        """The number of records that are not in a file."""
        return len(self._pending_records) + self._dropped_count

    def list_files(self) -> list[Path]:
        """Return the daily files."""
        return sorted(self.path.glob(DAILY_FILE_PATTERN))

    def read_road(self) -> Road | None:
        """Return the saved road, if there is one. An invalid file is renamed, with a warning."""
        path = self.path / ROAD_NAME
        try:
            self._saved_road = load_road(path) if path.exists() else None
        except (LipeError, OSError) as error:
            self._on_warning(f"the saved road is not used: {error}")
            with suppress(OSError):
                path.replace(path.with_name(f"{ROAD_NAME}.invalid"))
        return self._saved_road

    def append_record(self, record: AlertRecord) -> None:
        """Queue `record` for the file of its UTC date."""
        if len(self._pending_records) < MAX_PENDING_RECORDS:
            self._pending_records.append(record)
        else:
            self._dropped_count += 1
        self._worker.submit(self._flush)

    def update(self, road: Road | None) -> None:
        """Take the current road, and schedule the writes that are due. Call it for every frame."""
        self._road = road or self._road
        if (now_s := time.monotonic()) - self._flush_requested_s >= FLUSH_INTERVAL_S:
            self._flush_requested_s = now_s
            self._worker.submit(self._flush)

    def close(self) -> None:
        """Write what is pending and release the directory."""
        self._worker.close(CLOSE_TIMEOUT_S, final_task=partial(self._flush, is_final=True))
        self._resources.close()
        if self.unwritten_count:
            self._on_warning(f"{self.unwritten_count} records could not be written to {self.path}")

    def _prepare_directory(self, resources: ExitStack) -> None:
        self.path.mkdir(parents=True, exist_ok=True)
        if sys.platform != "win32":
            import fcntl

            descriptor = os.open(self.path, os.O_RDONLY)
            resources.callback(os.close, descriptor)
            try:
                fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise OutputError(f"{self.path} is the log directory of another running monitor") from None
        for temporary in self.path.glob(".lipe-*.json"):  # Left by a process that was killed.
            temporary.unlink()
        for path in self.list_files():
            repair_json_lines(path)
        tempfile.TemporaryFile(dir=self.path).close()

    def _flush(self, is_final: bool = False) -> None:
        while self._pending_records:
            record = self._pending_records[0]
            self.path.mkdir(parents=True, exist_ok=True)
            append_durably(self.path / f"{record.time_utc:%Y-%m-%d}.jsonl", encode_record(record))
            self._pending_records.popleft()
        road, saved_road, now_s = self._road, self._saved_road, time.monotonic()
        if road is None or road == saved_road:
            return
        has_moved = saved_road is None or math.dist(road.forward, saved_road.forward) > ROAD_SAVE_ANGLE
        if has_moved or is_final or now_s - self._road_saved_s >= ROAD_SAVE_INTERVAL_S:
            self.path.mkdir(parents=True, exist_ok=True)
            save_road(road, self.path / ROAD_NAME)
            sync_directory(self.path)
            self._saved_road, self._road_saved_s = road, now_s
            logger.debug("saved the road in %s", self.path)
