"""Selection of the source type from a name."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from lipe.errors import InputError, WarningHandler
from lipe.filesystem.paths import PathName
from lipe.filesystem.urls import redact_url
from lipe.imaging.image_files import has_image_suffix
from lipe.sources.base import OptionError, Source, SourceOptions
from lipe.sources.image_directory import ImageFiles
from lipe.sources.rtsp import open_rtsp_stream
from lipe.sources.segments import SegmentedVideo
from lipe.sources.standard_input import open_standard_input
from lipe.sources.video_file import VideoFile
from lipe.sources.webcam import open_webcam

STANDARD_INPUT = "-"


def open_source(source: PathName, options: SourceOptions, on_warning: WarningHandler) -> Source:
    """Open a video file, an image, a directory of images, a camera index or device, an RTSP URL, or `-`.

    Raises:
        InputError: The source is missing, unsupported or corrupt.
        OptionError: An option does not suit the source.
        DependencyError: A camera or server is unavailable.
    """
    name, path = os.fspath(source), Path(source)
    is_url = _is_url(name)
    is_device = path.is_char_device() and name.startswith(("/dev/video", "/dev/v4l/"))
    is_webcam = is_device or (name.isdecimal() and not path.exists())
    is_images = path.is_dir() or has_image_suffix(path)
    _validate_options(options, name if is_url else "", is_webcam, is_images and not is_url)
    if is_url:
        return open_rtsp_stream(name, options, on_warning)
    if is_webcam:
        return open_webcam(name, options, on_warning)
    if source == STANDARD_INPUT:
        return open_standard_input(options, on_warning)
    _validate_exists(name)
    return (ImageFiles if is_images else VideoFile)(path, options, on_warning)


def open_recording(sources: Sequence[PathName], options: SourceOptions, on_warning: WarningHandler) -> Source:
    """Open one source of any type, or several video files as consecutive segments. Raises as `open_source`."""
    if len(sources) == 1:
        return open_source(sources[0], options, on_warning)
    _validate_options(options)
    paths: dict[Path, Path] = {}
    for source in sources:
        name, path = os.fspath(source), Path(source)
        if not _is_url(name) and name != STANDARD_INPUT:
            _validate_exists(name)
        if not path.is_file() or has_image_suffix(path):
            shown_name = redact_url(name) if _is_url(name) else name
            raise InputError(
                f"{shown_name} is not a video file, and only video files can be joined as segments"
            )
        if paths.setdefault(path.resolve(), path) is not path:
            raise InputError(f"{name} is given twice")
    return SegmentedVideo(list(paths.values()), options, on_warning)


def _is_url(name: str) -> bool:
    return bool(re.match(r"[A-Za-z]{2,}:/", name)) and not os.path.lexists(name)


def _validate_exists(name: str) -> None:
    if not name:
        raise InputError("the source name is empty")
    if not Path(name).exists():  # It may be a URL without a scheme, so hide a password.
        raise InputError(f"{re.sub(':[^/]*@', ':***@', name)}: no such file or directory")


def _validate_options(
    options: SourceOptions, url: str = "", is_webcam: bool = False, is_images: bool = False
) -> None:
    """Reject an option that the source type would ignore."""
    if options.fps is not None and url:
        raise OptionError("an RTSP stream is timed by arrival, so its frame rate cannot be set", "fps")
    if options.ca_file is not None and not url.lower().startswith("rtsps:"):
        raise OptionError("a CA file applies only to an rtsps:// URL", "ca-file")
    if options.capture_size is not None and not is_webcam:
        raise OptionError("a capture size applies only to a webcam", "capture-size")
    if options.capture_format is not None and not is_webcam:
        raise OptionError("a capture format applies only to a webcam", "capture-format")
    if options.stream is not None and (is_webcam or is_images):
        raise OptionError("a stream index does not apply to a webcam or to images", "stream")
