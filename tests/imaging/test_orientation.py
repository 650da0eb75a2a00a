import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageOps

from lipe import Camera, LipeError
from lipe.imaging.image_files import EXIF_ORIENTATION_TAG
from lipe.imaging.orientation import (
    CLOCKWISE,
    EXIF_ORIENTATIONS,
    IDENTITY,
    FrameGeometry,
    compose_orientations,
    get_oriented_size,
    get_pixel_transform,
    orient_pixels,
)

ORIENTATIONS = st.sampled_from([IDENTITY, *EXIF_ORIENTATIONS.values()])
PIXELS = np.arange(24, dtype=np.uint8).reshape(4, 6)
DISTORTION = (-0.2, 0.05, 0.01, -0.02, 0.003, 0.01, 0.002, 0.001, 0.004, -0.003, 0.002, 0.005)
CAMERAS = [
    Camera(500, 520, 330, 230, DISTORTION, size=(640, 480)),
    Camera(300, 310, 330, 230, DISTORTION[:4], fisheye=True, size=(640, 480)),
]


@pytest.mark.parametrize("orientation", EXIF_ORIENTATIONS)
def test_orient_pixels_matches_pillow(orientation):
    image = Image.fromarray(PIXELS)
    image.getexif()[EXIF_ORIENTATION_TAG] = orientation
    np.testing.assert_array_equal(
        orient_pixels(PIXELS, EXIF_ORIENTATIONS[orientation]), ImageOps.exif_transpose(image)
    )


@given(ORIENTATIONS, ORIENTATIONS)
def test_composed_orientation_equals_sequential_application(first, second):
    orientation = compose_orientations(first, second)
    size = get_oriented_size((6, 4), orientation)
    warped = cv2.warpAffine(PIXELS, get_pixel_transform((6, 4), size, orientation)[:2], size)
    np.testing.assert_array_equal(warped, orient_pixels(orient_pixels(PIXELS, first), second))


@given(
    ORIENTATIONS,
    st.sampled_from(CAMERAS),
    st.sampled_from([1, 0.5]),
    st.floats(-0.5, 0.5),
    st.floats(-0.4, 0.4),
)
def test_upright_camera_projects_oriented_point_to_same_pixel(orientation, camera, scale, x, y):
    geometry = FrameGeometry((int(640 * scale), int(480 * scale)), correction=orientation)
    expected = get_pixel_transform(camera.size, geometry.size, orientation) @ (*camera.project([x, y, 1]), 1)
    actual = geometry.get_upright_camera(camera).project([*np.reshape(orientation, (2, 2)) @ (x, y), 1])
    np.testing.assert_allclose(actual, expected[:2], atol=1e-6)


def test_upright_camera_accepts_displayed_or_stored_size():
    phone = FrameGeometry((640, 480), metadata_orientation=CLOCKWISE[90])
    portrait = Camera(520, 500, 249, 330, size=(480, 640))
    assert phone.get_upright_camera(portrait) == portrait
    assert phone.get_upright_camera(Camera(500, 520, 330, 230, size=(640, 480))) == portrait


def test_upright_camera_applies_pixel_aspect():
    camera = FrameGeometry((320, 480), pixel_aspect=2).get_upright_camera(
        Camera(250, 500, 159.5, 239.5, size=(320, 480))
    )
    assert camera == Camera(500, 500, 319.5, 239.5, size=(640, 480))


@pytest.mark.parametrize(
    ("camera", "message"),
    [(CAMERAS[0], "calibrated at 640x480"), (Camera(500, 500, 320, 240), "image_width")],
)
def test_upright_camera_rejects_mismatched_calibration(camera, message):
    with pytest.raises(LipeError, match=message):
        FrameGeometry((1280, 720)).get_upright_camera(camera)
