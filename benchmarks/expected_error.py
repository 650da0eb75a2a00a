"""Measure how well `Gaze.error` predicts the actual error, and when `Gaze.source` is "head".

python benchmarks/expected_error.py --data DIRECTORY --renders DIRECTORY [--plot FILE]
"""

import argparse
import math
from collections.abc import Callable
from itertools import compress
from pathlib import Path

import cv2
import numpy as np
from image_sets import CLOSE_UP, COLUMBIA, POINTING, PORTRAITS, RENDERS, create_image_parser, read_image_sets
from markdown_table import print_table
from matplotlib.figure import Figure
from scipy.stats import spearmanr

from lipe import Gaze, Tracker
from lipe.face.landmarks import PUPILS
from lipe.geometry import Array, angle_between
from lipe.imaging.image_files import list_images, read_image
from lipe.tables.csv_reader import read_table
from lipe.training.samples import TrainingSample

MAX_DOWNWARD_EYE_PITCH = math.radians(-30)  # In the head frame
OCCLUDERS: dict[str, Callable[[Array], Array]] = {
    "black": np.zeros_like,
    "skin color": lambda pixels: np.median(pixels, axis=0),
    "a dark lens": lambda pixels: pixels * 0.1,
    "noise": lambda pixels: np.random.default_rng(0).integers(256, size=pixels.shape),
}

type Results = list[tuple[TrainingSample, Gaze | None]]


def occlude_eyes(image: Array, gaze: Gaze, fill: Callable[[Array], Array]) -> Array:
    """Return a copy of `image` in which `fill` replaces the pixels of a bar across both eyes."""
    left, right = gaze.landmarks[PUPILS]
    margin = (right - left) * 0.15
    mask = np.zeros(image.shape[:2], np.uint8)
    ends = np.int32([left - margin, right + margin]).tolist()
    cv2.line(mask, *ends, (1,), round(math.dist(left, right) * 0.45))
    occluded = image.copy()
    occluded[mask == 1] = fill(image[mask == 1])
    return occluded


def is_open_and_visible(sample: TrainingSample) -> bool:
    return (sample.openness > 0.8).all() and not sample.occlusion.any()


def report_error_by_coverage(results: dict[str, Results], plot_path: Path | None) -> None:
    figure = Figure(figsize=(6, 3.6), layout="constrained")
    axes, rows = figure.subplots(), []
    for name, pairs in results.items():
        errors = [(g.error, angle_between(g.vector, s.gaze)) for s, g in pairs if g and g.source == "eyes"]
        expected, actual = np.degrees(sorted(errors)).T
        counts = np.arange(1, len(actual) + 1)
        running_mean, start = np.cumsum(actual) / counts, len(actual) // 10
        axes.plot(100 * counts[start:] / len(actual), running_mean[start:], label=name)
        bounded_fraction = f"{np.mean(actual <= 2 * expected):.0%}"
        means = expected.mean(), actual.mean(), running_mean[len(actual) // 2]
        rows.append([name, *means, bounded_fraction, spearmanr(expected, actual)[0]])
    header = ["Set", "Mean `error`", "Actual error", "At 50% coverage", "Within twice `error`"]
    print_table([*header, "Rank correlation"], rows)
    if plot_path:
        axes.set(xlabel="coverage (%), lowest expected error first", ylabel="mean error (degrees)", ylim=0)
        axes.legend()
        figure.savefig(plot_path, dpi=100)


def group_renders(results: Results, directory: Path) -> dict[str, list[Gaze | None]]:
    samples, gazes = zip(*results, strict=True)
    is_open = np.array([is_open_and_visible(sample) for sample in samples])
    is_occluded = np.array([sample.occlusion.all() for sample in samples])
    has_sunglasses = np.array([sample.conditions["eyewear"] == "sunglasses" for sample in samples])
    eye_pitch = read_table(directory / "labels.csv", numbers=["eye_pitch"])["eye_pitch"]
    masks = {
        "open": is_open,
        "open and over 30 degrees down": is_open & (eye_pitch < MAX_DOWNWARD_EYE_PITCH),
        "closed": [(sample.openness < 0.1).all() for sample in samples],
        "dark glasses": is_occluded & has_sunglasses,
        "a hand over both eyes": is_occluded & ~has_sunglasses,
    }
    return {f"{RENDERS}, {name}": list(compress(gazes, mask)) for name, mask in masks.items()}


def report_sources(results: dict[str, Results], tracker: Tracker, args: argparse.Namespace) -> None:
    groups = {f"{name}, open": [g for _, g in results[name]] for name in (COLUMBIA, PORTRAITS, CLOSE_UP)}
    groups["BioID webcam, unlabeled"] = [
        tracker.estimate(read_image(path)) for path in list_images(args.data / "bioid")
    ]
    groups |= group_renders(results[RENDERS], args.renders)
    full_faces = [(sample, gaze) for sample, gaze in results[PORTRAITS] + results[CLOSE_UP] if gaze]
    for name, fill in OCCLUDERS.items():
        groups[f"Real, occluded with {name}"] = [
            tracker.estimate(occlude_eyes(sample.read_pixels(), gaze, fill)) for sample, gaze in full_faces
        ]
    rows = []
    for name, gazes in groups.items():
        is_head = [gaze.source == "head" for gaze in gazes if gaze]
        rows.append([name, len(gazes), len(is_head), f"{np.mean(is_head):.1%}" if is_head else "-"])
    print_table(["Eyes", "Images", "Faces found", "Of those, `source` is head"], rows)


def main() -> None:
    parser = create_image_parser(__doc__)
    parser.add_argument("--plot", type=Path, help="an image file for the plot of error against coverage")
    args = parser.parse_args()
    tracker = Tracker(model=args.model)
    results = {
        name: [(sample, tracker.estimate(sample.read_pixels(), sample.camera)) for sample in dataset.samples]
        for name, dataset in read_image_sets(args).items()
    }
    subsets = {
        "All real faces": [pair for name, pairs in results.items() if name != RENDERS for pair in pairs],
        COLUMBIA: results[COLUMBIA],
        POINTING: results[POINTING],
        RENDERS: [(sample, gaze) for sample, gaze in results[RENDERS] if is_open_and_visible(sample)],
    }
    report_error_by_coverage(subsets, args.plot)
    report_sources(results, tracker, args)


if __name__ == "__main__":
    main()
