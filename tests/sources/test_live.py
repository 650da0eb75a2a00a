import av
import pytest
from video_helpers import create_face_frames, write_video

from lipe.sources.base import SourceOptions
from lipe.sources.decoder import open_file_decoder
from lipe.sources.live import decode_live_images


@pytest.mark.parametrize(
    ("truncated_indices", "expected_count"), [([], 40), ([10], 30), ([10, 20], 20), ([14], 34)]
)
def test_frames_after_corrupt_frame_are_skipped_up_to_valid_keyframe(
    astronaut, tmp_path, caplog, truncated_indices, expected_count
):
    options = {"preset": "ultrafast", "g": "10", "x264-params": "slices=2:threads=1"}
    with av.open(
        write_video(tmp_path / "valid.h264", create_face_frames(astronaut, 40), options=options)
    ) as container:
        packets = [bytes(packet) for packet in container.demux()]
    for index in truncated_indices:  # Remove the second slice.
        packets[index] = packets[index].rpartition(b"\0\0\1")[0]
    (tmp_path / "stream.h264").write_bytes(b"".join(packets))
    decoder = open_file_decoder(f"file:{tmp_path / 'stream.h264'}", "the stream", SourceOptions())
    assert len(list(decode_live_images(decoder))) == expected_count
    assert caplog.text.count("the stream has corrupt frames") == bool(truncated_indices)
