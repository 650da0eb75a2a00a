"""The real clips that the benchmarks use, and frames derived from them."""

import itertools
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
from cabin_data import add_camera_noise, read_clip

import lipe
from lipe.face.landmarks import PUPILS
from lipe.geometry import Array

VGA, FULL_HD, UHD = (640, 480), (1920, 1080), (3840, 2160)
# Relative to --data
HEAD_TURN_CLIP = "video/head-turns-1080p.mp4"
CROWD_CLIP = "video/crowd-occlusion-720p.mp4"
PHONE_CLIP = "video/phone-rotated.mp4"
CONDITIONS = {
    "As recorded": None,
    "Vibration and night noise": {"shift_std_px": 1.5, "gain": 0.5, "noise_std": 6},
}
DISTANT_EYE_DISTANCE_PX = 20  # At 640x480: an adult at 1.75 m from a 60-degree lens


def read_in_condition(path: Path, condition: str, frame_limit: int | None) -> Iterator[tuple[Array, float]]:
    """Yield the frames and times of `read_clip`, degraded as `CONDITIONS[condition]` specifies."""
    clip = read_clip(path, frame_limit)
    if not (noise := CONDITIONS[condition]):
        return clip
    for_frames, for_times = itertools.tee(clip)
    frames = add_camera_noise((frame for frame, _ in for_frames), **noise)
    return zip(frames, (time_s for _, time_s in for_times), strict=True)


def resize_frame(frame: Array, size: tuple[int, int]) -> Array:
    """Scale `frame` to the height of `size`, then crop or pad its width, so that faces keep their shape."""
    width, height = size
    scale = height / len(frame)
    interpolation = cv2.INTER_AREA if scale < 1 else cv2.INTER_LINEAR
    if frame.shape[1] * scale >= width:
        margin = round((frame.shape[1] - width / scale) / 2)
        return cv2.resize(frame[:, margin : frame.shape[1] - margin], size, interpolation=interpolation)
    scaled = cv2.resize(frame, None, fx=scale, fy=scale, interpolation=interpolation)
    padding = width - scaled.shape[1]
    return cv2.copyMakeBorder(scaled, 0, 0, padding // 2, padding - padding // 2, cv2.BORDER_CONSTANT)


def make_reacquisition_frames(frame: Array) -> dict[str, Array]:
    """Return `frame` as "near", with its face masked as "empty", and with a small face as "distant"."""
    with lipe.Tracker() as tracker:
        points = tracker.estimate(frame).landmarks.astype(np.float32)
    x, y, width, height = cv2.boundingRect(points)
    box = (x - width // 2, y - height // 2, 2 * width, 2 * height)
    empty = cv2.rectangle(frame.copy(), box, cv2.mean(frame), cv2.FILLED)
    scale = DISTANT_EYE_DISTANCE_PX / float(np.linalg.norm(np.subtract(*points[PUPILS])))
    small = cv2.resize(frame, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    distant = empty.copy()
    distant[: small.shape[0], : small.shape[1]] = small
    return {"near": frame, "empty": empty, "distant": distant}
