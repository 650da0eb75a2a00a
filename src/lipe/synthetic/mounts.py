"""Camera positions in a vehicle.

The vehicle frame has the axes of a level camera straight ahead of the driver, and its origin between the driver's
eyes. A gaze of zero is the road ahead, positive pitch is up, and positive yaw is the driver's right.
"""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from lipe.geometry import Array, rotation_from_angles, vector_from_angles


@dataclass(frozen=True)
class Mount:
    """The direction and distance from the driver's eyes to the camera, in a left-hand drive vehicle."""

    pitch_deg: float
    yaw_deg: float
    distance_range_m: tuple[float, float]


MOUNTS = {
    "column": Mount(-20, 0, (0.4, 0.75)),
    "dash": Mount(-12, 24, (0.5, 1.0)),
    "pillar": Mount(-3, -34, (0.35, 0.75)),
    "mirror": Mount(13, 32, (0.3, 0.7)),
    "frontal": Mount(0, 0, (0.25, 0.9)),
}
STUDIO_PROBABILITY, STUDIO_DISTANCE_RANGE_M = 0.3, (1.0, 2.2)  # For the frontal mount


@dataclass(frozen=True)
class CameraPose:
    """A camera's extrinsics in the vehicle frame."""

    rotation: Array  # From the camera frame to the vehicle frame
    position: Array  # Meters

    @classmethod
    def from_mount(cls, name: str) -> CameraPose:
        """Return the nominal pose of the mount `name`, at its mean distance and aimed at the eyes."""
        mount = MOUNTS[name]
        pitch, yaw = np.radians([mount.pitch_deg, mount.yaw_deg])
        position = vector_from_angles(pitch, yaw) * np.mean(mount.distance_range_m)
        return cls(rotation_from_angles(pitch, yaw), position)

    @classmethod
    def sample(cls, rng: Generator, name: str) -> CameraPose:
        """Sample a pose of the mount `name` in a left- or right-hand drive vehicle, aimed off the face."""
        mount = MOUNTS[name]
        is_studio = name == "frontal" and rng.random() < STUDIO_PROBABILITY
        pitch, yaw = np.radians(rng.normal([mount.pitch_deg, mount.yaw_deg * rng.choice([-1, 1])], 6))
        aim_error_deg = rng.uniform(-1, 1, 3) * (
            [3, 3, 2] if is_studio or rng.random() < 0.3 else [17, 26, 8]
        )
        distance_m = rng.uniform(*(STUDIO_DISTANCE_RANGE_M if is_studio else mount.distance_range_m))
        rotation = rotation_from_angles(pitch, yaw) @ rotation_from_angles(*np.radians(aim_error_deg))
        return cls(rotation, vector_from_angles(pitch, yaw) * distance_m)

    def transform_to_camera(self, point: Array) -> Array:
        """Convert `point`, in meters, from the vehicle frame to the camera frame."""
        return (point - self.position) @ self.rotation
