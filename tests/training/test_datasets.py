import zlib
from pathlib import Path

import numpy as np
import pytest
import scipy.io

from lipe import Camera, LipeError
from lipe.training.datasets import Dataset
from lipe.training.samples import TrainingSample

HEADER = "image,person,gaze_x,gaze_y,gaze_z,fx,fy,cx,cy\n"


def build_dataset(names):
    return Dataset(
        "set",
        [
            TrainingSample(Path(f"{name}.jpg"), name, np.array([0, 0, -1]), Camera(1, 1, 0, 0))
            for name in names
        ],
    )


def test_subject_splits_are_stable_as_dataset_grows():
    small, large = (
        build_dataset([f"r0-{number}" for number in range(count)]).assign_splits() for count in (12, 1000)
    )
    assert [name for name in small if small[name] == "test"] == ["r0-0", "r0-5", "r0-10"]
    assert [name for name in small if small[name] == "validation"] == ["r0-1", "r0-11"]
    assert small.items() <= large.items()
    assert list(large.values()).count("train") == 950


def test_labels_with_title_row_and_decimal_commas_are_read(tmp_path):
    (tmp_path / "a.jpg").touch()
    (tmp_path / "labels.csv").write_text(
        "Faces\n\n" + HEADER.upper().replace(",", ";") + "a.jpg;007;0,6;0;-0,8;500;500;1;2\n"
    )
    (sample,) = Dataset.read_directory(tmp_path).samples
    assert (sample.subject, sample.gaze.tolist(), sample.camera) == (
        "007",
        [0.6, 0, -0.8],
        Camera(500, 500, 1, 2),
    )


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("b.jpg,1,0,0,-1,5,5,1,1", "no such file"),
        ("a.jpg,1,10,5,0,5,5,1,1", "unit vector"),
        ("a.jpg,1,0,0,-1,0,5,1,1", "focal"),
    ],
)
def test_invalid_label_error_names_line_and_cause(tmp_path, row, cause):
    (tmp_path / "a.jpg").touch()
    (tmp_path / "labels.csv").write_text(HEADER + row)
    with pytest.raises(LipeError, match=f"line 2.*{cause}"):
        Dataset.read_directory(tmp_path)


def test_subject_name_that_is_not_utf8_is_rejected_on_reading(tmp_path):
    (tmp_path / "a.jpg").touch()
    (tmp_path / "labels.csv").write_text(HEADER + "a.jpg,José2,0,0,-1,5,5,1,1\n", "cp1252")
    with pytest.raises(LipeError, match=r"labels.csv, line 2.*UTF-8"):
        Dataset.read_directory(tmp_path)


def test_subject_hash_is_crc32_of_name_and_first_file():
    dataset = build_dataset(["José", "b"])
    expected = f"{zlib.crc32('José/José.jpg'.encode()):08x}"
    assert dataset.hash_subjects()["José"] == expected
    assert dataset.exclude_subjects({expected}).subjects == ["b"]


def test_mpiifacegaze_layout_is_read(tmp_path):
    (tmp_path / "p03/Calibration").mkdir(parents=True)
    calibration = {
        "cameraMatrix": [[990.0, 0, 640], [0, 995, 360], [0, 0, 1]],
        "distCoeffs": [[0.1, -0.2, 0, 0, 0.3]],
    }
    scipy.io.savemat(tmp_path / "p03/Calibration/Camera.mat", calibration)
    (tmp_path / "p03/p03.txt").write_text("day01/0005.jpg " + "7 " * 20 + "10 20 400 10 320 0 left\n\n")
    (sample,) = Dataset.read_directory(tmp_path).samples
    assert (sample.image_path, sample.subject) == (tmp_path / "p03/day01/0005.jpg", "p03")
    assert sample.gaze == pytest.approx((0, 0.6, -0.8))
    assert sample.camera == Camera(990, 995, 640, 360, (0.1, -0.2, 0, 0, 0.3))
    (tmp_path / "p03/p03.txt").write_text("day01/0005.jpg 1 2\n")
    with pytest.raises(LipeError, match="line 1"):
        Dataset.read_directory(tmp_path)
