"""A decoded video frame as an `ImageSampler`. Only the sampled regions are converted to RGB."""

import re
from functools import lru_cache

import av
import cv2
import numpy as np
from av.video.plane import VideoPlane

from lipe.geometry import Array
from lipe.imaging.bit_depth import BitDepthEstimator, reduce_bit_depth
from lipe.imaging.orientation import FrameGeometry, Size, get_pixel_transform
from lipe.imaging.sampler import warp_affine

PLANAR_FORMAT_PATTERN = re.compile(r"yuv[aj]?4\d\dp(?:(\d+)le)?")
DEEP_GRAY_FORMAT_PATTERN = re.compile(r"gray(1\d)[lb]e")
FULL_RANGE = 2  # FFmpeg's AVCOL_RANGE_JPEG
# The weights of red and blue in luma, by H.273 matrix code. FFmpeg treats an untagged frame as BT.601.
BT601, BT709, BT2020 = (0.299, 0.114), (0.2126, 0.0722), (0.2627, 0.0593)
LUMA_WEIGHTS = {1: BT709, 9: BT2020, 10: BT2020}
CONVERTIBLE_MATRICES = (1, 2, 5, 6, 9)  # FFmpeg's converter rejects some of the others
MIN_FULL_CONVERSION_PIXELS = 640 * 480


class YuvSampler:
    """Samples `frame` as the upright image that `geometry` describes.

    Orientation, pixel aspect and deinterlacing are folded into each warp's matrix. `depth_estimator` converts
    16-bit gray frames, and is shared by all frames of a stream.
    """

    def __init__(
        self, frame: av.VideoFrame, geometry: FrameGeometry, depth_estimator: BitDepthEstimator
    ) -> None:
        self.size, self._frame = geometry.size, frame
        self._planes, self._bit_depth, self._is_full_range = _extract_planes(frame, depth_estimator)
        self._luma_weights = LUMA_WEIGHTS.get(frame.colorspace, BT601)
        # The two fields have different capture times, which would comb a moving eye, so only one is read.
        is_interlaced = frame.interlaced_frame
        self._rows = slice(None, None, 2 if is_interlaced else 1)
        self._plane_transforms = [
            _get_plane_transform(geometry, plane.shape[1::-1], is_interlaced) for plane in self._planes
        ]

    def warp(self, matrix: Array, size: Size, gray: bool = False) -> Array:
        """See `ImageSampler.warp`."""
        black_level, luma_range, to_rgb = _get_levels(
            self._bit_depth, self._is_full_range, self._luma_weights
        )
        matrix = np.vstack([matrix, (0.0, 0.0, 1.0)])

        def warp_plane(pixels: Array, index: int) -> Array:
            return warp_affine(pixels[self._rows], self._plane_transforms[index] @ matrix, size)

        if len(self._planes) == 3 and not gray and self._prefers_full_conversion(size):
            return warp_plane(_convert_to_rgb(self._frame), 0)
        luma = warp_plane(self._planes[0], 0)
        if luma.ndim == 3:
            return cv2.cvtColor(luma, cv2.COLOR_RGB2GRAY) if gray else luma
        if gray or len(self._planes) == 1:
            luma = cv2.addWeighted(
                luma, 255 / luma_range, luma, 0, -black_level * 255 / luma_range, dtype=cv2.CV_8U
            )
            return luma if gray else cv2.cvtColor(luma, cv2.COLOR_GRAY2RGB)
        yuv = cv2.merge([luma, warp_plane(self._planes[1], 1), warp_plane(self._planes[2], 2)])
        rgb = cv2.transform(yuv, to_rgb)
        return rgb if self._bit_depth == 8 else cv2.convertScaleAbs(rgb)

    def _prefers_full_conversion(self, size: Size) -> bool:
        """For a large output, converting the whole frame is many times faster than warping three planes."""
        is_large = size[0] * size[1] >= max(MIN_FULL_CONVERSION_PIXELS, self.size[0] * self.size[1] / 5)
        return is_large and self._frame.colorspace in CONVERTIBLE_MATRICES


def _convert_to_rgb(frame: av.VideoFrame) -> Array:
    return frame.reformat(format="rgb24", threads=1).to_ndarray()


def _extract_planes(
    frame: av.VideoFrame, depth_estimator: BitDepthEstimator
) -> tuple[list[Array], int, bool]:
    """Return the planes (Y, U and V; or gray; or packed RGB), their bit depth, and whether they are full range."""
    name = frame.format.name
    if match := PLANAR_FORMAT_PATTERN.fullmatch(name):
        bit_depth = int(match[1] or 8)
        is_full_range = frame.color_range == FULL_RANGE or name.startswith("yuvj")
        return [_view_plane(plane, bit_depth) for plane in frame.planes[:3]], bit_depth, is_full_range
    if name == "gray":
        return [_view_plane(frame.planes[0], 8)], 8, True
    if match := DEEP_GRAY_FORMAT_PATTERN.fullmatch(name):
        bit_depth, pixels = int(match[1]), frame.to_ndarray()
        gray = (
            depth_estimator.convert_frame(pixels) if bit_depth == 16 else reduce_bit_depth(pixels, bit_depth)
        )
        return [gray], 8, True
    return [_convert_to_rgb(frame)], 8, True


def _view_plane(plane: VideoPlane, bit_depth: int) -> Array:
    dtype = np.dtype("<u2" if bit_depth > 8 else "u1")
    return np.ndarray(
        (plane.height, plane.width), dtype, memoryview(plane), 0, (plane.line_size, dtype.itemsize)
    )


@lru_cache(maxsize=16)
def _get_plane_transform(geometry: FrameGeometry, plane_size: Size, is_interlaced: bool) -> Array:
    """Return the (2, 3) transform from upright pixels to a plane's pixels, or to those of its first field."""
    transform = np.linalg.inv(get_pixel_transform(plane_size, geometry.size, geometry.orientation))[:2]
    return transform * [[1], [0.5]] if is_interlaced else transform


@lru_cache
def _get_levels(
    bit_depth: int, is_full_range: bool, luma_weights: tuple[float, float]
) -> tuple[int, int, Array]:
    """Return the black level and range of luma, and the (3, 4) matrix from YUV to 8-bit RGB."""
    scale, max_value = 1 << (bit_depth - 8), 2**bit_depth - 1
    black_level, luma_range, chroma_range = (
        (0, max_value, max_value) if is_full_range else (16 * scale, 219 * scale, 224 * scale)
    )
    red, blue = luma_weights
    luma = np.array([red, 1 - red - blue, blue])
    to_yuv = np.array([luma, ((0, 0, 1) - luma) / (2 - 2 * blue), ((1, 0, 0) - luma) / (2 - 2 * red)])
    to_rgb = 255 * np.linalg.inv(to_yuv) / (luma_range, chroma_range, chroma_range)
    return (
        black_level,
        luma_range,
        np.column_stack([to_rgb, -to_rgb @ (black_level, 128 * scale, 128 * scale)]),
    )
