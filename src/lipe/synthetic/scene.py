"""The description of one image, and its labels."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lipe.camera import Camera
from lipe.geometry import Array, angles_from_rotation, normalize_vectors, vector_from_angles
from lipe.synthetic.glare import OPACITY_THRESHOLDS, GlarePatch
from lipe.synthetic.lighting import Lighting
from lipe.synthetic.meshes import FLIP, TriangleMesh
from lipe.synthetic.occluders import Glasses, Hand
from lipe.synthetic.person import Person, Pose, PosedHead

# Points on an open eye, relative to the eyeball's center, at which occlusion is tested
OCCLUSION_PROBES = np.array([[x, y, 12 - abs(x) / 3] for x in (-8, -4, 0, 4, 8) for y in (-4, -1, 2)])
PARTIAL_OCCLUSION_FRACTION, FULL_OCCLUSION_FRACTION = 0.1, 0.85
FACE_CENTER = np.array([0.0, -33.0, -10.0])

type Labels = dict[str, float | str]
"""Values by column name."""


@dataclass(frozen=True)
class Scene:
    """A person, a camera, a light and occluders."""

    person: Person
    pose: Pose
    head_rotation: Array  # In the camera frame
    head_position: Array  # Of the point between the eyes, in meters in the camera frame
    camera: Camera
    mount: str
    lighting: Lighting
    background: Array  # Linear RGBA with an alpha of 0, in the size of the image
    eyewear: str = "none"
    glasses: Glasses | None = None
    hand: Hand | None = None
    mask: TriangleMesh | None = None
    glare: tuple[GlarePatch, ...] = ()

    @cached_property
    def head(self) -> PosedHead:
        """The posed meshes of the head."""
        return self.person.apply_pose(self.pose, self.camera_position)

    @property
    def pixels_per_mm(self) -> float:
        """The image scale at the depth of the eyes."""
        return float(self.camera.fx / (1000 * self.head_position[2]))

    @property
    def model_rotation(self) -> Array:
        """The rotation from the model frame to the camera frame."""
        return self.head_rotation @ FLIP

    @property
    def camera_position(self) -> Array:
        """The camera's position in the model frame."""
        return -1000 * self.head_position @ self.model_rotation

    def project_points(self, points: Array) -> Array:
        """Return the pixels (..., 2) of `points` (..., 3) in the model frame."""
        return self.camera.project((points - self.camera_position) @ self.model_rotation.T)

    def compute_glare_opacity(self, patch: GlarePatch, pixels: Array) -> Array:
        """Return the opacity of `patch`, from 0 to 1, at `pixels` (..., 2)."""
        return patch.compute_opacity((pixels - self.project_points(patch.center)) / self.pixels_per_mm)

    def compute_labels(self) -> Labels:
        """Return the label columns that all sets of images and all sequences have."""
        pose, camera = self.pose, self.camera
        columns: dict[str, Iterable[float]] = {
            "gaze_x gaze_y gaze_z": self.head_rotation @ vector_from_angles(pose.eye_pitch, pose.eye_yaw),
            "fx fy cx cy": (camera.fx, camera.fy, camera.cx, camera.cy),
            "head_pitch head_yaw head_roll": angles_from_rotation(self.head_rotation),
            "head_x head_y head_z": self.head_position,
            "eye_pitch eye_yaw": (pose.eye_pitch, pose.eye_yaw),
            "openness_left openness_right": pose.openness,
            "hidden_left hidden_right": map(self._classify_occlusion, self.person.eye_centers),
        }
        numeric_labels = {
            name: round(float(value), 6)
            for names, values in columns.items()
            for name, value in zip(names.split(), values, strict=True)
        }
        return {
            **numeric_labels,
            "eyewear": self.eyewear,
            "light": self.lighting.light_type,
            "skin": self.person.skin_tone,
            "mount": self.mount,
            "occluder": "hand" if self.hand else "mask" if self.mask else "glare" if self.glare else "none",
        }

    def _classify_occlusion(self, eye_center: Array) -> float:
        """Return 0 for a visible eye, 0.5 for a partly occluded one and 1 for a fully occluded one."""
        probes = eye_center + OCCLUSION_PROBES
        occluders = [occluder for occluder in (self.glasses, self.hand) if occluder]
        occlusions = [occluder.compute_occlusion(probes, self.camera_position) for occluder in occluders]
        for patch in self.glare:
            opacity = self.compute_glare_opacity(patch, self.project_points(probes))
            occlusions.append((opacity[:, None] > OPACITY_THRESHOLDS).mean(axis=1))
        fraction = np.max(occlusions, axis=0).mean() if occlusions else 0
        return (
            1 if fraction > FULL_OCCLUSION_FRACTION else 0.5 if fraction > PARTIAL_OCCLUSION_FRACTION else 0
        )


def fit_camera(
    person: Person, rotation: Array, position: Array, eye_distance_px: float, center: Array
) -> Camera:
    """Return the camera that shows a head at `rotation` and `position` (meters) around the pixel `center`."""
    focal_length = eye_distance_px * 1000 * position[2] / np.ptp(person.eye_centers[:, 0])
    # Perspective stretches a face that is far off the optical axis, so reduce its scale.
    focal_length = float(focal_length * np.sqrt(normalize_vectors(position)[2]))
    face_center = rotation @ FLIP @ FACE_CENTER + 1000 * position
    cx, cy = center - Camera(focal_length, focal_length, 0, 0).project(face_center)
    return Camera(focal_length, focal_length, float(cx), float(cy))
