"""The transform from a file's stored pixels to the upright, unmirrored image that results refer to."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lipe.camera import SHAPE_TOLERANCE, Camera
from lipe.errors import ConfigurationError
from lipe.geometry import Array

type Size = tuple[int, int]
"""Width and height in pixels."""
type Orientation = tuple[int, int, int, int]
"""Right-angle rotations and flips, as the matrix (a, b, c, d) that maps (x, y) to (ax + by, cx + dy)."""

MAX_PRINCIPAL_POINT_OFFSET = 0.1
"""Fraction of the frame size. A larger offset from the center indicates another resolution."""
IDENTITY: Orientation = (1, 0, 0, 1)
CLOCKWISE: dict[int, Orientation] = {0: IDENTITY, 90: (0, -1, 1, 0), 180: (-1, 0, 0, -1), 270: (0, 1, -1, 0)}
MIRROR: Orientation = (-1, 0, 0, 1)
EXIF_ORIENTATIONS: dict[int, Orientation] = {
    2: MIRROR,
    3: CLOCKWISE[180],
    4: (1, 0, 0, -1),
    5: (0, 1, 1, 0),
    6: CLOCKWISE[90],
    7: (0, -1, -1, 0),
    8: CLOCKWISE[270],
}


def compose_orientations(first: Orientation, second: Orientation) -> Orientation:
    """Return the orientation that applies `first` and then `second`."""
    return tuple((np.reshape(second, (2, 2)) @ np.reshape(first, (2, 2))).ravel().tolist())


def get_oriented_size(size: Size, orientation: Orientation) -> Size:
    """Return the size of an image of `size` after `orientation`."""
    return size if orientation[0] else (size[1], size[0])


def orient_pixels(pixels: Array, orientation: Orientation) -> Array:
    """Return `pixels` (height, width, ...) after `orientation`, as a contiguous array."""
    a, b, c, d = orientation
    return np.ascontiguousarray(pixels[::d, ::a] if a else pixels.swapaxes(0, 1)[::c, ::b])


def get_pixel_transform(source: Size, target: Size, orientation: Orientation = IDENTITY) -> Array:
    """Return the (3, 3) pixel transform that orients an image of size `source` and resizes it to `target`."""
    linear = np.diag(target) @ np.reshape(orientation, (2, 2)) / source
    translation = (np.subtract(target, 1) - linear @ np.subtract(source, 1)) / 2
    return np.vstack([np.column_stack([linear, translation]), [0, 0, 1]])


@dataclass(frozen=True)
class FrameGeometry:
    """How a frame's stored pixels map to the upright image."""

    stored_size: Size
    metadata_orientation: Orientation = IDENTITY
    """From the file's display matrix or EXIF tag."""
    correction: Orientation = IDENTITY
    """From the user, applied after `metadata_orientation`."""
    pixel_aspect: float = 1.0

    @cached_property
    def display_size(self) -> Size:
        """The size that a video player shows: after the metadata, before the correction."""
        width, height = self.stored_size
        return get_oriented_size(
            (max(round(width * self.pixel_aspect), 1), height), self.metadata_orientation
        )

    @cached_property
    def size(self) -> Size:
        """The size of the upright image."""
        return get_oriented_size(self.display_size, self.correction)

    @cached_property
    def orientation(self) -> Orientation:
        """From the stored pixels to the upright image."""
        return compose_orientations(self.metadata_orientation, self.correction)

    def get_upright_camera(self, camera: Camera) -> Camera:
        """Convert the calibration `camera` to the intrinsics of the upright image.

        The calibration refers to the first of the displayed, stored and upright images that has its aspect
        ratio. Without a size, it refers to the displayed image.

        Raises:
            ConfigurationError: The calibration matches none of them.
        """
        if camera.size is None:
            self._validate_principal_point(camera)
            return self._orient_camera(camera, self.display_size, self.correction)
        candidates = [
            (self.display_size, self.correction),
            (self.stored_size, self.orientation),
            (self.size, IDENTITY),
        ]
        for (width, height), orientation in candidates:
            if abs(width / camera.size[0] * camera.size[1] / height - 1) <= SHAPE_TOLERANCE:
                return self._orient_camera(camera, camera.size, orientation)
        return camera.resize(*self.display_size)  # raises the aspect ratio error

    def _validate_principal_point(self, camera: Camera) -> None:
        width, height = self.display_size
        if max(abs(camera.cx / width - 0.5), abs(camera.cy / height - 0.5)) > MAX_PRINCIPAL_POINT_OFFSET:
            raise ConfigurationError(
                f"the calibration's principal point ({camera.cx:.0f}, {camera.cy:.0f}) is far from the center "
                f"of a {width}x{height} frame: add image_width and image_height to it"
            )

    def _orient_camera(self, camera: Camera, calibrated_size: Size, orientation: Orientation) -> Camera:
        return camera.apply_pixel_transform(
            get_pixel_transform(calibrated_size, self.size, orientation), self.size
        )
