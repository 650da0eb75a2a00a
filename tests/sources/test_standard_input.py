import json
import os
import signal
import subprocess
import sys
from contextlib import closing, suppress
from itertools import cycle
from threading import Event, Thread

import av
import numpy as np
import pytest
from video_helpers import FPS, create_face_frames, read_frames, read_rows, run_cli, start_cli, write_video

from lipe import LipeError
from lipe.sources import standard_input
from lipe.sources.base import SourceOptions
from lipe.sources.factory import open_source

ENCODINGS = {"h264": ("libx264", "yuv420p"), "mjpeg": ("mjpeg", "yuvj420p")}


@pytest.fixture
def create_video(astronaut, tmp_path):
    return lambda suffix, frame_count=40: write_video(
        tmp_path / f"a.{suffix}",
        create_face_frames(astronaut, 20) * (frame_count // 20),
        *ENCODINGS.get(suffix, ()),
    )


@pytest.fixture
def feed_standard_input(monkeypatch):
    """Yield a function that writes an iterable of byte strings to a pipe on `sys.stdin`."""
    read_descriptor, write_descriptor = os.pipe()

    def write_chunks(chunks):
        with suppress(BrokenPipeError), os.fdopen(write_descriptor, "wb", buffering=0) as pipe:
            for chunk in chunks:
                pipe.write(chunk)

    with os.fdopen(read_descriptor) as stdin:
        monkeypatch.setattr(sys, "stdin", stdin)
        yield lambda chunks: Thread(target=write_chunks, args=[chunks], daemon=True).start()


def generate_live_packets(path, stop):
    """Yield the packets of `path` repeatedly, at its frame rate, until `stop` is set."""
    with av.open(path) as container:
        packets = [bytes(packet) for packet in container.demux() if packet.size]
    for packet in cycle(packets):
        if stop.wait(1 / FPS):
            return
        yield packet


@pytest.mark.parametrize(("suffix", "fps"), [("ts", None), ("mkv", None), ("h264", 10), ("mjpeg", 10)])
def test_piped_file_gives_same_frames_as_file(create_video, feed_standard_input, suffix, fps):
    path = create_video(suffix)
    feed_standard_input([path.read_bytes()])
    frames, warnings = read_frames("-", fps=fps)
    assert ([frame[:2] for frame in frames], warnings) == (
        [frame[:2] for frame in read_frames(path, fps=fps)[0]],
        [],
    )


def test_piped_elementary_file_requires_fps(create_video, feed_standard_input, monkeypatch):
    monkeypatch.setattr(standard_input, "PROBE_DURATION_S", 30)
    feed_standard_input([create_video("h264").read_bytes()])
    with pytest.raises(LipeError, match="without timestamps"):
        read_frames("-")


def test_piped_mp4_with_trailing_index_names_cause(create_video, feed_standard_input):
    feed_standard_input([create_video("mp4", 200).read_bytes()])
    with pytest.raises(LipeError, match="cannot be read from a pipe"):
        read_frames("-")


@pytest.mark.parametrize("content", [b"", b"some text\n" * 100])
def test_pipe_without_video_is_rejected(feed_standard_input, content):
    feed_standard_input([content])
    with pytest.raises(LipeError, match="standard input: not a video"):
        read_frames("-")


def test_redirected_mp4_is_read_and_protected_from_overwrite(create_video, monkeypatch, capsys):
    path = create_video("mp4", 200)
    with path.open() as stdin:
        monkeypatch.setattr(sys, "stdin", stdin)
        assert len(read_frames("-")[0]) == 200
        stdin.seek(0)
        assert run_cli("run", "-", "--video", path) == 1
    assert "is an input" in capsys.readouterr().err


@pytest.mark.parametrize("suffix", ENCODINGS)
def test_live_elementary_stream_is_live_source_until_pipe_closes(create_video, feed_standard_input, suffix):
    stop, warnings = Event(), []
    feed_standard_input(generate_live_packets(create_video(suffix), stop))
    with closing(open_source("-", SourceOptions(), warnings.append)) as source:
        frames = source.read_frames()
        assert (source.is_live, next(frames).image.size) == (True, (320, 240))
        stop.set()
        list(frames)
    assert "the stream ended" in warnings[-1]


@pytest.mark.parametrize("suffix", ENCODINGS)
def test_elementary_stream_yields_image_within_ten_frames(create_video, feed_standard_input, suffix):
    def generate_chunks():
        yield from packets[:10]
        is_timed_out.append(not resume.wait(10))

    with av.open(create_video(suffix)) as container:
        packets = [bytes(packet) for packet in container.demux() if packet.size]
    resume, is_timed_out = Event(), []
    feed_standard_input(generate_chunks())
    with closing(open_source("-", SourceOptions(fps=FPS), print)) as source:
        frames = source.read_frames()
        assert (next(frames).image.size, is_timed_out) == ((320, 240), [])
        resume.set()
        assert len(list(frames)) == 9


@pytest.mark.parametrize("fps", [None, FPS])
def test_stalled_pipe_advances_time_and_loses_no_frame(
    astronaut, tmp_path, feed_standard_input, monkeypatch, fps
):
    def generate_chunks():
        yield data[: len(data) * 3 // 4]
        resume.wait(60)
        yield data[len(data) * 3 // 4 :]

    monkeypatch.setattr(standard_input, "PIPE_STALL_TIMEOUT_S", 0.5)
    times = [index / FPS + 100 * (index >= 190) for index in range(200)]
    data = write_video(tmp_path / "a.mkv", create_face_frames(astronaut, 20) * 10, times=times).read_bytes()
    resume, frames = Event(), []
    feed_standard_input(generate_chunks())
    with closing(open_source("-", SourceOptions(fps=fps), print)) as source:
        for frame in source.read_frames():
            frames.append(frame)
            if frame.image is None:
                resume.set()
    assert sum(frame.image is not None for frame in frames) == 200 < len(frames)
    assert [frame.frame_index for frame in frames] == list(range(len(frames)))
    assert (np.diff([frame.time_s for frame in frames]) > 0).all()
    assert fps or frames[-1].time_s == pytest.approx(times[-1])


def test_monitor_raises_not_working_when_camera_program_stalls(create_video, tmp_path):
    partial, stop = tmp_path / "gaze.partial.csv", Event()
    (tmp_path / "rules.toml").write_text("not_working_s = 2")
    arguments = ["monitor", "-", "--gaze", tmp_path / "gaze.csv", "--rules", tmp_path / "rules.toml"]
    with start_cli(*arguments, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        try:
            for packet in generate_live_packets(create_video("h264"), stop):
                os.write(process.stdin.fileno(), packet)
                if partial.exists() and any(row["face"] == "1" for row in read_rows(partial)):
                    stop.set()
            assert json.loads(process.stdout.readline())["event"] == "not_working"
            process.send_signal(signal.SIGTERM)
            assert process.wait(30) == 0
        finally:
            process.kill()
    assert (tmp_path / "gaze.csv").exists()


def test_interrupt_while_waiting_for_first_frame_exits_without_traceback():
    with start_cli("run", "-", stdin=subprocess.PIPE) as process:
        try:
            os.write(
                process.stdin.fileno(), bytes(1 << 17)
            )  # exceeds the pipe's buffer, so it waits for the reader
            process.send_signal(signal.SIGINT)
            assert (process.wait(30), process.stderr.read()) == (130, "lipe: interrupted\n")
        finally:
            process.kill()


def test_silent_pipe_is_rejected_after_open_timeout(feed_standard_input, monkeypatch):
    monkeypatch.setattr(standard_input, "OPEN_TIMEOUT_S", 0.1)
    with pytest.raises(LipeError, match="delivered no video within"):
        read_frames("-")
    feed_standard_input([])
