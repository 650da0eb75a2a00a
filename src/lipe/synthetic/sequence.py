"""A script as one camera sees it: frames, each with its labels."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from lipe.camera import Camera
from lipe.errors import ConfigurationError
from lipe.geometry import (
    Array,
    angles_from_rotation,
    angles_from_vector,
    normalize_vectors,
    vector_from_angles,
)
from lipe.synthetic.expressions import LAUGH, YAWN
from lipe.synthetic.eye_shapes import EYE_SHAPES, vary_eye_region
from lipe.synthetic.glare import GlarePatch
from lipe.synthetic.lighting import LIGHT_TYPES, Lighting, sample_background
from lipe.synthetic.meshes import FLIP
from lipe.synthetic.mounts import MOUNTS, CameraPose
from lipe.synthetic.occluders import EYEWEAR_TYPES, Glasses, Hand, offset_toward_camera
from lipe.synthetic.person import MAX_SEED, NECK_PIVOT, SIDES, Person, Pose
from lipe.synthetic.renderer import compute_exposure_gain, render_scene
from lipe.synthetic.scene import Labels, Scene, fit_camera
from lipe.synthetic.script import Laugh, Script, Yawn
from lipe.synthetic.sensor import Sensor
from lipe.synthetic.validation import validate_choice, validate_range

SIZE_RANGE_PX, EYE_DISTANCE_RANGE_PX, FPS_RANGE = (96, 1920), (20, 400), (0.1, 240)
# The default eye distance: this fraction of the frame's shorter side, or more if the face fits.
EYE_DISTANCE_FRACTION, PREFERRED_EYE_DISTANCE_PX = 0.17, 70
HAND_TRAVEL_MM = 450
LOW_RIM_HEIGHT_MM = 7.0  # Above the pupils: on the upper lid from the front, across the eye from the mirror
RNG_STREAM = 2**31  # Distinct from every person index of a set of images


class RenderedFrame(NamedTuple):
    """One frame of a sequence."""

    time_s: float
    image: Array  # uint8 RGB
    labels: Labels


class Sequence:
    """An iterable of the frames of `script`, which are rendered on demand.

    Args:
        script: The driver's behavior.
        seed: Selects the driver, and the particular light, glasses, scenery and sensor.
        mount: `column`, `dash`, `pillar`, `mirror` or `frontal`.
        eyewear: `none`, `glasses` or `sunglasses`.
        light: `day`, `sun`, `dark` or `infrared`.
        fps: Frames per second.
        size: Width and height in pixels.
        eye_distance_px: Distance between the eyes in the image; by default it follows from `size`.
        antialias: Whether to supersample the whole frame. The eyes always are.
        eye_shape: `average`, `hooded`, `narrow`, `epicanthic` or `deep_set`; None keeps the seed's eyes.
        low_frames: Whether the eyewear is worn low, with its upper rim at the eyes.

    Raises:
        ConfigurationError: If an argument is out of range.
    """

    def __init__(
        self,
        script: Script,
        seed: int = 0,
        mount: str = "column",
        eyewear: str = "none",
        light: str = "day",
        fps: float = 30.0,
        size: tuple[int, int] = (640, 480),
        eye_distance_px: float | None = None,
        antialias: bool = False,
        eye_shape: str | None = None,
        low_frames: bool = False,
    ) -> None:
        validate_choice("mount", mount, MOUNTS)
        validate_choice("eyewear", eyewear, EYEWEAR_TYPES)
        validate_choice("light", light, LIGHT_TYPES)
        validate_range("seed", seed, 0, MAX_SEED)
        validate_range("fps", fps, *FPS_RANGE)
        validate_range("width", size[0], *SIZE_RANGE_PX)
        validate_range("height", size[1], *SIZE_RANGE_PX)
        if eye_distance_px is None:
            eye_distance_px = max(
                EYE_DISTANCE_FRACTION * min(size), min(PREFERRED_EYE_DISTANCE_PX, min(size) / 3.4)
            )
        validate_range("eye_distance_px", eye_distance_px, *EYE_DISTANCE_RANGE_PX)
        self.script, self.seed, self.fps, self._supersampling = script, seed, fps, 1 + antialias
        self._has_mouth_events = any(isinstance(event, Yawn | Laugh) for event in script.events)
        self._camera_pose = CameraPose.from_mount(mount)

        # One generator per part, so that a seed gives the same face and light whatever the other arguments.
        root_rng = np.random.default_rng([seed, RNG_STREAM])
        person_rng, light_rng, glasses_rng, sensor_rng, eye_rng, glare_rng = root_rng.spawn(6)
        person, position = Person(person_rng), self._camera_pose.transform_to_camera(np.zeros(3))
        if eye_shape is not None:
            validate_choice("eye_shape", eye_shape, EYE_SHAPES)
            person = vary_eye_region(person, eye_rng, eye_shape)
        lighting = Lighting.sample(light_rng, light, -normalize_vectors(position))
        glasses = Glasses.sample(glasses_rng, eyewear, lighting.is_infrared)
        if low_frames:
            if glasses is None:
                raise ConfigurationError("low_frames requires eyewear other than 'none'")
            glasses = glasses.slide_down(LOW_RIM_HEIGHT_MM)
        rotation = self._camera_pose.rotation.T
        center = (np.array(size) - 1) / 2
        self._scene = Scene(
            person=person,
            pose=Pose(),
            head_rotation=rotation,
            head_position=position,
            camera=replace(fit_camera(person, rotation, position, eye_distance_px, center), size=size),
            mount=mount,
            lighting=lighting,
            background=sample_background(light_rng, size, lighting),
            eyewear=eyewear,
            glasses=glasses,
        )
        self._sensor = Sensor.sample_in_focus(sensor_rng, light)
        self._glare = [GlarePatch.sample_veil(glare_rng, eye, 1.0) for eye in person.eye_centers]

    @property
    def camera(self) -> Camera:
        """The camera's intrinsics."""
        return self._scene.camera

    @property
    def camera_rotation(self) -> Array:
        """The rotation (3, 3) from the camera frame to the vehicle frame."""
        return self._camera_pose.rotation

    def __len__(self) -> int:
        return max(1, math.ceil(self.script.duration_s * self.fps - 1e-6))

    def __iter__(self) -> Iterator[RenderedFrame]:
        return map(self.frame, range(len(self)))

    def frame(self, number: int) -> RenderedFrame:
        """Render the frame with index `number`. Frames are independent, and may be rendered in any order."""
        scene = self._build_scene(number)
        image = self._sensor.capture_image(
            render_scene(scene, self._supersampling) * compute_exposure_gain(self._scene),
            np.random.default_rng([self.seed, RNG_STREAM, number + 1]),
        )
        return RenderedFrame(number / self.fps, image, self._compute_labels(scene))

    def labels(self, number: int) -> Labels:
        """Return the labels of the frame with index `number`, without rendering it."""
        return self._compute_labels(self._build_scene(number))

    def _build_scene(self, frame_index: int) -> Scene:
        state, neck = self.script.get_state(frame_index / self.fps), FLIP @ NECK_PIVOT / 1000
        pose = Pose(
            state.eye_pitch, state.eye_yaw, openness=tuple(state.openness), torso_rotation=state.head.T
        )
        for expression, intensity in ((YAWN, state.yawn), (LAUGH, state.laugh)):
            if intensity:
                pose = expression.apply(pose, intensity)
        patches = zip(self._glare, state.glare_opacity, strict=True)
        scene = replace(
            self._scene,
            pose=pose,
            head_rotation=self.camera_rotation.T @ state.head,
            head_position=self._camera_pose.transform_to_camera(neck - state.head @ neck),
            glare=tuple(replace(patch, opacity=opacity) for patch, opacity in patches if opacity),
        )
        return replace(scene, hand=_pose_hand(scene, *state.hand)) if state.hand.any() else scene

    def _compute_labels(self, scene: Scene) -> Labels:
        head = self.camera_rotation @ scene.head_rotation
        gaze = head @ vector_from_angles(scene.pose.eye_pitch, scene.pose.eye_yaw)
        angles = np.append(angles_from_vector(gaze), angles_from_rotation(head)[:2])
        names = ("vehicle_pitch", "vehicle_yaw", "vehicle_head_pitch", "vehicle_head_yaw")
        values = dict(zip(names, angles, strict=True))
        if self._has_mouth_events:
            values["mouth_openness"] = scene.pose.mouth_openness
        return scene.compute_labels() | {name: round(float(value), 6) for name, value in values.items()}


def _pose_hand(scene: Scene, left_progress: float, right_progress: float) -> Hand:
    """Return a hand that rises across both eyes, or upright over the one with the greater progress."""
    if left_progress == right_progress:
        hand = Hand(offset_toward_camera(np.array([10.0, 0, 0]), scene.camera_position, 70), roll=1.5)
    else:
        index = int(right_progress > left_progress)
        target = scene.person.eye_centers[index] + np.array([15 * SIDES[index], -15, 10])
        hand = Hand(
            offset_toward_camera(target, scene.camera_position, 60), side=-SIDES[index]
        )  # The thumb points outward.
    drop_mm = HAND_TRAVEL_MM * (1 - max(left_progress, right_progress))
    return replace(hand, center=hand.center - np.array([0, drop_mm, 0]))
