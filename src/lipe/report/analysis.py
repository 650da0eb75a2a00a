"""Offline analysis of a drive: its corrected glances, and their metrics over any set of intervals."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from lipe.driver.monitor import Monitor
from lipe.driver.road import Road
from lipe.driver.rules import DEFAULT_PRESET, Rules
from lipe.driver.sample import TimedSamples
from lipe.driver.serialization import encode_event, encode_road, encode_rules
from lipe.driver.zones import UNKNOWN, Zone
from lipe.report import metrics, nhtsa
from lipe.report.corrections import apply_changes, correct_eyelids, find_changes, snap_corrections
from lipe.report.replay import Visibility, find_initial_road, replay_drive
from lipe.report.spans import Span, intersect_spans, measure_coverage, subtract_spans, sum_durations


@dataclass(frozen=True)
class Section:
    """The results for some intervals of a drive, such as one task."""

    duration_s: float
    glances: list[Span]
    """Clipped to the intervals."""
    absences: list[list[Span]]
    """The off-road glances of each absence from the road."""
    metrics: dict[str, Any]
    """The keys of `report.json` from `zones` to `data_loss`."""


class DriveAnalysis:
    """The result of replaying a drive through a `Monitor`.

    Args:
        frames: The drive. It is iterated up to three times.
        rules, zones, road: As for `Monitor`.
        corrections: Zones that override the classified ones.

    Raises:
        InputError: If the frames span no time.
    """

    def __init__(
        self,
        frames: TimedSamples,
        rules: str | Rules = DEFAULT_PRESET,
        zones: str | Sequence[Zone] = "left",
        road: Road | None = None,
        corrections: Sequence[Span] = (),
    ) -> None:
        road, self.is_road_provisional = (road, False) if road else find_initial_road(frames, rules)
        replay = replay_drive(frames, Monitor(rules, zones, road))
        self.frames = replay.frames
        self.recording = Span(*self.frames.times[[0, -1]].tolist())
        glances = metrics.merge_transitions(replay.glances)
        self.corrections = snap_corrections(corrections, glances)
        self.changes = find_changes(self.corrections, glances)
        """The parts of the corrections that differ from the classified zones."""
        self.glances = apply_changes(self.changes, glances) if self.changes else glances
        if self.changes:  # The alerts and eye metrics depend on history, so they need another pass.
            frames = correct_eyelids(frames, self.changes, glances, replay.monitor.rules.blink_s)
            replay = replay_drive(frames, Monitor(rules, zones, road), self.changes)
        self.monitor, self.events, self.levels = replay.monitor, replay.events, replay.levels

    def compute_metrics(self) -> dict[str, Any]:
        """Return the content of `report.json`. A metric that the data cannot give is None."""
        return {
            "start_s": self.recording.start_s,
            "duration_s": self.recording.duration_s,
            "frames": len(self.frames.times),
            "corrected_s": sum_durations(self.changes),
            "road": self._describe_road(),
            "rules": encode_rules(self.monitor.rules),
            "alert_counts": dict(Counter(event.name for event in self.events)),
            "alerts": [encode_event(event) for event in self.events],
            **self.analyze_section([self.recording]).metrics,
            "transitions": metrics.count_transitions(self.glances),
            "eyes": self._compute_eye_metrics(),
        }

    def analyze_section(self, windows: Sequence[Span]) -> Section:
        """Return the results within `windows`. A glance or absence is cut at each window's edges."""
        windows = intersect_spans(windows, [self.recording])
        duration_s = sum_durations(windows)
        glances: list[Span] = []
        absences: list[list[Span]] = []
        for window in windows:
            window_glances = intersect_spans(self.glances, [window])
            glances += window_glances
            absences += metrics.group_absences(window_glances, self.monitor.rules.interruption_s)
        absences_s = [sum_durations(absence) for absence in absences]
        frame_metrics = self._compute_frame_metrics(windows, glances)
        has_zones = self.monitor.road is not None or any(glance.is_corrected for glance in glances)
        reason = self._explain_missing_verdict(windows, frame_metrics["data_loss"]["missing_share"])
        section_metrics = {
            "zones": metrics.summarize_zones(glances, duration_s),
            "off_road": metrics.summarize_durations(absences_s, duration_s) if has_zones else None,
            "nhtsa": None if reason else nhtsa.evaluate_criteria(absences_s),
            "no_verdict_reason": reason,
        }
        return Section(duration_s, glances, absences, section_metrics | frame_metrics)

    def _compute_frame_metrics(self, windows: list[Span], glances: list[Span]) -> dict[str, Any]:
        """Return Percent Road Centre and data loss. Within a change, its zone replaces the measurements."""
        bounds = (windows[0].start_s, windows[-1].end_s) if windows else (self.recording.start_s,) * 2
        frames, duration_s = self.frames.select_range(*bounds), sum_durations(windows)
        changes = intersect_spans(self.changes, windows)
        seconds = measure_coverage(frames.times, list(subtract_spans(windows, changes)))
        center_s, gaze_s = metrics.measure_road_center(frames.angles, seconds)
        center_s += sum_durations(change for change in changes if change.zone.kind == "road")
        gaze_s += sum_durations(change for change in changes if change.zone.kind != "unknown")
        no_face_s = float(seconds[frames.visibility == Visibility.NO_FACE].sum())
        occluded_s = float(seconds[frames.visibility == Visibility.EYES_OCCLUDED].sum())

        is_lost = frames.visibility != Visibility.EYES_VISIBLE
        rejected = [change for change in changes if change.zone == UNKNOWN]
        no_face_s += sum_durations(rejected)
        unverified = subtract_spans(
            (glance for glance in glances if glance.zone != UNKNOWN), self.corrections
        )
        missing_s = float(measure_coverage(frames.times, list(unverified))[is_lost].sum())
        missing_s += sum_durations(glance for glance in glances if glance.zone == UNKNOWN)
        return {
            "road_centre_share": center_s / gaze_s if gaze_s else None,
            "data_loss": {
                "share": min((no_face_s + occluded_s) / duration_s, 1.0) if windows else None,
                "no_face_s": no_face_s,
                "eyes_hidden_s": occluded_s,
                "missing_share": min(missing_s / duration_s, 1.0) if windows else None,
            },
        }

    def _explain_missing_verdict(self, windows: list[Span], missing_fraction: float | None) -> str | None:
        """Return why the NHTSA criteria cannot be evaluated within `windows`, or None if they can."""
        if missing_fraction is None:
            return "no time is left to analyze"
        if missing_fraction > nhtsa.MAX_MISSING_FRACTION:
            cause = "" if self.monitor.road else "the road was never found, so "
            limit = f"{nhtsa.MAX_MISSING_FRACTION:.0%}"
            return f"{cause}{missing_fraction:.1%} of the data is missing, over the limit of {limit}"
        unverified_s = sum_durations(subtract_spans(windows, self.corrections))
        if self.is_road_provisional and unverified_s > nhtsa.MAX_MISSING_FRACTION * sum_durations(windows):
            return "the recording is too short to confirm the road"
        return None

    def _describe_road(self) -> dict[str, Any] | None:
        if self.monitor.road is None:
            return None
        restart_count = self.monitor.record.restart_count
        return encode_road(self.monitor.road) | {
            "restarts": restart_count,
            "guessed": self.is_road_provisional,
        }

    def _compute_eye_metrics(self) -> dict[str, Any] | None:
        summary = self.monitor.summarize()
        if not summary.eyelids_observed_s:
            return None
        _, perclos, drowsiness = zip(*self.levels, strict=True)
        return {
            "perclos": min(summary.total_closure_s / summary.eyelids_observed_s, 1),
            "worst_minute_perclos": _find_maximum(perclos),
            "highest_drowsiness": _find_maximum(drowsiness),
            "blinks": summary.blink_count,
            "blinks_per_minute": 60 * summary.blink_count / summary.eyelids_observed_s,
            "closures": summary.closure_count,
            "longest_closure_s": summary.longest_closure_s,
        }


def _find_maximum(values: Sequence[float | None]) -> float | None:
    return max((value for value in values if value is not None), default=None)
