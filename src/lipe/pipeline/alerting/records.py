"""The records of the event log and the alert command. `docs/deployment.md` defines their keys."""

import json
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from lipe.driver.records import Event
from lipe.driver.serialization import encode_event


@dataclass(frozen=True)
class AlertRecord:
    """The start or the end of one alert."""

    alert_id: str
    phase: Literal["start", "end"]
    event: Event
    """The alert's start, in both phases."""
    time_utc: datetime
    time_s: float
    vehicle: str
    speed_kmh: float | None
    clip: str | None
    """Relative to the log directory."""
    is_interrupted: bool = False
    """The run ended while the alert was active."""


def encode_record(record: AlertRecord) -> bytes:
    """Return one line of JSON."""
    stored = {
        "time_utc": record.time_utc.isoformat(timespec="milliseconds").replace("+00:00", "Z"),
        "vehicle": record.vehicle,
        "id": record.alert_id,
        "phase": record.phase,
        **encode_event(record.event),
        "time_s": round(record.time_s, 3),
        "speed_kmh": None if record.speed_kmh is None else round(record.speed_kmh, 1),
        "clip": record.clip,
    }
    if record.phase == "end":
        stored["duration_s"] = round(record.time_s - record.event.time_s, 3)
        stored["interrupted"] = record.is_interrupted
    return json.dumps(stored, separators=(",", ":")).encode() + b"\n"
