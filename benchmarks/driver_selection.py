"""Scores driver selection on composites of real in-car footage.

Each scenario pastes two people onto one canvas, at the sizes and times that it scripts. The input is two clips,
each of one person whose face is always visible.
"""

import argparse
import itertools
import math
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import av
import cv2
import numpy as np
from cabin_data import read_clip
from markdown_table import print_table

import lipe
from lipe.face.landmarks import PUPILS
from lipe.geometry import Array

FPS = 10
CANVAS_SIZE = (960, 540)
DRIVER_FACE_SIZE = 190  # Pixels.
CROP_SCALE = 1.8  # Size of a pasted crop, in face sizes.
GRACE_S = 3.0  # Time after each change of scene in which a wrong result is not counted.
MAX_CLIP_FRAME_COUNT = 100


class Placement(NamedTuple):
    person: int
    """0 or 1: the index of the clip."""
    x: float
    y: float
    scale: float
    """Relative to `DRIVER_FACE_SIZE`."""


class Scene(NamedTuple):
    duration_s: float
    placements: Sequence[Placement]
    """From back to front."""
    driver: Placement | None
    is_scored: bool = True


DRIVER, NEW_DRIVER = Placement(0, 660, 290, 1.0), Placement(1, 610, 330, 0.75)
REAR_PASSENGER, ADJACENT_PASSENGER = Placement(1, 250, 200, 0.45), Placement(1, 420, 230, 0.65)
FRONT_PASSENGER, LEANING_PASSENGER = Placement(1, 230, 290, 0.95), Placement(1, 250, 280, 1.4)


def _create_occlusion_scenes(passenger: Placement) -> list[Scene]:
    both = [passenger, DRIVER]
    return [
        Scene(1, [DRIVER], DRIVER),
        Scene(8, both, DRIVER),
        Scene(40, [passenger], None),
        Scene(6, both, DRIVER),
    ]


SCENARIOS = {
    "passenger seen first": [
        Scene(10, [REAR_PASSENGER], None, is_scored=False),
        Scene(10, [REAR_PASSENGER, DRIVER], DRIVER),
        Scene(10, [REAR_PASSENGER], None),
    ],
    "driver occluded, rear passenger": _create_occlusion_scenes(REAR_PASSENGER),
    "driver occluded, adjacent passenger": _create_occlusion_scenes(ADJACENT_PASSENGER),
    "driver occluded, similar size": _create_occlusion_scenes(FRONT_PASSENGER),
    "passenger leans in": [
        Scene(10, [DRIVER], DRIVER),
        Scene(4, [DRIVER, LEANING_PASSENGER], DRIVER, is_scored=False),
        Scene(8, [DRIVER], DRIVER),
    ],
    "change of driver": [
        Scene(10, [DRIVER], DRIVER),
        Scene(20, [], None),
        Scene(8, [NEW_DRIVER], NEW_DRIVER),
    ],
}


class SelectionScore(NamedTuple):
    """The result of one scenario. The fractions exclude `GRACE_S` after each change of scene."""

    retention: float
    """Fraction of the frames with a driver in which the driver is tracked."""
    wrong_face: float
    """Fraction of the frames in which another face is tracked."""
    max_latency_s: float
    """The longest time from the start of a scene until its driver is tracked; infinite if that never happens."""


def score_driver_selection(
    first_clip: Sequence[Array], second_clip: Sequence[Array], **tracker_options: object
) -> dict[str, SelectionScore]:
    """Run every scenario, and return its score by name.

    Args:
        first_clip: Consecutive uint8 RGB frames of the driver, at about 10 frames per second. They are looped.
        second_clip: The same for the passenger, who is also the new driver.
        tracker_options: Keyword arguments of `lipe.Tracker`.

    Raises:
        ValueError: No frame of a clip shows a face.
    """
    crops = [crop_face(first_clip), crop_face(second_clip)]
    return {name: _score_scenario(scenes, crops, tracker_options) for name, scenes in SCENARIOS.items()}


def crop_face(frames: Sequence[Array]) -> list[Array]:
    """Cut the same square, `CROP_SCALE` median face sizes wide, out of each frame."""
    with lipe.Tracker() as tracker:
        gazes = [gaze for frame in frames[:: math.ceil(len(frames) / 8)] if (gaze := tracker.estimate(frame))]
    if not gazes:
        raise ValueError("no frame of the clip shows a face")
    center = np.median([gaze.landmarks.mean(axis=0) for gaze in gazes], axis=0).tolist()
    size = round(CROP_SCALE * float(np.median([np.ptp(gaze.landmarks, axis=0).max() for gaze in gazes])))
    return [cv2.getRectSubPix(frame, (size, size), center) for frame in frames]


def compose_frame(placements: Sequence[Placement], crops: Sequence[Sequence[Array]], index: int) -> Array:
    """Return frame `index` of a scene. Each clip plays forward and then backward, so that it has no cut."""
    canvas = np.full((CANVAS_SIZE[1], CANVAS_SIZE[0], 3), 70, np.uint8)
    for person, x, y, scale in placements:
        clip, size = crops[person], round(CROP_SCALE * DRIVER_FACE_SIZE * scale)
        phase = index % (2 * len(clip))
        crop = cv2.resize(
            clip[min(phase, 2 * len(clip) - 1 - phase)], (size, size), interpolation=cv2.INTER_AREA
        )
        left, top = round(x - size / 2), round(y - size / 2)
        canvas[top : top + size, left : left + size] = crop
    return canvas


def _score_scenario(
    scenes: Sequence[Scene], crops: Sequence[Sequence[Array]], options: dict
) -> SelectionScore:
    retained, wrong, latencies_s, indices = [], [], [], itertools.count()
    with lipe.Tracker(**options) as tracker:
        for scene in scenes:
            tracked = [
                _identify_face(
                    tracker.update(compose_frame(scene.placements, crops, index), index / FPS), scene
                )
                for index in itertools.islice(indices, round(scene.duration_s * FPS))
            ]
            if not scene.is_scored:
                continue
            scored = tracked[round(GRACE_S * FPS) :]
            wrong += [face not in (None, scene.driver) for face in scored]
            if scene.driver:
                retained += [face == scene.driver for face in scored]
                latencies_s.append(tracked.index(scene.driver) / FPS if scene.driver in tracked else math.inf)
    return SelectionScore(float(np.mean(retained)), float(np.mean(wrong)), max(latencies_s))


def _identify_face(gaze: lipe.Gaze | None, scene: Scene) -> Placement | None:
    if gaze is None:
        return None
    position = gaze.landmarks[PUPILS].mean(axis=0)
    return min(scene.placements, key=lambda face: math.dist(position, (face.x, face.y)), default=DRIVER)


def read_frames(path: Path) -> Iterator[Array]:
    """Yield the first `MAX_CLIP_FRAME_COUNT` upright RGB frames of a video, at about `FPS`."""
    with av.open(path) as container:
        step = max(round(container.streams.video[0].average_rate / FPS), 1)
    for pixels, _ in itertools.islice(read_clip(path, step * MAX_CLIP_FRAME_COUNT), 0, None, step):
        yield pixels


def print_selection_scores(scores: dict[str, SelectionScore]) -> None:
    print_table(
        ["Scenario", "Driver tracked", "Wrong face", "Longest latency"],
        (
            [name, f"{score.retention:.1%}", f"{score.wrong_face:.1%}", f"{score.max_latency_s:.1f} s"]
            for name, score in scores.items()
        ),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("driver_video", type=Path)
    parser.add_argument("passenger_video", type=Path)
    args = parser.parse_args()
    scores = score_driver_selection(
        list(read_frames(args.driver_video)), list(read_frames(args.passenger_video))
    )
    print_selection_scores(scores)


if __name__ == "__main__":
    main()
