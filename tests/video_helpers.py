"""Real video files for the tests, and helpers that run the command on them."""

import csv
import os
import subprocess
import sys
import time
from fractions import Fraction

import av
import cv2
import numpy as np

from lipe.cli.main import main
from lipe.process_setup import configure_process
from lipe.sources.base import SourceOptions
from lipe.sources.factory import open_source

configure_process()
os.environ.setdefault("SVT_LOG", "0")
FPS = 25
FAST_ENCODER_OPTIONS = {
    "libx264": {"preset": "veryfast", "crf": "14", "g": "10"},
    "libx265": {"preset": "ultrafast", "x265-params": "log-level=none:crf=14:keyint=10"},
    "libvpx-vp9": {"deadline": "realtime", "cpu-used": "8", "crf": "15", "b": "0", "g": "10"},
    "libsvtav1": {"preset": "12", "crf": "15", "g": "10"},
    "mjpeg": {"qmin": "2", "qmax": "2"},
}


def create_face_frames(astronaut, count=1):
    """Return `count` 320x240 frames in which the off-center face moves horizontally."""
    enlarged = cv2.resize(astronaut, None, fx=1.4, fy=1.4, interpolation=cv2.INTER_CUBIC)
    return [
        np.ascontiguousarray(enlarged[40:280, 110 + abs(step % 20 - 10) :][:, :320]) for step in range(count)
    ]


def write_video(path, frames, codec="libx264", pixels="yuv420p", times=None, options=None, setup=None):
    with av.open(f"file:{path}", "w") as container:
        time_base = Fraction(1, 1000 if times else FPS)
        stream = container.add_stream(
            codec, FPS, FAST_ENCODER_OPTIONS.get(codec, {}) | (options or {}), time_base=time_base
        )
        stream.cctx.height, stream.cctx.width = frames[0].shape[:2]
        stream.cctx.pix_fmt = pixels
        if setup:
            setup(stream)
        for index, array in enumerate(frames):
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(array), "rgb24")
            frame.pts, frame.time_base = round(times[index] / time_base) if times else index, time_base
            container.mux(stream.encode(frame))
        container.mux(stream.encode(None))
    return path


def write_image(path, pixels):
    path.write_bytes(cv2.imencode(path.suffix, pixels[..., ::-1])[1].tobytes())
    return path


def read_frames(path, **options):
    """Return a source's frames and its warnings."""
    warnings = []
    source = open_source(path, SourceOptions(**options), warnings.append)
    try:
        return list(source.read_frames()), warnings
    finally:
        source.close()


def to_array(sampler):
    return sampler.warp(np.eye(2, 3), sampler.size)


def get_mean_difference(first, second):
    return np.abs(first.astype(int) - second).mean()


def read_rows(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def get_column(rows, name):
    return np.array([float(row[name] or "nan") for row in rows])


def run_cli(*arguments):
    return main([str(argument) for argument in arguments])


def start_cli(*arguments, **options):
    command = [sys.executable, "-m", "lipe", *map(str, arguments)]
    return subprocess.Popen(command, **{"stderr": subprocess.PIPE, "text": True} | options)


def wait_until(condition, timeout_s=60):
    deadline = time.monotonic() + timeout_s
    while not (result := condition()):
        assert time.monotonic() < deadline, f"the condition was not met within {timeout_s} s"
        time.sleep(0.02)
    return result
