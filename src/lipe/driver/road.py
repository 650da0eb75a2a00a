"""The straight-ahead direction in the camera frame, and the vehicle frame derived from it."""

import math
from dataclasses import dataclass
from functools import cached_property

from lipe.driver.sample import Head
from lipe.errors import ConfigurationError
from lipe.geometry import Vector
from lipe.results import HeadPose
from lipe.vectors import add_scaled, cross, get_direction, normalize_vector, rotate_vector

CAMERA_RIGHT: Vector = (-1.0, 0.0, 0.0)
"""The right-hand direction of a driver who faces a level camera."""
GAZE_TO_HEAD_RATIO = 1.4
"""The head makes about 70% of a large glance, and the eyes the rest."""


@dataclass(frozen=True)
class Road:
    """The gaze and head pose of a driver who looks straight ahead, in the camera frame.

    Args:
        pitch: Gaze pitch in radians, in [-pi/2, pi/2].
        yaw: Gaze yaw in radians, in [-pi, pi].
        head: Head pose. It gives the camera's roll, and is the reference for detecting that the camera
            or the driver has moved. If None, the camera is assumed to be level.

    Raises:
        ConfigurationError: If an angle is out of range.
    """

    pitch: float
    yaw: float
    head: HeadPose | None = None

    def __post_init__(self) -> None:
        if not (abs(self.pitch) <= math.pi / 2 and abs(self.yaw) <= math.pi):
            raise ConfigurationError(
                f"road pitch and yaw must be in radians, got {self.pitch} and {self.yaw}"
            )

    @cached_property
    def forward(self) -> Vector:
        """The gaze as a unit vector."""
        return get_direction(self.pitch, self.yaw)

    def get_vehicle_angles(self, gaze: Vector) -> tuple[float, float]:
        """Return the pitch (positive up) and yaw (positive right) of `gaze` in the vehicle frame."""
        x, y, z = gaze
        right_x, right_y, right_z, up_x, up_y, up_z, forward_x, forward_y, forward_z = self.axes
        lateral = x * right_x + y * right_y + z * right_z
        vertical = x * up_x + y * up_y + z * up_z
        longitudinal = x * forward_x + y * forward_y + z * forward_z
        return math.atan2(vertical, math.hypot(lateral, longitudinal)), math.atan2(lateral, longitudinal)

    def get_head_deviation(self, head: Head | None) -> float | None:
        """Return the angle between `head` and the road's head pose, or None if either is missing."""
        if head is None or (road_head := self.head) is None:
            return None
        pitch, road_pitch = head.pitch, road_head.pitch
        cosine = math.cos(pitch) * math.cos(road_pitch) * math.cos(head.yaw - road_head.yaw)
        cosine += math.sin(pitch) * math.sin(road_pitch)
        return math.acos(cosine if -1.0 <= cosine <= 1.0 else math.copysign(1.0, cosine))

    def infer_gaze(self, head: Head) -> Vector | None:
        """Return the likely gaze direction for a frame that has a head pose and no gaze."""
        head_direction = get_direction(head.pitch, head.yaw)
        if self.head is None:
            return head_direction
        rotated = rotate_vector(self.forward, get_direction(self.head.pitch, self.head.yaw), head_direction)
        return normalize_vector(
            add_scaled(self.forward, add_scaled(rotated, self.forward, -1), GAZE_TO_HEAD_RATIO)
        )

    @cached_property
    def axes(self) -> tuple[float, ...]:
        """The vehicle's right, up and forward unit vectors, concatenated."""
        # The road direction and the interaural axis are both horizontal, so up is normal to both.
        interaural_axis = CAMERA_RIGHT if self.head is None else _get_interaural_axis(self.head)
        up = normalize_vector(cross(interaural_axis, self.forward)) or (0.0, -1.0, 0.0)
        return *cross(self.forward, up), *up, *self.forward


def _get_interaural_axis(head: HeadPose) -> Vector:
    """Return `head.rotation @ CAMERA_RIGHT`, without the cost of creating an array."""
    sin_yaw, cos_yaw = math.sin(head.yaw), math.cos(head.yaw)
    sin_roll, cos_roll = math.sin(head.roll), math.cos(head.roll)
    sin_pitch = math.sin(head.pitch)
    return (
        sin_yaw * sin_pitch * sin_roll - cos_yaw * cos_roll,
        -math.cos(head.pitch) * sin_roll,
        sin_yaw * cos_roll + cos_yaw * sin_pitch * sin_roll,
    )
