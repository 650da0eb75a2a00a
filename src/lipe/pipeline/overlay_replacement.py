"""The check that an overlay replaces only an empty file or an earlier overlay."""

from pathlib import Path

import av
from PIL import ExifTags, Image

from lipe.errors import OutputError
from lipe.filesystem.output_checks import has_content
from lipe.imaging.image_files import IMAGE_SUFFIXES
from lipe.sources.decoder import FILE_OPTIONS, open_container

OVERLAY_COMMENT = "LIPE overlay"
"""The container metadata or EXIF description that identifies an overlay."""


def validate_overlay_replacement(path: Path) -> None:
    """Raise `OutputError` if `path` has content other than a video or an image with `OVERLAY_COMMENT`."""
    is_overlay = _is_overlay_image if path.suffix.lower() in IMAGE_SUFFIXES else _is_overlay_video
    if has_content(path) and not is_overlay(path):
        raise OutputError(f"{path} exists and is not tagged as an overlay: delete it or choose another name")


def _is_overlay_image(path: Path) -> bool:
    try:
        with Image.open(path) as image:
            return image.getexif().get(ExifTags.Base.ImageDescription) == OVERLAY_COMMENT
    except OSError, Image.DecompressionBombError:
        return False


def _is_overlay_video(path: Path) -> bool:
    try:
        with open_container(f"file:{path}", FILE_OPTIONS) as container:
            return OVERLAY_COMMENT in container.metadata.values()
    except av.FFmpegError:
        return False
