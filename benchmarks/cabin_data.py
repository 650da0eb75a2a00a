"""Readers for the real in-car data sets, in the directory layout that `docs/accuracy.md` describes."""

import itertools
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import av
import cv2
import numpy as np

from lipe.geometry import Array

DMD_CLASSES = ("DangerousDriving", "Distracted", "Drinking", "SafeDriving", "SleepyDriving", "Yawn")
DMD_EYEWEAR = {"gA_1": "glasses", "gA_2": "none", "gA_3": "none", "gA_4": "none", "gA_5": "none"}
AWAKE_CLIPS = {  # with each driver's eyewear
    **{f"phone/{number}.mp4": "glasses" for number in (1, 3, 4)},
    "yawdd/videos/1.avi": "glasses",
    **{f"yawdd/videos/{number}.avi": "none" for number in (2, 3, 4, 7)},
}

# Model-labelled: frames in which both eyes are closed. YawDD's were picked from those that an early eye network
# ranked highest, so they favor LIPE.
CLOSURE_CLIP, CLOSED_FRAME_RANGES = "closure/93e0f57ae566.mp4", ((12, 24), (55, 70), (103, 126))
DROWSY_CLOSED_FRAMES = (
    *(117, 118, 128, 152, 153, 155, 157, 159, 161, 166, 179, 191, 192, 195, 226, 229, 239, 241, 243, 244, 246, 249),
    *(251, 257, 258, 260, 275, 278, 281, 283, 286, 287, 292, 294, 295, 297, 387, 399, 400, 403, 421, 440, 442, 447),
    *(517, 519, 520),
)  # fmt: skip
YAWDD_CLOSED_FRAMES = {
    "none": (99, 558, 779, 981, 983, 1213, 1934, 2287, 2341, 2607),
    "glasses": (828, 1074, 1210, 1376),
}


class Still(NamedTuple):
    path: Path
    person: str
    eyewear: str
    label: str
    is_closed: bool = False


def list_dmd_stills(directory: Path) -> list[Still]:
    """Return one copy of each annotated frame of DMD's five `gA` drivers."""
    stills = {}
    for annotations in sorted(directory.glob("dmd/*/_annotations.txt")):
        for match in re.finditer(r"^((gA_\d)\S+)(_jpg\S+) .*,(\d)$", annotations.read_text(), re.MULTILINE):
            frame_name, person, suffix, class_index = match.groups()
            path = annotations.with_name(frame_name + suffix)
            label = DMD_CLASSES[int(class_index)]
            still = Still(path, f"DMD {person}", DMD_EYEWEAR[person], label, label == "SleepyDriving")
            stills.setdefault(frame_name, still)
    return [stills[name] for name in sorted(stills)]


def list_drowsy_stills(directory: Path) -> list[Still]:
    """Return the frames of the drowsy driver set that are annotated as awake, or model-labelled as closed."""
    stills = []
    for path in sorted(directory.glob("drowsy/*/images/*.jpg")):
        annotation = (path.parents[1] / "labels" / path.with_suffix(".txt").name).read_text()
        number = re.match(r"GOPR0492_MP4-(\d+)_", path.name)
        is_closed = bool(number) and int(number[1]) in DROWSY_CLOSED_FRAMES
        if is_closed or annotation.startswith("0"):
            stills.append(
                Still(path, "Drowsy driver", "glasses", "closed" if is_closed else "awake", is_closed)
            )
    return stills


def list_yawdd_stills(directory: Path) -> list[Still]:
    """Return the frames of YawDD that are model-labelled as closed."""
    return [
        Still(path, "YawDD", eyewear, "closed", True)
        for eyewear, numbers in YAWDD_CLOSED_FRAMES.items()
        for number in numbers
        if (path := directory / f"yawdd/dataset_noisy/no-yawn/{number}.jpg").exists()
    ]


def read_clip(path: Path, frame_limit: int | None = None) -> Iterator[tuple[Array, float]]:
    """Yield upright RGB frames and their times in seconds."""
    with av.open(path) as container:
        for frame in itertools.islice(container.decode(video=0), frame_limit):
            pixels = np.rot90(frame.to_ndarray(format="rgb24"), frame.rotation // 90)
            yield np.ascontiguousarray(pixels), frame.time


def add_camera_noise(
    frames: Iterable[Array], shift_std_px: float, noise_std: float, gain: float = 1.0
) -> Iterator[Array]:
    """Yield the frames with seeded vibration, an exposure `gain`, and sensor noise in gray levels."""
    rng, noise = np.random.default_rng(0), None
    for frame in frames:
        if noise is None:
            noise = rng.normal(128, noise_std, (2 * len(frame), *frame.shape[1:])).round().astype(np.uint8)
        shift = np.c_[np.eye(2), rng.normal(0, shift_std_px, 2)]
        shifted = cv2.warpAffine(frame, shift, frame.shape[1::-1], borderMode=cv2.BORDER_REPLICATE)
        top = rng.integers(len(frame))
        yield cv2.addWeighted(shifted, gain, noise[top : top + len(frame)], 1, -128)
