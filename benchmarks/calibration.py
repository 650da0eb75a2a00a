"""Measure the error against the number of calibration looks, on the Columbia set.

    python benchmarks/calibration.py --data DIRECTORY

A trial fits a profile to one image per look, and measures the change in error on a random sample of the subject's
other images. The mean change is added to the uncalibrated error of all images.
"""

import argparse
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from image_sets import COLUMBIA, create_image_parser, read_image_sets
from markdown_table import print_table

from lipe import Look, Tracker
from lipe.errors import InputError
from lipe.geometry import angle_between
from lipe.training.samples import TrainingSample

LOOK_COUNTS = (1, 3, 5, 9)
MAX_LENS_GAZE_Z = -0.9999  # A gaze along the optical axis


class ScoredImage(NamedTuple):
    sample: TrainingSample
    uncalibrated_error_deg: float


def get_error_deg(tracker: Tracker, sample: TrainingSample) -> float:
    gaze = tracker.estimate(sample.read_pixels(), sample.camera)
    return np.degrees(angle_between(gaze.vector, sample.gaze)) if gaze else np.nan


def run_trial(
    images: list[ScoredImage], look_indices: Sequence[int], args: argparse.Namespace, rng: np.random.Generator
) -> tuple[float, bool]:
    """Return the change in error, and whether the looks were rejected, which leaves the error unchanged."""
    samples = [images[index].sample for index in look_indices]
    try:
        with Tracker(model=args.model) as tracker:
            profile = tracker.calibrate(
                [Look(s.read_pixels(), direction=tuple(s.gaze), camera=s.camera) for s in samples]
            )
    except InputError:
        return 0.0, True
    test_indices = rng.permutation(np.setdiff1d(range(len(images)), look_indices))[: args.test_images]
    with Tracker(model=args.model, profile=profile) as tracker:
        changes = [
            get_error_deg(tracker, images[i].sample) - images[i].uncalibrated_error_deg for i in test_indices
        ]
    return np.mean(changes), False


def main() -> None:
    parser = create_image_parser(__doc__, has_renders=False)
    parser.add_argument("--trials", type=int, default=15, help="per subject and number of looks (default 15)")
    parser.add_argument("--test-images", type=int, default=10, help="per trial (default 10)")
    parser.add_argument("--looks", type=int, nargs="+", default=LOOK_COUNTS, help="the numbers of looks")
    args = parser.parse_args()
    subjects, rng = defaultdict(list), np.random.default_rng(0)
    with Tracker(model=args.model) as tracker:
        for sample in read_image_sets(args)[COLUMBIA].samples:
            if np.isfinite(error_deg := get_error_deg(tracker, sample)):
                subjects[sample.subject].append(ScoredImage(sample, error_deg))
    trials = {
        str(count): [
            run_trial(images, rng.choice(len(images), count, replace=False), args, rng)
            for images in subjects.values()
            for _ in range(args.trials)
        ]
        for count in args.looks
    }
    trials["1, at the lens"] = [
        run_trial(images, [index], args, rng)
        for images in subjects.values()
        for index, image in enumerate(images)
        if image.sample.gaze[2] < MAX_LENS_GAZE_Z
    ]
    baseline_deg = np.mean([image.uncalibrated_error_deg for images in subjects.values() for image in images])
    means = {"0": (0, 0)} | {name: np.mean(results, axis=0) for name, results in trials.items()}
    print_table(
        ["Looks", "Error", "Rejected"],
        ([name, baseline_deg + change, f"{rejected:.1%}"] for name, (change, rejected) in means.items()),
    )


if __name__ == "__main__":
    main()
