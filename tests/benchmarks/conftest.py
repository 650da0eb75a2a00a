"""Tiny generated inputs for the benchmarks, in the directory layout of the real data."""

import csv

import numpy as np
import pytest
from face_images import frame_with
from video_helpers import write_image, write_video

SIZE = (320, 240)
SUBJECTS = "0001", "0002", "0005"  # One each in the validation, training and test split
VIDEO_NAMES = [
    "video/head-turns-1080p.mp4",
    "video/crowd-occlusion-720p.mp4",
    "video/phone-rotated.mp4",
    "yawdd/videos/2.avi",
]


def write_labeled_set(directory, astronaut, images_per_subject):
    directory.mkdir()
    rows = []
    for subject in SUBJECTS:
        for index in range(images_per_subject):
            name = f"{subject}-{index}.jpg"
            write_image(directory / name, frame_with(astronaut, (160 + index, 110, 1, 2 * index), size=SIZE))
            row = {"image": name, "person": subject, "gaze_x": 0, "gaze_y": 0, "gaze_z": -1}
            row |= {"fx": 600, "fy": 600, "cx": 160, "cy": 120, "eyewear": "none", "eye_pitch": 0}
            rows.append(row | {"openness_left": 1, "openness_right": 1})
    with (directory / "labels.csv").open("w", newline="") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(rows)


@pytest.fixture(scope="package")
def data_directory(astronaut, tmp_path_factory):
    """A directory that serves as both `--data` and `--cabins`, with a labeled set in `renders`."""
    directory = tmp_path_factory.mktemp("benchmark-data")
    counts = {"columbia": 3, "london": 1, "closeup": 1, "pointing": 1, "bioid": 1, "renders": 2}
    for name, count in counts.items():
        write_labeled_set(directory / name, astronaut, count)
    (directory / "bioid/labels.csv").unlink()
    for label in ("yawn", "no-yawn"):
        (directory / "yawdd/dataset_noisy" / label).mkdir(parents=True)
        (directory / "bioid/0001-0.jpg").copy(directory / "yawdd/dataset_noisy" / label / "1.jpg")
    (directory / "dmd/test").mkdir(parents=True)
    for class_index in (3, 4):  # The same open eyes, annotated as safe and as sleepy
        (directory / "bioid/0001-0.jpg").copy(directory / f"dmd/test/gA_2_{class_index}_jpg.rf.0.jpg")
    (directory / "dmd/test/_annotations.txt").write_text("gA_2_3_jpg.rf.0.jpg 0,3\ngA_2_4_jpg.rf.0.jpg 0,4\n")
    frames = [frame_with(astronaut, (160 + 3 * np.sin(index / 2), 110, 1), size=SIZE) for index in range(12)]
    for name in VIDEO_NAMES:
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        write_video(directory / name, frames, "mpeg4" if name.endswith(".avi") else "libx264")
    return directory
