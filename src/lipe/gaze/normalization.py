"""Normalization: the landmarks in a virtual camera that is aimed at the eyes, with no roll and a fixed scale.

The networks work in that camera's frame, so they are invariant to the face's position, roll and size.
"""

import math
from typing import NamedTuple

import cv2
import numpy as np

from lipe.camera import Camera
from lipe.face import landmarks
from lipe.face.head_pose import AXIS_WEIGHTS, estimate_head_rotation, rotation_from_axes
from lipe.face.mouth import MOUTH_WEIGHTS, get_mouth_openness
from lipe.geometry import Array, Vector, angles_from_rotation
from lipe.results import HeadPose
from lipe.vectors import add_scaled, get_direction

EYE_DISTANCE_M = 0.063  # The adult mean.

# One row of landmark weights for each eye.
_EYE_CENTER_WEIGHTS = np.zeros((2, landmarks.LANDMARK_COUNT), np.float32)
_APERTURE_WEIGHTS = np.zeros_like(_EYE_CENTER_WEIGHTS)
np.put_along_axis(_EYE_CENTER_WEIGHTS, np.array(landmarks.EYE_CORNERS), 1 / 2, axis=1)
np.put_along_axis(_APERTURE_WEIGHTS, np.array(landmarks.LOWER_EYELIDS), 1 / 3, axis=1)
np.put_along_axis(_APERTURE_WEIGHTS, np.array(landmarks.UPPER_EYELIDS), -1 / 3, axis=1)
# Stacked, because a NumPy call costs more than its arithmetic.
_PIXEL_WEIGHTS = np.concatenate([_EYE_CENTER_WEIGHTS, AXIS_WEIGHTS, MOUTH_WEIGHTS])
_NORMALIZED_WEIGHTS = np.concatenate([_APERTURE_WEIGHTS, AXIS_WEIGHTS])


class NormalizedFace(NamedTuple):
    points: Array
    """(478, 2), in eye distances. The origin is the midpoint of the eyes, which lie on the x axis."""
    rotation: Array
    """(3, 3), from the virtual camera's frame to the real camera's."""
    angular_eye_distance: float
    """The distance between the eyes divided by their distance from the camera."""
    head_rotation: Array
    """(3, 3), from the head frame to the virtual camera's."""
    camera: Camera
    image_points: Array
    """(478, 2): the landmarks in image pixels."""
    mouth_openness: float
    eyelid_apertures: Array
    """(2,): the vertical distance between the eyelids of each eye, in eye distances."""

    @property
    def head_angles(self) -> tuple[float, float]:
        """The head's pitch and yaw in the virtual camera's frame."""
        return angles_from_rotation(self.head_rotation)[:2]

    @property
    def head_pose(self) -> HeadPose:
        """The head in the real camera's frame."""
        (x, y, z), distance = self.rotation[:, 2].tolist(), EYE_DISTANCE_M / self.angular_eye_distance
        angles = angles_from_rotation(self.rotation.dot(self.head_rotation))
        return HeadPose(*angles, (x * distance, y * distance, z * distance))

    def to_camera(self, pitch: float, yaw: float) -> list[float]:
        """Convert angles in the virtual camera's frame to a unit vector in the real camera's."""
        return self.rotation.dot(get_direction(pitch, yaw)).tolist()

    def to_pixels(self, points: Array) -> Array:
        """Convert normalized `points` (..., 2) to image pixels."""
        axes = self.rotation[:, :2].T * self.angular_eye_distance
        return self.camera.project(points @ axes + self.rotation[:, 2])


def normalize_face(points: Array, camera: Camera) -> NormalizedFace:
    """Normalize the landmarks `points` (478, 3), given in pixels of an image from `camera`."""
    rays = camera.unproject(points[:, :2])
    left, right = [_get_unit_ray(x, y) for x, y in _EYE_CENTER_WEIGHTS.dot(rays).tolist()]
    x_axis, z_axis = add_scaled(right, left, -1), add_scaled(right, left)
    rotation = rotation_from_axes(x_axis, z_axis)

    # The depth difference of the eyes corrects the foreshortening of a rotated head.
    left_center, right_center, (_, _, x_depth), (_, _, y_depth), *mouth = _PIXEL_WEIGHTS.dot(points).tolist()
    distance_3d, distance_2d = (
        math.dist(left_center, right_center),
        math.dist(left_center[:2], right_center[:2]),
    )
    angular_distance = 2 * math.hypot(*x_axis) / math.hypot(*z_axis) * distance_3d / distance_2d

    x_row, y_row, (x, y, z) = rotation.T.tolist()
    homography = np.array((x_row, y_row, (x * angular_distance, y * angular_distance, z * angular_distance)))
    points_2d = cv2.perspectiveTransform(rays[:, None], homography)[:, 0]
    sums = _NORMALIZED_WEIGHTS.dot(points_2d)
    head_x, head_y = sums[2:].tolist()
    head_rotation = estimate_head_rotation((*head_x, x_depth / distance_3d), (*head_y, y_depth / distance_3d))
    return NormalizedFace(
        points_2d,
        rotation,
        angular_distance,
        head_rotation,
        camera,
        points[:, :2],
        get_mouth_openness(*mouth),
        sums[:2, 1],
    )


def _get_unit_ray(x: float, y: float) -> Vector:
    length = math.hypot(x, y, 1)
    return x / length, y / length, 1 / length
