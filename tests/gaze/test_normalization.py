import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lipe import Camera
from lipe.face.locator import FaceLocator
from lipe.gaze.normalization import normalize_face
from lipe.gaze.patches import DEFAULT_PATCH_WINDOWS, create_averaging_matrix, crop_eyes, extract_patches
from lipe.geometry import rotation_from_angles
from lipe.imaging.sampler import ArraySampler
from lipe.inference.runtime import Runtime

CAMERA = Camera(900, 900, 225, 102)
angles = st.floats(-0.5, 0.5)


@pytest.fixture(scope="module")
def points(astronaut):
    return FaceLocator(Runtime()).locate_face(ArraySampler(astronaut)).points


@given(angles, angles, st.floats(-3, 3), st.floats(300, 3000), st.booleans())
def test_normalized_face_is_invariant_to_camera_rotation_and_intrinsics(
    points, pitch, yaw, roll, focal, fisheye
):
    rotation, other_camera = (
        rotation_from_angles(pitch, yaw, roll),
        Camera(focal, focal, 400, 300, (-0.05, 0, 0, 0), fisheye),
    )
    pixels = other_camera.project(np.c_[CAMERA.unproject(points[:, :2]), np.ones(478)] @ rotation.T)
    scale = np.linalg.norm(pixels[33] - pixels[263]) / np.linalg.norm(points[33, :2] - points[263, :2])
    before, after = (
        normalize_face(points, CAMERA),
        normalize_face(np.c_[pixels, points[:, 2] * scale].astype(np.float32), other_camera),
    )
    assert after.points == pytest.approx(before.points, abs=0.01)
    assert after.to_camera(0.1, 0.2) == pytest.approx(rotation @ before.to_camera(0.1, 0.2), abs=0.003)
    assert after.head_pose.rotation == pytest.approx(rotation @ before.head_pose.rotation, abs=0.01)


def test_normalized_eyes_are_centered_horizontal_and_unit_distance_apart(points):
    face = normalize_face(points, CAMERA)
    assert face.points[[[33, 133], [362, 263]]].mean(axis=1) == pytest.approx(
        np.array([(-0.5, 0), (0.5, 0)]), abs=0.01
    )
    assert face.to_pixels(face.points) == pytest.approx(points[:, :2], abs=0.01)
    assert face.head_pose.position == pytest.approx((0, 0, 900 * 0.063 / 43), abs=0.06)


def test_patches_are_centered_on_pupil_and_invariant_to_exposure(astronaut, points):
    face = normalize_face(points, CAMERA)
    bright, dim = (
        extract_patches(crop_eyes(ArraySampler(image), face), DEFAULT_PATCH_WINDOWS)
        for image in (astronaut, astronaut // 2 + 20)
    )
    assert bright.shape == (4, 8, 8) and bright.dtype == np.float32
    assert bright.min() >= 0 and bright.max() <= 1
    assert np.abs(bright - dim).mean() < 0.02
    assert bright[[1, 3], 3:5, 3:5].mean() < 0.3


def test_uniform_crop_gives_uniform_patches():
    assert extract_patches(np.full((2, 40, 64), 7, np.uint8), DEFAULT_PATCH_WINDOWS) == pytest.approx(
        0.5, abs=1e-4
    )


@pytest.mark.parametrize("window", np.ravel(DEFAULT_PATCH_WINDOWS))
def test_averaging_matrix_maps_ramp_to_cell_centers(window):
    centers = (64 - window) / 2 + (np.arange(8) + 0.5) * window / 8
    assert create_averaging_matrix(8, window, 64) @ (np.arange(64) + 0.5) == pytest.approx(centers, abs=0.1)
