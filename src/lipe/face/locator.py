"""Finds a face and its landmarks in one image, with no state between calls."""

import itertools
import math
from collections.abc import Iterable

from lipe.face import landmarks
from lipe.face.detection_scheduler import (
    DetectionPass,
    NormalizedBox,
    create_local_pass,
    create_pass_table,
    parse_driver_region,
)
from lipe.face.detector import DetectorConfig, FaceDetector
from lipe.face.landmarker import FaceLandmarker, LandmarkResult
from lipe.face.rotated_rect import RotatedRect
from lipe.imaging.sampler import ImageSampler
from lipe.inference.runtime import Runtime

# Landmarks this far from their input ROI came from a misaligned crop, and are fitted again.
REFIT_TRANSLATION_THRESHOLD = 0.2  # Face widths.
REFIT_ROTATION_THRESHOLD = math.radians(15)
REFIT_ROLL_THRESHOLD = math.radians(60)  # The detectors estimate a larger roll poorly.

# The presence logit is about 28 for a clear face, and 7 for an inverted face that is fitted as upright.
CONFIDENT_PRESENCE_LOGIT = 22.0
MIN_VERIFIED_PRESENCE_LOGIT = 10.0
INVERSION_LOGIT_MARGIN = 5.0
MAX_INVERSION_DISTANCE = 0.5  # Face widths between the upright and the inverted candidate.


class FaceLocator:
    """Combines the detectors and the landmarker.

    Args:
        runtime: Loads the networks.
        driver: The search region: a key of `DRIVER_REGIONS`, or a normalized box.
        refine_lips: Whether to run the lip head on a closed mouth too.
    """

    def __init__(
        self, runtime: Runtime, driver: str | NormalizedBox = "largest", refine_lips: bool = True
    ) -> None:
        self.search_region = parse_driver_region(driver)
        self.landmarker = FaceLandmarker(runtime)
        self._runtime = runtime
        self._refine_lips = refine_lips
        self._detectors: dict[DetectorConfig, FaceDetector] = {}

    def locate_face(self, image: ImageSampler) -> LandmarkResult | None:
        """Run detection passes until one finds a face, and return the landmarks of its largest face."""
        passes = itertools.chain(*create_pass_table(image.size, self.search_region).values())
        faces = (face for detection_pass in passes for face in self.detect_faces(image, detection_pass))
        result = self.fit_with_inversion_check(image, faces)
        if result and abs(result.roi.angle) > REFIT_ROLL_THRESHOLD:
            return self.landmarker.fit_landmarks(image, result.roi, self._refine_lips)
        return result

    def detect_faces(self, image: ImageSampler, detection_pass: DetectionPass) -> list[RotatedRect]:
        """Run one pass. Return the faces whose centers are in the search region, largest first."""
        config, roi = detection_pass
        if config not in self._detectors:
            self._detectors[config] = FaceDetector(config, self._runtime)
        (width, height), (left, top, right, bottom) = image.size, self.search_region
        faces = [
            face
            for face in self._detectors[config].detect_faces(image, roi)
            if left <= face.x / width <= right and top <= face.y / height <= bottom
        ]
        return sorted(faces, key=lambda face: -face.width)

    def fit_with_inversion_check(
        self, image: ImageSampler, faces: Iterable[RotatedRect]
    ) -> LandmarkResult | None:
        """Call `fit_first_candidate`. After a low presence logit, also try the face rotated by 180 degrees."""
        result = self.fit_first_candidate(image, faces)
        if result is None or result.presence_logit >= CONFIDENT_PRESENCE_LOGIT:
            return result
        inverted_roi = result.roi._replace(angle=result.roi.angle + math.pi)
        inverted_faces = (
            face
            for face in self.detect_faces(image, create_local_pass(inverted_roi))
            if inverted_roi.get_relative_distance(face) <= MAX_INVERSION_DISTANCE
            and math.cos(face.angle - inverted_roi.angle) > 0
        )
        inverted = self.fit_first_candidate(image, inverted_faces)
        if inverted and inverted.presence_logit > result.presence_logit + INVERSION_LOGIT_MARGIN:
            return inverted
        return result

    def fit_first_candidate(self, image: ImageSampler, faces: Iterable[RotatedRect]) -> LandmarkResult | None:
        """Return the landmarks of the first of `faces` that the landmarker accepts."""
        for face in faces:
            result = self.landmarker.fit_landmarks(image, face, self._refine_lips)
            if result and _needs_refit(face, result.roi):
                result = self.landmarker.fit_landmarks(image, result.roi, self._refine_lips)
            if result:
                return result
        return None

    def verify_face(self, image: ImageSampler, result: LandmarkResult) -> LandmarkResult | None:
        """Return `result`, refitted if it is uncertain. Return None for a doubtful face or eyes outside `image`."""
        if result.presence_logit < CONFIDENT_PRESENCE_LOGIT:
            refitted = self.landmarker.fit_landmarks(image, result.roi, self._refine_lips)
            if refitted is None or refitted.presence_logit < MIN_VERIFIED_PRESENCE_LOGIT:
                return None
            result = refitted
        pupils = result.points[landmarks.PUPILS, :2]
        return result if ((pupils > 0) & (pupils < image.size)).all() else None


def _needs_refit(input_roi: RotatedRect, fitted_roi: RotatedRect) -> bool:
    rotation = math.remainder(fitted_roi.angle - input_roi.angle, math.tau)
    translation = input_roi.get_relative_distance(fitted_roi)
    return translation > REFIT_TRANSLATION_THRESHOLD or abs(rotation) > REFIT_ROTATION_THRESHOLD
