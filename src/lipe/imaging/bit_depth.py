"""Conversion of gray images of more than 8 bits to 8 bits."""

import numpy as np

from lipe.geometry import Array

WHITE_PERCENTILE = 99.5  # excludes hot pixels and glints
MIN_SAMPLED_SIDE = 240
DEPTH_HYSTERESIS_BITS = 2


def reduce_bit_depth(pixels: Array, bit_depth: int) -> Array:
    """Return the top 8 of `bit_depth` bits as uint8. Values outside that range saturate."""
    return (pixels >> (bit_depth - 8)).clip(0, 255).astype(np.uint8)


class BitDepthEstimator:
    """Estimates how many bits of a 16-bit word hold data: infrared cameras often use only 10 or 12.

    Use one instance for all frames of a stream. It holds its estimate until a frame needs more bits, or
    over `DEPTH_HYSTERESIS_BITS` fewer, so that brightness does not flicker.
    """

    def __init__(self) -> None:
        self._bit_depth = 8

    def convert_frame(self, pixels: Array) -> Array:
        """Update the estimate from integer `pixels` (height, width), and return them as uint8."""
        stride = max(min(pixels.shape) // MIN_SAMPLED_SIDE, 1)
        white_level = np.percentile(pixels[::stride, ::stride], WHITE_PERCENTILE, method="lower")
        bit_depth = max(max(int(white_level), 0).bit_length(), 8)
        if not 0 <= self._bit_depth - bit_depth <= DEPTH_HYSTERESIS_BITS:
            self._bit_depth = bit_depth
        return reduce_bit_depth(pixels, self._bit_depth)
