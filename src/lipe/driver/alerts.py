"""The alert policy: which alerts are active, given the duration of each behavior."""

import math

from msgspec import Struct

from lipe.driver.distraction_rules import (
    Attention,
    AttentionBufferRule,
    LongGlanceRule,
    PhoneUseRule,
    TimerRule,
    TimeSharingRule,
    UnresponsiveRule,
)
from lipe.driver.rules import Rules
from lipe.driver.sample import TIME_TOLERANCE_S, has_reached
from lipe.driver.zones import Zone

ALERT_NAMES = (
    "not_working",
    "yawn",
    "drowsy",
    "distraction",
    "time_sharing",
    "phone_use",
    "long_distraction",
    "microsleep",
    "sleep",
    "unresponsive",
)
"""In order of increasing severity."""
NO_ALERTS = frozenset[str]()
MIN_DIP_SPEED_RATIO = 0.75
"""In a dip below this fraction of `distraction_from_kmh`, the timers run but raise nothing."""
MAX_DIP_GAZE_CHANGE = math.radians(30)
"""A larger change of direction in a dip is a new glance, as at a junction."""

type DistractionRule = AttentionBufferRule | TimeSharingRule | PhoneUseRule | LongGlanceRule


class AlertInput(Struct, gc=False):
    """The policy's input for one frame."""

    time_s: float
    step_s: float
    """Time since the previous frame."""
    speed_kmh: float
    """Infinite if unknown."""
    zone: Zone
    zone_s: float
    """Time that this frame added to the glance at `zone`."""
    angles: tuple[float, float] | None
    """Pitch and yaw in radians in the vehicle frame."""
    closure_s: float
    eyes_visible: bool
    is_yawning: bool
    is_drowsy: bool


class AlertPolicy:
    """Runs the rules, and holds a distraction alert until the gaze has been back for `alert_hold_s`."""

    def __init__(self, rules: Rules, zones: tuple[Zone, ...]) -> None:
        self.is_idle = False
        """No alert is active or can start while the driver is attentive, so such frames need no `update`."""
        self.deferred_s = 0.0
        """The caller adds the time on the road of the frames that it skips."""
        self._closure_limits_s = {
            name: max(limit_s - TIME_TOLERANCE_S, math.ulp(0))
            for name, limit_s in (
                ("microsleep", rules.microsleep_s),
                ("sleep", rules.sleep_s),
                ("unresponsive", rules.unresponsive_shut_s),
            )
            if limit_s
        }
        self.min_closure_s = min(self._closure_limits_s.values(), default=math.inf)
        """A shorter closure raises nothing."""
        self._road_zone = next(zone for zone in zones if zone.kind == "road")
        self._rules, self._zones = rules, zones
        self._tracking_loss = _TrackingLossRule(rules)
        self._triggered = NO_ALERTS
        self.reset_distraction()

    @property
    def active(self) -> tuple[str, ...]:
        """The active alerts, in the order of `ALERT_NAMES`."""
        names = self._triggered | self._held
        return tuple(sorted(names, key=ALERT_NAMES.index)) if names else ()

    def reset_distraction(self) -> None:
        """Clear the distraction timers and alerts."""
        rules = self._rules
        self._distraction_rules: list[tuple[str, DistractionRule]] = []
        if rules.buffer_s:
            self._distraction_rules.append(("distraction", AttentionBufferRule(rules)))
        if rules.time_sharing_s:
            self._distraction_rules.append(("time_sharing", TimeSharingRule(rules)))
        if rules.phone_s:
            self._distraction_rules.append(("phone_use", PhoneUseRule(rules, self._zones)))
        if rules.long_distraction_s or rules.slow_distraction_s:
            self._distraction_rules.append(("long_distraction", LongGlanceRule(rules)))
        self._unresponsive = UnresponsiveRule(rules)
        self._held = NO_ALERTS
        self._attentive_s = self._slow_s = 0.0
        self._is_glance_in_progress = False
        self._enabled_angles: tuple[float, float] | None = None

    def add_data_loss(self, duration_s: float) -> None:
        """Count an interval without samples towards `not_working`."""
        self._tracking_loss.update(False, duration_s)
        self.is_idle = False

    def update(self, frame: AlertInput) -> list[str]:
        """Return the alerts whose episode starts at this frame."""
        if self.deferred_s:
            self._apply_deferred_time(frame.time_s)
        attention, triggered = self._classify_attention(frame), NO_ALERTS
        for name, rule in self._distraction_rules:
            if rule.update(attention):
                triggered |= {name}
        previous, held, is_warning_new = self._triggered, self._held, False
        if triggered or held:
            is_released = has_reached(self._attentive_s, self._rules.alert_hold_s)
            self._held = triggered if is_released else held | triggered
            is_warning_new = bool(triggered - previous - {"phone_use"})
        unresponsive, tracking_loss = self._unresponsive, self._tracking_loss
        if (is_warning_new or unresponsive.is_warned) and unresponsive.update(attention, is_warning_new):
            triggered |= {"unresponsive"}
        if tracking_loss.update(frame.eyes_visible, frame.step_s):
            triggered |= {"not_working"}
        has_eye_alert = frame.is_yawning or frame.is_drowsy or frame.closure_s >= self.min_closure_s
        if has_eye_alert and frame.speed_kmh >= self._rules.eyes_from_kmh:
            triggered |= self._get_eye_alerts(frame)

        self._triggered = triggered
        self.is_idle = not (
            triggered or self._held or self._is_glance_in_progress or tracking_loss.violation_s
        )
        if triggered == previous:
            return []
        return [name for name in ALERT_NAMES if name in triggered and name not in previous]

    def _apply_deferred_time(self, time_s: float) -> None:
        """Pass the skipped frames to the rules as one attentive frame."""
        attention = Attention(time_s, self._road_zone, self.deferred_s, None, math.inf, True, False, False)
        for _, rule in self._distraction_rules:
            rule.update(attention)
        self._attentive_s, self.deferred_s = self._attentive_s + self.deferred_s, 0.0

    def _classify_attention(self, frame: AlertInput) -> Attention:
        """Apply the speed threshold. A glance that started above it continues through a dip."""
        rules, zone, speed_kmh = self._rules, frame.zone, frame.speed_kmh
        is_enabled = speed_kmh >= rules.distraction_from_kmh
        self._slow_s = 0.0 if is_enabled else self._slow_s + frame.step_s
        if is_enabled:
            self._enabled_angles = frame.angles
        elif self._is_glance_in_progress and self._slow_s <= rules.speed_dip_s:
            start, end = self._enabled_angles, frame.angles
            is_enabled = start is None or end is None or math.dist(start, end) < MAX_DIP_GAZE_CHANGE
        is_attentive, is_away = not is_enabled or zone.kind == "road", is_enabled and zone.off_road
        if is_away:
            self._attentive_s, self._is_glance_in_progress = 0.0, True
        elif is_attentive:
            self._attentive_s += frame.zone_s
            if has_reached(self._attentive_s, rules.interruption_s):
                self._is_glance_in_progress = False
        can_raise = speed_kmh >= MIN_DIP_SPEED_RATIO * rules.distraction_from_kmh
        return Attention(
            frame.time_s, zone, frame.zone_s, frame.angles, speed_kmh, is_attentive, is_away, can_raise
        )

    def _get_eye_alerts(self, frame: AlertInput) -> set[str]:
        names = {name for name, limit_s in self._closure_limits_s.items() if frame.closure_s >= limit_s}
        if frame.is_yawning:
            names.add("yawn")
        if frame.is_drowsy:
            names.add("drowsy")
        return names


class _TrackingLossRule(TimerRule):
    """Time without visible eyes minus time with them, so that one spurious detection resets nothing."""

    def update(self, eyes_visible: bool, step_s: float) -> bool:
        if eyes_visible and not (self.violation_s or self.is_active):
            return False
        if not self.update_recovery(eyes_visible, step_s, self.rules.working_again_s):
            self.violation_s = max(self.violation_s + (-step_s if eyes_visible else step_s), 0)
            self.is_active |= has_reached(self.violation_s, self.rules.not_working_s)
        return self.is_active
