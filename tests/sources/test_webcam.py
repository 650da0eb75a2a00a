import sys
import threading
import time
from contextlib import closing

import cv2
import numpy as np
import pytest
from video_helpers import to_array, wait_until

from lipe import Camera, LipeError
from lipe.sources import live, webcam
from lipe.sources.base import SourceOptions
from lipe.sources.factory import open_source


class FakeCapture:
    """OpenCV's V4L2 capture of a USB 2 camera. The blue channel counts the frames."""

    def __init__(self):
        self.formats, self.sizes = ["YUYV", "MJPG"], [(6, 4), (1280, 720)]
        self.frame_count, self.open_threads, self.denied_open_count = 0, [], 0
        self.is_open = self.is_stalled = self.is_unplugged = False
        self.read_error = None

    def open(self, *_):
        self.open_threads.append(threading.current_thread())
        self.format, self.size, self.fps, self.converts = self.formats[0], self.sizes[0], 30, True
        self.is_open = not self.is_unplugged and len(self.open_threads) > self.denied_open_count
        return self.is_open

    def isOpened(self):
        return self.is_open

    def release(self):
        self.is_open = False

    def set(self, name, value):
        if name == cv2.CAP_PROP_FOURCC and (fourcc := value.to_bytes(4, "little").decode()) in self.formats:
            self.format = fourcc
        elif name == cv2.CAP_PROP_FRAME_HEIGHT:
            self.size = next((size for size in self.sizes if size[1] == value), self.size)
        elif name == cv2.CAP_PROP_FPS:
            self.fps = min(value, 30)
        elif name == cv2.CAP_PROP_CONVERT_RGB:
            self.converts = bool(value)

    def get(self, name):
        return {
            cv2.CAP_PROP_FOURCC: float(cv2.VideoWriter.fourcc(*self.format)),
            cv2.CAP_PROP_FRAME_WIDTH: self.size[0],
            cv2.CAP_PROP_FRAME_HEIGHT: self.size[1],
            cv2.CAP_PROP_FPS: 10 if (self.format, self.size) == ("YUYV", (1280, 720)) else self.fps,
        }[name]

    def read(self):
        time.sleep(0.01)
        while self.is_stalled:
            time.sleep(0.01)
        if self.read_error:
            raise self.read_error
        if self.is_unplugged:
            return False, None
        self.frame_count += 1
        width, height = self.size
        if self.format != "Y16 ":
            return True, np.full((height, width, 3), (self.frame_count % 256, 0, 0), np.uint8)
        if self.converts:
            return True, np.full((height, width, 3), 800 >> 8, np.uint8)
        return True, np.full((1, height * (width + 2)), 800, "<u2").view(np.uint8)  # with row padding


@pytest.fixture
def capture(monkeypatch):
    capture = FakeCapture()
    monkeypatch.setattr(cv2, "VideoCapture", lambda: capture)
    monkeypatch.setattr(live, "STALL_TIMEOUT_S", 0.3)
    for module in live, webcam:
        monkeypatch.setattr(module, "RETRY_INTERVAL_S", 0.05)
    yield capture
    capture.is_stalled = False


def read_first_image(**options):
    warnings = []
    with closing(open_source("0", SourceOptions(**options), warnings.append)) as source:
        return to_array(next(source.read_frames()).image), warnings


def test_slow_reader_gets_newest_frame_and_dropped_count(capture):
    with closing(open_source("0", SourceOptions(rotate_deg=90), print)) as source:
        frames = source.read_frames()
        first = to_array(next(frames).image)
        wait_until(lambda: source.dropped_frame_count >= 20)
        second = to_array(next(frames).image)
        assert second.shape == (6, 4, 3)
        assert 20 < second[0, 0, 2] - first[0, 0, 2] <= source.dropped_frame_count + 1


@pytest.mark.parametrize(
    ("fault", "value", "cause"),
    [
        ("is_stalled", True, "stalled"),
        ("is_unplugged", True, "no such camera"),
        (
            "read_error",
            RuntimeError("rtsp://me:s3cret@camera/a failed"),
            "RuntimeError: rtsp://camera failed",
        ),
    ],
)
def test_time_advances_during_fault_and_frames_resume(capture, fault, value, cause):
    warnings, times = [], []

    def read_until(has_image):
        frame = next(frames)
        times.append(frame.time_s)
        return (frame.image is not None) == has_image

    with closing(open_source("0", SourceOptions(), warnings.append)) as source:
        frames = source.read_frames()
        setattr(capture, fault, value)
        wait_until(lambda: read_until(False) and cause in (source.last_error or "stalled"))
        setattr(capture, fault, None)
        wait_until(lambda: read_until(True))
    assert (np.diff(times) > 0).all()
    assert ["is silent" in warnings[-2], "is back" in warnings[-1]] == [True, True]


def test_missing_camera_raises(capture):
    capture.is_unplugged = True
    with pytest.raises(LipeError, match="camera 3: there is no such camera"):
        open_source("3", SourceOptions(), print)


def test_camera_index_over_99_is_rejected_without_opening(capture):
    with pytest.raises(LipeError, match="at most 99"):
        open_source("150", SourceOptions(), print)
    assert capture.open_threads == []


def test_macos_camera_is_opened_on_main_thread_until_permitted(capture, monkeypatch):
    monkeypatch.setattr(sys, "platform", "darwin")
    capture.denied_open_count = 2
    read_first_image()
    assert capture.open_threads == [threading.main_thread()] * 3


@pytest.mark.parametrize(
    ("options", "expected_format", "expected_fps"),
    [
        ({"capture_size": (1280, 720)}, "MJPG", 30),
        ({"camera": Camera.from_fov(1, 1280, 720)}, "MJPG", 30),
        ({"capture_size": (1280, 720), "fps": 15}, "MJPG", 15),
        ({"capture_size": (1280, 720), "capture_format": "YUYV"}, "YUYV", 10),
    ],
)
def test_requested_mode_is_applied_and_slow_yuyv_is_avoided(capture, options, expected_format, expected_fps):
    image, warnings = read_first_image(**options)
    assert (image.shape, warnings) == ((720, 1280, 3), [])
    assert (capture.format, capture.get(cv2.CAP_PROP_FPS)) == (expected_format, expected_fps)


def test_unsupported_mode_gives_warning_with_actual_mode(capture):
    warnings = read_first_image(capture_size=(800, 600), fps=60, capture_format="GREY")[1]
    assert warnings == ["camera 0 did not accept 800x600 or 60 fps or GREY, and delivers 6x4 at 30 fps YUYV"]


@pytest.mark.parametrize(("formats", "requested_format"), [(["Y16 "], None), (["YUYV", "Y16 "], "Y16")])
def test_ten_bit_y16_frames_are_scaled_to_eight_bits(capture, formats, requested_format):
    capture.formats = formats
    image, warnings = read_first_image(capture_format=requested_format)
    assert (image.shape, np.unique(image).tolist(), warnings) == ((4, 6, 3), [200], [])
