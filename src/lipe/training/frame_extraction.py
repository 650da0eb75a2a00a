"""Extraction of training samples from recordings. Only the face regions are kept, in memory."""

from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import cv2
import numpy as np

from lipe.camera import Camera
from lipe.errors import InputError, WarningHandler
from lipe.gaze.tracker import Tracker
from lipe.geometry import Array
from lipe.imaging.frame import Frame
from lipe.imaging.sampler import ImageSampler
from lipe.progress import create_progress_bar
from lipe.results import Gaze
from lipe.sources.base import SourceOptions
from lipe.sources.factory import open_source
from lipe.training.samples import ExtractedFrame, TrainingSample

CROP_MARGIN = 0.6  # on each side of the landmarks' bounding box, as a fraction of its longer side
JPEG_QUALITY = 97


def read_frames(
    path: Path, end_s: float, options: SourceOptions, on_warning: WarningHandler
) -> Iterator[tuple[Path, Frame]]:
    """Yield the file and the frame of each valid frame up to `end_s`. An absolute `path` is never a camera index."""
    with closing(open_source(path, options, on_warning)) as source, closing(source.read_frames()) as frames:
        if source.is_live:
            raise InputError(f"{path} is a live source, and a data set needs a recording")
        for frame in create_progress_bar(
            frames, unit="frames", total=source.expected_frame_count, description=path.name
        ):
            if frame.time_s > end_s:
                break
            if frame.image:
                yield path / frame.file_name if path.is_dir() else path, frame


def extract_sample(
    tracker: Tracker, file: Path, frame: Frame, options: SourceOptions
) -> tuple[TrainingSample, Gaze] | None:
    """Return an unlabeled sample of `frame` and the estimate of `tracker`, or None without a face and visible eyes."""
    assert frame.image and frame.geometry
    size = frame.image.size
    camera = (options.get_camera(frame.geometry) or Camera.from_default_fov(*size)).resize(*size)
    gaze = tracker.estimate(frame.image, camera)
    if gaze is None or gaze.source != "eyes":
        return None
    jpeg, crop_camera = _encode_face_region(frame.image, gaze.landmarks, camera)
    return TrainingSample(
        file, "", np.full(3, np.nan), crop_camera, frame=ExtractedFrame(frame.time_s, jpeg)
    ), gaze


def _encode_face_region(image: ImageSampler, landmarks: Array, camera: Camera) -> tuple[bytes, Camera]:
    """Return the region around `landmarks` as a JPEG image, and its intrinsics."""
    margin = CROP_MARGIN * np.ptp(landmarks, axis=0).max()
    corners = np.clip([landmarks.min(axis=0) - margin, landmarks.max(axis=0) + margin], 0, image.size)
    (left, top), (right, bottom) = corners.astype(int).tolist()
    pixels = image.warp(np.array([[1.0, 0, left], [0, 1, top]]), (right - left, bottom - top))
    _, jpeg = cv2.imencode(".jpg", pixels[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY])
    return jpeg.tobytes(), camera.apply_pixel_transform([[1, 0, -left], [0, 1, -top]], None)
