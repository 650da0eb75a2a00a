"""Detects a frozen camera, which repeats one image, also after lossy compression.

An encoder refines a repeated image for a few frames and recodes it at each keyframe, so not all decoded frames
are identical. A stationary person differs in nearly every comparison, by sensor noise and by breathing.
"""

import math
from collections import deque

import cv2
import numpy as np

from lipe.face.rotated_rect import RotatedRect
from lipe.geometry import Array
from lipe.imaging.sampler import ImageSampler
from lipe.lazy_logger import LazyLogger

logger = LazyLogger(__name__)

SAMPLE_INTERVAL_S = 0.195  # Longer than the runs of duplicates that frame rate conversion inserts.
SAMPLE_SIZE = 32  # Pixels per side of the two samples: the whole frame and the face.
MAX_ROI_DISTANCE = 0.25  # Face widths that the face can move before the face sample follows it.

# Two consecutive samples are a repeat if at most this many of their 2048 pixels differ.
MAX_REPEAT_PIXEL_COUNT = 2
# Motion is a large difference in this many pixels, or a small one in two consecutive comparisons.
MIN_MOTION_PIXEL_COUNT = 10
SMALL_DIFFERENCE, LARGE_DIFFERENCE = 4, 32  # Gray levels.

FREEZE_DELAY_S = 2.0  # Time without motion before a freeze is reported.
HISTORY_LENGTH = 10
FREEZE_REPEAT_COUNT, RECOVERY_REPEAT_COUNT = 7, 3  # Repeats in the history that start and end a freeze.


class FreezeDetector:
    """Compares sparse samples of the frames in which a face is tracked."""

    def __init__(self) -> None:
        self.is_frozen = False
        self._roi: RotatedRect | None = None
        self._pixels = np.empty(0, np.uint8)
        self._sample_time_s = self._motion_time_s = -math.inf
        self._had_small_difference = False
        self._repeats: deque[bool] = deque(maxlen=HISTORY_LENGTH)

    def update(self, image: ImageSampler, face_roi: RotatedRect, time_s: float) -> None:
        """Advance to the frame at `time_s`, and set `is_frozen`."""
        if time_s - self._sample_time_s >= SAMPLE_INTERVAL_S:
            if self._roi is None or self._roi.get_relative_distance(face_roi) > MAX_ROI_DISTANCE:
                self._roi, self._motion_time_s = face_roi, time_s
                self._pixels = _sample_pixels(image, face_roi)
            else:
                self._compare_sample(_sample_pixels(image, self._roi))
            self._sample_time_s = time_s
        min_repeat_count = RECOVERY_REPEAT_COUNT if self.is_frozen else FREEZE_REPEAT_COUNT
        is_frozen = time_s - self._motion_time_s > FREEZE_DELAY_S and sum(self._repeats) >= min_repeat_count
        if is_frozen != self.is_frozen:
            logger.debug("%.3f s: the image is %s", time_s, "frozen" if is_frozen else "no longer frozen")
        self.is_frozen = is_frozen

    def _compare_sample(self, pixels: Array) -> None:
        difference = cv2.absdiff(pixels, self._pixels)
        has_small, has_large = (
            bool(np.count_nonzero(difference > threshold) >= MIN_MOTION_PIXEL_COUNT)
            for threshold in (SMALL_DIFFERENCE, LARGE_DIFFERENCE)
        )
        if has_large or (has_small and self._had_small_difference):
            self._motion_time_s = self._sample_time_s
        self._repeats.append(bool(np.count_nonzero(difference) <= MAX_REPEAT_PIXEL_COUNT))
        self._pixels, self._had_small_difference = pixels, has_small


def _sample_pixels(image: ImageSampler, face_roi: RotatedRect) -> Array:
    width, height = image.size
    rects = RotatedRect(width / 2, height / 2, width, height), face_roi
    size = SAMPLE_SIZE, SAMPLE_SIZE
    return np.concatenate(
        [image.warp(rect.get_crop_transform(SAMPLE_SIZE), size, gray=True) for rect in rects]
    )
