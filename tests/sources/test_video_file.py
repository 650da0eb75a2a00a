import logging
import threading
from fractions import Fraction
from itertools import pairwise

import av
import cv2
import numpy as np
import pytest
from video_helpers import FPS, create_face_frames, get_mean_difference, read_frames, to_array, write_video

from lipe import LipeError
from lipe.sources.base import OptionError, SourceOptions
from lipe.sources.formats import VIDEO_SUFFIXES
from lipe.sources.video_file import VideoFile

ENCODINGS = {
    "h264.mp4": ("libx264", "yuv420p"),
    "h264.mkv": ("libx264", "yuv420p"),
    "h264.ts": ("libx264", "yuv420p"),
    "h264.avi": ("libx264", "yuv420p"),
    "hevc.ts": ("libx265", "yuv420p"),
    "mjpeg.avi": ("mjpeg", "yuvj420p"),
    "av1.mp4": ("libsvtav1", "yuv420p"),
}
FRAME_COUNT = 60


@pytest.fixture(scope="module", params=ENCODINGS)
def clip(request, astronaut, tmp_path_factory):
    def write_index_first(stream):
        if stream.container.format.name in ("mp4", "mov"):
            stream.container.container_options["movflags"] = "faststart"

    frames = [frame[::2, ::2] for frame in create_face_frames(astronaut, FRAME_COUNT)]
    path = tmp_path_factory.mktemp("clips") / request.param
    return write_video(path, frames, *ENCODINGS[request.param], setup=write_index_first)


def write_modified_copy(clip, data):
    path = clip.with_stem("edited")
    path.write_bytes(data)
    return path


def get_packet_offsets(clip):
    with av.open(str(clip)) as container:
        return [packet.pos for packet in container.demux() if packet.size]


def compare_image(sampler, rgb):
    return get_mean_difference(to_array(sampler), rgb)


@pytest.mark.parametrize("threads", [0, 1, 2])
def test_valid_file_gives_all_frames_and_no_warning(clip, threads):
    frames, warnings = read_frames(clip, thread_count=threads)
    assert [frame.frame_index for frame in frames] == list(range(FRAME_COUNT))
    assert np.diff([frame.time_s for frame in frames]) == pytest.approx(1 / FPS)
    assert warnings == []


@pytest.mark.parametrize("zeros", [False, True], ids=["truncated", "zeroed"])
def test_truncated_or_zeroed_end_raises_after_preceding_frames(clip, zeros):
    data, starts = clip.read_bytes(), get_packet_offsets(clip)
    # The evidence depends on the offset: between two packets, in a header, or in image data.
    for kept_size in [start + offset for start in starts[36:48] for offset in (0, 1, 25)] + starts[-4:]:
        if clip.suffix == ".ts" and kept_size in starts and not zeros:
            continue  # This is a valid, shorter recording.
        path = write_modified_copy(clip, data[:kept_size] + bytes(len(data) - kept_size if zeros else 0))
        source, frames = VideoFile(path, SourceOptions(thread_count=1), print), []
        with pytest.raises(LipeError, match="truncated or corrupt at its end"):
            frames.extend(source.read_frames())
        source.close()
        assert FRAME_COUNT // 2 < len(frames) <= FRAME_COUNT
        assert len(frames) < FRAME_COUNT or kept_size >= starts[-4]


@pytest.mark.parametrize("length", [16 * 188, 40 * 188, 9001])  # MPEG-TS has a 4-bit packet counter
def test_corrupt_section_is_reported_and_skipped(clip, length):
    data, start = bytearray(clip.read_bytes()), get_packet_offsets(clip)[16]
    data[start : start + length] = bytes(length)
    frames, warnings = read_frames(write_modified_copy(clip, data))
    assert any("lost" in warning for warning in warnings)
    last = read_frames(clip)[0][-1]
    assert (frames[-1].time_s, compare_image(frames[-1].image, to_array(last.image))) == (last.time_s, 0)


@pytest.mark.parametrize("clip", ["av1.mp4"], indirect=True)
def test_zeroed_av1_frame_is_reported(clip):
    for start, end in pairwise(get_packet_offsets(clip)[10:30]):
        data = bytearray(clip.read_bytes())
        data[start:end] = bytes(end - start)
        assert any("lost" in warning for warning in read_frames(write_modified_copy(clip, data))[1])


def test_variable_frame_rate_timestamps_are_preserved(astronaut, tmp_path):
    times = [2, 2.04, 2.05, 2.4, 2.433]
    frames, warnings = read_frames(
        write_video(tmp_path / "a.mkv", create_face_frames(astronaut, 5), times=times)
    )
    assert ([frame.time_s for frame in frames], warnings) == (times, [])


@pytest.mark.parametrize("name", ["a.avi", "a.asf", "a.flv", "a.mp4", "a.mkv", "a.m2ts"])
@pytest.mark.parametrize(
    "times", [None, [0.04 * n + 0.3 * (n // 7) for n in range(37)]], ids=["even", "uneven"]
)
def test_delayed_b_frames_are_not_reported_as_truncation(astronaut, tmp_path, name, times):
    path = write_video(
        tmp_path / name, create_face_frames(astronaut, 37), times=times, options={"bf": "3", "g": "250"}
    )
    assert len(read_frames(path)[0]) == 37


def test_concatenated_recordings_change_size_and_keep_time_increasing(astronaut, tmp_path):
    large = create_face_frames(astronaut, 20)
    parts = [
        write_video(tmp_path / "a.ts", frames).read_bytes() for frames in (large, [large[0][::2, ::2]] * 20)
    ]
    (tmp_path / "joined.ts").write_bytes(b"".join(parts))
    frames, warnings = read_frames(tmp_path / "joined.ts")
    assert [frame.image.size for frame in frames] == [(320, 240)] * 20 + [(160, 120)] * 20
    assert np.diff([frame.time_s for frame in frames]) == pytest.approx(1 / FPS)
    assert len(warnings) == 1
    assert "back at frame 20" in warnings[0]


@pytest.mark.parametrize("rotation_count", range(4))
@pytest.mark.parametrize("flip", [False, True])
def test_rotation_metadata_is_applied(astronaut, tmp_path, rotation_count, flip):
    upright = create_face_frames(astronaut)[0]
    stored = np.rot90(upright[:, ::-1] if flip else upright, -rotation_count)
    path = write_video(
        tmp_path / "a.mp4",
        [stored] * 2,
        setup=lambda stream: stream.set_display_rotation(90 * rotation_count, flip),
    )
    assert compare_image(read_frames(path)[0][-1].image, upright) < 4


def test_pixel_aspect_is_applied_before_rotation(astronaut, tmp_path):
    def set_metadata(stream):
        stream.cctx.sample_aspect_ratio = Fraction(4, 3)
        stream.set_display_rotation(90)

    upright = create_face_frames(astronaut)[0]
    stored = cv2.resize(np.rot90(upright, -1), (180, 320), interpolation=cv2.INTER_AREA)
    assert (
        compare_image(
            read_frames(write_video(tmp_path / "a.mp4", [stored], setup=set_metadata))[0][0].image, upright
        )
        < 5
    )


def test_latin1_metadata_does_not_prevent_reading(astronaut, tmp_path):
    path = write_video(
        tmp_path / "a.mp4",
        create_face_frames(astronaut, 2),
        setup=lambda stream: stream.container.metadata.update(title="Stra_e"),
    )
    path.write_bytes(path.read_bytes().replace(b"Stra_e", "Straße".encode("latin-1")))
    assert len(read_frames(path)[0]) == 2


def test_interlaced_frame_is_read_from_one_field(astronaut, tmp_path):
    first = create_face_frames(astronaut)[0]
    interlaced = first.copy()
    interlaced[1::2] = np.roll(first, 12, axis=1)[1::2]
    path = write_video(
        tmp_path / "a.ts", [interlaced] * 2, pixels="yuv422p", options={"x264-params": "tff=1"}
    )
    assert (
        compare_image(read_frames(path)[0][0].image, first)
        < 5
        < np.abs(interlaced.astype(int) - first).mean() / 2
    )


def test_longer_audio_is_not_reported_as_truncation(astronaut, tmp_path):
    def add_audio(stream):
        audio = stream.container.add_stream("aac", 8000, layout="mono")
        silence = av.AudioFrame.from_ndarray(np.zeros((1, 32000), np.float32), "fltp", "mono")
        silence.sample_rate, silence.pts = 8000, 0
        stream.container.mux([*audio.encode(silence), *audio.encode(None)])

    for name in "a.mkv", "a.mp4":
        assert (
            len(
                read_frames(write_video(tmp_path / name, create_face_frames(astronaut, 3), setup=add_audio))[
                    0
                ]
            )
            == 3
        )


def test_elementary_stream_requires_fps(astronaut, tmp_path):
    path = write_video(tmp_path / "pi.h264", create_face_frames(astronaut, 3))
    with pytest.raises(OptionError, match="without timestamps") as raised:
        read_frames(path)
    assert raised.value.option == "fps"
    assert [frame.time_s for frame in read_frames(path, fps=10)[0]] == [0, 0.1, 0.2]


def test_playlist_is_rejected(astronaut, tmp_path):
    write_video(tmp_path / "other.mp4", create_face_frames(astronaut, 2))
    (tmp_path / "list.mp4").write_text("ffconcat version 1.0\nfile other.mp4\n")
    with pytest.raises(LipeError, match="not a video"):
        read_frames(tmp_path / "list.mp4")


def test_oversized_frame_is_rejected_from_header(tmp_path):
    (tmp_path / "a.y4m").write_bytes(b"YUV4MPEG2 W10000 H10000 F25:1 Ip C420jpeg\nFRAME\n")
    with pytest.raises(LipeError, match="64 megapixels"):
        read_frames(tmp_path / "a.y4m")


def test_closing_iterator_ends_decoder_thread(clip):
    frames = VideoFile(clip, SourceOptions(thread_count=1), print).read_frames()
    next(frames)
    frames.close()
    assert "lipe-decoder" not in [thread.name for thread in threading.enumerate()]


@pytest.mark.parametrize("clip", ["h264.mkv"], indirect=True)
def test_corruption_warning_arrives_on_calling_thread_and_reason_is_logged(clip, caplog):
    data, start = bytearray(clip.read_bytes()), get_packet_offsets(clip)[16]
    data[start : start + 3000] = bytes(3000)
    threads = []
    source = VideoFile(
        write_modified_copy(clip, data),
        SourceOptions(thread_count=1),
        lambda _: threads.append(threading.current_thread()),
    )
    with caplog.at_level(logging.DEBUG, "lipe.sources.decoder"):
        list(source.read_frames())
    assert set(threads) == {threading.current_thread()}
    assert "data loss: " in caplog.text


@pytest.mark.parametrize(
    ("name", "codec", "pixel_format"),
    [
        ("a.nut", "libx264", "yuv420p"),
        ("a.ivf", "libvpx-vp9", "yuv420p"),
        ("a.gif", "gif", "rgb8"),
        ("a.y4m", "rawvideo", "yuv420p"),
    ],
)
def test_readable_format_has_listed_suffix(astronaut, tmp_path, name, codec, pixel_format):
    path = write_video(tmp_path / name, create_face_frames(astronaut, 3), codec, pixel_format)
    assert len(read_frames(path)[0]) == 3
    assert path.suffix in VIDEO_SUFFIXES


@pytest.mark.parametrize(("pixel_format", "hot_value"), [("gray10le", 1023), ("gray16le", 65535)])
def test_hot_pixel_does_not_change_brightness_of_deep_gray_video(
    astronaut, tmp_path, pixel_format, hot_value
):
    pixels = create_face_frames(astronaut)[0][..., 1].astype(np.uint16) * 2
    with av.open(tmp_path / "a.mkv", "w") as container:
        stream = container.add_stream("ffv1", FPS, width=320, height=240, pix_fmt=pixel_format)
        for value in hot_value, 0, hot_value:
            pixels[0, 0] = value
            container.mux(stream.encode(av.VideoFrame.from_ndarray(pixels.copy(), pixel_format)))
        container.mux(stream.encode(None))
    expected = pixels[1:] >> (2 if pixel_format == "gray10le" else 1)
    for frame in read_frames(tmp_path / "a.mkv")[0]:
        np.testing.assert_array_equal(to_array(frame.image)[1:, :, 0], expected)


@pytest.mark.parametrize(("brand", "message"), [("heic", "HEIC/HEIF image"), ("avif", "AVIF image")])
def test_still_image_container_with_video_suffix_is_rejected_by_name(astronaut, tmp_path, brand, message):
    path = write_video(tmp_path / "a.mp4", create_face_frames(astronaut))
    path.write_bytes(path.read_bytes().replace(b"ftypisom", b"ftyp" + brand.encode()))
    with pytest.raises(LipeError, match=message):
        read_frames(path)
