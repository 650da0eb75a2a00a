"""Recorded video as a source: every frame, on the container's clock."""

import logging
import math
from collections import Counter, deque
from collections.abc import Generator, Iterator
from contextlib import closing
from functools import partial
from itertools import chain, pairwise
from pathlib import Path

import av

from lipe.errors import InputError, WarningHandler
from lipe.imaging.frame import Frame
from lipe.imaging.image_files import PIXEL_LIMIT_TEXT
from lipe.sources.base import OptionError, Source, SourceOptions
from lipe.sources.decoder import Decoder, open_file_decoder
from lipe.sources.read_ahead import ReadAhead
from lipe.sources.timestamps import TimestampNormalizer

logger = logging.getLogger(__name__)

MAX_WARNINGS_PER_CATEGORY = 10
RECOVERY_FRAME_COUNT = 10  # exceeds any decoder delay; corruption closer to the end counts as truncation


class RecordedVideo(Source):
    """Reads `decoder` to its end. Corruption is a warning, except at the end, where it is an `InputError`.

    Raises:
        OptionError: The stream has no timestamps and `options.fps` is not set.
    """

    def __init__(self, decoder: Decoder, options: SourceOptions, on_warning: WarningHandler) -> None:
        super().__init__(decoder.name, options, on_warning)
        if decoder.is_elementary and options.fps is None:
            decoder.close()
            raise OptionError(
                f"{self.name} is an elementary stream without timestamps: set its frame rate", "fps"
            )
        self.decoder, self.stream_count = decoder, decoder.stream_count
        duration_s = (decoder.container.duration or 0) / av.time_base
        self.expected_frame_count = (
            decoder.stream.frames or round(duration_s / decoder.frame_interval_s) or None
        )
        self.frame_interval_s = 1 / options.fps if options.fps else decoder.frame_interval_s
        self._warning_counts: Counter[str] = Counter()
        self._pending_warnings: deque[str] = deque()
        self._corrupt_index: int | None = None
        self._read_ahead: ReadAhead[Frame | str] | None = None

    def read_frames(self) -> Generator[Frame]:
        with closing(self._poll_frames(timeout_s=None)) as frames:
            yield from filter(None, frames)

    def close(self) -> None:
        # A thread that is still alive is blocked on a pipe inside FFmpeg, and closing would crash it.
        if self._read_ahead is None or not self._read_ahead.thread.is_alive():
            self.decoder.close()

    def _poll_frames(self, timeout_s: float | None) -> Generator[Frame | None]:
        """Yield the frames, or None after each `timeout_s` without one. Deliver warnings on this thread."""
        items: Generator[Frame | str | None] = self._read_frames_and_warnings()
        if self.options.thread_count or timeout_s:
            self._read_ahead = ReadAhead(self._read_frames_and_warnings())
            items = self._read_ahead.read_items(timeout_s)
        with closing(items):
            for item in items:
                if isinstance(item, str):
                    self._on_warning(item)
                else:
                    yield item

    def _read_frames_and_warnings(self) -> Generator[Frame | str]:
        decoder, fps = self.decoder, self.options.fps
        clock = TimestampNormalizer(
            decoder.frame_interval_s, partial(self._queue_warning, "timestamp faults")
        )
        index, time_s, last_timestamp_s = -1, 0.0, math.inf
        for index, (frame, next_frame) in enumerate(pairwise(chain(self._decode_frames(), [None]))):
            assert frame is not None
            timestamp_s = decoder.get_timestamp(frame)
            last_timestamp_s = last_timestamp_s if timestamp_s is None else timestamp_s
            next_timestamp_s = decoder.get_timestamp(next_frame) if next_frame else None
            time_s = index / fps if fps else clock.normalize_timestamp(index, timestamp_s, next_timestamp_s)
            while self._pending_warnings:
                yield self._pending_warnings.popleft()
            if frame.is_corrupt:
                yield Frame(index, time_s, None)
            else:
                yield Frame(index, time_s, *decoder.create_sampler(frame))
        if index < 0:
            raise InputError(self._describe_empty_video())
        if self._corrupt_index is not None:
            reason: str | None = f"data is lost near frame {self._corrupt_index}"
        else:
            reason = decoder.demuxer.find_truncation(last_timestamp_s, decoder.frame_interval_s)
        if reason:
            raise InputError(
                f"{self.name} is truncated or corrupt at its end, after frame {index} ({time_s:.1f} s): {reason}"
            )

    def _describe_empty_video(self) -> str:
        return f"{self.name} has no frame that decodes: it is corrupt, or over {PIXEL_LIMIT_TEXT}"

    def _decode_frames(self) -> Iterator[av.VideoFrame]:
        """Yield the decoded frames. Count a corrupt section once `RECOVERY_FRAME_COUNT` valid frames follow."""
        index = 0
        for frame in self.decoder.decode_frames():
            if frame is None or frame.is_corrupt:
                self._corrupt_index = index
            elif self._corrupt_index is not None and index - self._corrupt_index >= RECOVERY_FRAME_COUNT:
                self.corruption_count += 1
                self._queue_warning(
                    "corrupt sections", f"frames are corrupt or lost near frame {self._corrupt_index}"
                )
                self._corrupt_index = None
            if frame is not None:
                index += 1
                yield frame

    def _queue_warning(self, category: str, message: str) -> None:
        self._warning_counts[category] += 1
        if self._warning_counts[category] <= MAX_WARNINGS_PER_CATEGORY:
            self._pending_warnings.append(f"{self.name}: {message}")
            return
        logger.debug("%s: %s", self.name, message)
        if self._warning_counts[category] == MAX_WARNINGS_PER_CATEGORY + 1:
            self._pending_warnings.append(f"{self.name}: further {category} are not listed")


class VideoFile(RecordedVideo):
    """The video in the file `path`. Raises `InputError` if it cannot be opened."""

    def __init__(self, path: Path, options: SourceOptions, on_warning: WarningHandler) -> None:
        if path.is_file() and not path.stat().st_size:
            raise InputError(f"{path} is empty")
        super().__init__(open_file_decoder(f"file:{path}", str(path), options), options, on_warning)
        self.files = [path]
