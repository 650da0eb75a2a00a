"""Tracks the driver's face through a stream."""

import math
from typing import NamedTuple

from lipe.face.detection_scheduler import (
    DetectionScheduler,
    NormalizedBox,
    ScanScheduler,
    create_local_pass,
    create_pass_table,
    denormalize_box,
    prioritize_positions,
)
from lipe.face.driver_selection import DriverSelector
from lipe.face.eye_state import EyeState
from lipe.face.eye_tracker import EyeObserver, EyeTrack
from lipe.face.landmarker import LandmarkResult
from lipe.face.locator import FaceLocator
from lipe.face.rotated_rect import RotatedRect
from lipe.geometry import Array
from lipe.imaging.sampler import ImageSampler
from lipe.inference.runtime import Runtime
from lipe.lazy_logger import LazyLogger

logger = LazyLogger(__name__)

# A detection's box is up to this much smaller than the landmarks' bounding square, by which faces are compared.
DETECTION_SIZE_MARGIN = 1.25
MIN_FACE_SEPARATION = 0.6  # Face widths from the tracked face, below which a detection is the same face.


class LandmarkUpdate(NamedTuple):
    points: Array
    """The landmarks (478, 3) in frame pixels."""
    eyes: EyeState
    face_roi: RotatedRect
    """The bounding square of the last full fit."""


class TrackState(NamedTuple):
    """The last full fit, and the landmarks propagated from it."""

    roi: RotatedRect
    eye_track: EyeTrack

    def get_update(self) -> LandmarkUpdate:
        return LandmarkUpdate(self.eye_track.points, self.eye_track.eyes, self.roi)


class FaceTracker:
    """Tracks the landmarks of the face that a `DriverSelector` chooses.

    Args:
        runtime: Loads the networks.
        driver: The search region: a key of `DRIVER_REGIONS`, or a normalized box.
        full_mesh: Whether to run a full fit, with lip refinement, on every frame.
    """

    def __init__(
        self, runtime: Runtime, driver: str | NormalizedBox = "largest", full_mesh: bool = False
    ) -> None:
        self._locator = FaceLocator(runtime.create_evicting_view(), driver, refine_lips=full_mesh)
        self._full_mesh = full_mesh
        self._selector = DriverSelector()
        self._runtime = runtime
        self.reset()

    def reset(self) -> None:
        """Start a new stream."""
        self._frame_size: tuple[int, int] | None = None
        self._track: TrackState | None = None
        self._search_scheduler: DetectionScheduler | None = None
        self._scan_scheduler = ScanScheduler()
        self._eye_observer = EyeObserver(self._runtime)
        self._selector.reset()

    def track_frame(self, image: ImageSampler, time_s: float) -> LandmarkUpdate | None:
        """Return the driver's landmarks in the stream's next frame.

        While the head rotates little, the eye network propagates the last fit.

        Returns:
            None if the driver is not found, and for the one frame that separates the tracks of two people.
        """
        self._selector.expire_records(time_s)
        if image.size != self._frame_size:
            self.reset()
            self._frame_size = image.size
            result = self._locator.locate_face(image)
        elif self._track is None:
            result = self._search_for_driver(image, time_s)
        elif self._scan_for_challenger(image, time_s, self._track.roi):
            result = None
        elif not self._full_mesh and self._track.eye_track.propagate_landmarks(image, time_s):
            return self._track.get_update()
        else:
            result = self._refit_track(image, time_s, self._track.eye_track.predict_roi())
        if result is None:
            self._track = None
            return None
        self._selector.record_driver(result.roi, time_s)
        bias = self._track.eye_track.bias if self._track and not self._full_mesh else None
        self._track = TrackState(result.roi, EyeTrack(self._eye_observer, image, result, time_s, bias))
        self._search_scheduler = None
        return self._track.get_update()

    def _refit_track(self, image: ImageSampler, time_s: float, roi: RotatedRect) -> LandmarkResult | None:
        """Run a full fit at `roi`. If that loses the driver, run the detector around it."""
        result = self._locator.fit_first_candidate(image, [roi])
        if result and self._selector.matches_driver(result.roi):
            return result
        logger.debug(
            "%.3f s: track lost: the landmarker found %s at %s",
            time_s,
            "another face" if result else "no face",
            roi,
        )
        self._selector.record_loss()
        return self._select_driver(image, time_s, self._locator.detect_faces(image, create_local_pass(roi)))

    def _search_for_driver(self, image: ImageSampler, time_s: float) -> LandmarkResult | None:
        """Run the detection passes that are due while no face is tracked."""
        table = create_pass_table(image.size, self._locator.search_region)
        if driver := self._selector.driver:  # The driver most likely returns to a known position.
            table = prioritize_positions(table, [driver.last_roi, driver.mean_roi])
        self._search_scheduler = scheduler = self._search_scheduler or DetectionScheduler(time_s)
        for pass_type, detection_pass in scheduler.pop_due_passes(table, time_s):
            faces = self._locator.detect_faces(image, detection_pass)
            scheduler.record_result(pass_type, sum(map(self._selector.matches_driver, faces)))
            if result := self._select_driver(image, time_s, faces):
                return result
        return None

    def _select_driver(
        self, image: ImageSampler, time_s: float, faces: list[RotatedRect]
    ) -> LandmarkResult | None:
        """Return the landmarks of the first of the detected `faces` that is, or becomes, the driver."""
        selector = self._selector
        for face in faces:
            sizes = face, face.scale_size(DETECTION_SIZE_MARGIN)
            if not any(selector.matches_driver(roi) or selector.can_challenge(roi) for roi in sizes):
                continue
            # A profile has a low presence logit either way up, so a known driver's roll decides.
            if selector.driver and math.cos(face.angle - selector.driver.last_roi.angle) > 0:
                result = self._locator.fit_first_candidate(image, [face])
            else:
                result = self._locator.fit_with_inversion_check(image, [face])
            if result and selector.matches_driver(result.roi):
                return result
            result = result and self._locator.verify_face(image, result)
            if result and selector.record_other_face(result.roi, time_s):
                return result
        return None

    def _scan_for_challenger(self, image: ImageSampler, time_s: float, tracked_roi: RotatedRect) -> bool:
        """Run a scan pass for other faces if one is due. Return True if another face has become the driver."""
        selector = self._selector
        if not self._scan_scheduler.is_due(time_s, selector.challenger is not None):
            return False
        search_rect = denormalize_box(self._locator.search_region, image.size)
        challenger_roi = selector.challenger.last_roi if selector.challenger else None
        detection_pass = self._scan_scheduler.pop_pass(search_rect, tracked_roi, challenger_roi, time_s)
        for face in self._locator.detect_faces(image, detection_pass):
            if tracked_roi.get_relative_distance(face) < MIN_FACE_SEPARATION:
                continue
            if not selector.needs_measurement(face.scale_size(DETECTION_SIZE_MARGIN)):
                selector.record_passenger(face)
                continue
            result = self._locator.fit_first_candidate(image, [face])
            result = result and self._locator.verify_face(image, result)
            if not result or tracked_roi.get_relative_distance(result.roi) < MIN_FACE_SEPARATION:
                continue
            if selector.record_other_face(result.roi, time_s):
                return True
        return False
