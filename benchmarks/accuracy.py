"""Measure the error of `Tracker.estimate`: per set, per condition, under transforms and against resolution.

    python benchmarks/accuracy.py --data DIRECTORY --renders DIRECTORY

With the peers' options, Intel's pipeline is scored on the same images.
"""

import math
import re
import zlib
from dataclasses import replace

import cv2
import numpy as np
from arguments import add_path_options
from image_sets import COLUMBIA, POINTING, PORTRAITS, RENDERS, create_image_parser, read_image_sets
from markdown_table import print_table
from peers import INTEL_OPTIONS, Peer, open_intel_peer

from lipe import Camera, Tracker
from lipe.face.landmarks import PUPILS
from lipe.geometry import Array, angle_between, rotation_from_angles
from lipe.training.datasets import Dataset
from lipe.training.samples import TrainingSample
from lipe.training.score_table import format_scores
from lipe.training.scoring import Predictions

# Model-labelled: the held-out subjects who wear glasses.
COLUMBIA_GLASSES = {"0001", "0010", "0011", "0025", "0041", "0050", "0055"}
COLUMBIA_STRIDE = 5  # The transform and resolution tables use every fifth image.
PUPIL_DISTANCES_PX = (80, 60, 45, 30, 20)


def predict_with_peer(peer: Peer, dataset: Dataset) -> Predictions:
    samples = dataset.select_visible_eyes().samples
    results = [peer.process_frames([s.read_pixels()], s.camera, parse_head_yaw(s))[0] for s in samples]
    vectors = np.array([np.full(3, np.nan) if result.gaze is None else result.gaze for result in results])
    return Predictions(samples, np.isfinite(vectors[:, 0]), vectors)


def parse_head_yaw(sample: TrainingSample) -> float | None:
    """Return the head yaw in a Columbia file name. Intel's head-pose network fails on an eye band."""
    match = re.search(r"_2m_(-?\d+)P_", sample.image_path.name)
    return -math.radians(int(match[1])) if match else None


def label_eyewear(sample: TrainingSample) -> TrainingSample:
    return replace(
        sample, conditions={"eyewear": "glasses" if sample.subject in COLUMBIA_GLASSES else "none"}
    )


def estimate_vector(tracker: Tracker, image: Array, camera: Camera) -> Array:
    gaze = tracker.estimate(image, camera)
    return np.array(gaze.vector if gaze else [np.nan] * 3)


def estimate_after_rotation(
    tracker: Tracker, image: Array, camera: Camera, new_camera: Camera, rotation: Array
) -> Array:
    """Apply `rotation` to every ray of `image`, estimate with `new_camera`, and rotate the result back."""
    homography = new_camera.matrix @ rotation @ np.linalg.inv(camera.matrix)
    warped = cv2.warpPerspective(image, homography, image.shape[1::-1], borderMode=cv2.BORDER_REPLICATE)
    return rotation.T @ estimate_vector(tracker, warped, new_camera)


def get_equivariance_errors_deg(tracker: Tracker, sample: TrainingSample) -> Array:
    """Return the change in the estimate under a flip, a roll and a pan of the camera, after undoing each."""
    image, camera = sample.read_pixels(), sample.camera
    roll, pan = rotation_from_angles(0, 0, math.radians(25)), rotation_from_angles(0, math.radians(20))
    # The pan would move the face out of a long lens's frame, so the principal point moves as well.
    shifted_camera = replace(camera, cx=camera.cx - camera.fx * pan[0, 2] / pan[2, 2])
    vectors = [
        estimate_vector(tracker, image[:, ::-1], camera.flip_horizontally(image.shape[1])) * (-1, 1, 1),
        estimate_after_rotation(tracker, image, camera, camera, roll),
        estimate_after_rotation(tracker, image, camera, shifted_camera, pan),
    ]
    return np.degrees(angle_between(vectors, estimate_vector(tracker, image, camera)))


def get_lighting_errors_deg(tracker: Tracker, sample: TrainingSample) -> Array:
    """Return the change in the estimate under night noise and under leaf shadows, which differ from training's."""
    image, rng = np.atleast_3d(sample.read_pixels()), np.random.default_rng(zlib.crc32(sample.read_bytes()))
    if not (gaze := tracker.estimate(image.squeeze(), sample.camera)):
        return np.full(2, np.nan)
    noise, eye_distance = rng.normal(size=(*image.shape[:2], 1)), math.dist(*gaze.landmarks[PUPILS])
    is_lit = cv2.GaussianBlur(noise.astype(np.float32), (0, 0), 0.12 * eye_distance) > 0
    light = 0.45 + 0.55 * cv2.GaussianBlur(is_lit.astype(np.float32), (0, 0), 0.04 * eye_distance)
    variants = (0.2 * image + 7 * noise, light[..., None] * image)
    vectors = [
        estimate_vector(tracker, v.clip(0, 255).astype(np.uint8).squeeze(), sample.camera) for v in variants
    ]
    return np.degrees(angle_between(vectors, gaze.vector))


def get_resolution_errors_deg(tracker: Tracker, sample: TrainingSample) -> Array:
    """Return the error at each of `PUPIL_DISTANCES_PX`, or NaN where there is no gaze."""
    image = sample.read_pixels()
    if not (gaze := tracker.estimate(image, sample.camera)):
        return np.full(len(PUPIL_DISTANCES_PX), np.nan)
    vectors = []
    for distance_px in PUPIL_DISTANCES_PX:
        scale = distance_px / math.dist(*gaze.landmarks[PUPILS])
        resized = cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        offset = (scale - 1) / 2
        camera = sample.camera.apply_pixel_transform([[scale, 0, offset], [0, scale, offset]], None)
        vectors.append(estimate_vector(tracker, resized, camera))
    return np.degrees(angle_between(vectors, sample.gaze))


def report_scores(predictions: dict[str, dict[str, Predictions]]) -> None:
    """Print the scores of `predictions`, which is indexed by set and then by estimator."""
    scores = (
        (f"{name}, {estimator}", result.compute_score())
        for name, results in predictions.items()
        for estimator, result in results.items()
    )
    print(format_scores(scores), end="\n\n")
    rows = {}
    for name in (COLUMBIA, RENDERS):
        for result in predictions[name].values():
            for criterion, label, group in result.iterate_groups():
                if criterion in ("eyewear", "light", "skin"):
                    score = group.compute_score()
                    row = rows.setdefault((name, f"{criterion}: {label}"), [score.image_count])
                    row.append(score.error_deg)
    print_table(
        ["Set", "Condition", "Images", *predictions[RENDERS]], ([*key, *row] for key, row in rows.items())
    )


def report_transforms(tracker: Tracker, datasets: dict[str, Dataset]) -> None:
    samples = {
        name: dataset.samples[:: COLUMBIA_STRIDE if name == COLUMBIA else 1]
        for name, dataset in datasets.items()
        if name not in (RENDERS, POINTING)
    }
    print_table(
        ["Set", "Flipped", "Rolled 25 degrees", "Panned 20 degrees", "Night noise", "Shadows"],
        (
            [
                name,
                *np.nanmean(
                    [
                        [*get_equivariance_errors_deg(tracker, s), *get_lighting_errors_deg(tracker, s)]
                        for s in samples[name]
                    ],
                    axis=0,
                ),
            ]
            for name in samples
        ),
    )
    rows = []
    for name in (COLUMBIA, PORTRAITS):
        errors = np.array([get_resolution_errors_deg(tracker, sample) for sample in samples[name]])
        rows.append([name, *(f"{np.nanmean(e):.1f} ({np.isfinite(e).mean():.0%})" for e in errors.T)])
    print_table(["Pixels between the pupils", *map(str, PUPIL_DISTANCES_PX)], rows)


def main() -> None:
    parser = create_image_parser(__doc__)
    add_path_options(parser, *INTEL_OPTIONS)
    args = parser.parse_args()
    datasets = read_image_sets(args)
    datasets[COLUMBIA] = Dataset(COLUMBIA, list(map(label_eyewear, datasets[COLUMBIA].samples)))
    trackers = {model: Tracker(model=model) for model in (args.model, "open")}
    predictions = {
        name: {model: Predictions.predict_dataset(tracker, dataset) for model, tracker in trackers.items()}
        for name, dataset in datasets.items()
    }
    with open_intel_peer(args) as peer:
        if peer:
            for name, dataset in datasets.items():
                predictions[name]["Intel"] = predict_with_peer(peer, dataset)
    report_scores(predictions)
    report_transforms(trackers[args.model], datasets)


if __name__ == "__main__":
    main()
