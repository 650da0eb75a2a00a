"""One frame of a source."""

from typing import NamedTuple

from lipe.imaging.orientation import FrameGeometry
from lipe.imaging.sampler import ImageSampler


class Frame(NamedTuple):
    """An image with its index, time and geometry."""

    frame_index: int
    """Zero-based index in the source."""
    time_s: float
    """Strictly increasing. NaN for an image that is not part of a sequence."""
    image: ImageSampler | None
    """None for a corrupt frame, and for the frames that advance time while a stream is stalled."""
    geometry: FrameGeometry | None = None
    file_name: str = ""
    """File name of an image, unescaped. Empty for video."""
