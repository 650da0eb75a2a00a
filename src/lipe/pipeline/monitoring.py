"""The loop that feeds a monitor and dispatches its alerts."""

from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, NamedTuple

from lipe.driver.monitor import Monitor
from lipe.driver.records import Event, Status
from lipe.driver.sample import Sample, TimedSamples
from lipe.driver.serialization import encode_event
from lipe.errors import WarningHandler
from lipe.imaging.frame import Frame

if TYPE_CHECKING:  # A gaze table is monitored without loading FFmpeg.
    from lipe.pipeline.session import RowWriter, TrackingSession


class MonitorUpdate(NamedTuple):
    """The monitor's result for one frame."""

    time_s: float
    events: list[Event]
    """The alerts that start at this frame."""
    status: Status
    speed_kmh: float | None
    frame: Frame | None
    """None if the input is a gaze table."""


type UpdateHandler = Callable[[MonitorUpdate], None]
type SpeedGetter = Callable[[float], float | None]
"""Returns the speed in km/h at a frame's time, or None if it is unknown."""


def monitor_samples(
    samples: TimedSamples,
    monitor: Monitor,
    event_tables: Sequence[RowWriter],
    handlers: Sequence[UpdateHandler] = (),
) -> int:
    """Monitor the rows of a gaze table, and return the number of alerts."""
    alert_count = 0
    for time_s, sample, speed_kmh in samples:
        if events := monitor.update(time_s, sample, speed_kmh):
            alert_count += len(events)
            _write_events(events, event_tables)
        for handle_update in handlers:
            handle_update(MonitorUpdate(time_s, events, monitor.status, speed_kmh, None))
    return alert_count


def monitor_session(
    session: TrackingSession,
    monitor: Monitor,
    event_tables: Sequence[RowWriter],
    on_warning: WarningHandler,
    get_speed: SpeedGetter | None = None,
    handlers: Sequence[UpdateHandler] = (),
) -> int:
    """Track and monitor every frame, and return the number of alerts. `on_warning` receives changes of the road."""
    alert_count = restart_count = 0
    was_learning = monitor.road is None
    if was_learning:
        on_warning("learning the road: there are no distraction alerts until it is found")
    for frame, gaze in session:
        speed_kmh = get_speed(frame.time_s) if get_speed else None
        # A lost face would continue a blink or a glance. A stall is data loss, like a frozen camera.
        is_stalled = frame.image is None and session.source.can_stall
        events = monitor.update(frame.time_s, Sample() if is_stalled else gaze, speed_kmh)
        alert_count += len(events)
        _write_events(events, event_tables)
        update = MonitorUpdate(frame.time_s, events, monitor.status, speed_kmh, frame)
        for handle_update in handlers:
            handle_update(update)
        session.draw_overlay(frame, gaze, update.status)
        if was_learning and monitor.road:
            on_warning(f"found the road at {frame.time_s:.1f} s")
        if monitor.record.restart_count > restart_count:
            on_warning(
                f"the camera or the driver moved at {frame.time_s:.1f} s: the road was estimated again"
            )
        was_learning, restart_count = monitor.road is None, monitor.record.restart_count
    return alert_count


def _write_events(events: Iterable[Event], event_tables: Sequence[RowWriter]) -> None:
    for event in events:
        for write_row in event_tables:
            write_row(tuple(encode_event(event).values()))
