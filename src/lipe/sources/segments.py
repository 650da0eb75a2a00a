"""Several video files as consecutive segments of one recording."""

import logging
from collections.abc import Generator, Sequence
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from lipe.errors import InputError, WarningHandler
from lipe.imaging.frame import Frame
from lipe.sources.base import Source, SourceOptions
from lipe.sources.timestamps import get_gap_threshold
from lipe.sources.video_file import VideoFile

logger = logging.getLogger(__name__)

CREATION_TIME_TOLERANCE_S = 2.0  # creation times are whole seconds
UNKNOWN_LOSS_S = 5.0  # stands for lost video of unknown length, so that no timer runs across it


class SegmentSpan(NamedTuple):
    """The times of a segment's frames on its own clock, and its creation time in seconds since the epoch."""

    first_s: float
    last_s: float
    frame_interval_s: float
    creation_s: float | None


def measure_pause(previous: SegmentSpan, first_s: float, creation_s: float | None) -> float:
    """Return the seconds missing between `previous` and a segment with this first timestamp and creation time.

    It is the larger of the pauses that the timestamps and the creation times show, and 0 if neither shows one.
    """
    end_s = previous.last_s + previous.frame_interval_s
    timestamp_pause_s = max(first_s - end_s, 0.0)
    if creation_s is None or previous.creation_s is None:
        return timestamp_pause_s
    creation_pause_s = creation_s - previous.creation_s - (end_s - previous.first_s)
    is_longer = creation_pause_s > timestamp_pause_s + CREATION_TIME_TOLERANCE_S
    return creation_pause_s if is_longer else timestamp_pause_s


class SegmentedVideo(Source):
    """The files `paths` in the given order, on one clock. Only one file is open at a time.

    A segment that cannot be opened or is truncated gives a warning and counts as a corrupt section.

    Raises:
        InputError: No segment can be opened.
        OptionError: `options` do not suit one of the segments.
    """

    def __init__(self, paths: Sequence[Path], options: SourceOptions, on_warning: WarningHandler) -> None:
        super().__init__(f"{paths[0]} and {len(paths) - 1} more", options, on_warning)
        self.files = paths
        lengths, errors = [], []
        for path in paths:
            try:
                with closing(VideoFile(path, options, on_warning)) as video:
                    lengths.append(video.expected_frame_count or 0)
                    self.stream_count = max(self.stream_count, video.stream_count)
            except InputError as error:
                errors.append(error)
        if not lengths:
            raise errors[0]
        self.expected_frame_count = sum(lengths) if all(lengths) else None

    def read_frames(self) -> Generator[Frame]:
        index, time_s, offset_s, has_loss = 0, 0.0, 0.0, False
        previous: SegmentSpan | None = None
        for path in self.files:
            first_s = None
            try:
                with (
                    closing(VideoFile(path, self.options, self._on_warning)) as video,
                    closing(self._read_segment(video)) as frames,
                ):
                    creation_s = None if self.options.fps else _read_creation_time(video)
                    for frame in frames:
                        if first_s is None:
                            first_s = frame.time_s
                            if previous is not None:
                                pause_s = self._find_pause(path, previous, first_s, creation_s, has_loss)
                                offset_s = time_s + previous.frame_interval_s + pause_s - first_s
                        previous = SegmentSpan(first_s, frame.time_s, video.frame_interval_s, creation_s)
                        time_s, has_loss = frame.time_s + offset_s, False
                        yield frame._replace(frame_index=index, time_s=time_s)
                        index += 1
            except InputError as error:
                self.corruption_count += 1
                self._on_warning(str(error))
                has_loss = True
        if not index:
            raise InputError(f"{self.name}: no segment has a frame that decodes")

    def _read_segment(self, video: VideoFile) -> Generator[Frame]:
        try:
            yield from video.read_frames()
        finally:
            self.corruption_count += video.corruption_count

    def _find_pause(
        self, path: Path, previous: SegmentSpan, first_s: float, creation_s: float | None, has_loss: bool
    ) -> float:
        if creation_s is not None and previous.creation_s is not None and creation_s < previous.creation_s:
            self._on_warning(f"{path} was created before the preceding file: check the order of the files")
        pause_s = measure_pause(previous, first_s, creation_s)
        logger.debug("%s: pause of %.3f s after %s", path, pause_s, previous)
        if pause_s > get_gap_threshold(previous.frame_interval_s):
            self._on_warning(f"{path} starts {pause_s:.1f} s after the end of the preceding video")
        elif has_loss:
            return UNKNOWN_LOSS_S
        return pause_s


def _read_creation_time(video: VideoFile) -> float | None:
    """Return the container's creation time in seconds since the epoch, if it has a valid one."""
    try:
        creation = datetime.fromisoformat(video.decoder.container.metadata["creation_time"])
    except KeyError, ValueError:
        return None
    return creation.replace(tzinfo=creation.tzinfo or UTC).timestamp()
