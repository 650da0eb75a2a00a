import cv2
import numpy as np
import pytest
from face_images import frame_with
from video_helpers import run_cli, write_image, write_video

from lipe.cli.check import evaluate_criteria
from lipe.pipeline.mounting import MountingMeasurements
from lipe.synthetic.script import Fixation, Script
from lipe.synthetic.sequence import Sequence

CENTER = (320, 200)


def run_check(capsys, *arguments):
    """Return the names of the failed criteria, and the output."""
    status = run_cli("check", *arguments)
    output = capsys.readouterr().out
    failed_names = [line[6:17].strip() for line in output.splitlines() if line.startswith("FAIL")]
    assert status == bool(failed_names)
    assert output.splitlines()[-1].startswith("Not good enough" if failed_names else "Good enough")
    return failed_names, output


@pytest.fixture
def image(astronaut):
    return frame_with(astronaut, (*CENTER, 1.4))


def test_check_passes_good_video(image, tmp_path, capsys):
    failed_names, output = run_check(capsys, write_video(tmp_path / "a.mp4", [image] * 40), "--duration", 1)
    assert failed_names == []
    assert "found in 26 of 26 frames" in output
    assert "25 frames a second" in output


@pytest.mark.parametrize(
    ("faces", "expected_name", "expected_text"),
    [
        ([], "face", "found in 0 of 1"),
        ([(*CENTER, 0.5)], "size", "Raise the resolution"),
        ([(320, 35, 1.4)], "framing", "nearer the center"),
        ([(*CENTER, 1.4, 90)], "rotation", "270 degrees further with --rotate"),
        ([(160, 200, 1.4), (480, 200, 1.3)], "other faces", "--driver"),
    ],
)
def test_check_fails_only_faulty_geometry(astronaut, tmp_path, capsys, faces, expected_name, expected_text):
    failed_names, output = run_check(capsys, write_image(tmp_path / "a.png", frame_with(astronaut, *faces)))
    assert failed_names == [expected_name]
    assert expected_text in output


def test_check_passes_after_advised_options(astronaut, tmp_path, capsys):
    upright = frame_with(astronaut, (160, 200, 1.4), (480, 200, 1.3))
    path = write_image(tmp_path / "a.png", np.rot90(upright, -1))
    assert run_check(capsys, path, "--rotate", 270, "--driver", "right")[0] == []


@pytest.mark.parametrize(("gain", "advice"), [(0.12, "Raise the exposure"), (1.7, "Reduce the exposure")])
def test_check_fails_wrong_exposure(image, tmp_path, capsys, gain, advice):
    failed_names, output = run_check(
        capsys, write_image(tmp_path / "a.png", cv2.convertScaleAbs(image, alpha=gain))
    )
    assert "exposure" in failed_names
    assert advice in output


def test_check_fails_glare_on_one_eye(image, tmp_path, capsys):
    cv2.circle(image, (CENTER[0] + 30, CENTER[1] + 2), 14, (245, 245, 245), cv2.FILLED)
    assert "glare" in run_check(capsys, write_image(tmp_path / "a.png", image))[0]


def test_check_fails_camera_far_from_head_direction(tmp_path, capsys):

    yaw = np.radians(55)
    sequence = Sequence(Script(1, [Fixation(0, yaw=yaw, head_yaw=yaw)]), mount="frontal", size=(320, 320))
    assert "angle" in run_check(capsys, write_image(tmp_path / "a.png", sequence.frame(0).image))[0]


def test_check_fails_low_frame_rate(image, tmp_path, capsys):
    path = write_video(tmp_path / "a.mkv", [image] * 6, times=[index / 5 for index in range(6)])
    assert run_check(capsys, path)[0] == ["frame rate"]


def test_frame_rate_criterion_blames_computer_for_dropped_frames():
    criterion = list(evaluate_criteria(MountingMeasurements(30, [], 30, 6, 0)))[-1]
    assert not criterion.passes
    assert "computer is too slow" in criterion.advice


@pytest.mark.parametrize("command", ["run", "monitor"])
@pytest.mark.parametrize(("scale", "frame_count", "expected_count"), [(0.5, 3, 1), (0.5, 130, 1), (1, 70, 0)])
def test_small_face_warning_is_printed_once(
    astronaut, tmp_path, capfd, command, scale, frame_count, expected_count
):
    frames = [frame_with(astronaut, (100, 80, scale), size=(200, 200))] * frame_count
    assert run_cli(command, write_video(tmp_path / "a.mp4", frames), "-q") == 0
    assert capfd.readouterr().err.count("face is too small") == expected_count


def test_check_fails_frozen_camera(image, tmp_path, capsys):
    assert run_check(capsys, write_video(tmp_path / "a.mp4", [image] * 100))[0] == ["frozen"]
