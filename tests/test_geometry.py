import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from lipe.geometry import (
    angle_between,
    angles_from_rotation,
    angles_from_vector,
    rotation_from_angles,
    vector_from_angles,
)
from lipe.vectors import get_angles, get_direction, rotate_vector

pitches, angles = st.floats(-1.5, 1.5), st.floats(-3, 3)


@pytest.mark.parametrize(
    ("pitch", "yaw", "vector"),
    [(0, 0, (0, 0, -1)), (math.pi / 2, 0, (0, -1, 0)), (0, math.pi / 2, (-1, 0, 0))],
    ids=["toward camera", "up", "image left"],
)
def test_vector_from_angles_follows_sign_convention(pitch, yaw, vector):
    assert vector_from_angles(pitch, yaw) == pytest.approx(vector)


@given(pitches, angles, st.floats(0.1, 10))
def test_angles_from_vector_inverts_vector_of_any_length(pitch, yaw, length):
    assert angles_from_vector(length * vector_from_angles(pitch, yaw)) == pytest.approx(
        (pitch, yaw), abs=1e-9
    )


@given(pitches, angles, angles)
def test_rotation_is_orthonormal_and_round_trips_through_angles(pitch, yaw, roll):
    rotation = rotation_from_angles(pitch, yaw, roll)
    assert rotation @ rotation.T == pytest.approx(np.eye(3), abs=1e-9)
    assert rotation @ (0, 0, -1) == pytest.approx(vector_from_angles(pitch, yaw), abs=1e-9)
    assert angles_from_rotation(rotation) == pytest.approx((pitch, yaw, roll), abs=1e-9)


def test_angle_between_measures_3d_angle_near_pole():
    a, b = vector_from_angles(np.radians([80, 80]), np.radians([0, 180]))
    assert math.degrees(angle_between(a, b)) == pytest.approx(20)


@given(pitches, angles, angles)
def test_rotation_from_angles_matches_scipy(pitch, yaw, roll):
    expected = Rotation.from_euler("YXZ", [yaw, -pitch, roll]).as_matrix()
    assert rotation_from_angles(pitch, yaw, roll) == pytest.approx(expected, abs=1e-12)


@given(pitches, angles)
def test_scalar_conversions_match_array_conversions(pitch, yaw):
    vector = get_direction(pitch, yaw)
    assert vector == pytest.approx(vector_from_angles(pitch, yaw), abs=1e-12)
    assert get_angles(vector) == pytest.approx(angles_from_vector(vector), abs=1e-12)


@given(pitches, st.floats(-1.5, 1.5))
def test_rotate_vector_maps_start_to_end(pitch, yaw):
    start, end = get_direction(0.1, 0.2), get_direction(pitch, yaw)
    assert rotate_vector(start, start, end) == pytest.approx(end, abs=1e-9)
