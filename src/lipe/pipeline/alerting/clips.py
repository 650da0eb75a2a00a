"""Clips of the seconds before and after each alert."""

import math
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from lipe.driver.records import Event
from lipe.errors import WarningHandler
from lipe.geometry import Array
from lipe.imaging.frame import Frame
from lipe.imaging.orientation import get_pixel_transform
from lipe.imaging.sampler import ImageSampler
from lipe.pipeline.alerting.clip_files import ClipFile, remove_old_clips
from lipe.pipeline.alerting.worker import BackgroundWorker

CLIP_DIRECTORY_NAME = "clips"
FRAME_RATE = 10
MAX_IMAGE_SIZE = 640
PRE_ALERT_S = 5.0
POST_ALERT_S = 3.0
MAX_ALERT_S = 20.0
"""A clip ends this long after the start of its latest alert, even if the alert is still active."""
MAX_SHARED_CLIP_S = 40.0
"""An alert that starts later than this in a clip gets a new clip."""
MAX_QUEUED_IMAGES = 50
CLOSE_TIMEOUT_S = 10.0


class _Image(NamedTuple):
    planes: Array
    """I420, (height * 3 / 2, width)."""
    time_s: float


@dataclass
class _Clip:
    name: str
    start_s: float
    deadline_s: float
    end_s: float
    alerts: set[str]


class ClipRecorder:
    """Keeps `PRE_ALERT_S` of downscaled images in memory, and encodes them on a thread when an alert starts.

    Args:
        log_directory: Clips go to its subdirectory `CLIP_DIRECTORY_NAME`.
        max_bytes: The total size above which the oldest clips are removed.
        is_live: Drop images if the encoder or the storage is too slow, instead of waiting.
        on_warning: Receives the reason why a clip is missing or incomplete.
    """

    def __init__(
        self, log_directory: Path, max_bytes: int, is_live: bool, on_warning: WarningHandler
    ) -> None:
        self._log_directory, self._max_bytes, self._is_live = log_directory, max_bytes, is_live
        self._history: deque[_Image] = deque(maxlen=round(PRE_ALERT_S * FRAME_RATE))
        self._size: tuple[int, int] | None = None
        self._last_slot = -math.inf
        self._clip: _Clip | None = None
        self._is_close_pending = False
        self._file: ClipFile | None = None  # Used only on the worker thread.
        self._worker = BackgroundWorker("cannot write a clip", on_warning, MAX_QUEUED_IMAGES)

    def start_clip(self, event: Event, time_utc: datetime) -> str | None:
        """Start or extend a clip. Return its path relative to the log directory, or None if there are no images."""
        clip, time_s = self._clip, event.time_s
        if clip is None or time_s - clip.start_s > MAX_SHARED_CLIP_S:
            # If the camera has failed, these are its last images.
            images = [
                image for image in self._history if image.time_s >= self._history[-1].time_s - PRE_ALERT_S
            ]
            timestamp = f"{time_utc:%Y%m%dT%H%M%S}.{time_utc.microsecond // 1000:03d}Z"
            name = f"{CLIP_DIRECTORY_NAME}/{timestamp}-{event.name}.mp4"
            if not images or not self._submit(partial(self._open_file, name, images)):
                return None
            self._clip = clip = _Clip(name, time_s, time_s, time_s, set())
            self._is_close_pending = False
        clip.deadline_s, clip.end_s = time_s + MAX_ALERT_S, time_s + POST_ALERT_S
        clip.alerts.add(event.name)
        return clip.name

    def add_frame(self, frame: Frame, alerts: Sequence[str]) -> None:
        """Take the next frame and the names of the active alerts."""
        slot = math.floor(frame.time_s * FRAME_RATE + 1e-6)
        is_distinct = not self._history or frame.time_s - self._history[-1].time_s >= 0.01
        if frame.image is not None and slot > self._last_slot and is_distinct:
            self._last_slot = slot
            self._history.append(image := _Image(self._convert_image(frame.image), frame.time_s))
            if self._clip and frame.time_s <= self._clip.end_s:
                self._submit(partial(self._append_images, [image]))
        if clip := self._clip:
            if clip.alerts.intersection(alerts):
                clip.end_s = min(frame.time_s + POST_ALERT_S, clip.deadline_s)
            if frame.time_s > clip.end_s:
                self._clip, self._is_close_pending = None, True
        if self._is_close_pending:
            self._is_close_pending = not self._submit(self._close_file)

    def close(self) -> None:
        """Complete the current clip."""
        self._worker.close(CLOSE_TIMEOUT_S, final_task=self._close_file)

    def _submit(self, task: Callable[[], None]) -> bool:
        if not (is_queued := self._worker.submit(task, block=not self._is_live)):
            self._worker.warn("the encoder or the storage is too slow, so images are dropped")
        return is_queued

    def _convert_image(self, image: ImageSampler) -> Array:
        if self._size is None:
            scale = min(MAX_IMAGE_SIZE / max(image.size), 1)
            width, height = (
                2 * max(round(length * scale / 2), 1) for length in image.size
            )  # H.264 needs even sizes.
            self._size = width, height
        to_source = np.linalg.inv(get_pixel_transform(image.size, self._size))[:2]
        return cv2.cvtColor(image.warp(to_source, self._size), cv2.COLOR_RGB2YUV_I420)

    def _open_file(self, name: str, images: list[_Image]) -> None:
        assert self._size is not None
        self._close_file()
        remove_old_clips(self._log_directory / CLIP_DIRECTORY_NAME, self._max_bytes)
        self._file = ClipFile(self._log_directory / name, self._size, FRAME_RATE)
        self._append_images(images)

    def _append_images(self, images: list[_Image]) -> None:
        file, self._file = self._file, None  # After an error, the rest of the clip is skipped.
        if file:
            for image in images:
                file.append_image(*image)
            self._file = file

    def _close_file(self) -> None:
        file, self._file = self._file, None
        if file:
            file.close()
            remove_old_clips(file.path.parent, self._max_bytes, file.path)
