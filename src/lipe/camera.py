"""Camera intrinsics: projection between pixels and rays."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np
from numpy.typing import ArrayLike

from lipe.errors import ConfigurationError
from lipe.geometry import Array

DEFAULT_FOV = math.radians(60)  # Across the longer side; typical of webcams and phones.
SHAPE_TOLERANCE = 0.01  # Relative difference of aspect ratios that are equal, such as 854x480 and 1280x720.
PINHOLE_COEFFICIENT_COUNTS = (0, 4, 5, 8, 12, 14)
FISHEYE_COEFFICIENT_COUNTS = (0, 4)

# Indices of the pinhole coefficients that form (x, y) vectors in the image: (p2, p1), (s1, s3), (s2, s4).
_VECTOR_COEFFICIENTS = ([3, 2], [8, 10], [9, 11])
_TILT_X, _TILT_Y = 12, 13
_UNDISTORT_CRITERIA = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 50, 1e-3)


@dataclass(frozen=True)
class Camera:
    """Camera intrinsics in OpenCV's convention, with pixel centers at integer coordinates.

    Args:
        fx: Horizontal focal length in pixels.
        fy: Vertical focal length in pixels.
        cx: Horizontal position of the principal point in pixels.
        cy: Vertical position of the principal point in pixels.
        distortion: OpenCV's coefficients: k1, k2, p1, p2[, k3[, k4, k5, k6...]], or k1 to k4 for a fisheye.
        fisheye: Whether the lens follows OpenCV's fisheye model.
        size: Width and height of the calibration in pixels. If set, the intrinsics are scaled to each frame.

    Raises:
        ConfigurationError: A value is not finite, a focal length or size is not positive, or the number of
            coefficients does not match the lens model.
    """

    fx: float
    fy: float
    cx: float
    cy: float
    distortion: tuple[float, ...] = ()
    fisheye: bool = False
    size: tuple[int, int] | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "distortion", tuple(np.ravel(self.distortion).astype(float).tolist()))
        if self.size is not None:
            object.__setattr__(self, "size", tuple(self.size))
        if not all(map(math.isfinite, (self.fx, self.fy, self.cx, self.cy, *self.distortion))):
            raise ConfigurationError(f"fx, fy, cx, cy and distortion must be finite numbers, got {self}")
        if min(self.fx, self.fy, *(self.size or ())) <= 0:
            raise ConfigurationError(f"the focal lengths and size must be positive, got {self}")
        valid_counts = FISHEYE_COEFFICIENT_COUNTS if self.fisheye else PINHOLE_COEFFICIENT_COUNTS
        if len(self.distortion) not in valid_counts:
            raise ConfigurationError(
                f"got {len(self.distortion)} distortion coefficients, expected one of {valid_counts} "
                f"for a {'fisheye' if self.fisheye else 'pinhole'} lens"
            )

    @classmethod
    def from_fov(cls, horizontal_fov: float, width: int, height: int) -> Camera:
        """Create a camera with a centered principal point and no distortion.

        Args:
            horizontal_fov: Horizontal field of view in radians.
            width: Frame width in pixels.
            height: Frame height in pixels.

        Raises:
            ConfigurationError: `horizontal_fov` is not in (0, pi), or the size is not positive.
        """
        if not 0 < horizontal_fov < math.pi:
            raise ConfigurationError(f"horizontal_fov must be in (0, pi) radians, got {horizontal_fov:g}")
        return cls._from_focal_length(width / 2 / math.tan(horizontal_fov / 2), width, height)

    @classmethod
    def from_default_fov(cls, width: int, height: int) -> Camera:
        """Create the default camera, with a field of view of `DEFAULT_FOV` across the longer side."""
        return cls._from_focal_length(max(width, height) / 2 / math.tan(DEFAULT_FOV / 2), width, height)

    @classmethod
    def _from_focal_length(cls, focal_length: float, width: int, height: int) -> Camera:
        return cls(focal_length, focal_length, (width - 1) / 2, (height - 1) / 2, size=(width, height))

    def apply_pixel_transform(self, matrix: ArrayLike, size: tuple[int, int] | None) -> Camera:
        """Return the camera of frames that were scaled, translated, flipped or rotated by 90-degree steps.

        Args:
            matrix: Affine transform (2, 3) or (3, 3) from the original pixels to the new pixels.
            size: Width and height of the new frames.

        Raises:
            ConfigurationError: `matrix` exchanges the axes of a camera with sensor tilt coefficients.
        """
        affine = np.asarray(matrix, float)[:2]
        fx, fy = (np.abs(affine[:, :2]) @ (self.fx, self.fy)).tolist()
        cx, cy = (affine @ (self.cx, self.cy, 1)).tolist()
        orientation, coefficients = np.sign(affine[:, :2]), np.array(self.distortion)
        if not self.fisheye:
            for pair in _VECTOR_COEFFICIENTS:
                if max(pair) < len(coefficients):
                    coefficients[pair] = orientation @ coefficients[pair]
            if coefficients[_TILT_X:].any():
                if orientation[0, 1]:
                    raise ConfigurationError(
                        "a calibration with a tilted sensor cannot be rotated by 90 degrees"
                    )
                coefficients[[_TILT_Y, _TILT_X]] *= orientation.diagonal()
        return replace(self, fx=fx, fy=fy, cx=cx, cy=cy, distortion=tuple(coefficients), size=size)

    def flip_horizontally(self, width: int) -> Camera:
        """Return the camera of horizontally flipped frames that are `width` pixels wide."""
        return self.apply_pixel_transform([[-1, 0, width - 1], [0, 1, 0]], self.size)

    def resize(self, width: int, height: int) -> Camera:
        """Return the camera of frames resized to `width` by `height` pixels; unchanged if `size` is None.

        Raises:
            ConfigurationError: The aspect ratio differs from that of `size`.
        """
        if self.size is None or self.size == (width, height):
            return self
        sx, sy = width / self.size[0], height / self.size[1]
        if abs(sx / sy - 1) > SHAPE_TOLERANCE:
            raise ConfigurationError(
                f"the camera was calibrated at {self.size[0]}x{self.size[1]} but the frame is {width}x{height}, "
                "another shape: calibrate at the frame's aspect ratio"
            )
        return self.apply_pixel_transform([[sx, 0, (sx - 1) / 2], [0, sy, (sy - 1) / 2]], (width, height))

    @property
    def matrix(self) -> Array:
        """The intrinsic matrix (3, 3)."""
        return np.array([[self.fx, 0, self.cx], [0, self.fy, self.cy], [0, 0, 1]], float)

    def project(self, points: ArrayLike) -> Array:
        """Project points (..., 3) in the camera frame to pixels (..., 2)."""
        points = np.asarray(points, float)
        if not (self.fisheye or self.distortion):
            pixels = points @ self._transposed_matrix
            return pixels[..., :2] / pixels[..., 2:]
        lens_model = cv2.fisheye if self.fisheye else cv2
        pixels, _ = lens_model.projectPoints(
            points.reshape(-1, 1, 3), np.zeros(3), np.zeros(3), self.matrix, self._coefficients
        )
        return pixels.reshape(*points.shape[:-1], 2)

    def unproject(self, pixels: Array) -> Array:
        """Return the points (n, 2) where the rays of `pixels` (n, 2) intersect the plane z = 1."""
        points = np.ascontiguousarray(pixels)[:, None]
        if self.fisheye:
            rays = cv2.fisheye.undistortPoints(points, self.matrix, self._coefficients)
        elif self.distortion:
            rays = cv2.undistortPoints(points, self.matrix, self._coefficients, criteria=_UNDISTORT_CRITERIA)
        else:
            rays = cv2.transform(points, self._inverse_matrix)
        return rays[:, 0]

    @cached_property
    def _transposed_matrix(self) -> Array:
        return self.matrix.T

    @cached_property
    def _inverse_matrix(self) -> Array:
        return np.array([[1 / self.fx, 0, -self.cx / self.fx], [0, 1 / self.fy, -self.cy / self.fy]])

    @property
    def _coefficients(self) -> Array:
        return np.array(self.distortion or (0.0,) * 4)
