"""Measurements of a camera's mounting, from a few seconds in which the driver looks at the road."""

import math
from contextlib import closing
from dataclasses import dataclass
from statistics import fmean, median
from typing import NamedTuple

import cv2
import numpy as np

from lipe.errors import InputError
from lipe.face.landmarks import PUPILS
from lipe.gaze.tracker import Tracker
from lipe.geometry import angle_between, vector_from_angles
from lipe.imaging.sampler import ImageSampler
from lipe.pipeline.face_size import measure_pupil_distance
from lipe.pipeline.frame_tracker import FrameTracker, TrackerOptions
from lipe.results import Gaze
from lipe.sources.base import Source

MAX_IMAGE_COUNT = 100  # of a source without timestamps
OTHER_FACE_SAMPLE_COUNT = 5
MIN_GLARE_RATIO = 0.9  # iris to skin brightness; about 0.4 without glare
# An upright gray crop with the pupils at (19.5, 19.5) and (59.5, 19.5).
CROP_SIZE, CROP_PUPIL_DISTANCE, CROP_MIDPOINT = (80, 60), 40, (39.5, 19.5)
IRIS_REGIONS = np.s_[16:24, 15:25], np.s_[16:24, 55:65]
SKIN_REGION = np.s_[32:52, 10:70]


class FaceMeasurements(NamedTuple):
    """The driver's face in one frame."""

    pupil_distance_px: float
    edge_margin: float
    """From the pupils to the nearest edge of the frame, in pupil distances. Negative outside the frame."""
    camera_angle: float
    """Radians between the head's forward direction and the direction to the camera."""
    roll: float
    """Radians; positive is clockwise in the image."""
    skin_level: float
    """Median gray level of the cheeks and nose, from 0 to 255."""
    has_glare: bool
    has_readable_eyes: bool


@dataclass(frozen=True)
class MountingMeasurements:
    """The measurements of one source."""

    frame_count: int
    faces: list[FaceMeasurements]
    """One for each frame with a face."""
    source_fps: float | None
    """None if there are too few timestamps."""
    processed_fps: float | None
    """Less than `source_fps` if live frames were dropped."""
    other_face_ratio: float
    """Size of the largest other face in the search region, relative to the driver's. 0 if there is none."""
    frozen_count: int = 0
    """Number of frames in which the camera repeated one image of a face. They are not in `faces`."""

    def get_median(self, field: str) -> float:
        """Return the median of a field of `faces`."""
        return median(getattr(face, field) for face in self.faces)

    def get_fraction(self, field: str) -> float:
        """Return the fraction of `faces` in which a boolean field is true."""
        return fmean(getattr(face, field) for face in self.faces)


def measure_mounting(
    source: Source, tracker_options: TrackerOptions, duration_s: float
) -> MountingMeasurements:
    """Track the first `duration_s` seconds of `source`, or its first `MAX_IMAGE_COUNT` independent images.

    Raises:
        InputError: The source gives no frame, or cannot be read.
    """
    faces: list[FaceMeasurements] = []
    samples: list[tuple[ImageSampler, Gaze]] = []
    times_s: list[float] = []
    received_counts: list[int] = []
    frozen_count = 0
    with closing(FrameTracker(source, tracker_options)) as tracker, closing(source.read_frames()) as frames:
        for frame in frames:
            times_s.append(frame.time_s)
            received_counts.append(frame.frame_index + source.dropped_frame_count)
            progress = (
                (frame.time_s - times_s[0]) / duration_s
                if source.has_timestamps
                else len(times_s) / MAX_IMAGE_COUNT
            )
            gaze = tracker.track_frame(frame)
            if gaze is not None and gaze.is_frozen:
                frozen_count += 1
            elif gaze is not None and frame.image is not None:
                faces.append(measure_face(frame.image, gaze))
                if len(samples) <= min(progress * OTHER_FACE_SAMPLE_COUNT, OTHER_FACE_SAMPLE_COUNT - 1):
                    samples.append((frame.image, gaze))
            if progress >= 1:
                break
    if not times_s:
        raise InputError(f"{source.name} gave no frame")
    source_fps = processed_fps = None
    if source.has_timestamps and len(times_s) > 2:  # The first interval includes loading the networks.
        span_s = times_s[-1] - times_s[1]
        source_fps, processed_fps = (
            (received_counts[-1] - received_counts[1]) / span_s,
            (len(times_s) - 2) / span_s,
        )
    with Tracker(**tracker_options) as detector:
        ratios = [_measure_other_face(detector, image, gaze) for image, gaze in samples]
    return MountingMeasurements(
        len(times_s), faces, source_fps, processed_fps, median(ratios or [0]), frozen_count
    )


def measure_face(image: ImageSampler, gaze: Gaze) -> FaceMeasurements:
    """Measure the face that `gaze` describes in `image`."""
    pupils, distance_px, head = gaze.landmarks[PUPILS], measure_pupil_distance(gaze), gaze.head
    dx, dy = (pupils[1] - pupils[0]) / CROP_PUPIL_DISTANCE
    linear = np.array([[dx, -dy], [dy, dx]])
    crop = image.warp(
        np.column_stack([linear, pupils.mean(axis=0) - linear @ CROP_MIDPOINT]), CROP_SIZE, True
    )
    skin_level = float(np.median(crop[SKIN_REGION]))
    iris_level = max(float(np.percentile(crop[region], 25)) for region in IRIS_REGIONS)
    to_camera = -np.array(head.position) / math.hypot(*head.position)
    return FaceMeasurements(
        pupil_distance_px=distance_px,
        edge_margin=float(min(pupils.min(), (image.size - pupils).min())) / distance_px,
        camera_angle=float(angle_between(vector_from_angles(head.pitch, head.yaw), to_camera)),
        roll=head.roll,
        skin_level=skin_level,
        has_glare=iris_level > MIN_GLARE_RATIO * skin_level,
        has_readable_eyes=gaze.source == "eyes",
    )


def _measure_other_face(detector: Tracker, image: ImageSampler, driver: Gaze) -> float:
    """Mask the driver's face, and return the relative size of the face that is found instead, or 0."""
    pixels = image.warp(np.eye(2, 3), image.size)
    center, radius = cv2.minEnclosingCircle(driver.landmarks.astype(np.float32))
    cv2.circle(pixels, (round(center[0]), round(center[1])), round(radius), (0, 0, 0), cv2.FILLED)
    other = detector.estimate(pixels)
    if other is None:
        return 0.0
    other_center, other_radius = cv2.minEnclosingCircle(other.landmarks.astype(np.float32))
    # The landmarker sometimes accepts the rim of the mask as a face, but finds no eyes there.
    min_distance = radius if other.source == "eyes" else radius + other_radius
    return other_radius / radius if math.dist(other_center, center) > min_distance else 0.0
