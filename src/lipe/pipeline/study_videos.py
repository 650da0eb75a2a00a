"""A study's videos as batch jobs."""

import math
from contextlib import closing
from pathlib import Path

import av

from lipe.pipeline.batch import BatchSettings, Job
from lipe.report.spans import Span
from lipe.sources.base import SourceOptions
from lipe.sources.video_file import VideoFile

TABLE_DIRECTORY_NAME = "gaze"


def create_job(video: Path, log_directory: Path, output_directory: Path, settings: BatchSettings) -> Job:
    """Return the job for a resolved path. Its table mirrors the path from `log_directory`, or else from the root."""
    root = log_directory if video.is_relative_to(log_directory) else Path(video.anchor)
    return Job(root, output_directory.absolute() / TABLE_DIRECTORY_NAME, video.relative_to(root), settings)


def probe_video_range(path: Path, options: SourceOptions) -> Span:
    """Return the time range in a video's header. Its end is infinite if only decoding can give it.

    Raises:
        InputError: The file is not a readable video.
    """
    with closing(VideoFile(path, options, lambda message: None)) as video:
        container, frame_count = video.decoder.container, video.decoder.stream.frames
        if options.fps:
            return Span(0.0, frame_count / options.fps if frame_count else math.inf)
        start_s = (container.start_time or 0) / av.time_base
        # Timestamps of formats such as MPEG-TS may restart, which makes the header's duration too short.
        is_reliable = container.duration and not container.format.flags & av.format.Flags.ts_discont.value
        return Span(start_s, start_s + (container.duration or 0) / av.time_base if is_reliable else math.inf)
