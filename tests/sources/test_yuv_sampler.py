import av
import cv2
import numpy as np
import pytest
from video_helpers import create_face_frames, get_mean_difference, to_array

from lipe.imaging.bit_depth import BitDepthEstimator
from lipe.imaging.orientation import EXIF_ORIENTATIONS, FrameGeometry, orient_pixels
from lipe.imaging.sampler import ArraySampler
from lipe.sources.yuv_sampler import YuvSampler

ROTATION_MATRIX = np.array([[0.9, 0.3, -20], [-0.3, 0.9, 60]])


def create_sampler(rgb, pixel_format, geometry=None, **color_options):
    frame = av.VideoFrame.from_ndarray(rgb, "rgb24").reformat(format=pixel_format, **color_options)
    return YuvSampler(frame, geometry or FrameGeometry(rgb.shape[1::-1]), BitDepthEstimator())


@pytest.mark.parametrize("matrix", ["ITU601", "ITU709", "BT2020"])
@pytest.mark.parametrize("levels", ["MPEG", "JPEG"])
@pytest.mark.parametrize("pixel_format", ["yuv444p", "yuv444p10le", "yuv444p16le"])
def test_sampler_colors_follow_matrix_range_and_depth(matrix, levels, pixel_format):
    rgb = np.random.default_rng(0).integers(0, 256, (32, 48, 3), np.uint8)
    assert (
        get_mean_difference(
            to_array(create_sampler(rgb, pixel_format, dst_colorspace=matrix, dst_color_range=levels)), rgb
        )
        < 0.8
    )


@pytest.mark.parametrize(
    "pixel_format", ["yuv420p", "yuvj422p", "yuva420p", "yuv420p12le", "nv12", "bgra", "rgb48be"]
)
@pytest.mark.parametrize("gray", [False, True])
def test_warp_matches_warp_of_rgb_frame(astronaut, pixel_format, gray):
    rgb = np.ascontiguousarray(create_face_frames(astronaut)[0][:239, :319])
    views = [
        source.warp(ROTATION_MATRIX, (192, 128), gray)
        for source in (create_sampler(rgb, pixel_format), ArraySampler(rgb))
    ]
    assert views[0].shape == views[1].shape
    assert get_mean_difference(*views) < 2


@pytest.mark.parametrize("pixel_format", ["gray", "gray10le", "gray16le", "gray16be"])
def test_gray_frame_gives_same_values_in_rgb_and_gray_output(astronaut, pixel_format):
    gray = cv2.cvtColor(astronaut, cv2.COLOR_RGB2GRAY)
    rgb = np.dstack([gray] * 3)
    source = create_sampler(rgb, pixel_format, dst_color_range="JPEG")
    assert get_mean_difference(to_array(source), rgb) < 1
    assert get_mean_difference(source.warp(np.eye(2, 3), source.size, True), gray) < 1


@pytest.mark.parametrize("matrix", ["ITU601", "ITU709"])
@pytest.mark.parametrize("pixel_format", ["yuv420p", "yuv420p10le"])
def test_full_frame_conversion_keeps_colors_and_orientation(astronaut, matrix, pixel_format):
    rgb = cv2.resize(astronaut, (800, 600))
    source = create_sampler(
        rgb,
        pixel_format,
        FrameGeometry((800, 600), metadata_orientation=EXIF_ORIENTATIONS[6]),
        dst_colorspace=matrix,
    )
    assert get_mean_difference(to_array(source), np.rot90(rgb, -1)) < 2


@pytest.mark.parametrize("orientation", EXIF_ORIENTATIONS.values())
def test_warp_applies_metadata_orientation(astronaut, orientation):
    rgb = create_face_frames(astronaut)[0]
    oriented = to_array(
        create_sampler(rgb, "yuv420p", FrameGeometry((320, 240), metadata_orientation=orientation))
    )
    assert (
        get_mean_difference(oriented, orient_pixels(to_array(create_sampler(rgb, "yuv420p")), orientation))
        < 0.1
    )
