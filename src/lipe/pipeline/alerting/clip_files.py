"""Clip files: fragmented MP4, which is playable up to its last fragment after a crash."""

import shutil
from fractions import Fraction
from pathlib import Path
from types import SimpleNamespace

import av

from lipe.errors import OutputError
from lipe.filesystem.append import append_durably
from lipe.filesystem.atomic import atomic_write, sync_directory
from lipe.geometry import Array
from lipe.visualization.video_writer import BT601_LIMITED

CLIP_PATTERN = "????????T??????.???Z-*.mp4"
MIN_FREE_BYTES = 50_000_000
"""No clip is started with less free space, which is reserved for events."""
TIME_BASE_S = Fraction(1, 1000)
CONTAINER_OPTIONS = {
    "movflags": "empty_moov+default_base_moof",
    "frag_duration": "500000",
    "flush_packets": "1",
}
ENCODER_OPTIONS = {"preset": "ultrafast", "tune": "zerolatency", "crf": "26", "g": "50", "threads": "1"}


class ClipFile:
    """Encodes I420 images to H.264, and appends each completed fragment of 0.5 s to `path` durably.

    Raises:
        OutputError: Less than `MIN_FREE_BYTES` is free.
    """

    def __init__(self, path: Path, size: tuple[int, int], frame_rate: int) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        if shutil.disk_usage(path.parent).free < MIN_FREE_BYTES:
            raise OutputError(f"less than {MIN_FREE_BYTES // 10**6} MB is free")
        self.path, self._is_created = path, False
        self._start_s: float | None = None
        self._buffer = bytearray()
        output = SimpleNamespace(write=self._buffer.extend)
        self._container = av.open(output, "w", "mp4", container_options=CONTAINER_OPTIONS)
        self._stream = self._container.add_stream(
            "libx264", frame_rate, ENCODER_OPTIONS, time_base=TIME_BASE_S
        )
        self._stream.cctx.width, self._stream.cctx.height = size
        self._stream.cctx.colorspace, self._stream.cctx.color_range = BT601_LIMITED

    def append_image(self, planes: Array, time_s: float) -> None:
        """Encode one image. `time_s` must increase by at least 1 ms."""
        if self._start_s is None:
            self._start_s = time_s
        frame = av.VideoFrame.from_numpy_buffer(planes, "yuv420p")
        frame.pts = round((time_s - self._start_s) / TIME_BASE_S)
        self._container.mux(self._stream.encode(frame))
        self._write_fragments()

    def close(self) -> None:
        """Write the last fragment."""
        with self._container:
            self._container.mux(self._stream.encode(None))
        self._write_fragments()

    def _write_fragments(self) -> None:
        if self._is_created and self._buffer:
            append_durably(self.path, bytes(self._buffer))
        elif b"moof" in self._buffer:  # A file with only the header would not be playable.
            with atomic_write(self.path) as temporary:
                temporary.write_bytes(self._buffer)
            sync_directory(self.path.parent)
            self._is_created = True
        else:
            return
        self._buffer.clear()


def remove_old_clips(directory: Path, max_bytes: int, newest: Path | None = None) -> None:
    """Remove the oldest clips other than `newest` until the total size is at most `max_bytes`."""
    for temporary in directory.glob(".lipe-*"):  # Left by a process that was killed.
        temporary.unlink()
    sizes = {path: path.stat().st_size for path in sorted(directory.glob(CLIP_PATTERN))}
    total_bytes = sum(sizes.values())
    for path, size in sizes.items():
        if total_bytes > max_bytes and path != newest:
            path.unlink(missing_ok=True)
            total_bytes -= size
