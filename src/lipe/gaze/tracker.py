"""The gaze pipeline: frame, landmarks, normalization, State A or State B, temporal filter."""

import functools
import math
import numbers
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, Self

from lipe.camera import Camera
from lipe.errors import ConfigurationError, InputError, LipeError
from lipe.face.detection_scheduler import NormalizedBox
from lipe.face.eye_crops import get_eye_frames
from lipe.face.eye_state import EyeState
from lipe.face.eye_tracker import EyeObserver
from lipe.face.face_tracker import FaceTracker, LandmarkUpdate
from lipe.face.locator import FaceLocator
from lipe.gaze.blink import MAX_HOLD_S, BlinkDetector
from lipe.gaze.calibration import Look, fit_profile
from lipe.gaze.filters import create_filter
from lipe.gaze.flip_averaging import ImageEstimate
from lipe.gaze.freeze_detector import FreezeDetector
from lipe.gaze.keyframes import MAX_COARSE_CHANGE, MAX_FULL_MESH_COARSE_CHANGE, Keyframe, KeyframeScheduler
from lipe.gaze.model import Angles, Model
from lipe.gaze.normalization import NormalizedFace, normalize_face
from lipe.gaze.patches import crop_eyes, extract_patches
from lipe.gaze.profile import Profile
from lipe.gaze.single_eye import Reference, SingleEye, SingleEyeSelector
from lipe.geometry import Array
from lipe.imaging.sampler import FlippedSampler, ImageSampler, as_sampler
from lipe.inference.runtime import Device, Runtime
from lipe.results import Gaze, HeadPose
from lipe.vectors import get_angles

_REAL_TYPES = float, numbers.Real  # The check for the abstract type is slow.


class FaceGeometry(NamedTuple):
    """Everything that is computed from the landmarks alone."""

    face: NormalizedFace
    features: Array
    coarse: Angles
    eyelid_apertures: list[float]
    single_eye: SingleEye | None
    """The only eye that `features` and `coarse` describe."""


class Tracker:
    """Estimate one person's gaze in a stream or in single images. Use one tracker per stream and per thread.

    Args:
        camera: The intrinsics. The default is a centered lens with 60 degrees across the frame's longer side.
        model: "default", "open", or the path of an exported model.
        profile: A personal calibration that was fitted with the same model.
        driver: Where to select the largest face: "largest" (the whole frame), "left", "right", or
            (left, top, right, bottom) as fractions of the frame.
        period: The maximum number of frames from one eye-patch inference (State A) to the next.
        filter: The temporal filter: "one-euro", "ema" or "none".
        full_mesh: Whether to fit all landmarks on every frame, even while the head is stationary.
        device: "cpu" or "gpu".
        threads: The number of CPU threads for each network.

    Raises:
        ConfigurationError: An argument is invalid, or `profile` belongs to another model.
        InputError: The model file is missing or corrupt.
        DependencyError: `device` is "gpu" and no GPU is usable.
    """

    def __init__(
        self,
        camera: Camera | None = None,
        *,
        model: str | Path = "default",
        profile: Profile | None = None,
        driver: str | NormalizedBox = "largest",
        period: int = 3,
        filter: str = "one-euro",
        full_mesh: bool = False,
        device: Device = "cpu",
        threads: int = 1,
    ) -> None:
        _check_optional_type("camera", camera, Camera)
        _check_optional_type("profile", profile, Profile)
        self._camera = camera
        self._scheduler = KeyframeScheduler(period)
        self._max_coarse_change = MAX_FULL_MESH_COARSE_CHANGE if full_mesh else MAX_COARSE_CHANGE
        self._filter = create_filter(filter)
        self._runtime = Runtime(device, threads)
        self._face_locator = FaceLocator(self._runtime, driver)
        self._face_tracker = FaceTracker(self._runtime, driver, full_mesh)
        self._model = Model(model, self._runtime)
        self._profile = profile.adapt_to_model(self._model) if profile else None
        self._is_closed = False
        self._keyframe: Keyframe | None = None
        self._geometry: FaceGeometry | None = None
        self._points: Array | None = None  # The landmarks that `_geometry` was computed from.
        self._filter_time_s = -math.inf
        self.reset()

    def update(self, frame: Array | ImageSampler, time_s: float) -> Gaze | None:
        """Estimate the gaze in the stream's next frame.

        Args:
            frame: A uint8 array, RGB (height, width, 3) or grayscale (height, width).
            time_s: The frame's timestamp in seconds, greater than that of the previous frame.

        Returns:
            The gaze, or None if the driver's face is not found. After one image has repeated for 2 s, the gaze has
            `is_frozen` set and no measurements.

        Raises:
            InputError: `frame` or `time_s` is invalid. The tracker's state is unchanged.
            ConfigurationError: The frame's aspect ratio differs from the camera's.
            LipeError: The tracker is closed.
        """
        image, camera = self._validate_frame(frame)
        time_s = self._advance_clock(time_s)

        landmarks = self._face_tracker.track_frame(image, time_s)
        if landmarks is None:
            self._reset_gaze_state()
            return None
        eyes = landmarks.eyes
        face, _, coarse, apertures, _ = geometry = self._update_geometry(landmarks, camera, time_s)

        if self._scheduler.is_due or not self._keyframe or self._keyframe.is_stale(coarse, apertures, eyes):
            eye_crops = crop_eyes(image, face)  # State A
            patches, angles, error = self._estimate_from_patches(eye_crops, geometry)
            self._keyframe = Keyframe(
                time_s, angles, coarse, apertures, error, eyes.is_gaze_valid, self._max_coarse_change
            )
            self._scheduler.record_keyframe(time_s)
            self._eye_selector.record_reference(Reference(face, eye_crops, angles), eyes, time_s)
        else:
            patches, angles = None, self._keyframe.blend_gaze(coarse, time_s)  # State B

        self._blink_detector.update(sum(apertures), eyes.max_openness, time_s)
        direction = self._filter_direction(face, angles, time_s) if eyes.is_gaze_valid else None
        gaze = build_gaze(direction, self._keyframe.error, face, eyes, patches)
        self._freeze_detector.update(image, landmarks.face_roi, time_s)
        return build_frozen_gaze(gaze) if self._freeze_detector.is_frozen else gaze

    def estimate(self, image: Array | ImageSampler, camera: Camera | None = None) -> Gaze | None:
        """Estimate the gaze in an independent image: State A with no filter. The stream's state is unchanged.

        Args:
            image: A uint8 array, RGB (height, width, 3) or grayscale (height, width).
            camera: The intrinsics of this image, which override the tracker's.

        Returns:
            The gaze, or None if no face is found.

        Raises:
            InputError: `image` is invalid.
            ConfigurationError: `camera` is invalid, or its aspect ratio differs from the image's.
            LipeError: The tracker is closed.
        """
        estimate = self._estimate_with_flip(image, camera)
        if estimate is None:
            return None
        direction = (
            self._get_direction(estimate.face, estimate.angles) if estimate.eyes.is_gaze_valid else None
        )
        return build_gaze(direction, estimate.error, estimate.face, estimate.eyes, estimate.patches)

    def calibrate(self, looks: Look | Sequence[Look]) -> Profile:
        """Fit a personal profile, for `Tracker(profile=...)` with the same model.

        Args:
            looks: 1 to 25 calibration samples of one person.

        Raises:
            ConfigurationError: The number of looks is out of range.
            InputError: A look has no face, no valid gaze, or a gaze that is unsteady or far from its target.
            LipeError: The tracker is closed.
        """
        looks = [looks] if isinstance(looks, Look) else looks
        estimates = [
            [estimate for image in look.images if (estimate := self._estimate_with_flip(image, look.camera))]
            for look in looks
        ]
        return fit_profile(looks, estimates, self._model.fingerprint)

    def get_camera(self, size: tuple[int, int]) -> Camera:
        """Return the intrinsics that the tracker uses for frames of `size`, the width and height in pixels."""
        return _resolve_camera(self._camera, size)

    def reset(self) -> None:
        """Start a new stream, whose timestamps may begin at any value. Raises `LipeError` after `close`."""
        self._check_open()
        self._time_s = -math.inf
        self._face_tracker.reset()
        self._reset_gaze_state()

    def close(self) -> None:
        """Free the networks. Leaving a `with` block calls this."""
        self._is_closed = True
        self._runtime.unload_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _update_geometry(self, landmarks: LandmarkUpdate, camera: Camera, time_s: float) -> FaceGeometry:
        """Return the geometry of a stream's frame, which is the previous one if nothing has changed."""
        points, previous = landmarks.points, self._geometry
        face = previous.face if previous and points is self._points else normalize_face(points, camera)
        self._points = points
        single_eye = self._eye_selector.select_eye(
            face, landmarks.eyes, time_s, self._estimate_from_single_eye
        )
        if previous and previous.single_eye is not single_eye:
            self._keyframe = previous = None
        if not previous or previous.face is not face:
            self._geometry = previous = self._compute_geometry(face, single_eye)
        return previous

    def _compute_geometry(self, face: NormalizedFace, single_eye: SingleEye | None = None) -> FaceGeometry:
        features, coarse = self._model.predict_coarse(single_eye.copy_landmarks(face) if single_eye else face)
        return FaceGeometry(face, features, coarse, face.eyelid_apertures.tolist(), single_eye)

    def _estimate_from_patches(self, eye_crops: Array, geometry: FaceGeometry) -> tuple[Array, Angles, float]:
        face, features, coarse, _, single_eye = geometry
        eye_crops = single_eye.copy_crops(eye_crops) if single_eye else eye_crops
        patches = extract_patches(eye_crops, self._model.patch_windows)
        estimate = self._model.predict_fine(face, features, coarse, eye_crops, patches)
        return patches, *(single_eye.correct_estimate(*estimate) if single_eye else estimate)

    def _estimate_from_single_eye(self, reference: Reference, single_eye: SingleEye) -> Angles:
        geometry = self._compute_geometry(reference.face, single_eye)
        return self._estimate_from_patches(reference.eye_crops, geometry)[1]

    def _estimate_image(
        self, image: ImageSampler, points: Array, camera: Camera, eyes: EyeState
    ) -> ImageEstimate:
        face = normalize_face(points, camera)
        estimate = self._estimate_from_patches(crop_eyes(image, face), self._compute_geometry(face))
        return ImageEstimate(face, *estimate, eyes)

    def _estimate_with_flip(self, frame: Array | ImageSampler, camera: Camera | None) -> ImageEstimate | None:
        image, camera = self._validate_frame(frame, camera)
        result = self._face_locator.locate_face(image)
        if result is None:
            return None
        eyes = EyeObserver(self._runtime).observe_eyes(image, get_eye_frames(result.points)).state
        estimate = self._estimate_image(image, result.points, camera, eyes)
        flipped_image, width = FlippedSampler(image), image.size[0]
        flipped_result = self._face_locator.landmarker.fit_landmarks(
            flipped_image, result.roi.flip_horizontally(width)
        )
        if flipped_result is None:
            return estimate
        flipped_estimate = self._estimate_image(
            flipped_image, flipped_result.points, camera.flip_horizontally(width), eyes
        )
        return estimate.average_with_flip(flipped_estimate, self._model.error_weights)

    def _filter_direction(self, face: NormalizedFace, angles: Angles, time_s: float) -> Sequence[float]:
        if (
            self._blink_detector.is_blinking
            and time_s - self._filter_time_s < MAX_HOLD_S
            and self._filter.value
        ):
            return self._filter.value
        self._filter_time_s = time_s
        return self._filter.update(self._get_direction(face, angles), time_s)

    def _get_direction(self, face: NormalizedFace, angles: Angles) -> list[float]:
        if self._profile:
            angles = self._profile.correct_angles(angles, face.head_angles)
        return face.to_camera(*angles)

    def _reset_gaze_state(self) -> None:
        self._keyframe = self._geometry = None
        self._eye_selector = SingleEyeSelector()
        self._blink_detector = BlinkDetector()
        self._freeze_detector = FreezeDetector()
        self._scheduler.reset()
        self._filter.reset()
        self._filter_time_s = -math.inf

    def _validate_frame(
        self, frame: Array | ImageSampler, camera: Camera | None = None
    ) -> tuple[ImageSampler, Camera]:
        self._check_open()
        _check_optional_type("camera", camera, Camera)
        image = as_sampler(frame)
        return image, _resolve_camera(camera or self._camera, image.size)

    def _advance_clock(self, time_s: float) -> float:
        if not isinstance(time_s, _REAL_TYPES) or not math.isfinite(time_s):
            raise InputError(f"time_s must be a finite number of seconds, got {time_s!r}")
        if time_s <= self._time_s:
            raise InputError(
                f"time_s must increase, got {time_s} after {self._time_s}; reset() starts a new stream"
            )
        self._time_s = float(time_s)
        self._scheduler.advance_frame(self._time_s)
        return self._time_s

    def _check_open(self) -> None:
        if self._is_closed:
            raise LipeError("this tracker is closed")


def build_gaze(
    direction: Sequence[float] | None,
    error: float,
    face: NormalizedFace,
    eyes: EyeState,
    patches: Array | None,
) -> Gaze:
    """Assemble the result. `direction` has any length, and is None if the gaze is invalid."""
    landmarks = face.image_points
    landmarks.setflags(write=False)
    if patches is not None:
        patches.setflags(write=False)
    x, y, z = direction or (math.nan,) * 3
    length = math.hypot(x, y, z)
    pitch, yaw = get_angles((x, y, z))
    return Gaze(
        pitch=pitch,
        yaw=yaw,
        vector=(x / length, y / length, z / length),
        source="eyes" if direction else "head",
        state="B" if patches is None else "A",
        head=face.head_pose,
        openness=eyes.openness,
        error=error if direction else math.nan,
        landmarks=landmarks,
        patches=patches,
        mouth_openness=face.mouth_openness,
        eye_classes=eyes.classes,
    )


def build_frozen_gaze(gaze: Gaze) -> Gaze:
    """Replace the measurements in `gaze`, which describe an earlier instant, with NaN."""
    nan = math.nan
    head = HeadPose(nan, nan, nan, (nan, nan, nan))
    return Gaze(
        nan, nan, (nan, nan, nan), "head", gaze.state, head, (nan, nan), nan, gaze.landmarks, gaze.patches
    )


@functools.lru_cache
def _resolve_camera(camera: Camera | None, size: tuple[int, int]) -> Camera:
    return camera.resize(*size) if camera else Camera.from_default_fov(*size)


def _check_optional_type(name: str, value: object, expected_type: type) -> None:
    if value is not None and not isinstance(value, expected_type):
        raise ConfigurationError(
            f"{name} must be a lipe.{expected_type.__name__} or None, got {type(value).__name__}"
        )
