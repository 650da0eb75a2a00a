"""Writing overlay images to a video file or an image file."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from fractions import Fraction
from pathlib import Path

import av
import cv2
from PIL import ExifTags, Image

from lipe.errors import OutputError, WarningHandler
from lipe.filesystem.atomic import annotate_os_errors, atomic_write, commit_file, create_partial_file
from lipe.geometry import Array

ImageSink = Callable[[Array, float], None]
"""Receives an RGB image and its time in seconds after the first image."""

# A fragmented MP4 stays playable if the process is killed. FFmpeg converts it to a regular MP4 on close.
CONTAINER_OPTIONS = {
    ".mp4": {"movflags": "hybrid_fragmented"},
    ".mov": {"movflags": "hybrid_fragmented"},
    ".mkv": {},
}
ENCODER_OPTIONS = {"preset": "ultrafast", "crf": "23", "g": "60"}
BT601_LIMITED = (6, 1)  # OpenCV's conversion, as an H.273 matrix code and an FFmpeg color range
TIME_BASE_S = Fraction(1, 1000)


@contextmanager
def open_video_writer(path: Path, on_warning: WarningHandler, comment: str = "") -> Iterator[ImageSink]:
    """Yield a function that appends an image to the H.264 video `path`, at the image's own time.

    `comment` is stored in the container's metadata.
    If the block fails, the frames so far stay in a partial file, which `on_warning` is told of.

    Raises:
        OutputError: The suffix of `path` is not in `CONTAINER_OPTIONS`.
    """
    last_pts = -1

    def write_frame(image: Array, time_s: float) -> None:
        nonlocal last_pts
        if last_pts < 0:
            stream.cctx.height, stream.cctx.width = image.shape[:2]
        planes: Array = cv2.cvtColor(image, cv2.COLOR_RGB2YUV_I420)
        frame = av.VideoFrame.from_numpy_buffer(planes, "yuv420p")
        frame.pts = last_pts = max(round(time_s / TIME_BASE_S), last_pts + 1)
        with annotate_os_errors(path):
            container.mux(stream.encode(frame))

    def finalize_file() -> None:
        with annotate_os_errors(path), container:
            if last_pts >= 0:
                container.mux(stream.encode(None))

    if path.suffix.lower() not in CONTAINER_OPTIONS:
        raise OutputError(
            f"{path}: an overlay video's name must end in one of {', '.join(CONTAINER_OPTIONS)}"
        )
    with create_partial_file(path, path.suffix, on_warning) as partial:
        container = av.open(f"file:{partial}", "w", container_options=CONTAINER_OPTIONS[path.suffix.lower()])
        if comment:
            container.metadata["comment"] = comment
        stream = container.add_stream("libx264", 30, ENCODER_OPTIONS, time_base=TIME_BASE_S)
        stream.cctx.colorspace, stream.cctx.color_range = BT601_LIMITED
        try:
            yield write_frame
        except BaseException:
            with suppress(OSError):
                finalize_file()
            raise
        finalize_file()
        commit_file(partial, path)


def create_image_writer(path: Path, description: str) -> ImageSink:
    """Return a function that atomically writes an image to `path`, in the format of its suffix.

    `description` is stored as its EXIF description, if the format has EXIF.
    """
    exif = Image.Exif()
    exif[ExifTags.Base.ImageDescription] = description

    def write_frame(image: Array, time_s: float) -> None:
        with atomic_write(path) as temporary:
            Image.fromarray(image).save(temporary, exif=exif)

    return write_frame
