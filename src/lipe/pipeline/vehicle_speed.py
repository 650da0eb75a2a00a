"""The vehicle's speed for a run: a recorded log, or live values from gpsd, a FIFO or a growing file."""

import csv
import json
import logging
import math
import statistics
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from functools import partial
from pathlib import Path
from threading import Event, Thread

from lipe.errors import ConfigurationError, InputError, LipeError, WarningHandler
from lipe.pipeline.monitoring import SpeedGetter
from lipe.sources.base import Source
from lipe.sources.gpsd import Address, is_gpsd_url, parse_gpsd_url, read_gpsd_speeds
from lipe.sources.line_streams import follow_lines, read_first_lines
from lipe.tables.csv_reader import find_header
from lipe.tables.speed_log import SpeedLog, get_speed_timeout
from lipe.tables.table import normalize_column_name

logger = logging.getLogger(__name__)

type SpeedReader = Callable[[Event], Iterator[float | None]]
"""Connects and yields speeds in km/h, or None for an unknown one. The event is set when the run ends."""

SPEED_COLUMN = "speed_kmh"
RETRY_INTERVAL_S = 0.5
STARTUP_GRACE_S = 5.0
"""How long a source may take to send its first speed without a warning."""
INTERVAL_HISTORY_LENGTH = 9


def validate_recorded_speed(name: str) -> None:
    """Raise `ConfigurationError` if `name` cannot give the speed during a recording."""
    if is_gpsd_url(name):
        raise ConfigurationError("gpsd needs a live source: a recording needs a log of time_s,speed_kmh")


@contextmanager
def open_speed(name: str, source: Source, on_warning: WarningHandler) -> Iterator[SpeedGetter]:
    """Yield a function that returns the speed at the time of a frame of `source`.

    A pipe may carry a recording, so with a pipe a regular file is a recorded log until it grows.

    Raises:
        ConfigurationError: `name` is an invalid gpsd URL, or is a gpsd URL and `source` is a recording.
        OSError: The file does not exist or cannot be read.
    """
    path = Path(name)
    if not (source.is_live or source.is_pipe):
        validate_recorded_speed(name)
        if path.is_fifo():
            on_warning(f"the source is a recording, so {name} is read as a log until its writer closes it")
        yield SpeedLog(name).get_speed
        return
    reader: SpeedReader = partial(_follow_speed_file, path)
    log = None
    if is_gpsd_url(name):
        reader = partial(_follow_gpsd, parse_gpsd_url(name))
    elif not (path.is_fifo() or path.is_char_device()):
        path.open("rb").close()
        try:
            log = SpeedLog(name) if source.is_pipe else None
        except InputError as error:
            on_warning(f"{error}; only rows that are appended from now on are used")

    def get_speed(time_s: float) -> float | None:
        return log.get_speed(time_s) if log and not live_speed.has_received else live_speed.poll_speed()

    with closing(LiveSpeed(name, reader, on_warning)) as live_speed:
        yield get_speed


class LiveSpeed:
    """Receives speeds on a thread, and reconnects. A speed is valid from its arrival for `get_speed_timeout`."""

    def __init__(
        self,
        name: str,
        reader: SpeedReader,
        on_warning: WarningHandler,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self._name, self._reader, self._on_warning, self._clock = name, reader, on_warning, clock
        self._speed_and_expiry: tuple[float | None, float] = (None, -math.inf)
        self._last_error = ""
        self._silent_until_s, self._is_reported_unknown = clock() + STARTUP_GRACE_S, False
        self._stop = Event()
        Thread(target=self._receive_speeds, name="lipe-speed", daemon=True).start()

    @property
    def has_received(self) -> bool:
        """Whether the source has sent anything."""
        return self._speed_and_expiry[1] > -math.inf

    def poll_speed(self) -> float | None:
        """Return the speed in km/h or None, and warn when it becomes unknown or known."""
        (speed_kmh, expiry_s), now_s = self._speed_and_expiry, self._clock()
        if now_s > expiry_s:
            speed_kmh = None
        if (speed_kmh is None) != self._is_reported_unknown and now_s >= self._silent_until_s:
            self._is_reported_unknown = speed_kmh is None
            cause = self._last_error or "no recent value"
            state = f"is unknown ({cause}), so driving is assumed" if speed_kmh is None else "is known again"
            self._on_warning(f"the speed from {self._name} {state}")
        return speed_kmh

    def close(self) -> None:
        """Stop receiving."""
        self._stop.set()

    def _receive_speeds(self) -> None:
        while not self._stop.is_set():
            try:
                self._receive_connection()
            except Exception as error:  # The thread must outlive every failure of its source.
                logger.debug("%s: %r", self._name, error, exc_info=not isinstance(error, OSError | LipeError))
                self._last_error = getattr(error, "strerror", None) or str(error)
            self._stop.wait(RETRY_INTERVAL_S)

    def _receive_connection(self) -> None:
        intervals_s: deque[float] = deque(maxlen=INTERVAL_HISTORY_LENGTH)
        previous_arrival_s = None
        for speed_kmh in self._reader(self._stop):
            if self._stop.is_set():
                return
            arrival_s = self._clock()
            if previous_arrival_s is not None:
                intervals_s.append(arrival_s - previous_arrival_s)
            previous_arrival_s = arrival_s
            is_valid = speed_kmh is not None and 0 <= speed_kmh < math.inf
            expiry_s = arrival_s + get_speed_timeout(statistics.median_low(intervals_s or [0.0]))
            self._speed_and_expiry = speed_kmh if is_valid else None, expiry_s
            self._last_error = "" if is_valid else "the latest report has no valid speed"


class SpeedLineParser:
    """Parses the lines of a live speed table: CSV rows with or without a header, or JSON objects."""

    def __init__(self) -> None:
        self._separator = ","
        self._column_index: int | None = None

    def parse_header(self, line: str) -> bool:
        """If `line` is a CSV header with the speed column, adopt its layout and return True."""
        key = normalize_column_name(SPEED_COLUMN)
        with suppress(InputError):
            header = find_header(iter([line]), Path(), [SPEED_COLUMN])
            self._separator, self._column_index = header.separator, header.normalized_names.index(key)
            return True
        return False

    def parse_speed(self, line: str) -> float | None:
        """Return the speed in a row, or None if it has none. Without a header, a row is `[time_s,]speed_kmh`."""
        with suppress(ValueError, TypeError, LookupError, OverflowError, RecursionError, csv.Error):
            if line.startswith("{"):
                cells = {normalize_column_name(key): value for key, value in json.loads(line).items()}
                return float(cells[normalize_column_name(SPEED_COLUMN)])
            row = next(csv.reader([line], delimiter=self._separator, skipinitialspace=True))
            if self._column_index is not None:
                return float(row[self._column_index].replace(",", "."))
            if len(row) <= 2:
                return float(row[-1])
        return None


def _follow_gpsd(address: Address, stop: Event) -> Iterator[float | None]:
    return read_gpsd_speeds(address)


def _follow_speed_file(path: Path, stop: Event) -> Iterator[float | None]:
    """Yield the speed of each new row. Existing rows are skipped: their age is unknown."""
    parser = SpeedLineParser()
    any(parser.parse_header(_decode_line(line)) for line in read_first_lines(path))
    for line in map(_decode_line, follow_lines(path, stop)):
        if line and not parser.parse_header(line):
            yield parser.parse_speed(line)


def _decode_line(line: bytes) -> str:
    return line.decode("utf-8-sig", "surrogateescape").strip(" ")
