import av
import numpy as np
import pytest
from video_helpers import FAST_ENCODER_OPTIONS, FPS, create_face_frames, get_column, read_rows, run_cli

FRAME_COUNT = 24


def write_streams(path, astronaut, face_ranges):
    """Write one video stream for each range of frame indices that show a face."""
    face = create_face_frames(astronaut)[0]
    with av.open(path, "w") as container:
        options = FAST_ENCODER_OPTIONS["libx264"]
        streams = [container.add_stream("libx264", FPS, options, width=320, height=240) for _ in face_ranges]
        for index in range(FRAME_COUNT):
            for stream, face_range in zip(streams, face_ranges, strict=True):
                frame = av.VideoFrame.from_ndarray(
                    face if index in face_range else np.zeros_like(face), "rgb24"
                )
                frame.pts = index
                container.mux(stream.encode(frame))
        for stream in streams:
            container.mux(stream.encode(None))
    return path


@pytest.mark.parametrize(
    ("name", "face_ranges", "message"),
    [
        ("a.mp4", [(), range(24)], "using stream 1, which shows a face"),
        ("a.ts", [(), range(24)], "using stream 1, which shows a face"),
        ("a.avi", [(), range(24)], "using stream 1, which shows a face"),
        ("a.mkv", [range(4), range(10, 24)], "using stream 1, which shows a face"),
        ("a.mp4", [range(24), range(24)], "using stream 0, which shows a face"),
        ("a.mp4", [(), ()], "using stream 0, since none shows a face"),
    ],
)
def test_run_uses_and_names_stream_with_face(astronaut, tmp_path, capsys, name, face_ranges, message):
    assert (
        run_cli("run", write_streams(tmp_path / name, astronaut, face_ranges), "-o", tmp_path / "gaze.csv")
        == 0
    )
    assert message in capsys.readouterr().err
    assert get_column(read_rows(tmp_path / "gaze.csv"), "face")[-1] == bool(face_ranges[1])


def test_stream_option_overrides_selection_and_is_validated(astronaut, tmp_path, capsys):
    path = write_streams(tmp_path / "a.mp4", astronaut, [(), range(24)])
    assert run_cli("run", path, "-o", tmp_path / "gaze.csv", "--stream", 0) == 0
    assert not get_column(read_rows(tmp_path / "gaze.csv"), "face").any()
    assert run_cli("run", path, "--stream", 2) == 1
    assert "no video stream 2: the last is 1 (--stream)" in capsys.readouterr().err


def test_run_selects_stream_for_all_segments(astronaut, tmp_path):
    paths = [write_streams(tmp_path / f"{index}.mp4", astronaut, [(), range(24)]) for index in range(2)]
    assert run_cli("run", *paths, "-o", tmp_path / "gaze.csv") == 0
    assert get_column(read_rows(tmp_path / "gaze.csv"), "face").tolist() == [1] * 2 * FRAME_COUNT


def test_batch_selects_stream_and_reruns_for_other_stream(astronaut, tmp_path):
    (tmp_path / "in").mkdir()
    write_streams(tmp_path / "in/a.mp4", astronaut, [(), range(24)])
    summaries = []
    for options in [], ["--stream", 0]:
        assert run_cli("batch", tmp_path / "in", "-o", tmp_path / "out", *options) == 0
        summaries += read_rows(tmp_path / "out/summary.csv")
    assert get_column(summaries, "face_share").tolist() == [1, 0]
    assert "using stream 1" in summaries[0]["notes"]
