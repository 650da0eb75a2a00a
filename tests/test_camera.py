import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lipe import Camera, LipeError

CAMERAS = [
    Camera(500, 510, 330, 235),
    Camera(500, 510, 330, 235, (-0.3, 0.1, 0.001, -0.002, -0.01)),
    Camera(500, 510, 330, 235, (0.4, -0.1, 0, 0, 0.01, 0.7, -0.05, 0.02)),
    Camera(300, 300, 330, 235, (0.05, -0.02, 0.01, 0), fisheye=True),
    Camera(300, 300, 330, 235, fisheye=True),
]


@given(st.sampled_from(CAMERAS), st.floats(-0.7, 0.7), st.floats(-0.5, 0.5), st.floats(0.2, 3))
def test_unproject_inverts_project(camera, x, y, depth):
    pixel = camera.project([[x * depth, y * depth, depth]])
    assert camera.unproject(pixel)[0] == pytest.approx((x, y), abs=1e-4)


@given(
    st.sampled_from([*CAMERAS, Camera(500, 510, 330, 235, np.linspace(0.01, 0.05, 14))]), st.floats(-0.7, 0.7)
)
def test_flipped_camera_projects_to_flipped_pixels(camera, x):
    column, row = camera.project([[x, 0.3, 1]])[0]
    assert camera.flip_horizontally(640).project([[-x, 0.3, 1]])[0] == pytest.approx(
        (639 - column, row), abs=1e-3
    )


def test_from_fov_maps_field_of_view_to_frame_edges():
    camera = Camera.from_fov(math.radians(90), 640, 480)
    assert camera.project([(-1, 0, 1), (1, 0, 1)])[:, 0] == pytest.approx((-0.5, 639.5))


def test_default_camera_has_same_focal_length_in_portrait_and_landscape():
    assert (
        Camera.from_default_fov(640, 480).fx
        == Camera.from_default_fov(480, 640).fx
        == pytest.approx(554.26, abs=0.01)
    )


def test_resize_scales_intrinsics_and_rejects_other_aspect_ratio():
    camera = Camera(1000, 1000, 639.5, 359.5, size=(1280, 720))
    assert camera.resize(640, 360) == Camera(500, 500, 319.5, 179.5, size=(640, 360))
    with pytest.raises(LipeError, match=r"1280x720.*640x480"):
        camera.resize(640, 480)


@pytest.mark.parametrize(
    "values",
    [(0, 1, 1, 1), (1, -1, 1, 1), (1, 1, np.nan, 1), (1, 1, 1, 1, (0.1,)), (1, 1, 1, 1, (0,) * 5, True)],
)
def test_invalid_intrinsics_raise_error(values):
    with pytest.raises(LipeError):
        Camera(*values)


@given(
    st.sampled_from([*CAMERAS, Camera(500, 510, 330, 235, np.linspace(0.01, 0.05, 12))]), st.floats(-0.7, 0.7)
)
def test_pixel_transform_with_quarter_rotation_projects_to_rotated_pixels(camera, x):
    column, row = camera.project([[x, 0.3, 1]])[0]
    rotated = camera.apply_pixel_transform([[0, -1, 479], [1, 0, 0]], (480, 640))
    assert rotated.project([[-0.3, x, 1]])[0] == pytest.approx((479 - row, column), abs=1e-3)


def test_pixel_transform_rejects_quarter_rotation_of_tilted_sensor():
    with pytest.raises(LipeError, match="tilted sensor"):
        Camera(500, 510, 330, 235, (0.01,) * 14).apply_pixel_transform([[0, -1, 479], [1, 0, 0]], None)
