"""A video stream on standard input: from a camera program, or a piped or redirected file."""

import os
import re
import stat
import sys
import time
from collections.abc import Generator
from concurrent.futures import Future
from contextlib import closing
from functools import partial
from pathlib import Path
from threading import Thread

from lipe.errors import InputError, WarningHandler
from lipe.imaging.frame import Frame
from lipe.sources.base import Source, SourceOptions
from lipe.sources.decoder import FILE_OPTIONS, Decoder, open_file_decoder
from lipe.sources.live import POLL_INTERVAL_S, LiveSource, decode_live_images
from lipe.sources.timestamps import get_gap_threshold
from lipe.sources.video_file import RecordedVideo

NAME = "standard input"
OPEN_TIMEOUT_S = 60.0
PIPE_STALL_TIMEOUT_S = 5.0
PROBE_DURATION_S = 1.0
PROBE_SIZE = 32 << 20  # more than a camera's encoder produces in `PROBE_DURATION_S`
READ_SIZE = 1 << 16
SIGNATURE_SIZE = 5
JPEG_SIGNATURE = b"\xff\xd8\xff"
NAL_SIGNATURE = re.compile(rb"\x00{2,3}\x01[\x01-\x65\x67-\x7f]")
"""A start code and an H.264 or H.265 NAL header. 0x66 would be an MP4's "ftyp" box."""
ELEMENTARY_OPTIONS = FILE_OPTIONS | {"probesize": "32"}
"""Ends FFmpeg's stream analysis after one packet. By default it reads 125 frames of an elementary stream."""


def open_standard_input(options: SourceOptions, on_warning: WarningHandler) -> Source:
    """Open the video on standard input.

    A stream with timestamps or `options.fps` is read frame by frame. One with neither is a live source.

    Raises:
        InputError: Standard input is closed or a terminal, or delivers no supported video in `OPEN_TIMEOUT_S`.
        OptionError: It is a file without timestamps, and `options.fps` is not set.
    """
    if sys.stdin is None or sys.stdin.isatty():
        raise InputError(f"{NAME} is closed or a terminal: pipe a video stream into it")
    descriptor = sys.stdin.fileno()
    if stat.S_ISREG(os.fstat(descriptor).st_mode):
        file = os.fdopen(descriptor, "rb", buffering=0, closefd=False)
        video = RecordedVideo(open_file_decoder(file, NAME, options), options, on_warning)
        video.files = [Path(f"/dev/fd/{descriptor}")]
        return video
    reader = PipeReader(descriptor)
    decoder = _open_pipe_decoder(reader, options)
    if decoder.is_elementary and options.fps is None and reader.probe_is_live():
        return LiveSource(NAME, partial(decode_live_images, decoder), options, on_warning, reconnects=False)
    return PipedVideo(decoder, options, on_warning)


def _open_pipe_decoder(reader: PipeReader, options: SourceOptions) -> Decoder:
    """Open on another thread: PyAV discards a `KeyboardInterrupt` that is raised inside `reader.read`."""
    result: Future[Decoder] = Future()

    def open_decoder() -> None:
        try:
            signature = reader.peek_bytes(SIGNATURE_SIZE)
            # FFmpeg reads up to 1 MB before it detects MJPEG.
            format_name = "mjpeg" if signature.startswith(JPEG_SIGNATURE) else None
            is_elementary = format_name or NAL_SIGNATURE.match(signature)
            ffmpeg_options = ELEMENTARY_OPTIONS if is_elementary else FILE_OPTIONS
            result.set_result(open_file_decoder(reader, NAME, options, ffmpeg_options, format_name))
        except Exception as error:
            result.set_exception(error)

    Thread(target=open_decoder, name="lipe-opener", daemon=True).start()
    try:
        return result.result(OPEN_TIMEOUT_S)
    except TimeoutError:
        raise InputError(f"{NAME} delivered no video within {OPEN_TIMEOUT_S:g} s") from None


class PipeReader:
    """Reads a pipe without waiting for full blocks, which would delay live frames."""

    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor
        self._probed = bytearray()

    def read(self, size: int, /) -> bytes:
        """Return up to `size` bytes, or none at the end of the stream."""
        data = bytes(self._probed[:size])
        del self._probed[:size]
        return data or os.read(self._descriptor, size)

    def peek_bytes(self, size: int) -> bytes:
        """Return the next `size` bytes without consuming them, or fewer at the end of the stream."""
        while len(self._probed) < size and (data := os.read(self._descriptor, size)):
            self._probed += data
        return bytes(self._probed[:size])

    def probe_is_live(self) -> bool:
        """Buffer the stream for `PROBE_DURATION_S`. A file delivers its end or `PROBE_SIZE` bytes sooner."""
        deadline_s = time.monotonic() + PROBE_DURATION_S
        while len(self._probed) < PROBE_SIZE and (data := os.read(self._descriptor, READ_SIZE)):
            self._probed += data
            if time.monotonic() > deadline_s:
                return True
        return False


class PipedVideo(RecordedVideo):
    """Every frame of a pipe, on the stream's clock. The writer may be a camera, so time advances in a stall."""

    is_pipe = True

    def read_frames(self) -> Generator[Frame]:
        index, offset_s, is_stalled = 0, 0.0, False
        stream_time_s = time_s = last_image_s = request_s = 0.0
        with closing(self._poll_frames(POLL_INTERVAL_S)) as frames:
            for frame in frames:
                if frame is not None:
                    # Time must pass the frames of a stall. A jump of the stream's own clock absorbs that offset.
                    if is_stalled or frame.time_s - stream_time_s > get_gap_threshold(self.frame_interval_s):
                        offset_s = max(time_s + self.frame_interval_s - frame.time_s, 0) if index else 0.0
                    stream_time_s = frame.time_s
                    time_s = last_image_s = stream_time_s + offset_s
                elif index and (silence_s := time.monotonic() - request_s) >= PIPE_STALL_TIMEOUT_S:
                    time_s = last_image_s + silence_s
                else:
                    continue
                if is_stalled != (frame is None):
                    is_stalled = not is_stalled
                    self._on_warning(f"{time_s:.1f} s: {NAME} {'is silent' if is_stalled else 'is back'}")
                yield (
                    Frame(index, time_s, None)
                    if frame is None
                    else frame._replace(frame_index=index, time_s=time_s)
                )
                index += 1
                if frame is not None:
                    request_s = time.monotonic()

    def _describe_empty_video(self) -> str:
        if self.decoder.demuxer.format_name == "mov":
            return f"{NAME} has no frame that decodes: an MP4 with its index at the end cannot be read from a pipe"
        return super()._describe_empty_video()
