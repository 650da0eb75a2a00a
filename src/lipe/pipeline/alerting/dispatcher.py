"""Turns the monitor's updates into alert records, and passes them to the outputs."""

import uuid
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from typing import TYPE_CHECKING

from lipe.driver.monitor import Monitor
from lipe.driver.records import Event
from lipe.pipeline.alerting.alarm import Alarm
from lipe.pipeline.alerting.command import AlertCommand
from lipe.pipeline.alerting.log_directory import LogDirectory
from lipe.pipeline.alerting.records import AlertRecord
from lipe.pipeline.alerting.watchdog import Watchdog
from lipe.pipeline.monitoring import MonitorUpdate

if TYPE_CHECKING:  # It loads FFmpeg.
    from lipe.pipeline.alerting.clips import ClipRecorder


@dataclass
class AlertDispatcher:
    """Feeds the outputs that are not None. None of them blocks on a live source, and the caller closes them."""

    monitor: Monitor
    vehicle: str
    log: LogDirectory | None = None
    alarm: Alarm | None = None
    command: AlertCommand | None = None
    clips: ClipRecorder | None = None
    _watchdog: Watchdog = field(default_factory=Watchdog, init=False)
    _start_by_alert: dict[str, AlertRecord] = field(default_factory=dict, init=False)
    _last_update: MonitorUpdate | None = field(default=None, init=False)

    def handle_update(self, update: MonitorUpdate) -> None:
        """Take the monitor's result for the next frame."""
        self._last_update, alerts = update, update.status.alerts
        if self.alarm:
            self.alarm.update(alerts)
        for event in update.events:
            self._end_alert(event.name, update)  # An alert can end and restart within a gap between frames.
            self._start_alert(event, update)
        for name in [name for name in self._start_by_alert if name not in alerts]:
            self._end_alert(name, update)
        if self.log:
            self.log.update(None if update.status.learning else self.monitor.road)
        if self.clips and update.frame:
            self.clips.add_frame(update.frame, alerts)
        self._watchdog.notify()

    def close(self) -> None:
        """Record the end of each alert that is still active."""
        if self._last_update:
            for name in list(self._start_by_alert):
                self._end_alert(name, self._last_update, is_interrupted=True)

    def _start_alert(self, event: Event, update: MonitorUpdate) -> None:
        time_utc = datetime.now(UTC)
        self._start_by_alert[event.name] = record = AlertRecord(
            alert_id=uuid.uuid4().hex,
            phase="start",
            event=event,
            time_utc=time_utc,
            time_s=event.time_s,
            vehicle=self.vehicle,
            speed_kmh=update.speed_kmh,
            clip=self.clips.start_clip(event, time_utc) if self.clips else None,
        )
        if self.log:
            self.log.append_record(record)
        if self.command:
            self.command.submit(record)

    def _end_alert(self, name: str, update: MonitorUpdate, is_interrupted: bool = False) -> None:
        if (start := self._start_by_alert.pop(name, None)) and self.log:
            self.log.append_record(
                replace(
                    start,
                    phase="end",
                    time_utc=datetime.now(UTC),
                    time_s=update.time_s,
                    speed_kmh=update.speed_kmh,
                    is_interrupted=is_interrupted,
                )
            )
