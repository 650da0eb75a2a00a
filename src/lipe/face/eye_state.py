"""The one decision on whether each eye is open, lowered, closed or occluded."""

import itertools
import math
from typing import NamedTuple

from lipe.geometry import Array
from lipe.results import EyeClass

EYE_CLASSES: tuple[EyeClass, ...] = ("open", "lowered", "closed", "occluded")  # the network's output order
MIN_OPEN_OPENNESS, MAX_CLOSED_OPENNESS = 0.4, 0.1  # These keep the openness consistent with the class.

# The eyes are classified together. These are the log odds against their being in different states.
WINK_PENALTY, ONE_EYE_OCCLUSION_PENALTY = 2.5, 1.0
# Log odds for each eye being closed, since a missed closure costs more than a false one. They are discounted by the
# evidence for the other explanations of an unseen iris: a downward gaze, and an occluder such as a reflection.
CLOSED_PRIOR, DOWNWARD_GAZE_WEIGHT, OCCLUSION_MARGIN = 3.5, 1.1, 2.0
# As a sleeper's head sinks, closed and lowered eyelids become indistinguishable. So it takes more evidence to end a
# closure that has outlasted a blink, and in which the eyes have dropped by this many eye distances.
NODDING_PRIOR, MIN_NODDING_S, MIN_NODDING_DROP = 4.0, 0.29, 0.1

_GAZE_CLASSES = ("open", "lowered")
_NOT_CLOSED, _CLOSED, _OCCLUDED = range(3)
_OCCLUDED_EYE: tuple[EyeClass, float] = "occluded", math.nan
_UNREADABLE_SCORES = (-math.inf, -math.inf, 0.0)
_PAIR_PENALTIES = {
    pair: 0 if pair[0] == pair[1] else ONE_EYE_OCCLUSION_PENALTY if _OCCLUDED in pair else WINK_PENALTY
    for pair in itertools.product(range(3), repeat=2)
}


class EyeState(NamedTuple):
    """The eyes on the image's left and right."""

    classes: tuple[EyeClass, EyeClass]
    openness: tuple[float, float]
    """From 0 to 1; NaN for an occluded eye."""

    @property
    def is_visible(self) -> tuple[bool, bool]:
        return self.classes[0] != "occluded", self.classes[1] != "occluded"

    @property
    def max_openness(self) -> float:
        """The openness of the more open visible eye, or 0 if neither is visible."""
        return max(0.0, *self.openness)  # NaN never exceeds the first argument.

    @property
    def has_gaze(self) -> tuple[bool, bool]:
        """Whether each eye is open or lowered."""
        return self.classes[0] in _GAZE_CLASSES, self.classes[1] in _GAZE_CLASSES

    @property
    def is_gaze_valid(self) -> bool:
        return any(self.has_gaze)

    def occlude_eyes(self, is_veiled: list[bool]) -> EyeState:
        """Return this state with each eye that `is_veiled` as occluded, unless it is closed."""
        if not any(is_veiled):
            return self
        (left, left_openness), (right, right_openness) = (
            _OCCLUDED_EYE if is_eye_veiled and eye[0] != "closed" else eye
            for eye, is_eye_veiled in zip(zip(*self, strict=True), is_veiled, strict=True)
        )
        return EyeState((left, right), (left_openness, right_openness))


class EyeClassifier:
    """Decides the state of the eyes in consecutive frames. A single image gets a new classifier."""

    def __init__(self) -> None:
        self._closure_start: tuple[float, float] | None = None  # time, and the eyes' row in the image

    def classify_eyes(self, logits: Array, frames: Array, is_readable: list[bool], time_s: float) -> EyeState:
        """Return the most probable state of the pair of eyes.

        Args:
            logits: (2, 5). For each eye, the logits of `EYE_CLASSES` and of the openness.
            frames: (2, 2, 3), from each eye's frame to the image.
            is_readable: For each eye, whether its crop can show it. If not, the eye is occluded.
            time_s: The frame's timestamp.
        """
        ((dx, _, _), (dy, _, left_y)), (_, (_, _, right_y)) = frames.tolist()
        eye_distance, row = math.hypot(dx, dy), (left_y + right_y) / 2
        start_s, start_row = self._closure_start or (time_s, row)
        is_nodding = time_s - start_s >= MIN_NODDING_S and row - start_row >= MIN_NODDING_DROP * eye_distance
        prior = CLOSED_PRIOR + NODDING_PRIOR * is_nodding
        outputs = logits.tolist()
        left, right = (
            _score_eye(output, prior) if is_eye_readable else _UNREADABLE_SCORES
            for output, is_eye_readable in zip(outputs, is_readable, strict=True)
        )
        best = max(_PAIR_PENALTIES, key=lambda pair: left[pair[0]] + right[pair[1]] - _PAIR_PENALTIES[pair])
        if _NOT_CLOSED in best:
            self._closure_start = None
        elif _CLOSED in best:
            self._closure_start = start_s, start_row
        (left_class, left_openness), (right_class, right_openness) = map(
            _describe_eye, best, outputs, strict=True
        )
        return EyeState((left_class, right_class), (left_openness, right_openness))


def _score_eye(output: list[float], closed_prior: float) -> tuple[float, float, float]:
    """Return the log probabilities, up to a constant, that an eye is not closed, is closed and is occluded."""
    open_logit, lowered_logit, closed_logit, occluded_logit, _ = output
    not_closed = open_logit + _softplus(lowered_logit - open_logit)
    discount = DOWNWARD_GAZE_WEIGHT * (not_closed - open_logit) + _softplus(
        occluded_logit - closed_logit + OCCLUSION_MARGIN
    )
    return not_closed, closed_logit + closed_prior - discount, occluded_logit


def _softplus(value: float) -> float:
    return max(value, 0) + math.log1p(math.exp(-abs(value)))


def _describe_eye(state: int, output: list[float]) -> tuple[EyeClass, float]:
    if state == _OCCLUDED:
        return _OCCLUDED_EYE
    openness = 0.5 + math.tanh(output[4] / 2) / 2
    if state == _CLOSED:
        return "closed", min(openness, MAX_CLOSED_OPENNESS)
    return "lowered" if output[1] > output[0] else "open", max(openness, MIN_OPEN_OPENNESS)
