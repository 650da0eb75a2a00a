"""Opening and decoding a video stream with FFmpeg."""

import logging
from collections.abc import Iterator
from functools import lru_cache
from typing import Protocol

import av
import numpy as np

from lipe.errors import InputError, LipeError
from lipe.filesystem.urls import redact_urls_in_text
from lipe.imaging.bit_depth import BitDepthEstimator
from lipe.imaging.image_files import HEIF_BRANDS, HEIF_PROBLEM, MAX_PIXELS, validate_image_size
from lipe.imaging.orientation import IDENTITY, FrameGeometry, Orientation
from lipe.sources.base import OptionError, SourceOptions
from lipe.sources.corruption import DataLoss
from lipe.sources.demuxer import Demuxer
from lipe.sources.formats import ELEMENTARY_FORMATS, VIDEO_FORMATS
from lipe.sources.yuv_sampler import YuvSampler

logger = logging.getLogger(__name__)

FILE_OPTIONS = {"format_whitelist": ",".join(VIDEO_FORMATS), "protocol_whitelist": "file"}
SIZE_LIMIT_OPTIONS = {"max_pixels": str(MAX_PIXELS)}
MIN_PIXEL_ASPECT, MAX_PIXEL_ASPECT = 0.25, 4
DEFAULT_FPS = 30

_get_shared_geometry = lru_cache(maxsize=16)(FrameGeometry)


class ByteReader(Protocol):
    def read(self, size: int, /) -> bytes: ...


class Decoder:
    """Decodes one video stream of `container`, which it closes in `close` or if it raises.

    Args:
        container: From `open_container`.
        name: Name for messages, without credentials.
        options: Supplies `stream`, `threads` and `correction`.

    Raises:
        InputError: The container has no supported video.
        OptionError: `options.stream` is out of range.
    """

    def __init__(self, container: av.container.InputContainer, name: str, options: SourceOptions) -> None:
        self.container, self.name = container, name
        cover_art = av.stream.Disposition.attached_pic
        streams = [stream for stream in container.streams.video if not stream.disposition & cover_art]
        self.stream_count = len(streams)
        try:
            self.stream = self._select_stream(streams, options.stream or 0)
        except LipeError:
            container.close()
            raise
        self.demuxer = Demuxer(container, self.stream)
        self.is_elementary = container.format.name in ELEMENTARY_FORMATS
        self.frame_interval_s = 1 / float(self.stream.average_rate or self.stream.guessed_rate or DEFAULT_FPS)
        codec = self.stream.cctx
        codec.options = dict(SIZE_LIMIT_OPTIONS)
        codec.thread_count, codec.thread_type = max(options.thread_count, 1), "AUTO"
        aspect = float(self.stream.sample_aspect_ratio or 1)
        self._pixel_aspect = aspect if MIN_PIXEL_ASPECT <= aspect <= MAX_PIXEL_ASPECT else 1.0
        self._correction, self._metadata_orientation = options.correction, IDENTITY
        self._depth_estimator = BitDepthEstimator()
        self._avi_delay_ticks: int | None = None

    def decode_frames(self) -> Iterator[av.VideoFrame | None]:
        """Yield the frames in presentation order, and None wherever data was lost."""
        for packet in self.demuxer.read_packets():
            if isinstance(packet, DataLoss):
                logger.debug("%s: data loss: %s", self.name, redact_urls_in_text(packet.reason))
                yield None
            else:
                yield from self._decode_packet(packet)
        yield from self._decode_packet(None)

    def get_timestamp(self, frame: av.VideoFrame) -> float | None:
        """Return the container's timestamp of `frame` in seconds, or None if it has none."""
        ticks, time_base = frame.best_effort_timestamp, self.stream.time_base
        if self.demuxer.format_name == "avi":  # AVI stores only decode order, and B-frames delay the output.
            if self._avi_delay_ticks is None:
                self._avi_delay_ticks = (frame.dts or 0) - (self.stream.start_time or 0)
            ticks = None if frame.dts is None else frame.dts - self._avi_delay_ticks
        return None if ticks is None or not time_base else ticks * time_base.numerator / time_base.denominator

    def create_sampler(self, frame: av.VideoFrame) -> tuple[YuvSampler, FrameGeometry]:
        """Return the upright image of `frame` and its geometry."""
        matrix = frame.side_data.get("DISPLAYMATRIX")
        if matrix is not None:  # A matrix in the bitstream is sent once and applies to all later frames.
            self._metadata_orientation = _parse_display_matrix(bytes(matrix))
        geometry = _get_shared_geometry(
            (frame.width, frame.height), self._metadata_orientation, self._correction, self._pixel_aspect
        )
        return YuvSampler(frame, geometry, self._depth_estimator), geometry

    def close(self) -> None:
        """Close the container."""
        self.container.close()

    def _select_stream(self, streams: list[av.VideoStream], index: int) -> av.VideoStream:
        brand = self.container.metadata.get("major_brand")
        if brand in HEIF_BRANDS:  # FFmpeg exposes each tile of the image as a stream.
            raise InputError(f"{self.name} {HEIF_PROBLEM}")
        if brand == "avif":
            raise InputError(f"{self.name} is an AVIF image, which is read only from a file named *.avif")
        if not streams:
            raise InputError(f"{self.name} has no video stream")
        if index >= len(streams):
            raise OptionError(
                f"{self.name} has no video stream {index}: the last is {len(streams) - 1}", "stream"
            )
        stream = streams[index]
        if stream.cctx is None:
            raise InputError(f"{self.name} uses a codec that FFmpeg cannot decode")
        validate_image_size(self.name, stream.cctx.width, stream.cctx.height)
        return stream

    def _decode_packet(self, packet: av.Packet | None) -> list[av.VideoFrame] | list[None]:
        try:
            return self.stream.cctx.decode(packet)
        except av.FFmpegError as error:
            logger.debug("%s: decoding error: %s", self.name, redact_urls_in_text(str(error)))
            return [None]


def open_container(
    source: str | ByteReader,
    ffmpeg_options: dict[str, str],
    timeout_s: float | None = None,
    format_name: str | None = None,
) -> av.container.InputContainer:
    """Open a URL or a file object with the size limit applied. Raise `av.FFmpegError` on failure."""
    return av.open(
        source, "r", format=format_name, options=ffmpeg_options | SIZE_LIMIT_OPTIONS, timeout=timeout_s
    )


def open_file_decoder(
    source: str | ByteReader,
    name: str,
    options: SourceOptions,
    ffmpeg_options: dict[str, str] = FILE_OPTIONS,
    format_name: str | None = None,
) -> Decoder:
    """Open a `file:` URL or a file object in one of `VIDEO_FORMATS`. Raise `InputError` on failure."""
    try:
        return Decoder(open_container(source, ffmpeg_options, format_name=format_name), name, options)
    except av.FFmpegError as error:
        logger.debug("cannot open %s: %s", name, redact_urls_in_text(str(error)))
        is_denied = isinstance(error, PermissionError)
        cause = error.strerror if is_denied else "not a video in a supported format, or truncated or corrupt"
        raise InputError(f"{name}: {cause}") from None


@lru_cache(maxsize=16)
def _parse_display_matrix(display_matrix: bytes) -> Orientation:
    """Return the orientation nearest to an FFmpeg display matrix, which multiplies row vectors."""
    a, c, _, b, d = np.frombuffer(display_matrix, np.int32)[:5].tolist()
    if abs(a) >= abs(b):
        return (-1 if a < 0 else 1, 0, 0, -1 if d < 0 else 1)
    return (0, -1 if b < 0 else 1, -1 if c < 0 else 1, 0)
