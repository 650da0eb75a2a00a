import json
from contextlib import closing
from importlib.resources import files
from itertools import islice

import av
import numpy as np
import pytest
from video_helpers import FPS, create_face_frames, run_cli, write_video

from lipe import LipeError
from lipe.sources.base import SourceOptions
from lipe.sources.factory import open_recording

FRAME_COUNT = 50
DURATION_S = FRAME_COUNT / FPS


@pytest.fixture
def write_segment(astronaut, tmp_path):
    frames = [frame[::4, ::4] for frame in create_face_frames(astronaut, FRAME_COUNT)]

    def write(name, creation_s=None, start_s=0):
        def set_creation_time(stream):
            if creation_s is not None:
                stream.container.metadata["creation_time"] = f"2026-05-01T08:00:{creation_s:02d}Z"

        times = [start_s + index / FPS for index in range(FRAME_COUNT)]
        return write_video(tmp_path / name, frames, times=times, setup=set_creation_time)

    return write


def read_recording(paths, **options):
    """Return the pauses between frames, the warnings and the source."""
    warnings = []
    with closing(open_recording(paths, SourceOptions(**options), warnings.append)) as source:
        frames = list(source.read_frames())
    assert [frame.frame_index for frame in frames] == list(range(len(frames)))
    pauses = np.diff([frame.time_s for frame in frames]) - 1 / options.get("fps", FPS)
    return pauses[np.abs(pauses) > 1e-3].round(2).tolist(), warnings, source


@pytest.mark.parametrize(
    ("suffix", "first", "second", "expected_pauses"),
    [
        pytest.param("mp4", {}, {}, [], id="no creation times"),
        pytest.param("mp4", {"creation_s": 0}, {}, [], id="one creation time"),
        pytest.param("mp4", {"creation_s": 0}, {"creation_s": 0}, [], id="copied creation time"),
        pytest.param("mp4", {"creation_s": 0}, {"creation_s": 3}, [], id="rounded creation time"),
        pytest.param("mp4", {"creation_s": 0}, {"creation_s": 32}, [30], id="pause in creation times"),
        pytest.param("ts", {}, {}, [], id="restarted timestamps"),
        pytest.param("ts", {"start_s": 10}, {"start_s": 10 + DURATION_S}, [], id="continued timestamps"),
        pytest.param("ts", {"start_s": 10}, {"start_s": 40 + DURATION_S}, [30], id="pause in timestamps"),
        pytest.param("mkv", {"creation_s": 0}, {"creation_s": 33, "start_s": 32}, [30], id="pause in both"),
    ],
)
def test_segments_share_one_clock_with_real_pauses(write_segment, suffix, first, second, expected_pauses):
    paths = [write_segment(f"a.{suffix}", **first), write_segment(f"b.{suffix}", **second)]
    pauses, warnings, source = read_recording(paths, thread_count=1)
    assert (pauses, source.corruption_count, source.files) == (expected_pauses, 0, paths)
    assert [f"b.{suffix} starts 30.0 s after" in warning for warning in warnings] == [True] * len(pauses)


def test_fps_gives_segments_one_even_clock(write_segment):
    paths = [write_segment("a.mp4", 0), write_segment("b.mp4", 50), write_segment("c.h264")]
    assert read_recording(paths, fps=10)[:2] == ([], [])


def test_segments_out_of_creation_order_give_warning(write_segment):
    pauses, [warning], _ = read_recording([write_segment("a.mp4", 30), write_segment("b.mp4", 0)])
    assert (pauses, "check the order" in warning) == ([], True)


@pytest.mark.parametrize(("creation_times", "expected_pause"), [((None, None), 5), ((0, 22), 20)])
def test_unreadable_segment_is_skipped_as_data_loss(write_segment, tmp_path, creation_times, expected_pause):
    (tmp_path / "b.mp4").write_bytes(bytes(1000))
    paths = [
        write_segment("a.mp4", creation_times[0]),
        tmp_path / "b.mp4",
        write_segment("c.mp4", creation_times[1]),
    ]
    pauses, warnings, source = read_recording(paths)
    assert (pauses, source.corruption_count) == ([expected_pause], 1)
    assert "b.mp4: not a video" in warnings[0]


def test_truncated_segment_does_not_end_recording(write_segment):
    paths = [write_segment("a.mkv"), write_segment("b.mkv")]
    paths[0].write_bytes(paths[0].read_bytes()[: paths[0].stat().st_size * 2 // 3])
    pauses, warnings, source = read_recording(paths)
    assert (pauses[-1], source.corruption_count) == (5, 1)
    assert "a.mkv is truncated" in warnings[0]


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("missing.mp4", "no such file"),
        ("./a.mp4", "given twice"),
        ("a.png", "not a video file"),
        (".", "not a video file"),
        ("-", "not a video file"),
        ("a.h264", "without timestamps"),
    ],
)
def test_invalid_segment_is_rejected_before_reading(write_segment, tmp_path, monkeypatch, name, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.png").touch()
    write_segment("a.h264")
    with pytest.raises(LipeError, match=message):
        open_recording([write_segment("a.mp4"), name], SourceOptions(), print)


def test_monitor_raises_alert_across_segment_boundary_once(tmp_path, capfd):
    """The demo's driver looks at the lap from 18.7 s, and the boundary is at 20 s."""
    paths = [tmp_path / "a.mp4", tmp_path / "b.mp4"]
    with av.open(str(files("lipe") / "data/demo-drive.mp4")) as container:
        frames = (
            frame.to_ndarray(format="rgb24", width=320, height=240) for frame in container.decode(video=0)
        )
        for path, duration_s in zip(paths, (20, 4), strict=True):
            write_video(path, list(islice(frames, duration_s * FPS)), options={"preset": "ultrafast"})
    assert run_cli("monitor", *paths) == 0
    [event] = map(json.loads, capfd.readouterr().out.splitlines())
    assert (event["event"], event["time_s"]) == ("long_distraction", pytest.approx(21.7, abs=0.5))
