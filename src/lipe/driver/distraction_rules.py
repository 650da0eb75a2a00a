"""The timers of the distraction alerts."""

import math
from collections import deque
from dataclasses import dataclass

from msgspec import Struct

from lipe.driver.rules import Rules
from lipe.driver.sample import has_reached
from lipe.driver.zones import Zone, ZoneMap

MIN_PHONE_GLANCE_S = 0.3
MAX_WINDOW_PHONE_PITCH_DEG = -6.0
"""In a side window's zone, only a lower target can be a phone: level glances there scan a junction."""


class Attention(Struct, gc=False):
    """One frame, as the distraction rules see it. It is neither attentive nor away if the gaze is unknown."""

    time_s: float
    zone: Zone
    zone_s: float
    """Time that this frame added to the glance at `zone`."""
    angles: tuple[float, float] | None
    """Pitch and yaw in radians in the vehicle frame."""
    speed_kmh: float
    is_attentive: bool
    is_away: bool
    can_raise: bool
    """False while the vehicle is too slow for a new alert, although the timers run."""


class TimerRule:
    """An alert that stays active until its condition has been absent for a recovery time."""

    def __init__(self, rules: Rules) -> None:
        self.rules = rules
        self.is_active = False
        self.violation_s = self.recovery_s = 0.0

    def update_recovery(self, is_compliant: bool, step_s: float, required_s: float) -> bool:
        """End the episode and return True once the driver has been compliant for `required_s`."""
        self.recovery_s = self.recovery_s + step_s if is_compliant else 0.0
        if is_compliant and has_reached(self.recovery_s, required_s):
            self.is_active, self.violation_s = False, 0.0
            return True
        return False


class LongGlanceRule(TimerRule):
    def update(self, frame: Attention) -> bool:
        rules, is_attentive, is_away = self.rules, frame.is_attentive, frame.is_away
        if is_away and rules.below_plane_deg is not None and frame.angles is not None:
            pitch, yaw = frame.angles
            is_below = math.tan(-pitch) > math.tan(math.radians(rules.below_plane_deg)) * math.cos(yaw)
            is_away = is_below and abs(yaw) <= math.radians(rules.plane_width_deg)
            is_attentive = not is_away
        if self.update_recovery(is_attentive, frame.zone_s, rules.interruption_s):
            return False
        if is_away or (is_attentive and self.violation_s):  # A short interruption is part of the glance.
            self.violation_s += frame.zone_s
        if is_away and frame.can_raise:
            slow_s = rules.slow_distraction_s if frame.speed_kmh < rules.slow_below_kmh else None
            self.is_active |= has_reached(self.violation_s, slow_s or rules.long_distraction_s)
        return self.is_active


class TimeSharingRule(TimerRule):
    def __init__(self, rules: Rules) -> None:
        super().__init__(rules)
        self._away: deque[tuple[float, float]] = deque()  # Time and duration of each off-road frame.

    def update(self, frame: Attention) -> bool:
        if self.update_recovery(frame.is_attentive, frame.zone_s, self.rules.time_sharing_reset_s):
            self._away.clear()
        elif frame.is_away and frame.zone_s > 0.0:
            self._away.append((frame.time_s, frame.zone_s))
            self.violation_s += frame.zone_s
            while self._away[0][0] < frame.time_s - self.rules.time_sharing_window_s:
                self.violation_s -= self._away.popleft()[1]
            self.is_active |= frame.can_raise and has_reached(self.violation_s, self.rules.time_sharing_s)
        return self.is_active


class AttentionBufferRule(TimerRule):
    """AttenD. `violation_s` is the drained part of the buffer, and the episode ends when it is full again."""

    def __init__(self, rules: Rules) -> None:
        super().__init__(rules)
        self._driving_s = 0.0

    def update(self, frame: Attention) -> bool:
        rules, step_s, is_driving = self.rules, frame.zone_s, frame.zone.kind == "driving"
        self.recovery_s = self.recovery_s + step_s if frame.is_attentive else 0.0
        self._driving_s = self._driving_s + step_s if is_driving else 0.0
        if frame.is_attentive:
            self.violation_s -= min(step_s, max(self.recovery_s - rules.buffer_refill_after_s, 0))
        elif frame.is_away and is_driving:
            self.violation_s += min(step_s, max(self._driving_s - rules.buffer_grace_s, 0))
        elif frame.is_away:
            self.violation_s += step_s
        self.violation_s = min(max(self.violation_s, 0), rules.buffer_s or 0)
        is_empty = frame.can_raise and has_reached(self.violation_s, rules.buffer_s)
        self.is_active = is_empty or (self.is_active and self.violation_s > 0)
        return self.is_active


@dataclass(slots=True)
class _Target:
    """The mean direction of one off-road episode, in degrees."""

    end_s: float
    duration_s: float = 0.0
    pitch_deg: float = 0.0
    yaw_deg: float = 0.0


class PhoneUseRule(TimerRule):
    """Repeated glances to one target that could be a phone."""

    def __init__(self, rules: Rules, zones: tuple[Zone, ...]) -> None:
        super().__init__(rules)
        self._zone_map = ZoneMap(zones)
        self._targets: deque[_Target] = deque()
        self._current: _Target | None = None
        self._last_match_s = -math.inf

    def update(self, frame: Attention) -> bool:
        rules, target = self.rules, self._current
        self.recovery_s = self.recovery_s + frame.zone_s if frame.is_attentive else 0.0
        if frame.is_away and frame.angles is not None and frame.zone_s > 0.0:
            target = self._current = target or _Target(frame.time_s)
            target.end_s = frame.time_s
            self.violation_s = target.duration_s = target.duration_s + frame.zone_s
            weight = frame.zone_s / target.duration_s
            target.pitch_deg += weight * (math.degrees(frame.angles[0]) - target.pitch_deg)
            target.yaw_deg += weight * (math.degrees(frame.angles[1]) - target.yaw_deg)
            if self._targets and self._is_repeated(target):
                self.is_active |= frame.can_raise
                self._last_match_s = frame.time_s
        elif frame.is_attentive:
            if target is not None and has_reached(self.recovery_s, rules.interruption_s):
                self._current, self.violation_s = None, 0.0
                if self._could_be_phone(target):
                    self._targets.append(target)
                self._drop_expired_targets(frame.time_s)
            if self.is_active and has_reached(frame.time_s - self._last_match_s, rules.phone_reset_s):
                self.is_active = False
                self._targets.clear()
        return self.is_active

    def _drop_expired_targets(self, time_s: float) -> None:
        while self._targets and self._targets[0].end_s < time_s - self.rules.phone_window_s:
            self._targets.popleft()

    def _could_be_phone(self, target: _Target) -> bool:
        zone = self._zone_map.find_zone(target.pitch_deg, target.yaw_deg)
        is_level = target.pitch_deg > MAX_WINDOW_PHONE_PITCH_DEG
        is_outside = is_level and zone.name in ("left_window", "right_window", "elsewhere")
        return zone.kind == "away" and not is_outside and has_reached(target.duration_s, MIN_PHONE_GLANCE_S)

    def _is_repeated(self, target: _Target) -> bool:
        rules = self.rules
        self._drop_expired_targets(target.end_s)
        if len(self._targets) + 1 < rules.phone_glance_count and not self.is_active:
            return False
        window_start_s = target.end_s - rules.phone_window_s
        durations_s = [
            min(other.duration_s, other.end_s - window_start_s)
            for other in (*self._targets, target)
            if math.hypot(other.pitch_deg - target.pitch_deg, other.yaw_deg - target.yaw_deg)
            <= rules.phone_radius_deg
        ]
        is_enough = len(durations_s) >= rules.phone_glance_count and has_reached(
            sum(durations_s), rules.phone_s
        )
        return (self.is_active and len(durations_s) > 1) or (is_enough and self._could_be_phone(target))


class UnresponsiveRule(TimerRule):
    """No return to the road after a distraction alert."""

    def __init__(self, rules: Rules) -> None:
        super().__init__(rules)
        self.is_warned = False
        """Until this is set by `is_warning_new`, `update` can be skipped."""

    def update(self, frame: Attention, is_warning_new: bool) -> bool:
        if self.update_recovery(frame.is_attentive, frame.zone_s, self.rules.interruption_s):
            self.is_warned = False
        elif self.is_warned and frame.zone.name != "unknown" and not frame.is_attentive:
            self.violation_s += frame.zone_s
            self.is_active |= frame.can_raise and has_reached(
                self.violation_s, self.rules.unresponsive_away_s
            )
        self.is_warned |= is_warning_new
        return self.is_active
