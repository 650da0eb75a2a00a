"""Selection of the video stream that shows a face, for files with several, such as a dashcam's road and cabin."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

from lipe.errors import WarningHandler
from lipe.gaze.tracker import Tracker
from lipe.sources.base import Source, SourceOptions
from lipe.sources.frame_sampling import sample_images

SAMPLE_COUNT = 8
MIN_FACE_COUNT_RATIO = 0.75
"""An earlier stream is preferred if it has this fraction of the best stream's face count."""


def open_face_stream(
    open_source: Callable[[SourceOptions], Source], options: SourceOptions, on_warning: WarningHandler
) -> Source:
    """Return `open_source(options)`, with `options.stream` chosen by face detection if it is None.

    `on_warning` is told which of several streams is used.
    """
    source = open_source(options)
    if options.stream is not None or source.stream_count == 1:
        return source
    prefix = f"{source.name} has {source.stream_count} video streams"
    if not source.files or not all(path.is_file() for path in source.files):
        on_warning(f"{prefix}, and can be read only once: using stream 0")
        return source
    source.close()
    counts = _count_faces(source.files, options, source.stream_count)
    index = next(index for index, count in enumerate(counts) if count >= MIN_FACE_COUNT_RATIO * max(counts))
    reason = "which shows a face" if counts[index] else "since none shows a face in the sampled frames"
    on_warning(f"{prefix}: using stream {index}, {reason}")
    return open_source(replace(options, stream=index))


def _count_faces(paths: Sequence[Path], options: SourceOptions, stream_count: int) -> list[int]:
    with Tracker() as tracker:
        return [
            sum(
                tracker.estimate(image) is not None
                for image in sample_images(paths, replace(options, stream=index), SAMPLE_COUNT)
            )
            for index in range(stream_count)
        ]
