import io
import math

import numpy as np
import pytest
from face_images import frame_with
from video_helpers import read_rows, run_cli, write_image, write_video

from lipe import Camera, Tracker
from lipe.errors import InputError
from lipe.geometry import angle_between, normalize_vectors
from lipe.sources.base import SourceOptions
from lipe.training.look_tables import read_look_dataset

HEADER = "source,start_s,end_s,target_x,target_y,target_z,gaze_x,gaze_y,gaze_z,person\n"


@pytest.fixture
def frame(astronaut):
    return frame_with(astronaut, (440, 200, 1.4))


@pytest.fixture
def write_table(astronaut, frame, tmp_path):
    """Return a function that writes a table beside face.png and looks.mp4, which has a face for 1 s of 1.4 s."""
    write_video(tmp_path / "looks.mp4", [frame] * 25 + [frame_with(astronaut)] * 10)
    write_image(tmp_path / "face.png", frame)

    def write(rows, name="looks.csv"):
        (tmp_path / name).write_text(HEADER + rows, "utf-8")
        return tmp_path / name

    return write


def test_rows_give_frames_of_their_time_range_with_their_labels(write_table, frame):
    path = write_table("looks.mp4,0.7,1.2,,,,0,0,-2,Ann\nlooks.mp4,0,0.4,0.3,0.1,0\nface.png,,,0,0,0\n")
    warnings = []
    dataset = read_look_dataset(path, SourceOptions(fov=math.radians(80)), warnings.append)
    times_s = [sample.frame.time_s for sample in dataset.samples]
    assert times_s == pytest.approx([0.72, 0.88, 0, 0.16, 0.32, math.nan], nan_ok=True)
    assert [sample.subject for sample in dataset.samples] == ["Ann"] * 2 + ["looks"] * 4
    assert warnings == [f"{path}: omitted 2 of 8 frames without a face or visible eyes"]
    assert dataset.samples[0].gaze == pytest.approx((0, 0, -1))

    sample = dataset.samples[2]
    with Tracker() as tracker:
        expected = tracker.estimate(frame, Camera.from_fov(math.radians(80), 640, 480))
        from_crop = tracker.estimate(sample.read_pixels(), sample.camera)
    to_target = normalize_vectors(np.subtract((0.3, 0.1, 0), expected.head.position))
    assert math.degrees(angle_between(sample.gaze, to_target)) < 1
    assert sample.read_pixels().size < frame.size / 2
    assert from_crop.head.position == pytest.approx(expected.head.position, abs=0.01)
    assert math.degrees(angle_between(from_crop.vector, expected.vector)) < 2


def test_table_may_have_more_rows_than_calibration_accepts(write_table):
    dataset = read_look_dataset(write_table("looks.mp4,0,0.1,0,0,0\n" * 26), SourceOptions(), pytest.fail)
    assert len(dataset.samples) == 26


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("looks.mp4,5,6,0,0,0", "no frames"),
        ("looks.mp4,1.1,1.3,0,0,0", "no frame with a face"),
        ("looks.mp4,0,1,,,,0,0,0", "zero"),
    ],
)
def test_unusable_row_error_names_line_and_cause(write_table, row, cause):
    with pytest.raises(InputError, match=f"line 2.*{cause}"):
        read_look_dataset(write_table(row + "\n"), SourceOptions(), pytest.fail)


def test_single_subject_with_test_split_name_is_trained_on_and_scored(write_table, tmp_path, capsys):
    path = write_table("looks.mp4,0,0.9,0.15,0,0\n", "driver0.csv")
    model_path = tmp_path / "mine.lipe"

    def evaluate(*options):
        assert run_cli("evaluate", path, "-o", tmp_path / "scores", "--worst", 1, *options) == 0
        return float(read_rows(tmp_path / "scores/scores.csv")[0]["error_deg"])

    initial_error_deg = evaluate("--model", "open")
    options = ("--from", "open", "--steps", 120, "--copies", 2, "--workers", 1)
    assert run_cli("train", path, "-o", tmp_path / "run", *options) == 0
    assert run_cli("export", tmp_path / "run", "-o", model_path) == 0
    assert evaluate("--model", model_path, "--people", "all") < initial_error_deg / 2
    (worst,) = read_rows(tmp_path / "scores/worst.csv")
    assert worst["image"] == str(tmp_path / "looks.mp4") and 0 <= float(worst["time_s"]) <= 0.9
    assert run_cli("evaluate", path, "--model", model_path) == 1
    assert "no unseen subject" in capsys.readouterr().err


def test_evaluate_escapes_subject_name_that_stdout_cannot_encode(write_table, monkeypatch):
    stdout = io.TextIOWrapper(io.BytesIO(), "ascii", write_through=True)
    monkeypatch.setattr("sys.stdout", stdout)
    assert run_cli("evaluate", write_table("face.png,,,0,0,0,,,,José\n")) == 0
    assert rb"person Jos\xe9" in stdout.buffer.getvalue()


def test_source_options_without_table_of_looks_are_rejected(tmp_path, capsys):
    assert run_cli("evaluate", tmp_path, "--mirror") == 1
    assert "only to a table of looks" in capsys.readouterr().err
