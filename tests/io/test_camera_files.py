import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lipe import Camera, LipeError
from lipe.io.camera_files import read_camera

CAMERA = Camera(612.5, 610.25, 322.5, 238.75, (-0.25, 0.125, 0.001, -0.002, 0.0), size=(640, 480))
ROS = """\
image_width: 640
image_height: 480
camera_name: cabin
camera_matrix:
  rows: 3
  cols: 3
  data: [612.5, 0, 322.5, 0, 610.25, 238.75, 0, 0, 1]
distortion_model: plumb_bob
distortion_coefficients:
  rows: 1
  cols: 5
  data: [-0.25, 0.125, 1e-3, -0.002, 0]
"""
TOPIC = """\
header: {frame_id: cabin}
height: 480
width: 640
distortion_model: "plumb_bob"
D: [-0.25, 0.125, 0.001, -0.002, 0.0]
K: [[612.5, 0, 322.5], [0, 610.25, 238.75], [0, 0, 1]]
---
"""


def read_from_text(directory, text):
    (directory / "cabin.yaml").write_bytes(text.encode())
    return read_camera(directory / "cabin.yaml")


@pytest.mark.parametrize("suffix", ["yml", "xml", "json"])
def test_read_camera_reads_opencv_output(tmp_path, suffix):
    storage = cv2.FileStorage(str(tmp_path / f"cabin.{suffix}"), cv2.FILE_STORAGE_WRITE)
    storage.write("calibration_time", "Mon Jan 4 10:00:00 2027")
    storage.writeComment('flags: +fix_k4 "quoted"\nsecond line')
    storage.write("url", "file://a/*b")
    storage.write("image_width", 640)
    storage.write("image_height", 480)
    storage.write("camera_matrix", CAMERA.matrix)
    storage.write("distortion_coefficients", np.array(CAMERA.distortion)[:, None])
    storage.writeComment("trailing", True)
    storage.release()
    assert read_camera(tmp_path / f"cabin.{suffix}") == CAMERA


@pytest.mark.parametrize(
    "text",
    [
        ROS,
        TOPIC,
        "%YAML:1.0\n---\n" + ROS.replace("matrix:", "matrix: !!opencv-matrix"),
        "\ufeff" + ROS.replace("\n", " \r\n\r\n"),
        ROS.upper(),
        ROS.replace("  ", "\t"),
    ],
)
def test_read_camera_reads_ros_and_edited_files(tmp_path, text):
    assert read_from_text(tmp_path, text) == CAMERA


def test_read_camera_detects_fisheye_from_either_key(tmp_path):
    for line in "distortion_model: equidistant", "fisheye_model: 1":
        camera = read_from_text(tmp_path, ROS.replace("distortion_model: plumb_bob", line))
        assert (camera.fisheye, camera.distortion) == (True, CAMERA.distortion[:4])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "needs a camera_matrix"),
        (ROS.replace("612.5", "612,5"), "nine numbers"),
        (ROS.replace("612.5", "far"), "'far'"),
        (ROS.replace("612.5", "nan"), "finite"),
        (ROS.replace("1]", "1"), "line 8: not valid YAML"),
        (ROS.replace("plumb_bob", "double_sphere"), "double_sphere"),
        (ROS.replace("distortion_model: plumb_bob", "").replace(", 0]", "]"), "two lens models"),
        (ROS.replace("distortion_coefficients", "distorsion"), "needs distortion_coefficients"),
        (ROS.replace("image_height: 480", ""), "image_height"),
        (ROS + "image_width: 320", "given twice"),
        ("k: &a [*a, *a]", "plain numbers"),
    ],
    ids=lambda value: value[-20:],
)
def test_read_camera_error_names_file_and_cause(tmp_path, text, message):
    with pytest.raises(LipeError, match=rf"cabin\.yaml.*{message}"):
        read_from_text(tmp_path, text)


@given(st.integers(0, len(ROS)), st.text(" \n:-[]{}&*!<\0ab1", max_size=4))
def test_read_camera_gives_camera_or_one_line_error_after_any_edit(tmp_path_factory, offset, typo):
    try:
        assert read_from_text(tmp_path_factory.getbasetemp(), ROS[:offset] + typo + ROS[offset:]).fx > 0
    except LipeError as error:
        assert "\n" not in str(error)


@pytest.mark.parametrize("suffix", ["yml", "xml", "json"])
def test_read_camera_reads_camera_resolution_of_interactive_calibration(tmp_path, suffix):
    storage = cv2.FileStorage(str(tmp_path / f"cabin.{suffix}"), cv2.FILE_STORAGE_WRITE)
    storage.startWriteStruct("cameraResolution", cv2.FileNode_SEQ | cv2.FileNode_FLOW)
    for length in CAMERA.size:
        storage.write("", length)
    storage.endWriteStruct()
    storage.write("cameraMatrix", CAMERA.matrix)
    storage.write("dist_coeffs", np.array([CAMERA.distortion]))
    storage.release()
    assert read_camera(tmp_path / f"cabin.{suffix}") == CAMERA


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.xml", "<opencv_storage>", "no element found"),
        ("a.json", '/* a\n*/ {"k": [1}', "line 2: not valid JSON"),
    ],
)
def test_read_camera_syntax_error_names_format(tmp_path, name, text, message):
    (tmp_path / name).write_text(text)
    with pytest.raises(LipeError, match=message):
        read_camera(tmp_path / name)
