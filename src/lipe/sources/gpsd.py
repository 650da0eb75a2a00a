"""Ground speed from gpsd's JSON protocol."""

import socket
from collections.abc import Iterator
from functools import partial
from urllib.parse import urlsplit

import msgspec

from lipe.errors import ConfigurationError, DependencyError

DEFAULT_PORT = 2947
SOCKET_TIMEOUT_S = 10.0
MAX_REPORT_BYTES = 1 << 20
WATCH_COMMAND = b'?WATCH={"enable":true,"json":true}\n'
MIN_FIX_MODE = 2  # 0 is unknown, 1 no fix, 2 a 2D fix and 3 a 3D fix.
KMH_PER_METER_PER_SECOND = 3.6

type Address = tuple[str, int]


class _Report(msgspec.Struct):
    report_class: str = msgspec.field(name="class")
    mode: int = 0
    speed: float | None = None


def is_gpsd_url(name: str) -> bool:
    """Return whether `name` has the scheme gpsd."""
    return name.lower().startswith("gpsd://")


def parse_gpsd_url(url: str) -> Address:
    """Return the host and port of `gpsd://HOST[:PORT]`. Raise `ConfigurationError` for any other form."""
    try:
        parts = urlsplit(url)
        if parts.hostname and parts.hostname.encode("idna") and parts.path in ("", "/"):
            return parts.hostname, parts.port or DEFAULT_PORT
    except ValueError:
        pass
    raise ConfigurationError("the address of gpsd must be gpsd://HOST or gpsd://HOST:PORT")


def read_gpsd_speeds(address: Address) -> Iterator[float | None]:
    """Yield the speed of each position report in km/h, or None while the receiver has no fix.

    Raises:
        OSError: The connection fails, or is silent for `SOCKET_TIMEOUT_S`.
        DependencyError: The server closes the connection or is not gpsd.
    """
    with (
        socket.create_connection(address, SOCKET_TIMEOUT_S) as connection,
        connection.makefile("rb") as reports,
    ):
        connection.sendall(WATCH_COMMAND)
        for line in iter(partial(reports.readline, MAX_REPORT_BYTES), b""):
            try:
                report = msgspec.json.decode(line, type=_Report)
            except msgspec.DecodeError as error:
                raise DependencyError(f"invalid report: {error}") from None
            if report.report_class != "TPV":
                continue
            if report.mode < MIN_FIX_MODE:
                yield None
            elif report.speed is not None:
                yield report.speed * KMH_PER_METER_PER_SECOND
    raise DependencyError("the connection was closed")
