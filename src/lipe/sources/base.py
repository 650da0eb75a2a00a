"""The interface and options that all frame sources share."""

import math
import re
from collections.abc import Generator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from lipe.camera import Camera
from lipe.errors import ConfigurationError, WarningHandler
from lipe.imaging.frame import Frame
from lipe.imaging.orientation import (
    CLOCKWISE,
    IDENTITY,
    MIRROR,
    FrameGeometry,
    Orientation,
    Size,
    compose_orientations,
)

MIN_FOV = math.radians(4)  # A smaller value is probably radians entered as degrees.
MAX_FOV = math.radians(150)  # A wider lens is a fisheye, which needs distortion coefficients.
MIN_FPS, MAX_FPS = 0.001, 10_000


class OptionError(ConfigurationError):
    """A source option is invalid or missing. `option` names it, so that a front end can name its flag."""

    def __init__(self, message: str, option: str = "") -> None:
        super().__init__(message)
        self.option = option


@dataclass(frozen=True)
class SourceOptions:
    """How to read a source. Raises `OptionError` if a value is out of range."""

    fps: float | None = None
    """Makes a directory of images a sequence, overrides a video's timestamps, or is requested from a webcam."""
    rotate_deg: int = 0
    """Clockwise rotation, applied after the file's orientation metadata."""
    mirror: bool = False
    """Whether to flip the upright image horizontally."""
    camera: Camera | None = None
    fov: float | None = None
    """Horizontal field of view of the displayed image, in radians."""
    thread_count: int = 0
    """Number of threads that decode a file ahead of the caller. With 0, the calling thread decodes."""
    stream: int | None = None
    """Zero-based index among the video streams. None selects the first."""
    capture_size: Size | None = None
    """Width and height to request from a webcam. The default is the size in `camera`, or the device's own."""
    capture_format: str | None = None
    """FOURCC to request from a webcam, such as MJPG."""
    ca_file: Path | None = None
    """PEM certificates that an rtsps:// server is verified against, in place of the system's."""

    def __post_init__(self) -> None:
        if self.fps is not None and not MIN_FPS <= self.fps <= MAX_FPS:
            raise OptionError(f"the frame rate must be in [{MIN_FPS}, {MAX_FPS}], got {self.fps:g}", "fps")
        if self.fov is not None and not MIN_FOV <= self.fov <= MAX_FOV:
            raise OptionError(
                f"the field of view must be in [4, 150] degrees, got {math.degrees(self.fov):g} degrees; "
                "other lenses need a calibration file",
                "fov",
            )
        if self.rotate_deg % 90:
            raise OptionError(
                f"the rotation must be whole quarter turns (90, 180 or 270 degrees), got {self.rotate_deg}",
                "rotate",
            )
        if self.stream is not None and self.stream < 0:
            raise OptionError(f"the stream index must not be negative, got {self.stream}", "stream")
        if self.capture_format is not None and not re.fullmatch("[A-Za-z0-9]{3,4}", self.capture_format):
            raise OptionError(
                f"the capture format must be a FOURCC such as MJPG, YUYV, GREY or Y16, got {self.capture_format!r}",
                "capture-format",
            )

    @cached_property
    def correction(self) -> Orientation:
        """`rotate_deg` followed by `mirror`."""
        return compose_orientations(CLOCKWISE[self.rotate_deg % 360], MIRROR if self.mirror else IDENTITY)

    def get_camera(self, geometry: FrameGeometry) -> Camera | None:
        """Return the intrinsics of the upright image, or None if neither `camera` nor `fov` is set."""
        camera = self.camera if self.fov is None else Camera.from_fov(self.fov, *geometry.display_size)
        return None if camera is None else geometry.get_upright_camera(camera)


class Source:
    """An open video, set of images or camera. Iterate over `frames()` once, then call `close()`.

    Args:
        name: Name for messages, without credentials.
        options: How to read the source.
        on_warning: Called on the iterating thread for each fault that does not stop the source.
    """

    is_live = False
    """Whether frames are timed by their arrival, and dropped if the caller is slow."""
    is_pipe = False
    """Whether the frames are on their own clock, but may come from a camera as well as from a recording."""
    has_timestamps = True
    """False for independent images, which have no timestamps."""
    has_file_names = False
    """Whether each frame has a file name."""
    expected_frame_count: int | None = None
    """Expected number of frames, if known."""
    files: Sequence[Path] = ()
    """The input files, which no output may replace."""
    stream_count = 1
    """Number of video streams that `options.stream` can select from."""
    corruption_count = 0
    """Number of corrupt images or video sections that were skipped."""
    dropped_frame_count = 0
    """Number of live frames that a newer frame replaced before they were read."""

    def __init__(self, name: str, options: SourceOptions, on_warning: WarningHandler) -> None:
        self.name, self.options, self._on_warning = name, options, on_warning

    @property
    def can_stall(self) -> bool:
        """Whether a frame without an image means that a camera sent none, and not that a file is corrupt."""
        return self.is_live or self.is_pipe

    def read_frames(self) -> Generator[Frame]:
        """Yield the frames in order. Raise `InputError` if the source cannot be read to its end."""
        raise NotImplementedError

    def stop(self) -> None:
        """End the iteration of a live source. Safe to call from a signal handler."""

    def close(self) -> None:
        """Release the file or device."""
