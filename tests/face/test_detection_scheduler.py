import itertools

import cv2
import numpy as np
import pytest

from lipe.face.detection_scheduler import DetectionScheduler, PassType, create_pass_table
from lipe.face.detector import FULL_RANGE, SHORT_RANGE
from lipe.face.locator import FaceLocator
from lipe.imaging.sampler import ArraySampler
from lipe.inference.runtime import Runtime


def create_frame(astronaut, portrait_size, width=640):
    frame = np.full((480, width, 3), 90, np.uint8)
    if portrait_size:
        portrait = cv2.resize(astronaut[:260, 100:360], (portrait_size,) * 2, interpolation=cv2.INTER_AREA)
        frame[:portrait_size, :portrait_size] = portrait
    return ArraySampler(frame)


def run_search(image, frame_count, fps=30):
    """Return (frame index, detector, face count) for each pass that runs."""
    locator, scheduler, records = FaceLocator(Runtime()), DetectionScheduler(0), []
    table = create_pass_table(image.size, locator.search_region)
    for index in range(frame_count):
        for pass_type, detection_pass in scheduler.pop_due_passes(table, index / fps):
            face_count = len(locator.detect_faces(image, detection_pass))
            scheduler.record_result(pass_type, face_count)
            records.append((index, detection_pass.detector, face_count))
    return records


@pytest.mark.parametrize("fps", [10, 24, 30, 60])
@pytest.mark.parametrize(("portrait_size", "max_latency_s"), [(480, 0.2), (110, 0.5)])
def test_search_detects_near_and_distant_face_within_latency(astronaut, fps, portrait_size, max_latency_s):
    frame_count = int(1.6 * fps)
    records = run_search(create_frame(astronaut, portrait_size), frame_count, fps)
    detected_indices = [index for index, _, face_count in records if face_count]
    assert (
        max(b - a for a, b in itertools.pairwise([-1, *detected_indices, frame_count])) <= max_latency_s * fps
    )


def test_brief_search_runs_only_short_range_detector(astronaut):
    assert [detector for _, detector, _ in run_search(create_frame(astronaut, 0), 8)] == [SHORT_RANGE] * 2


def test_full_range_passes_back_off_while_near_face_is_detected(astronaut):
    detectors = [detector for _, detector, _ in run_search(create_frame(astronaut, 480, 854), 60)]
    assert detectors.count(FULL_RANGE) == 2  # The first whole-frame pass and the first tile.


@pytest.mark.parametrize(
    ("size", "has_tiles"), [((640, 480), False), ((720, 480), True), ((1920, 1080), True)]
)
def test_only_frames_larger_than_vga_are_tiled(size, has_tiles):
    assert bool(create_pass_table(size, (0, 0, 1, 1))[PassType.TILED]) == has_tiles
