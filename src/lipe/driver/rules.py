"""Alert thresholds, each with its source. The presets are modelled on those sources and imply no compliance."""

import math
from dataclasses import dataclass, fields, replace

from lipe.errors import ConfigurationError

_POSITIVE_FIELDS = (
    "blink_s",
    "drowsy_window_s",
    "drowsy_release_level",
    "yawn_mouth_openness",
    "laugh_mouth_openness",
)
_UPPER_LIMITS = {
    "time_sharing_s": "time_sharing_window_s",
    "phone_s": "phone_window_s",
    "laugh_mouth_openness": "yawn_mouth_openness",
}


@dataclass(frozen=True, slots=True)
class Rules:
    """Alert thresholds. Defaults follow Euro NCAP, and None disables an optional threshold's rule.

    The field names are also the keys of a rules file, and their suffixes give the units.

    Raises:
        ConfigurationError: If a value is not a number or is out of range.
    """

    distraction_from_kmh: float = 20.0
    """Euro NCAP and ADDW: no distraction alert below this speed."""
    long_distraction_s: float | None = 3.0
    """Euro NCAP: one glance off the road of 3 to 4 s. The early end leaves room for the tracker's lag."""
    slow_distraction_s: float | None = None
    """ADDW: replaces `long_distraction_s` below `slow_below_kmh`."""
    slow_below_kmh: float = 50.0
    below_plane_deg: float | None = None
    """ADDW's area 3: only gaze under a plane tilted this far down makes a long distraction."""
    plane_width_deg: float = 55.0
    """ADDW's area 1 begins this far to either side, and is not part of area 3."""
    interruption_s: float = 0.3
    """A shorter return to the road does not end a glance. ADDW asks for at least 0.05 s."""
    speed_dip_s: float = 3.0
    """ADDW: a dip in speed does not restart a glance's timer. LIPE: a dip lasts up to this long."""
    alert_hold_s: float = 2.0
    """Euro NCAP 2026: a distraction alert stays active for this long after the gaze returns."""

    bend_s: float | None = 15.0
    """LIPE: a level look through the windscreen, beside the road zone, is on the road for this long."""
    bend_yaw_deg: float = 34.0
    """LIPE: such a look is within this yaw (30 degrees plus the tracker's error)."""
    bend_pitch_deg: float = 6.0
    """LIPE: and within this pitch, which excludes the rear-view mirror and the dashboard."""

    time_sharing_s: float | None = 10.0
    """Euro NCAP: this long off the road within `time_sharing_window_s`."""
    time_sharing_window_s: float = 30.0
    time_sharing_reset_s: float = 2.0
    """Euro NCAP leaves the reset to the maker; 2 s on the road is usual."""

    phone_s: float | None = 8.0
    """Euro NCAP: time sharing with one target. LIPE: 8 s, since no other glances are counted."""
    phone_window_s: float = 30.0
    """Euro NCAP: the window of time sharing."""
    phone_glance_count: float = 3
    """LIPE: the minimum number of glances."""
    phone_radius_deg: float = 12.0
    """LIPE: glances this close have the same target."""
    phone_reset_s: float = 5.0
    """LIPE: this long without a glance at the target ends the episode."""

    buffer_s: float | None = None
    """AttenD: a buffer that drains off the road. Empty, it raises `distraction`."""
    buffer_refill_after_s: float = 0.1
    buffer_grace_s: float = 1.0
    """AttenD: mirrors and instruments drain the buffer only after this long."""

    eyes_from_kmh: float = 0.0
    """LIPE: closed eyes raise alerts at any speed."""
    shut_below: float = 0.2
    """PERCLOS P80: an eye is closed at this fraction of the driver's baseline openness or less."""
    shut_without_gaze_below: float = 0.5
    """LIPE: the same for an eye that gives no gaze. Behind glasses, closed eyes can read above 0.2."""
    blink_s: float = 0.5
    """LIPE: a shorter closure is a blink."""
    microsleep_s: float | None = 1.0
    """Euro NCAP: eyes closed for 1 to 2 s."""
    sleep_s: float | None = 3.0
    """Euro NCAP: eyes closed for 3 s."""
    unresponsive_shut_s: float | None = 6.0
    """Euro NCAP: eyes closed for 6 s."""
    unresponsive_away_s: float | None = 3.0
    """Euro NCAP: no return to the road this long after a distraction warning."""

    yawn_s: float | None = 1.5
    """LIPE: a mouth at `yawn_mouth_openness` for this long is a yawn."""
    yawn_mouth_openness: float = 0.32
    """LIPE: tuned on the yawns of the YawDD data set."""
    yawn_closure_s: float | None = 6.0
    """LIPE: in a wide yawn, eyes closed for less than this raise no closure alert."""
    laugh_mouth_openness: float = 0.2
    """LIPE: the mouth is open, as in a laugh, from this `mouth_openness`."""
    laugh_closure_s: float | None = 3.0
    """LIPE: with the mouth open, eyes closed for less than this raise no closure alert."""

    drowsy_window_s: float = 120.0
    """LIPE: the window of PERCLOS and blink duration. Euro NCAP and DDAW allow 5 to 10 minutes of learning."""
    drowsy_perclos: float | None = 0.15
    """The customary PERCLOS limit in the drowsiness literature."""
    drowsy_blink_ratio: float | None = 1.8
    """LIPE: the mean blink duration relative to the driver's baseline."""
    drowsy_yawn_count: float | None = 3
    """LIPE: yawns within `drowsy_yawn_window_s`."""
    drowsy_yawn_window_s: float = 300.0
    drowsy_release_level: float = 0.5
    """LIPE: `drowsy` starts at level 1 and ends below this level."""

    not_working_s: float | None = 8.0
    """Euro NCAP: tell the driver within 10 s that the eyes cannot be read."""
    working_again_s: float = 2.0
    """LIPE: this long with the eyes visible ends the alert."""

    def __post_init__(self) -> None:
        for field in fields(self):
            value = getattr(self, field.name)
            if value is None and field.type is not float:
                continue
            if isinstance(value, bool) or not isinstance(value, int | float) or not 0 <= value < math.inf:
                description = "off" if value is None else repr(value)
                raise ConfigurationError(f"{field.name} must be a finite number >= 0, got {description}")
            if value == 0 and (field.type is not float or field.name in _POSITIVE_FIELDS):
                raise ConfigurationError(f"{field.name} must be > 0, got 0")
        if not self.shut_below <= self.shut_without_gaze_below < 1:
            raise ConfigurationError(
                f"shut_without_gaze_below must be in [shut_below, 1) = [{self.shut_below}, 1), "
                f"got {self.shut_without_gaze_below}"
            )
        for name, limit_name in _UPPER_LIMITS.items():
            value, limit = getattr(self, name), getattr(self, limit_name)
            if (value or 0) > limit:
                raise ConfigurationError(f"{name} must be <= {limit_name} = {limit}, got {value}")
        for name in ("drowsy_perclos", "drowsy_release_level", "yawn_mouth_openness"):
            if (getattr(self, name) or 0) > 1:
                raise ConfigurationError(f"{name} must be <= 1, got {getattr(self, name)}")
        if self.drowsy_blink_ratio is not None and self.drowsy_blink_ratio <= 1:
            raise ConfigurationError(f"drowsy_blink_ratio must be > 1, got {self.drowsy_blink_ratio}")
        if (self.below_plane_deg or 0) >= 90:
            raise ConfigurationError(f"below_plane_deg must be < 90, got {self.below_plane_deg}")


# ADDW and AttenD do not cover closed or occluded eyes, so every preset keeps Euro NCAP's rules for them.
_EYES_ONLY = Rules(long_distraction_s=None, time_sharing_s=None, phone_s=None, unresponsive_away_s=None)
PRESETS = {
    "euro-ncap": Rules(),
    # EU 2023/2590 sets deadlines of 3.5 s and 6 s; 0.3 s of each is left for the tracker's lag.
    "addw": replace(_EYES_ONLY, long_distraction_s=3.2, slow_distraction_s=5.7, below_plane_deg=30.0),
    "attend": replace(_EYES_ONLY, buffer_s=2.0),
}
DEFAULT_PRESET = "euro-ncap"


def get_preset(name: str) -> Rules:
    """Return the preset called `name`, or raise `ConfigurationError`."""
    if name not in PRESETS:
        raise ConfigurationError(f"unknown rules preset {name!r}: choose from {', '.join(PRESETS)}")
    return PRESETS[name]
