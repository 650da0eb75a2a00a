"""Webcams, through OpenCV."""

import logging
import sys
import time

import cv2

from lipe.errors import DependencyError, WarningHandler
from lipe.geometry import Array
from lipe.imaging.bit_depth import BitDepthEstimator
from lipe.imaging.orientation import FrameGeometry, Size, orient_pixels
from lipe.imaging.sampler import ArraySampler
from lipe.sources.base import OptionError, SourceOptions
from lipe.sources.live import RETRY_INTERVAL_S, LiveImages, LiveSource

logger = logging.getLogger(__name__)

MAX_CAMERA_INDEX = 99  # OpenCV interprets the hundreds as a backend
DEFAULT_MIN_FPS = 25
FPS_TOLERANCE = 0.95  # 29.97 satisfies 30
MACOS_PERMISSION_TIMEOUT_S = 15.0
DEEP_GRAY_FORMAT = "Y16"


def open_webcam(name: str, options: SourceOptions, on_warning: WarningHandler) -> LiveSource:
    """Open the camera with the index or device path `name`. On macOS, call it on the main thread.

    Raises:
        OptionError: The index exceeds `MAX_CAMERA_INDEX`.
        DependencyError: The camera cannot be opened or gives no image.
    """
    if name.isdecimal() and int(name) > MAX_CAMERA_INDEX:
        raise OptionError(f"{name} is not a file, and a camera index must be at most {MAX_CAMERA_INDEX}")
    webcam = Webcam(int(name) if name.isdecimal() else name, options)
    # macOS shows its permission dialog only for the main thread, and OpenCV fails without waiting for the answer.
    deadline_s = time.monotonic() + (MACOS_PERMISSION_TIMEOUT_S if sys.platform == "darwin" else 0)
    while True:
        try:
            webcam.open_capture()
            break
        except DependencyError as error:
            if time.monotonic() >= deadline_s:
                raise DependencyError(f"cannot read camera {name}: {error}") from None
            time.sleep(2 * RETRY_INTERVAL_S)
    if mismatch := webcam.describe_mismatch():
        on_warning(f"camera {name} {mismatch}")
    return LiveSource(f"camera {name}", webcam.read_images, options, on_warning)


class Webcam:
    """An OpenCV capture that is configured from `options` each time it is opened."""

    def __init__(self, device: int | str, options: SourceOptions) -> None:
        self._device, self._options = device, options
        self._requested_size = options.capture_size or (options.camera.size if options.camera else None)
        self._capture = cv2.VideoCapture()

    def open_capture(self) -> None:
        """Open the device and request its mode. Raise `DependencyError` if it cannot be opened."""
        if not self._capture.open(
            self._device, cv2.CAP_V4L2 if isinstance(self._device, str) else cv2.CAP_ANY
        ):
            raise DependencyError("there is no such camera, or it is in use, or access is not permitted")
        self._request_mode(self._options.capture_format)
        # OpenCV prefers YUYV, which USB 2 limits to 10 frames a second at 720p.
        is_slow = (
            0 < self._capture.get(cv2.CAP_PROP_FPS) < FPS_TOLERANCE * (self._options.fps or DEFAULT_MIN_FPS)
        )
        if is_slow and self._options.capture_format is None and self._get_format() == "YUYV":
            self._request_mode("MJPG")
        if self._get_format() == DEEP_GRAY_FORMAT:  # OpenCV's conversion keeps only the high byte.
            self._capture.set(cv2.CAP_PROP_CONVERT_RGB, 0)
        logger.debug("camera %s: %s", self._device, self._describe_mode())

    def describe_mismatch(self) -> str | None:
        """Return how the device's mode differs from the requested one, or None."""
        size, fps, pixel_format = self._requested_size, self._options.fps, self._options.capture_format
        unmet = []
        if size and size != self._get_size():
            unmet.append(f"{size[0]}x{size[1]}")
        if fps and not FPS_TOLERANCE <= self._capture.get(cv2.CAP_PROP_FPS) / fps <= 1 / FPS_TOLERANCE:
            unmet.append(f"{fps:g} fps")
        if pixel_format and pixel_format != self._get_format():
            unmet.append(pixel_format)
        return f"did not accept {' or '.join(unmet)}, and delivers {self._describe_mode()}" if unmet else None

    def read_images(self) -> LiveImages:
        """Yield images until the device fails, opening it first if it is closed. Release it afterwards."""
        correction, depth_estimator = self._options.correction, BitDepthEstimator()
        try:
            if not self._capture.isOpened():
                self.open_capture()
            is_deep_gray, size = self._get_format() == DEEP_GRAY_FORMAT, self._get_size()
            while (pixels := self._capture.read()[1]) is not None:
                if is_deep_gray and pixels.ndim == 2:
                    pixels = depth_estimator.convert_frame(_view_as_gray16(pixels, size))
                upright = orient_pixels(pixels, correction)
                geometry = FrameGeometry((pixels.shape[1], pixels.shape[0]), correction=correction)
                yield ArraySampler(upright[..., ::-1] if upright.ndim == 3 else upright), geometry
        finally:
            self._capture.release()

    def _request_mode(self, pixel_format: str | None) -> None:
        """The order matters: the format limits the sizes, and the size limits the frame rates."""
        if pixel_format:
            self._capture.set(cv2.CAP_PROP_FOURCC, int.from_bytes(pixel_format.ljust(4).encode(), "little"))
        if self._requested_size:
            self._capture.set(cv2.CAP_PROP_FRAME_WIDTH, self._requested_size[0])
            self._capture.set(cv2.CAP_PROP_FRAME_HEIGHT, self._requested_size[1])
        if self._options.fps:
            self._capture.set(cv2.CAP_PROP_FPS, self._options.fps)

    def _get_size(self) -> Size:
        return int(self._capture.get(cv2.CAP_PROP_FRAME_WIDTH)), int(
            self._capture.get(cv2.CAP_PROP_FRAME_HEIGHT)
        )

    def _get_format(self) -> str:
        """Return the FOURCC without padding, or an empty string if the backend reports none."""
        fourcc = (int(self._capture.get(cv2.CAP_PROP_FOURCC)) & 0xFFFFFFFF).to_bytes(4, "little").strip()
        return fourcc.decode() if fourcc.isalnum() else ""

    def _describe_mode(self) -> str:
        width, height = self._get_size()
        return f"{width}x{height} at {self._capture.get(cv2.CAP_PROP_FPS):g} fps {self._get_format()}".strip()


def _view_as_gray16(buffer: Array, size: Size) -> Array:
    """Interpret an unconverted Y16 buffer, which V4L2 returns as one row of bytes, with any row padding."""
    width, height = size
    return buffer.reshape(height, -1).view("<u2")[:, :width]
