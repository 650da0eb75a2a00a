import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lipe.face.rotated_rect import RotatedRect, transform_points
from lipe.imaging.sampler import ArraySampler, FlippedSampler

rects = st.builds(
    RotatedRect,
    st.floats(-80, 200),
    st.floats(-80, 200),
    st.floats(5, 150),
    st.floats(5, 150),
    st.floats(-3, 3),
)
PIXELS = np.random.default_rng(0).integers(256, size=(120, 160, 4), dtype=np.uint8)
VIEWS = [PIXELS[..., :3], PIXELS[..., :3].copy()[..., ::-1], PIXELS[::-1, ::2, 2::-1], PIXELS[..., 0].T]


@given(rects, st.sampled_from(VIEWS), st.booleans())
def test_strided_array_warps_like_contiguous_copy(rect, view, gray):
    strided, copied = (
        ArraySampler(pixels).warp(rect.get_crop_transform(16), (16, 16), gray)
        for pixels in (view, view.copy())
    )
    assert strided.shape == ((16, 16) if gray else (16, 16, 3))
    assert np.abs(strided.astype(int) - copied).max() <= 1


@given(rects)
def test_flipped_sampler_warps_like_flipped_array(rect):
    flipped_sampler, flipped_array = FlippedSampler(ArraySampler(VIEWS[0])), ArraySampler(VIEWS[0][:, ::-1])
    crops = [
        sampler.warp(rect.get_crop_transform(16), (16, 16)).astype(int)
        for sampler in (flipped_sampler, flipped_array)
    ]
    assert np.abs(crops[0] - crops[1]).max() <= 1


@given(rects)
def test_from_points_recovers_rect_from_its_corners(rect):
    corners = transform_points(np.array([(0, 0), (8, 0), (0, 8), (8, 8)], float), rect.get_crop_transform(8))
    assert RotatedRect.from_points(corners, corners[0], corners[1]) == pytest.approx(rect, abs=1e-6)
