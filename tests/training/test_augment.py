import math

import numpy as np
import pytest
from face_images import frame_with
from formats.helpers import MODEL as RELEASED_MODEL

from lipe import Camera, Tracker
from lipe.face.landmarks import EYE_CORNERS, NOSE_BRIDGE, PUPILS
from lipe.face.locator import FaceLocator
from lipe.gaze.normalization import normalize_face
from lipe.geometry import angles_from_vector
from lipe.imaging.sampler import ArraySampler
from lipe.inference.runtime import Runtime
from lipe.training import augment, eye_warps
from lipe.training.samples import TrainingSample

FRONTAL_SAMPLE = TrainingSample(None, "", np.array([0, 0, -1.0]), Camera.from_default_fov(640, 480))


@pytest.fixture(scope="module")
def face(astronaut):
    """An image and its landmarks (478, 3)."""
    image = frame_with(astronaut, (320, 240, 2))
    return image, FaceLocator(Runtime()).locate_face(ArraySampler(image)).points


def draw_dots(centers):
    y, x = np.mgrid[:480, :640]
    return sum(255 * np.exp(-((x - cx) ** 2 + (y - cy) ** 2) / 2) for cx, cy in centers).astype(np.uint8)


def get_centroid(image):
    return np.array([np.average(axis, weights=image) for axis in np.mgrid[:480, :640][::-1]])


@pytest.mark.parametrize("roll", [0, 0.5])
def test_redirection_angles_match_pupil_displacement_along_eye_axis(face, roll):
    cos, sin, center = math.cos(roll), math.sin(roll), np.array([320, 240, 0])
    points = 1.5 * (face[1] - center) @ np.array([[cos, sin, 0], [-sin, cos, 0], [0, 0, 1]]) + center
    image, rng = draw_dots(points[PUPILS, :2]), np.random.default_rng(0)
    left, right = points[EYE_CORNERS, :].mean(axis=1)
    x, y, _ = (right - left) / math.dist(left, right) ** 2
    for _ in range(12):
        warped, angles = eye_warps.redirect_gaze(image, points, rng)
        displacement = np.array([[-y, x], [x, y]]) @ (get_centroid(warped) - get_centroid(image))
        assert displacement / eye_warps.EYE_ROTATION_RADIUS == pytest.approx(
            -np.sin(angles), rel=0.1, abs=0.01
        )


def test_redirection_angles_correlate_with_estimate_of_model_trained_without_warps(face):
    rng = np.random.default_rng(0)
    results = [eye_warps.redirect_gaze(*face, rng) for _ in range(12)]
    with Tracker(model=RELEASED_MODEL) as tracker:
        predicted = angles_from_vector([tracker.estimate(warped).vector for warped, _ in results])
    for axis in (0, 1):
        assert np.corrcoef([angles[axis] for _, angles in results], predicted[axis])[0, 1] > 0.7


def test_lowered_eyelid_narrows_only_its_own_eye(face):
    image, points = face
    warped = eye_warps.lower_eyelids(image, points, np.array([0, 1]))
    changed_columns = np.flatnonzero((warped != image).any(axis=(0, 2)))
    assert changed_columns.max() < points[NOSE_BRIDGE, 0]
    before, after = (
        normalize_face(FaceLocator(Runtime()).locate_face(ArraySampler(pixels)).points, FRONTAL_SAMPLE.camera)
        for pixels in (image, warped)
    )
    assert after.eyelid_apertures[0] < 0.7 * before.eyelid_apertures[0]


def test_anisotropic_scaling_moves_image_point_with_camera_projection():
    image = np.zeros((480, 640), np.uint8)
    image[98:103, 498:503] = 255
    ray = [*FRONTAL_SAMPLE.camera.unproject(np.array([(500.0, 100)]))[0], 1]
    scaled, sample = augment.scale_anisotropically(image, FRONTAL_SAMPLE, np.random.default_rng(3))
    y, x = np.indices(scaled.shape)
    centroid = [np.average(axis, weights=scaled) for axis in (x, y)]
    assert scaled.shape != image.shape
    assert sample.camera.project(ray) == pytest.approx(centroid, abs=0.1)
