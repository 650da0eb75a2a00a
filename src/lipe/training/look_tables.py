"""A table of looks as a data set: frames of recordings in which a subject fixates known targets."""

import math
from collections import defaultdict
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from lipe.errors import InputError, WarningHandler
from lipe.gaze.tracker import Tracker
from lipe.geometry import normalize_vectors
from lipe.imaging.frame import Frame
from lipe.pipeline.calibration_input import FRAME_INTERVAL_S, LookRow, read_look_rows
from lipe.sources.base import SourceOptions
from lipe.training.datasets import Dataset
from lipe.training.frame_extraction import extract_sample, read_frames
from lipe.training.samples import TrainingSample


@dataclass
class _LookState:
    """A row of the table, and the frames that have been taken from its time range."""

    row: LookRow
    next_time_s: float
    frame_count: int = 0
    samples: list[TrainingSample] = field(default_factory=list)

    def is_due(self, time_s: float) -> bool:
        return math.isnan(time_s) or self.next_time_s <= time_s <= self.row.end_s


def read_look_dataset(path: Path, options: SourceOptions, on_warning: WarningHandler) -> Dataset:
    """Read the table of looks at `path`, taking a frame every `FRAME_INTERVAL_S` of each row's time range.

    Each source is decoded once, and only the face regions are kept, in memory.

    Args:
        path: The table. Its stem names the data set, and the subject of rows without a `person`.
        options: The camera and orientation of every source.
        on_warning: Receives the number of frames that were omitted, and the sources' warnings.

    Raises:
        InputError: The table or a source is invalid, or a row has no frame with a face and visible eyes.
    """
    looks = [_LookState(row, row.start_s) for row in read_look_rows(path)]
    looks_by_source = defaultdict(list)
    for look in looks:
        if look.row.direction is not None and not any(look.row.direction):
            raise InputError(f"{path}, line {look.row.line_number}: the gaze vector is zero")
        looks_by_source[look.row.source].append(look)

    # The labels use the tracker's head position and eye state. `open` puts no license terms on the result.
    with Tracker(model="open") as tracker:
        for source_path, source_looks in looks_by_source.items():
            end_s = max(look.row.end_s for look in source_looks)
            for file, frame in read_frames(source_path.absolute(), end_s, options, on_warning):
                for look in (look for look in source_looks if look.is_due(frame.time_s)):
                    look.next_time_s, look.frame_count = frame.time_s + FRAME_INTERVAL_S, look.frame_count + 1
                    if sample := _label_frame(tracker, file, frame, look.row, options):
                        look.samples.append(replace(sample, subject=look.row.person or path.stem))

    for look in looks:
        if not look.samples:
            problem = "no frame with a face and visible eyes" if look.frame_count else "no frames"
            raise InputError(
                f"{path}, line {look.row.line_number}: this part of {look.row.source} has {problem}"
            )
    samples = [sample for look in looks for sample in look.samples]
    frame_count = sum(look.frame_count for look in looks)
    if omitted_count := frame_count - len(samples):
        on_warning(f"{path}: omitted {omitted_count} of {frame_count} frames without a face or visible eyes")
    return Dataset(path.stem, samples)


def _label_frame(
    tracker: Tracker, file: Path, frame: Frame, row: LookRow, options: SourceOptions
) -> TrainingSample | None:
    if not (result := extract_sample(tracker, file, frame, options)):
        return None
    sample, gaze = result
    direction = np.subtract(row.target, gaze.head.position) if row.target else np.array(row.direction)
    return replace(sample, gaze=normalize_vectors(direction))
