"""A few images from across a recording, read by seeking."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import closing
from itertools import islice
from pathlib import Path

import av

from lipe.errors import LipeError
from lipe.imaging.sampler import ImageSampler
from lipe.sources.base import SourceOptions
from lipe.sources.decoder import open_file_decoder

logger = logging.getLogger(__name__)

MAX_DECODED_FRAMES = 60  # after a seek; it bounds the time that sparse keyframes cost


def sample_images(paths: Sequence[Path], options: SourceOptions, count: int) -> Iterator[ImageSampler]:
    """Yield up to `count` evenly spaced images of the video files `paths`. Unreadable positions are skipped."""
    for index in range(count):
        file_index, fraction = divmod((index + 0.5) / count * len(paths), 1)
        path = paths[int(file_index)]
        try:
            yield from _read_image_at(path, options, fraction)
        except (LipeError, av.FFmpegError) as error:
            logger.debug("no sample at %.2f of %s: %s", fraction, path, error)


def _read_image_at(path: Path, options: SourceOptions, fraction: float) -> Iterator[ImageSampler]:
    with closing(open_file_decoder(f"file:{path}", str(path), options)) as decoder:
        container, stream = decoder.container, decoder.stream
        target_s = ((container.start_time or 0) + fraction * (container.duration or 0)) / av.time_base
        container.seek(round(target_s / stream.time_base), stream=stream)
        frame = None
        for frame in islice(container.decode(stream), MAX_DECODED_FRAMES):
            if (frame.time or 0) >= target_s:
                break
        if frame is not None:
            yield decoder.create_sampler(frame)[0]
