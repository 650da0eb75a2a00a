import numpy as np
import pytest

from lipe.imaging.bit_depth import BitDepthEstimator, reduce_bit_depth


@pytest.mark.parametrize(
    ("levels", "expected"),
    [
        pytest.param([520, 500, 520, 200], [130, 125, 130, 50], id="no flicker at a power of two"),
        pytest.param([0, 800], [0, 200], id="black first frame"),
        pytest.param([800, 65535, 800], [200, 255, 200], id="one saturated frame"),
    ],
)
def test_estimator_holds_depth_across_frames(levels, expected):
    estimator = BitDepthEstimator()
    assert [estimator.convert_frame(np.full((4, 4), level, np.uint16))[0, 0] for level in levels] == expected


def test_estimator_ignores_hot_row():
    pixels = np.full((480, 640), 800, np.uint16)
    pixels[0] = 65535
    assert BitDepthEstimator().convert_frame(pixels)[:2, 0].tolist() == [255, 200]


def test_reduce_bit_depth_saturates_out_of_range_values():
    assert reduce_bit_depth(np.array([-4, 512, 4096]), 10).tolist() == [0, 128, 255]
