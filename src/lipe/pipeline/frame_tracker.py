"""A tracker for the frames of a source, whose size and orientation are known only when they arrive."""

import logging
from functools import lru_cache
from pathlib import Path
from typing import Literal, TypedDict

from lipe.camera import Camera
from lipe.face.detection_scheduler import NormalizedBox
from lipe.gaze.profile import Profile
from lipe.gaze.tracker import Tracker
from lipe.imaging.frame import Frame
from lipe.results import Gaze
from lipe.sources.base import Source

logger = logging.getLogger(__name__)


class TrackerOptions(TypedDict, total=False):
    """Keyword arguments of `Tracker`, which supplies the default of each absent key."""

    model: str | Path
    profile: Profile
    driver: str | NormalizedBox
    period: int
    filter: str
    full_mesh: bool
    device: Literal["cpu", "gpu"]
    threads: int


class FrameTracker:
    """Creates a `Tracker` at the first frame, and again whenever a stream's intrinsics change."""

    def __init__(self, source: Source, options: TrackerOptions) -> None:
        self._options, self._is_stream = options, source.has_timestamps
        self._get_source_camera = lru_cache(maxsize=1)(source.options.get_camera)
        self._tracker: Tracker | None = None
        self._source_camera: Camera | None = None

    def get_camera(self, frame: Frame) -> Camera | None:
        """Return the intrinsics with which `frame` was tracked, or None if it has no image."""
        if frame.image is None or frame.geometry is None or self._tracker is None:
            return None
        size, camera = frame.image.size, self._get_source_camera(frame.geometry)
        return camera.resize(*size) if camera else self._tracker.get_camera(size)

    def track_frame(self, frame: Frame) -> Gaze | None:
        """Return the gaze, or None if the frame has no image or no face."""
        if frame.image is None or frame.geometry is None:
            return None
        camera = self._get_source_camera(frame.geometry)
        if self._tracker is None or (self._is_stream and camera != self._source_camera):
            logger.debug(
                "frame %d: creating a tracker with camera %s", frame.frame_index, camera or "default"
            )
            self.close()
            self._tracker, self._source_camera = Tracker(camera, **self._options), camera
        if self._is_stream:
            return self._tracker.update(frame.image, frame.time_s)
        return self._tracker.estimate(frame.image, camera)

    def close(self) -> None:
        """Free the networks."""
        if self._tracker is not None:
            self._tracker.close()
