"""One labeled face image."""

from dataclasses import dataclass, field
from pathlib import Path

import cv2
import numpy as np

from lipe.camera import Camera
from lipe.geometry import Array
from lipe.imaging.image_files import read_image

MIN_LABEL_OPENNESS = 0.6


@dataclass(frozen=True)
class ExtractedFrame:
    """The face region of one frame of a source. It is held in memory only."""

    time_s: float
    """NaN for an image."""
    jpeg: bytes = field(repr=False)


@dataclass(frozen=True)
class TrainingSample:
    """An image with its labels. Per-eye arrays list the image's left eye first."""

    image_path: Path
    """The image file, or the file that `frame` was extracted from."""
    subject: str
    gaze: Array
    """A unit vector in the camera frame; NaN for an unlabeled sample."""
    camera: Camera
    openness: Array = field(default_factory=lambda: np.full(2, np.nan))
    """From 0 (closed) to 1. NaN means unlabeled, and such an eye is assumed to be open."""
    occlusion: Array = field(default_factory=lambda: np.zeros(2))
    """1 for an occluded eye, otherwise 0."""
    conditions: dict[str, str] = field(default_factory=dict)
    """Categorical labels that evaluation groups by."""
    frame: ExtractedFrame | None = None

    def read_bytes(self) -> bytes:
        """Return the encoded image."""
        return self.frame.jpeg if self.frame else self.image_path.read_bytes()

    def read_pixels(self) -> Array:
        """Return the image as uint8 RGB or grayscale. Raise `InputError` if its file is corrupt."""
        if self.frame is None:
            return read_image(self.image_path)
        return np.asarray(cv2.imdecode(np.frombuffer(self.frame.jpeg, np.uint8), cv2.IMREAD_COLOR_RGB))


def has_visible_eye(openness: Array, occlusion: Array, min_openness: float = MIN_LABEL_OPENNESS) -> Array:
    """Return whether the labels `openness` and `occlusion` (..., 2) show an open, unoccluded eye."""
    return (~(openness < min_openness) & (occlusion == 0)).any(axis=-1)
