import csv
import re
from pathlib import Path

import av
import numpy as np
import pytest

from lipe.cli.main import main
from lipe.geometry import vector_from_angles
from lipe.synthetic.mounts import MOUNTS
from lipe.synthetic.script import Closure, Fixation, Glare, HandPass, Laugh, Script, Yawn
from lipe.synthetic.script_files import read_sequence
from lipe.synthetic.sequence import Sequence


@pytest.mark.parametrize("mount", MOUNTS)
def test_labels_match_scripted_gaze_for_each_mount(mount):
    sequence = Sequence(Script(1, [Fixation(0, -0.3, 0.6)]), mount=mount, size=(128, 96))
    labels = sequence.labels(10)
    assert (labels["vehicle_pitch"], labels["vehicle_yaw"]) == (-0.3, 0.6)
    gaze = [labels[f"gaze_{axis}"] for axis in "xyz"]
    assert sequence.camera_rotation @ gaze == pytest.approx(vector_from_angles(-0.3, 0.6), abs=1e-5)


def test_road_gaze_in_camera_frame_matches_mount_angles():
    column, dash = (Sequence(Script(1), mount=mount, size=(96, 96)).labels(0) for mount in ("column", "dash"))
    assert column["gaze_y"] == pytest.approx(-np.sin(np.radians(20)), abs=1e-5)
    assert dash["gaze_x"] == pytest.approx(np.sin(np.radians(24)), abs=1e-5)


def test_background_differs_between_frames_only_by_noise():
    sequence = Sequence(Script(1, [Fixation(0.1, yaw=1)]), fps=5, size=(320, 128))
    first, *_, last = (frame.image.astype(int) for frame in sequence)
    difference = last - first
    assert difference[:60, :60].any()
    assert abs(difference[:60, :60].mean()) < 0.2
    assert np.abs(difference[:, 130:190]).mean() > 2 * np.abs(difference[:60, :60]).mean()
    assert (sequence.frame(0).image == first).all()


def test_hand_pass_occludes_both_eyes_for_its_duration():
    sequence = Sequence(Script(2, [HandPass(0.5, 0.5)]), fps=10, size=(96, 96))
    occlusions = [
        {labels["hidden_left"], labels["hidden_right"]} for labels in map(sequence.labels, range(20))
    ]
    assert occlusions[9:14] == [{1}] * 5
    assert occlusions[:7] + occlusions[16:] == [{0}] * 11


def render_script(tmp_path, text, *options):
    (tmp_path / "drive.toml").write_text(text)
    return main(["render", str(tmp_path / "drive.mp4"), "--script", str(tmp_path / "drive.toml"), *options])


def test_render_script_writes_video_and_one_row_per_frame(tmp_path):
    script = 'duration_s=1\nfps=5\nwidth=128\nheight=96\nLight="Infrared"\n[[fixation]]\nat_s=0.3\nyaw_deg=20'
    assert render_script(tmp_path, script) == 0
    rows = list(csv.DictReader((tmp_path / "drive.csv").read_text().splitlines()))
    with av.open(tmp_path / "drive.mp4") as video:
        assert video.streams.video[0].name == "h264"
        times = [frame.time for frame in video.decode(video=0)]
    assert times == [float(row["time_s"]) for row in rows] == [0, 0.2, 0.4, 0.6, 0.8]
    assert [round(np.degrees(float(row["vehicle_yaw"]))) for row in rows] == [0, 0, 20, 20, 20]
    assert rows[0]["light"] == "infrared"


def test_documented_script_is_valid(tmp_path):
    page = (Path(__file__).parents[2] / "docs/rendering.md").read_text()
    (tmp_path / "drive.toml").write_text(re.search("```toml(.*?)```", page, re.DOTALL)[1])
    assert len(read_sequence(tmp_path / "drive.toml")) == 600


@pytest.mark.parametrize(
    ("script", "message"),
    [
        ("", "missing required field `duration_s`"),
        ("duration_s = ", "drive.toml"),
        ("duration_s = nan", "duration_s must be above 0"),
        ("duration_s = '5'", "got `str` - at `$.duration_s`"),
        ("duration_s = 1\nfps = 0", "fps must be from"),
        ("duration_s = 1\nwidth = 333", "even"),
        ("duration_s = 1\nmount = 'roof'", "must be one of column"),
        ("duration_s = 1\neye_shape = 'round'", "eye_shape must be one of"),
        ("duration_s = 1\nlow_frames = true", "low_frames requires eyewear"),
        ("duration_s = 1\nfixation = [3]", "must be a table"),
        ("duration_s = 1\n[[fixation]]\nat_s = 0\nyaw = 20", "the nearest is yaw_deg"),
        ("duration_s = 1\n[[closure]]\nduration_s = 1", "missing required field `at_s`"),
    ],
)
def test_render_rejects_invalid_script_without_output(tmp_path, capsys, script, message):
    assert render_script(tmp_path, script) == 1
    assert message in capsys.readouterr().err
    assert [path.name for path in tmp_path.iterdir()] == ["drive.toml"]


def test_render_rejects_image_options_with_script(tmp_path, capsys):
    assert render_script(tmp_path, "duration_s = 1", "--seed", "3") == 1
    assert "cannot be combined with --script" in capsys.readouterr().err


@pytest.mark.parametrize("mount", MOUNTS)
def test_hand_and_glare_occlude_only_selected_eye(mount):
    events = [HandPass(0, 1, "left"), HandPass(2, 1, "right"), Glare(4, 1, "left"), Glare(6, 1, opacity=0.2)]
    sequence = Sequence(Script(8, events), mount=mount, fps=1, size=(96, 96))
    occlusions = [(row["hidden_left"], row["hidden_right"]) for row in map(sequence.labels, (1, 3, 5, 7))]
    assert occlusions == [(1, 0), (0, 1), (1, 0), (0, 0)]


def test_mouth_openness_is_labeled_only_for_scripts_with_mouth_events():
    sequence = Sequence(Script(8, [Yawn(1), Laugh(6)]), fps=1, size=(96, 96))
    assert [sequence.labels(index)["mouth_openness"] for index in (0, 3, 7)] == [0, 1, 0.3]
    assert "mouth_openness" not in Sequence(Script(1), size=(96, 96)).labels(0)


def test_read_sequence_maps_each_key_to_its_event_field(tmp_path):
    (tmp_path / "drive.toml").write_text("""
        duration_s = 9
        fixation = [{at_s = 1, pitch_deg = -45, yaw_deg = 90, head_yaw_deg = 45}]
        closure = [{at_s = 2, duration_s = 3, openness = 0.1, eye = " Left", head_drop_deg = 45}]
        hand = [{at_s = 3, duration_s = 4, eye = "right"}]
        glare = [{at_s = 4, duration_s = 5, eye = "left", opacity = 0.5}]
        yawn = [{at_s = 5, duration_s = 6, openness = 0.2}]
        laugh = [{at_s = 6, duration_s = 7}]
    """)
    assert read_sequence(tmp_path / "drive.toml").script.events == (
        Fixation(1, pitch=-np.pi / 4, yaw=np.pi / 2, head_yaw=np.pi / 4),
        Closure(2, duration_s=3, openness=0.1, eye="left", head_drop=np.pi / 4),
        HandPass(3, duration_s=4, eye="right"),
        Glare(4, duration_s=5, eye="left", opacity=0.5),
        Yawn(5, duration_s=6, openness=0.2),
        Laugh(6, duration_s=7),
    )
