"""Image files as a source."""

import math
from collections import Counter
from collections.abc import Generator
from pathlib import Path

from lipe.errors import InputError, LipeError, WarningHandler
from lipe.imaging.bit_depth import BitDepthEstimator
from lipe.imaging.frame import Frame
from lipe.imaging.image_files import has_image_suffix, list_visible_entries, read_image_with_orientation
from lipe.imaging.orientation import (
    EXIF_ORIENTATIONS,
    IDENTITY,
    FrameGeometry,
    get_oriented_size,
    orient_pixels,
)
from lipe.imaging.sampler import ArraySampler
from lipe.sources.base import Source, SourceOptions

MAX_LISTED_NAMES = 5


class ImageFiles(Source):
    """One image, or the images in a directory: independent, or a sequence if `options.fps` is set.

    An unreadable image gives a warning and a frame without an image, unless all are unreadable.

    Raises:
        InputError: `path` is a directory without images.
    """

    has_file_names = True

    def __init__(self, path: Path, options: SourceOptions, on_warning: WarningHandler) -> None:
        super().__init__(str(path), options, on_warning)
        self.files = self._list_directory(path) if path.is_dir() else [path]
        self.expected_frame_count, self.has_timestamps = len(self.files), options.fps is not None

    def read_frames(self) -> Generator[Frame]:
        correction, fps = self.options.correction, self.options.fps
        sequence_estimator = BitDepthEstimator()
        for index, path in enumerate(self.files):
            time_s = index / fps if fps else math.nan
            depth_estimator = sequence_estimator if fps else BitDepthEstimator()
            try:
                pixels, exif_value = read_image_with_orientation(path, depth_estimator)
                sampler = ArraySampler(orient_pixels(pixels, correction))
            except (LipeError, OSError) as error:
                self.corruption_count += 1
                if self.corruption_count == len(self.files):
                    raise
                self._on_warning(str(error))
                yield Frame(index, time_s, None, None, path.name)
                continue
            orientation = EXIF_ORIENTATIONS.get(exif_value, IDENTITY)
            stored_size = get_oriented_size((pixels.shape[1], pixels.shape[0]), orientation)
            yield Frame(
                index, time_s, sampler, FrameGeometry(stored_size, orientation, correction), path.name
            )

    def _list_directory(self, directory: Path) -> list[Path]:
        entries = list_visible_entries(directory)
        images = [path for path in entries if has_image_suffix(path)]
        skipped = [path for path in entries if not has_image_suffix(path)]
        if not images:
            content = f", only {_summarize_entries(skipped)}" if skipped else ""
            raise InputError(f"{directory} has no images{content}; lipe batch reads a directory of videos")
        if skipped:
            self._on_warning(f"{directory}: skipped as not supported images: {_summarize_entries(skipped)}")
        return images


def _summarize_entries(paths: list[Path]) -> str:
    """List the names, or the first few and the count of each type."""
    names = ", ".join(path.name + ("/" if path.is_dir() else "") for path in paths[:MAX_LISTED_NAMES])
    if len(paths) <= MAX_LISTED_NAMES:
        return names
    counts = Counter("directories" if path.is_dir() else path.suffix.lower() or "other" for path in paths)
    return f"{names}, ... ({', '.join(f'{count} {kind}' for kind, count in counts.most_common())})"
