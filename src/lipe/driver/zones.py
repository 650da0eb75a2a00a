"""Cabin zones, as ranges of gaze angle in the vehicle frame."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

from lipe.errors import ConfigurationError

type Kind = Literal["road", "driving", "away", "unknown"]
HYSTERESIS_DEG = 3.0
"""Margin by which the gaze must cross a border to leave a zone: three times the tracker's jitter."""


@dataclass(frozen=True, slots=True)
class Zone:
    """A named range of gaze directions, in degrees from straight ahead."""

    name: str
    """Unique among a monitor's zones."""
    yaw_deg: tuple[float, float] = (-180, 180)
    """From left to right; positive is the driver's right."""
    pitch_deg: tuple[float, float] = (-90, 90)
    """From bottom to top; positive is up."""
    kind: Kind = "away"
    """One of "road", "driving" (off the road but driving-related, such as a mirror) and "away"."""

    @property
    def off_road(self) -> bool:
        return self.kind in ("driving", "away")


ELSEWHERE = Zone("elsewhere")
TURNED_AWAY = Zone("turned_away")
"""Tracking was lost during an off-road glance."""
EYES_SHUT = Zone("eyes_shut", kind="unknown")
UNKNOWN = Zone("unknown", kind="unknown")
RESERVED_NAMES = [zone.name for zone in (ELSEWHERE, TURNED_AWAY, EYES_SHUT, UNKNOWN)]

# A mid-sized car with the driver on the left.
LEFT_HAND_DRIVE = (
    Zone("road", (-20, 20), (-10, 15), "road"),
    Zone("rear_mirror", (20, 45), (3, 25), "driving"),
    Zone("left_mirror", (-58, -28), (-22, 3), "driving"),
    Zone("right_mirror", (46, 75), (-18, 3), "driving"),
    Zone("instruments", (-17, 17), (-27, -10), "driving"),
    Zone("centre_stack", (17, 46), (-42, -10)),
    Zone("lap", (-35, 35), (-75, -27)),
    Zone("left_window", (-110, -20), (-22, 25)),
    Zone("right_window", (20, 110), (-18, 25)),
)
_OTHER_SIDE = {"left": "right", "right": "left"}
RIGHT_HAND_DRIVE = tuple(
    replace(
        zone,
        name="_".join(_OTHER_SIDE.get(word, word) for word in zone.name.split("_")),
        yaw_deg=(-zone.yaw_deg[1], -zone.yaw_deg[0]),
    )
    for zone in LEFT_HAND_DRIVE
)
LAYOUTS = {"left": LEFT_HAND_DRIVE, "right": RIGHT_HAND_DRIVE}


def resolve_zones(zones: str | Sequence[Zone]) -> tuple[Zone, ...]:
    """Return the built-in zones for a driver on the "left" or "right", or validate the given zones.

    Raises:
        ConfigurationError: If a name is a duplicate, a kind or range is invalid, or there is no road zone.
    """
    if isinstance(zones, str):
        if zones not in LAYOUTS:
            raise ConfigurationError(f"zones must be 'left', 'right' or a list of lipe.Zone, got {zones!r}")
        return LAYOUTS[zones]
    names = [*RESERVED_NAMES]
    for zone in zones:
        if zone.name in names:
            raise ConfigurationError(f"zone name {zone.name!r} is reserved or used twice")
        names.append(zone.name)
        if zone.kind not in ("road", "driving", "away"):
            raise ConfigurationError(
                f"zone {zone.name!r}: kind must be road, driving or away, got {zone.kind!r}"
            )
        for axis, (low, high), limit in ("yaw_deg", zone.yaw_deg, 180), ("pitch_deg", zone.pitch_deg, 90):
            if not -limit <= low < high <= limit:
                raise ConfigurationError(
                    f"zone {zone.name!r}: {axis} must be an increasing pair in [-{limit}, {limit}], "
                    f"got [{low}, {high}]"
                )
    if not any(zone.kind == "road" for zone in zones):
        raise ConfigurationError('no zone is of the kind "road"')
    return tuple(zones)


class ZoneMap:
    """Finds the zone of a direction. The zone of the current glance is enlarged by `HYSTERESIS_DEG`."""

    def __init__(self, zones: Sequence[Zone]) -> None:
        self._boxes = boxes = [_get_box(zone, 0.0) for zone in zones]
        self._boxes_by_current = {
            zone.name: [*boxes[:index], _get_box(zone, HYSTERESIS_DEG), *boxes[index + 1 :]]
            for index, zone in enumerate(zones)
        }

    def find_zone(self, pitch_deg: float, yaw_deg: float, current: Zone = UNKNOWN) -> Zone:
        """Return the first zone that contains the direction."""
        for left, right, bottom, top, zone in self._boxes_by_current.get(current.name, self._boxes):
            if bottom <= pitch_deg and pitch_deg <= top and left <= yaw_deg and yaw_deg <= right:
                return zone
        return ELSEWHERE

    def get_clear_radius_deg(self, current: Zone) -> float:
        """Return an angle in [0, 90] from straight ahead within which `find_zone` returns `current`."""
        radius_deg = 90.0
        for left, right, bottom, top, zone in self._boxes_by_current[current.name]:
            depth_deg = min(-left, right, -bottom, top)  # Negative if straight ahead is outside the box.
            radius_deg = min(radius_deg, depth_deg if zone is current else -depth_deg)
            if zone is current:
                break
        return max(radius_deg, 0.0)


def _get_box(zone: Zone, margin_deg: float) -> tuple[float, float, float, float, Zone]:
    (left, right), (bottom, top) = zone.yaw_deg, zone.pitch_deg
    return left - margin_deg, right + margin_deg, bottom - margin_deg, top + margin_deg, zone


def get_center_angles(zone: Zone) -> tuple[float, float] | None:
    """Return the pitch and yaw of the zone's center in radians, or None for a zone without a range."""
    if zone.name in RESERVED_NAMES:
        return None
    return math.radians(sum(zone.pitch_deg) / 2), math.radians(sum(zone.yaw_deg) / 2)
