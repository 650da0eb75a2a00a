"""Run gpsd on loopback, fed by gpsfake with a constant speed: DIRECTORY PORT SPEED_KMH.

It needs Debian's gpsd, gpsd-clients and python3-gps. gpsd is the only child of this process.
"""

import os
import sys
from functools import reduce
from operator import xor
from pathlib import Path

KMH_PER_KNOT = 1.852
REPORT_INTERVAL_S = 0.2


def encode_sentence(second, speed_kmh):
    """Return an NMEA RMC sentence."""
    time = f"12{second // 60:02d}{second % 60:02d}"
    body = f"GPRMC,{time},A,4807.038,N,01131.000,E,{speed_kmh / KMH_PER_KNOT:.3f},084.4,010125,,,A"
    return f"${body}*{reduce(xor, body.encode()):02X}\r\n"


directory, port, speed = sys.argv[1:]
log = Path(directory, "drive.nmea")
log.write_bytes("".join(encode_sentence(second, float(speed)) for second in range(3600)).encode())
arguments = ["gpsfake", "-q", "-n", "-W", "0", "-P", port, "-c", str(REPORT_INTERVAL_S), str(log)]
os.execve("/usr/bin/gpsfake", arguments, {"PATH": "/usr/bin:/usr/sbin", "TMPDIR": directory})
