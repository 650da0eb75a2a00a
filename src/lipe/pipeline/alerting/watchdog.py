"""The keep-alive message of systemd's `WatchdogSec=`."""

import math
import os
import socket
import time
from contextlib import suppress

NOTIFY_INTERVAL_S = 1.0


class Watchdog:
    """Tells the service manager that frames are being processed. It does nothing unless the unit enables it."""

    def __init__(self) -> None:
        address = os.environ.get("NOTIFY_SOCKET", "") if "WATCHDOG_USEC" in os.environ else ""
        self._address = "\0" + address[1:] if address.startswith("@") else address
        self._notified_s = -math.inf

    def notify(self) -> None:
        """Send the message, at most once in `NOTIFY_INTERVAL_S`, without blocking."""
        if self._address and (now_s := time.monotonic()) - self._notified_s >= NOTIFY_INTERVAL_S:
            self._notified_s = now_s
            with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as connection:
                connection.sendto(b"WATCHDOG=1", socket.MSG_DONTWAIT, self._address)
