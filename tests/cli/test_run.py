import json
import os
import resource
import shutil
import signal
import subprocess
import sys

import av
import cv2
import numpy as np
import pytest
from PIL import Image, ImageGrab
from video_helpers import (
    create_face_frames,
    get_column,
    read_rows,
    run_cli,
    start_cli,
    wait_until,
    write_image,
    write_video,
)

from lipe import Camera, Tracker
from lipe.geometry import angle_between, vector_from_angles

HEADER = (
    "frame,time_s,face,state,pitch,yaw,gaze_x,gaze_y,gaze_z,source,error,"
    "head_pitch,head_yaw,head_roll,head_x,head_y,head_z,openness_left,openness_right,mouth_openness"
)
FRAME_COUNT = 12


@pytest.fixture(scope="module")
def frames(astronaut):
    return create_face_frames(astronaut, FRAME_COUNT)


@pytest.fixture(scope="module")
def clip(frames, tmp_path_factory):
    return write_video(tmp_path_factory.mktemp("run") / "clip.mp4", frames)


@pytest.fixture(scope="module")
def long_clip(frames, clip):
    return write_video(
        clip.with_name("long.mkv"), frames[:1] * 3000, options={"preset": "ultrafast", "g": "300"}
    )


@pytest.fixture(autouse=True)
def use_temporary_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run_to_table(tmp_path, source, *options):
    assert run_cli("run", source, "-o", "gaze.csv", *options) == 0
    return read_rows(tmp_path / "gaze.csv")


def assert_same_directions(rows, expected):
    """The mean gaze and the mean head direction, each within a degree."""
    for prefix in "", "head_":
        means = [
            vector_from_angles(get_column(table, f"{prefix}pitch"), get_column(table, f"{prefix}yaw")).mean(
                axis=0
            )
            for table in (rows, expected)
        ]
        assert np.degrees(angle_between(*means)) < 1


@pytest.fixture(scope="module")
def reference(frames, clip):
    lossless = write_video(clip.with_name("lossless.mkv"), frames, "ffv1", "bgr0")
    assert run_cli("run", lossless, "-o", lossless.with_suffix(".csv")) == 0
    return read_rows(lossless.with_suffix(".csv"))


def test_gaze_table_matches_api(frames, reference):
    tracker = Tracker()
    expected = [tracker.update(frame, number / 25) for number, frame in enumerate(frames)]
    assert ",".join(reference[0]) == HEADER
    assert [row["state"] for row in reference] == [gaze.state for gaze in expected]
    assert get_column(reference, "yaw") == pytest.approx([gaze.yaw for gaze in expected], abs=1e-4)


@pytest.mark.parametrize(
    ("name", "codec", "pixels"),
    [
        ("a.mp4", "libx264", "yuv420p"),
        ("a.ts", "libx264", "yuv422p10le"),
        ("a.mov", "libx265", "yuv420p10le"),
        ("a.avi", "mjpeg", "yuvj420p"),
        ("a.webm", "libvpx-vp9", "yuva420p"),
        ("a.mkv", "libsvtav1", "yuv420p"),
        ("a.mkv", "ffv1", "yuv444p16le"),
    ],
)
def test_gaze_is_independent_of_container_codec_and_bit_depth(
    tmp_path, frames, reference, name, codec, pixels
):
    assert_same_directions(
        run_to_table(tmp_path, write_video(tmp_path / name, frames, codec, pixels)), reference
    )


def test_gray_video_gaze_is_independent_of_bit_depth(tmp_path, frames):
    tables = [
        run_to_table(tmp_path, write_video(tmp_path / "a.mkv", frames, "ffv1", p))
        for p in ("gray", "gray16le")
    ]
    assert_same_directions(*tables)


@pytest.mark.parametrize(("degrees", "mirror"), [(90, False), (180, False), (-90, True), (0, True)])
def test_rotate_and_mirror_options_restore_orientation(tmp_path, frames, reference, degrees, mirror):
    mounted = [np.rot90(frame[:, ::-1] if mirror else frame, degrees // 90) for frame in frames]
    source = write_video(tmp_path / "a.mp4", mounted)
    assert_same_directions(
        run_to_table(tmp_path, source, "--rotate", degrees, *["--mirror"] * mirror), reference
    )


def test_phone_clip_uses_rotation_metadata_and_timestamps(tmp_path, real_data):
    rows = run_to_table(tmp_path, real_data / "video/phone-rotated.mp4")
    assert get_column(rows, "face").tolist() == [1] * 368
    assert np.abs(get_column(rows, "head_roll")).max() < 0.2
    assert float(rows[-1]["time_s"]) == 15.29


def test_camera_and_fov_options_set_intrinsics(tmp_path, frames):
    image = write_image(tmp_path / "a.png", frames[0])
    (tmp_path / "lens.yaml").write_text(
        "{width: 640, height: 480, d: [], k: [320,0,319.5, 0,320,239.5, 0,0,1]}"
    )
    expected = Tracker(Camera(160, 160, 159.5, 119.5)).estimate(frames[0]).head.position[2]
    for option in ("--camera", "lens.yaml"), ("--fov", 90):
        assert get_column(
            run_to_table(tmp_path, image, *option, "--video", "overlay.png"), "head_z"
        ) == pytest.approx([expected], abs=1e-4)


def test_driver_option_selects_face_by_side_or_region(tmp_path, frames):
    image = write_image(tmp_path / "two.png", np.hstack([frames[0], frames[0]]))
    sides = [
        get_column(run_to_table(tmp_path, image, "--driver", driver), "head_x") > 0
        for driver in ("Left", "0.5,0,1,1")
    ]
    assert sides == [False, True]


def test_image_directory_is_sequence_only_with_fps(tmp_path, frames):
    (tmp_path / "in").mkdir()
    for name in "=2.png", "=10.jpg", "=1.png":
        write_image(tmp_path / "in" / name, frames[0])
    rows = run_to_table(tmp_path, "in")
    assert [(row["file"], row["state"], row["time_s"]) for row in rows] == [
        (f"./{name}", "A", "") for name in ("=1.png", "=2.png", "=10.jpg")
    ]
    assert [(row["state"], row["time_s"]) for row in run_to_table(tmp_path, "in", "--fps", 50)][1] == (
        "B",
        "0.020000",
    )


def test_corrupt_image_keeps_row_and_sets_exit_status(tmp_path, frames, capsys):
    (tmp_path / "1.png").write_text("no")
    write_image(tmp_path / "2.png", frames[0])
    assert run_cli("run", ".", "-o", "gaze.csv") == 3
    assert get_column(read_rows(tmp_path / "gaze.csv"), "face").tolist() == [0, 1]
    assert "1.png is not an image" in capsys.readouterr().err


def test_run_reads_24_megapixel_image(tmp_path, frames):
    Image.fromarray(cv2.resize(frames[0], (6000, 4000))).save("large.jpg")
    assert run_to_table(tmp_path, "large.jpg", "--video", "overlay.png")[0]["face"] == "1"
    assert Image.open("overlay.png").size == (1920, 1280)


@pytest.mark.parametrize("size", [(1, 1), (2, 500), (64, 64)])
def test_run_without_face_writes_empty_row(tmp_path, size):
    blank = np.zeros((*size, 3), np.uint8)
    for source in write_image(tmp_path / "a.png", blank), write_video(tmp_path / "a.mkv", [blank], "ffv1"):
        [row] = run_to_table(tmp_path, source, "--video", "overlay.mp4")
        assert list(row.values())[2:20] == ["0"] + [""] * 17


@pytest.mark.parametrize("name", ["Fahrt ä 驾驶 (1) %d.mp4", "pipe:0.mp4", "a#b?c.MP4", "0", "caf\udce9.mp4"])
def test_run_accepts_special_file_names(tmp_path, clip, name):
    shutil.copy(clip, name)
    assert run_cli("run", name, "-o", f"{name}.csv", "--video", f"{name}.mp4") == 0
    assert len(read_rows(tmp_path / f"{name}.csv")) == FRAME_COUNT


@pytest.mark.parametrize(
    "name", ["missing.mp4", "empty.mp4", "text.mp4", "text.txt", "empty.png", "directory"]
)
def test_invalid_source_prints_one_line_and_keeps_existing_output(tmp_path, name, capfd):
    (tmp_path / "directory").mkdir()
    for path in "empty.mp4", "text.mp4", "text.txt", "empty.png":
        (tmp_path / path).write_text("" if "empty" in path else "some words\n" * 500)
    (tmp_path / "gaze.csv").write_text(f"{HEADER}\n0,0.0,0\n")
    before = set(tmp_path.iterdir())
    assert run_cli("run", name, "-o", "gaze.csv", "--video", "overlay.mp4") == 1
    [line] = capfd.readouterr().err.splitlines()
    assert name in line
    assert set(tmp_path.iterdir()) == before
    assert (tmp_path / "gaze.csv").read_text() == f"{HEADER}\n0,0.0,0\n"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("-o clip.mp4", "must end in"),
        ("-o clip.mp4 --format csv", "is an input"),
        ("--video ./clip.mp4", "is an input"),
        ("-o a.mp4 --format csv --video a.mp4", "two outputs"),
        ("-o nowhere/a.csv", "no directory"),
        ("-o a.csv --format jsonl", "not a name for"),
        ("--format parquet", "cannot be streamed"),
        ("--video a.gif", "must end in"),
        ("--fps 0", "frame rate"),
        ("--fov 200", "200 degrees"),
        ("--rotate 45", "quarter turns"),
        ("-o a.csv --model nothing.tflite", "nothing.tflite"),
    ],
)
def test_invalid_option_prints_one_line_and_writes_nothing(tmp_path, clip, options, message, capfd):
    shutil.copy(clip, "clip.mp4")
    assert run_cli("run", "clip.mp4", *options.split()) == 1
    [line] = capfd.readouterr().err.splitlines()
    assert message in line
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [clip.read_bytes()]


def test_stdout_contains_only_json_lines(clip, capfd):
    assert run_cli("run", clip, "--format", "jsonl", "--landmarks", "-q") == 0
    output, log = capfd.readouterr()
    rows = [json.loads(line) for line in output.splitlines()]
    assert ([row["frame"] for row in rows], len(rows[0]), log) == (list(range(FRAME_COUNT)), 20 + 2 * 478, "")


def test_overlay_preserves_timestamps_and_colors(tmp_path, frames):
    times = [0, 0.04, 0.3, 0.31]
    run_to_table(tmp_path, write_video(tmp_path / "a.mkv", frames[:4], times=times), "--video", "overlay.mp4")
    with av.open("overlay.mp4") as container:
        overlay_frames = list(container.decode())
    assert [frame.time for frame in overlay_frames] == pytest.approx(times)
    assert np.abs(overlay_frames[0].to_ndarray(format="rgb24").astype(int) - frames[0])[100:, 280:].mean() < 5


def test_truncated_video_leaves_partial_table(tmp_path, frames, capsys):
    path = write_video(tmp_path / "a.mkv", frames * 2)
    path.write_bytes(path.read_bytes()[:-3000])
    assert run_cli("run", path, "-o", "gaze.csv") == 1
    assert not (tmp_path / "gaze.csv").exists()
    assert len(read_rows(tmp_path / "gaze.partial.csv")) > FRAME_COUNT
    assert "gaze.partial.csv" in capsys.readouterr().err


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_stop_signal_leaves_readable_partial_files(tmp_path, long_clip, stop):
    partial = tmp_path / "gaze.parquet.partial.csv"
    process = start_cli("run", long_clip, "-o", "gaze.parquet", "--video", "overlay.mp4")
    wait_until(lambda: partial.exists() and len(read_rows(partial)) > 10)
    process.send_signal(stop)
    assert "Traceback" not in process.communicate(timeout=30)[1]
    assert process.returncode == 130
    assert sorted(path.name for path in tmp_path.iterdir()) == [partial.name, "overlay.partial.mp4"]
    with av.open("overlay.partial.mp4") as container:
        assert len(read_rows(partial)) - len(list(container.decode())) in (0, 1)


@pytest.mark.parametrize(("limit", "options"), [(3000, []), (60_000, ["--video", "overlay.mp4"])])
def test_write_error_leaves_only_complete_rows(tmp_path, long_clip, limit, options):
    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit))

    process = start_cli("run", long_clip, "-o", "gaze.csv", *options, preexec_fn=limit_file_size)
    log = process.communicate(timeout=60)[1]
    assert (process.returncode, "Traceback" in log) == (1, False)
    assert log.splitlines()[-1] == f"lipe: {(options or ['gaze.csv'])[-1]}: File too large"
    text = (tmp_path / "gaze.partial.csv").read_text()
    assert text.endswith("\n")
    assert {line.count(",") for line in text.splitlines()} == {19}


@pytest.mark.skipif(not shutil.which("strace"), reason="needs strace")
def test_run_opens_no_network_connection_and_loads_no_torch(tmp_path, clip):
    command = [sys.executable, "-m", "lipe", "run", clip, "-o", "gaze.parquet", "--video", "overlay.mp4"]
    subprocess.run(
        ["strace", "-f", "--seccomp-bpf", "-e", "%network,openat", "-o", "calls", *command], check=True
    )
    calls = (tmp_path / "calls").read_text()
    assert "clip.mp4" in calls
    assert "AF_INET" not in calls
    assert "libtorch" not in calls


def get_headless_environment():
    return {name: value for name, value in os.environ.items() if "DISPLAY" not in name}


def test_show_without_display_prints_cause(clip):
    process = start_cli("run", clip, "--show", env=get_headless_environment())
    [line] = process.communicate(timeout=60)[1].splitlines()
    assert (process.returncode, "needs a display" in line) == (1, True)


@pytest.mark.skipif(not (shutil.which("Xvfb") and shutil.which("xdotool")), reason="needs Xvfb and xdotool")
def test_show_displays_frames_until_q_is_pressed(long_clip, frames):
    def is_frame_visible():
        screen = np.asarray(ImageGrab.grab(xdisplay=display).convert("RGB"))
        return cv2.matchTemplate(screen, frames[0][120:180, 240:], cv2.TM_SQDIFF_NORMED).min() < 0.005

    command = ["Xvfb", "-displayfd", "1", "-nolisten", "tcp", "-noreset", "-screen", "0", "400x300x24"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as screen:
        try:
            display = f":{screen.stdout.readline().strip()}"
            environment = get_headless_environment() | {"DISPLAY": display}
            process = start_cli("monitor", long_clip, "--show", env=environment)
            wait_until(is_frame_visible)
            subprocess.run(["xdotool", "mousemove", "200", "150", "key", "q"], env=environment, check=True)
            assert "Traceback" not in process.communicate(timeout=30)[1]
            assert process.returncode == 130
        finally:
            screen.terminate()
