"""A directory of images and videos without gaze labels as a data set."""

import math
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from lipe.camera import Camera
from lipe.errors import InputError, WarningHandler
from lipe.gaze.tracker import Tracker
from lipe.imaging.image_files import has_image_suffix, list_visible_entries, read_image
from lipe.sources.base import SourceOptions
from lipe.sources.formats import VIDEO_SUFFIXES
from lipe.training.datasets import Dataset
from lipe.training.frame_extraction import extract_sample, read_frames
from lipe.training.samples import TrainingSample

FRAME_INTERVAL_S = 0.5


def read_unlabeled_dataset(directory: Path, options: SourceOptions, on_warning: WarningHandler) -> Dataset:
    """Read the images and videos under `directory`, as one subject that is never held out.

    Args:
        directory: Searched recursively, except for hidden entries and links to directories.
        options: The camera and orientation of the videos. Images get the default camera.
        on_warning: Receives the videos' warnings.

    Raises:
        InputError: A file is corrupt, or there is no image and no video frame with a face and visible eyes.
    """
    name, samples = directory.resolve().name, []
    with Tracker(model="open") as tracker:
        for path in _list_files(directory.absolute()):
            if has_image_suffix(path):
                height, width = read_image(path).shape[:2]
                samples.append(
                    TrainingSample(path, name, np.full(3, np.nan), Camera.from_default_fov(width, height))
                )
            elif path.suffix.lower() in VIDEO_SUFFIXES:
                samples += (
                    replace(sample, subject=name)
                    for sample in _read_video(tracker, path, options, on_warning)
                )
    if not samples:
        raise InputError(
            f"{directory} has no labels.csv, no image, and no video with a face and visible eyes"
        )
    return Dataset(name, samples)


def _list_files(directory: Path) -> Iterator[Path]:
    for path in list_visible_entries(directory):
        if path.is_dir(follow_symlinks=False):
            yield from _list_files(path)
        elif path.is_file():
            yield path


def _read_video(
    tracker: Tracker, path: Path, options: SourceOptions, on_warning: WarningHandler
) -> Iterator[TrainingSample]:
    next_time_s = -math.inf
    for _, frame in read_frames(path, math.inf, options, on_warning):
        if frame.time_s >= next_time_s:
            next_time_s = frame.time_s + FRAME_INTERVAL_S
            if result := extract_sample(tracker, path, frame, options):
                yield result[0]
