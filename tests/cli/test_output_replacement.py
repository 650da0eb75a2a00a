import pytest
from video_helpers import create_face_frames, run_cli, write_image, write_video


@pytest.fixture(autouse=True)
def create_clip(astronaut, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_video(tmp_path / "clip.mp4", create_face_frames(astronaut, 3))


@pytest.mark.parametrize(
    "command", ["run clip.mp4 -o", "monitor clip.mp4 -o", "monitor clip.mp4 --gaze", "monitor gaze.csv -o"]
)
def test_table_output_replaces_only_own_kind(tmp_path, capfd, command):
    assert run_cli("run", "clip.mp4", "-o", "gaze.csv") == 0
    path, content = tmp_path / "tasks.csv", "start_s,end_s,task\n0,1,radio\n"
    path.write_text(content)
    assert (run_cli(*command.split(), path), path.read_text()) == (1, content)
    assert "delete it or choose another name" in capfd.readouterr().err
    path.write_text("")
    assert [run_cli(*command.split(), path) for _ in range(2)] == [0, 0]


@pytest.mark.parametrize("suffix", ["mp4", "mkv"])
def test_overlay_replaces_only_earlier_overlay(tmp_path, capfd, suffix):
    path, content = tmp_path / f"drive.{suffix}", (tmp_path / "clip.mp4").read_bytes()
    path.write_bytes(content)
    assert (run_cli("run", "clip.mp4", "--video", path), path.read_bytes()) == (1, content)
    assert "delete it or choose another name" in capfd.readouterr().err
    path.unlink()
    assert [run_cli("run", "clip.mp4", "--video", path) for _ in range(2)] == [0, 0]


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif", "webp"])
def test_overlay_image_replaces_only_earlier_overlay(astronaut, tmp_path, suffix):
    source, path = (write_image(tmp_path / name, astronaut) for name in ("a.png", f"photo.{suffix}"))
    content = path.read_bytes()
    assert (run_cli("run", source, "--video", path), path.read_bytes()) == (1, content)
    path.unlink()
    assert [run_cli("run", source, "--video", path) for _ in range(2)] == [0, 0]
