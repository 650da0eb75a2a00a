"""Runs the eye network, and uses it to propagate the landmarks from one Face Mesh fit to the next.

Between fits, the landmarks of the eyes are the network's plus its bias against the mesh. The other landmarks shift
with the eyes, and `HeadAligner` rotates them.
"""

import functools
import math
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from lipe.face.eye_bias import EyeBias, estimate_eye_bias
from lipe.face.eye_crops import get_eye_frames, get_eye_indices, sample_eye
from lipe.face.eye_state import EyeClassifier, EyeState
from lipe.face.head_motion import HeadAligner
from lipe.face.landmarker import LandmarkResult
from lipe.face.mouth import measure_mouth_openness
from lipe.face.refinement import EYELID_POINT_COUNT
from lipe.face.rotated_rect import RotatedRect, transform_points
from lipe.geometry import Array
from lipe.imaging.sampler import ImageSampler
from lipe.inference.runtime import Runtime
from lipe.lazy_logger import LazyLogger

logger = LazyLogger(__name__)

EYE_NETWORK_PATH = Path(__file__).with_name("weights") / "eye_network.tflite"
# Eye distances. The mesh pulls an eye that is outside the image toward the border.
MIN_BORDER_DISTANCE = 0.12
MIN_CONTRAST = 1.5  # The standard deviation of a crop, in gray levels, below which it is quantization noise.
# An open eye's standard deviation over its mean. The network can read an eye under more glare; the mesh cannot.
MIN_RELATIVE_CONTRAST = 0.05

# An observation of two wide-open eyes is reused while the center of one crop changes little: the eyes move together.
MAX_REUSE_AGE_S = 0.09
MIN_REUSE_OPENNESS = 0.6
MAX_REUSE_DIFFERENCE = 0.5  # RMS, in standard deviations of those pixels.

# At this interval, a fit is either confirmed by an alignment or replaced. It is replaced if the eyes give no gaze or
# the mouth is partly open, where a small change can decide an alert, and if it is a track's first fit, whose ROI was
# inexact.
CHECK_INTERVAL_S = 0.39
MIN_PARTIAL_MOUTH_OPENNESS, MAX_PARTIAL_MOUTH_OPENNESS = 0.16, 0.5
MAX_FIT_AGE_S = 1.18
MAX_BLINK_S = 0.19  # From the last frame with a gaze. A shorter closure does not replace a confirmed fit.
MAX_OCCLUDED_FIT_AGE_S = 0.09  # With both eyes occluded, only a fit shows how the head moves.
# Eye distances per frame. A reused observation repeats a larger step, and ignores a smaller one.
MIN_STEP = 0.02
# Eye distances per frame. The network underestimates a shift over `MAX_STEP`, so it runs again on shifted crops.
MAX_STEP, MAX_REPEATED_STEP = 0.07, 0.2
# Eye distances between alignments. A head rotation of about 3 degrees shifts the eyes this far.
ALIGNMENT_SHIFT = 0.06
# Since the fit. Unless an eye is open, the crops must be exact enough to tell lowered eyelids from closed ones.
MAX_ROTATION, MAX_CLOSING_ROTATION = math.radians(13), math.radians(6)
MAX_RESIDUAL = 0.5  # Of an alignment. An occluder or a change of expression leaves more.
MAX_LIP_RESIDUAL = 0.3  # A mouth that opens by 0.2 eye distances leaves more.

_CROP_CENTER = np.s_[10:22, 8:32]  # the eyelids and the iris, without the brow or the rim of glasses
_OUTER_POINTS = slice(EYELID_POINT_COUNT, 3 * EYELID_POINT_COUNT)  # two rings that follow the head


class EyeObservation(NamedTuple):
    state: EyeState
    points: Array
    """(2, 76, 2), in each eye's frame."""
    left_center: Array
    """The `_CROP_CENTER` of the left eye's crop."""
    left_std: float
    """Its standard deviation in gray levels."""
    time_s: float

    def is_reusable(self, left_center: Array, time_s: float) -> bool:
        """Return whether this observation also describes the frame at `time_s`, which has `left_center`."""
        left_openness, right_openness = self.state.openness
        return (
            time_s - self.time_s < MAX_REUSE_AGE_S
            and left_openness >= MIN_REUSE_OPENNESS
            and right_openness >= MIN_REUSE_OPENNESS
            and _get_l2_distance(left_center, self.left_center) / math.sqrt(left_center.size)
            < MAX_REUSE_DIFFERENCE * self.left_std
        )


class EyeObserver:
    """The eye network and the classifier of one stream, or of one image."""

    def __init__(self, runtime: Runtime) -> None:
        self._network = runtime.load(EYE_NETWORK_PATH)
        self._classifier = EyeClassifier()

    def observe_eyes(
        self, image: ImageSampler, frames: Array, time_s: float = 0.0, previous: EyeObservation | None = None
    ) -> EyeObservation:
        """Run the network on the crops of `image` at `frames` (2, 2, 3), or return `previous` if it is reusable."""
        left = sample_eye(image, frames[0])
        if previous and previous.is_reusable(left[_CROP_CENTER], time_s):
            return previous
        right = sample_eye(image, frames[1])
        logits, points = self._network((left, right))
        width, height = image.size
        is_readable = [
            min(x, y, width - x, height - y) >= MIN_BORDER_DISTANCE * math.hypot(dx, dy)
            and _measure_levels(crop)[1] >= MIN_CONTRAST
            for crop, ((dx, _, x), (dy, _, y)) in zip((left, right), frames.tolist(), strict=True)
        ]
        state = self._classifier.classify_eyes(logits.reshape(2, -1), frames, is_readable, time_s)
        levels = _measure_levels(left[_CROP_CENTER]), _measure_levels(right[_CROP_CENTER])
        state = state.occlude_eyes([std < MIN_RELATIVE_CONTRAST * mean for mean, std in levels])
        return EyeObservation(state, points.reshape(2, -1, 2), left[_CROP_CENTER], levels[0][1], time_s)


class _AlignedHead:
    """The fitted landmarks `points` (478, 3), rotated like the head at `time_s` but not shifted."""

    def __init__(self, points: Array, frames: Array, bias: EyeBias, time_s: float) -> None:
        self.points, self.time_s, self._frames = points, time_s, frames.tolist()
        self.eye_points = points.take(get_eye_indices(), axis=0)
        self.eye_distance = math.hypot(self._frames[0][0][0], self._frames[0][1][0])
        self._axes = np.zeros((2, 2, 3), np.float32)  # From each eye's frame to a displacement with no depth.
        self._axes[..., :2] = frames[..., :2].mT
        self._origins = np.zeros_like(self.eye_points)
        self._origins[..., :2] = (
            bias.offsets @ frames[..., :2].mT + frames[:, None, :, 2] - self.eye_points[..., :2]
        )

    def shift_frames(self, x: float, y: float) -> Array:
        """Return the frames (2, 2, 3) of the eyes, shifted by `x` and `y` pixels."""
        return np.array([((a, b, u + x), (c, d, v + y)) for (a, b, u), (c, d, v) in self._frames])

    def shift_points(self, x: float, y: float) -> Array:
        return transform_points(self.points, np.array((1, 0, 0, x, 0, 1, 0, y, 0, 0, 1, 0.0)).reshape(3, 4))

    def get_eye_displacements(self, observation: EyeObservation) -> Array:
        """Return the pixels (2, 76, 3) from `eye_points` to the observed landmarks, without the frames' shift."""
        return observation.points @ self._axes + self._origins


class EyeTrack:
    """The landmarks of one fit, and their propagation.

    Args:
        observer: The stream's eye network.
        image: The frame that was fitted.
        fit: The landmarks in `image`.
        time_s: The timestamp of `image`.
        prior_bias: The `bias` of the previous fit of the same face. With None, `points` starts as `fit.points`.
    """

    def __init__(
        self,
        observer: EyeObserver,
        image: ImageSampler,
        fit: LandmarkResult,
        time_s: float,
        prior_bias: EyeBias | None = None,
    ) -> None:
        self._observer, self._fit, self._fit_time_s = observer, fit, time_s
        self._aligner = HeadAligner(image, fit.points, fit.roi)
        frames = get_eye_frames(fit.points)
        self._observation = observation = observer.observe_eyes(image, frames, time_s)
        self.bias = estimate_eye_bias(fit.points, observation.points, frames, observation.state, prior_bias)
        self._head = _AlignedHead(fit.points, frames, self.bias, time_s)
        self._shift = self._aligned_shift = 0.0, 0.0  # Pixels since the fit: now, and at the last alignment.
        self._step = 0.0  # Eye distances that the last observation added to the shift.
        self._gaze_time_s = time_s
        self._was_visible = observation.state.is_visible
        self._max_age_s = _get_max_fit_age_s(fit, observation.state, is_first=prior_bias is None)
        self.points = fit.points
        if prior_bias:
            self.points = fit.points.copy()
            self.points[get_eye_indices()] += self._head.get_eye_displacements(observation)

    @property
    def eyes(self) -> EyeState:
        return self._observation.state

    def predict_roi(self) -> RotatedRect:
        """Return the ROI of the next fit: that of the last one, shifted with the eyes if they are open."""
        if "open" not in self.eyes.classes:
            return self._fit.roi
        x, y, width, height, angle = self._fit.roi
        return RotatedRect(x + self._shift[0], y + self._shift[1], width, height, angle)

    def propagate_landmarks(self, image: ImageSampler, time_s: float) -> bool:
        """Update `points` and `eyes` from a later `image`. Return False if that image needs a new fit."""
        if time_s - self._fit_time_s >= self._max_age_s:
            return False
        is_check_due = time_s - self._head.time_s >= CHECK_INTERVAL_S
        previous = None if is_check_due else self._observation
        for max_step in MAX_REPEATED_STEP, MAX_STEP:
            head, (x, y) = self._head, self._shift
            observation = self._observer.observe_eyes(image, head.shift_frames(x, y), time_s, previous)
            if observation is previous and self._step < MIN_STEP:
                return True
            if not self._accepts_state(observation.state, time_s):
                logger.debug("%.3f s: refit: the eyes became %s", time_s, observation.state.classes)
                return False
            (was_left, was_right), (is_left, is_right) = self._was_visible, observation.state.is_visible
            eyes = slice(0 if was_left and is_left else 1, 2 if was_right and is_right else 1)
            offsets = head.get_eye_displacements(observation)[eyes]
            dx, dy, _ = _get_outer_mean_weights(len(offsets)).dot(offsets.reshape(-1, 3)).tolist()
            step = math.hypot(dx, dy) / head.eye_distance
            if step > (max_step if "open" in observation.state.classes else MAX_STEP):
                logger.debug("%.3f s: refit: the eyes moved %.2f eye distances in one frame", time_s, step)
                return False
            self._shift, self._step, previous = (x + dx, y + dy), step, None
            if step <= MAX_STEP:
                break

        has_moved = math.dist(self._shift, self._aligned_shift) > ALIGNMENT_SHIFT * head.eye_distance
        if (is_check_due or has_moved) and not self._follow_head(image, observation.state, time_s):
            return False
        self.points = self._head.shift_points(*self._shift)
        offsets += np.array((x, y, 0), np.float32)
        self.points[get_eye_indices()[eyes]] = head.eye_points[eyes] + offsets
        self._observation = observation
        if observation.state.is_gaze_valid:
            self._gaze_time_s = time_s
        return True

    def _accepts_state(self, state: EyeState, time_s: float) -> bool:
        """Return whether eyes in `state` at `time_s` can be followed without a new fit."""
        is_recent = time_s - self._fit_time_s < CHECK_INTERVAL_S
        has_gaze = state.is_gaze_valid or time_s - self._gaze_time_s < MAX_BLINK_S
        return any(state.is_visible) == any(self._was_visible) and (is_recent or has_gaze)

    def _follow_head(self, image: ImageSampler, eyes: EyeState, time_s: float) -> bool:
        """Update the head's rotation from `image`. Return False if the face has changed too much since the fit."""
        points, angle, residual, lip_residual = self._aligner.align_head(image, self._shift)
        is_mouth_current = lip_residual <= MAX_LIP_RESIDUAL or time_s - self._fit_time_s < CHECK_INTERVAL_S
        is_rotation_valid = angle <= MAX_CLOSING_ROTATION or "open" in eyes.classes
        if not (is_rotation_valid and residual <= MAX_RESIDUAL and is_mouth_current):
            logger.debug(
                "%.3f s: refit: the head rotated by %.2f rad, residual %.2f, on the lips %.2f",
                time_s,
                angle,
                residual,
                lip_residual,
            )
            return False
        if angle > MAX_ROTATION:  # This frame is already aligned, so the fit can wait for the next one.
            logger.debug("%.3f s: the fit expires: the head rotated by %.2f rad", time_s, angle)
            self._max_age_s = 0.0
        self._head = _AlignedHead(points, get_eye_frames(points), self.bias, time_s)
        self._aligned_shift = self._shift
        return True


def _get_l2_distance(first: Array, second: Array) -> float:
    # `cv2.norm(first, second)` tries another overload first, and a signal during that attempt crashes the interpreter.
    return cv2.norm(cv2.absdiff(first, second))


def _measure_levels(pixels: Array) -> tuple[float, float]:
    """Return the mean and the standard deviation of `pixels`."""
    mean, std = cv2.meanStdDev(pixels)
    return mean.item(), std.item()


def _get_max_fit_age_s(fit: LandmarkResult, eyes: EyeState, is_first: bool) -> float:
    if not any(eyes.is_visible):
        return MAX_OCCLUDED_FIT_AGE_S
    mouth_openness = measure_mouth_openness(fit.points)
    is_mouth_partly_open = MIN_PARTIAL_MOUTH_OPENNESS < mouth_openness < MAX_PARTIAL_MOUTH_OPENNESS
    return CHECK_INTERVAL_S if is_first or is_mouth_partly_open or not eyes.is_gaze_valid else MAX_FIT_AGE_S


@functools.cache
def _get_outer_mean_weights(eye_count: int) -> Array:
    """Return the weights that average `_OUTER_POINTS` over the concatenated points of `eye_count` eyes."""
    weights = np.zeros((eye_count, get_eye_indices().shape[1]), np.float32)
    weights[:, _OUTER_POINTS] = 1
    return weights.ravel() / max(int(weights.sum()), 1)
