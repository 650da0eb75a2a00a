import math
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from lipe import Gaze, HeadPose
from lipe.geometry import vector_from_angles
from lipe.imaging.frame import Frame
from lipe.pipeline.receipts import SUMMARY_COLUMNS
from lipe.tables.gaze_schema import GAZE_COLUMNS, OPENFACE_COLUMNS, GazeSchema

ANGLES = st.floats(-1.2, 1.2)
LANDMARKS = np.arange(956.0).reshape(478, 2)


def encode_cells(pitch=0.3, yaw=0.5, head=(0.1, 0.2, 0.4), source="eyes", **columns):
    pose = HeadPose(*head, (0.01, -0.02, 0.6))
    gaze = Gaze(
        pitch,
        yaw,
        tuple(vector_from_angles(pitch, yaw)),
        source,
        "A",
        pose,
        (0.7, 0.9),
        0.05,
        LANDMARKS,
        None,
        mouth_openness=0.6,
    )
    schema = GazeSchema(**columns)
    return dict(zip(schema.columns, schema.encode_row(Frame(4, 1.5, None), gaze), strict=True))


def test_encode_row_matches_column_order():
    expected = {"frame": 4, "time_s": 1.5, "face": 1, "state": "A", "pitch": 0.3, "yaw": 0.5, "error": 0.05}
    expected |= {"head_pitch": 0.1, "head_yaw": 0.2, "head_roll": 0.4, "head_y": -0.02, "openness_right": 0.9}
    expected |= {"mouth_openness": 0.6}
    expected |= {"source": "eyes", "gaze_y": -math.sin(0.3), "landmark_1_x": 2, "landmark_477_y": 955}
    assert {name: encode_cells(landmarks=True)[name] for name in expected} == pytest.approx(expected)


def test_openface_angles_are_positive_right_and_down():
    row = encode_cells(openface=True)  # up, and to the image's left
    assert row["gaze_angle_x"] == pytest.approx(-0.5)
    assert row["gaze_angle_y"] == pytest.approx(-math.atan(math.tan(0.3) / math.cos(0.5)))
    assert (row["frame"], row["success"], row["pose_Tz"], row["gaze_0_x"]) == (5, 1, 600, row["gaze_1_x"])


@given(ANGLES, ANGLES, ANGLES)
def test_openface_pose_is_rx_ry_rz(pitch, yaw, roll):
    row = encode_cells(head=(pitch, yaw, roll), openface=True)
    rotation = Rotation.from_euler("XYZ", [row[f"pose_R{axis}"] for axis in "xyz"]).as_matrix()
    np.testing.assert_allclose(rotation, HeadPose(pitch, yaw, roll, (0, 0, 1)).rotation, atol=1e-9)


def test_openface_success_is_zero_without_eye_gaze():
    row = encode_cells(math.nan, math.nan, source="head", openface=True)
    assert (row["success"], row["gaze_angle_x"], row["pose_Tz"]) == (0, 0, 600)


def test_openface_writes_zeros_for_unknown_head_pose():
    row = encode_cells(math.nan, math.nan, head=[math.nan] * 3, source="head", openface=True)
    assert [row[f"pose_R{axis}"] for axis in "xyz"] == [0, 0, 0]


def test_every_column_is_documented():
    docs = Path(__file__).parents[2] / "docs"
    for page, columns in ("outputs.md", GAZE_COLUMNS | OPENFACE_COLUMNS), ("batch.md", SUMMARY_COLUMNS):
        assert [name for name in columns if f"`{name}`" not in (docs / page).read_text()] == []
