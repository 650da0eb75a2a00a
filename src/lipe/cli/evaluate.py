"""`lipe evaluate`: measure a model's accuracy on labeled faces."""

import argparse
import io
import sys
from pathlib import Path

from lipe.cli.arguments import parse_positive_int
from lipe.cli.dataset_arguments import add_dataset_arguments, read_datasets
from lipe.errors import InputError
from lipe.filesystem.output_checks import validate_output_path
from lipe.gaze.model import read_model
from lipe.gaze.tracker import Tracker
from lipe.training.datasets import Dataset
from lipe.training.plots import write_plot
from lipe.training.score_table import ScoreRow, format_scores, write_scores
from lipe.training.scoring import Predictions
from lipe.training.worst_images import format_worst_images, write_worst_images

SCORES_FILE, WORST_IMAGES_FILE = "scores.csv", "worst.csv"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the arguments that `run` reads."""
    add_dataset_arguments(parser)
    add = parser.add_argument
    add("--model", default="default", help="default, open, or a file from lipe export")
    add(
        "--people",
        choices=["unseen", "test", "validation", "all"],
        default="unseen",
        help="subjects to score (default unseen: those the model was neither trained nor validated on)",
    )
    add("--worst", type=parse_positive_int, metavar="N", help="list each data set's N largest errors")
    add("-o", "--output", type=Path, metavar="DIR", help="write scores.csv, worst.csv and plots there")


def run(args: argparse.Namespace) -> None:
    """Print the scores of each data set, and write them if there is an output directory."""
    if isinstance(sys.stdout, io.TextIOWrapper):  # Its encoding may lack a character of a subject's name.
        sys.stdout.reconfigure(errors="backslashreplace")
    seen_hashes = set(read_model(args.model)[0]["people"])
    datasets = [_select_subjects(dataset, args.people, seen_hashes) for dataset in read_datasets(args)]
    if args.output:
        args.output.mkdir(parents=True, exist_ok=True)
        for name in (SCORES_FILE, WORST_IMAGES_FILE):
            validate_output_path(args.output / name, args.data)
    score_rows, worst_images = [], []
    with Tracker(model=args.model) as tracker:
        for number, dataset in enumerate(datasets, 1):
            predictions = Predictions.predict_dataset(tracker, dataset)
            overall = ScoreRow(dataset.name, "all", "", predictions.compute_score())
            group_rows = [
                ScoreRow(dataset.name, group.criterion, group.label, group.predictions.compute_score())
                for group in predictions.iterate_groups()
            ]
            score_rows += [overall, *group_rows]
            print(f"\n{dataset.name}, {args.people} people\n")
            print(
                format_scores((f"{row.criterion} {row.label}", row.score) for row in [overall, *group_rows])
            )
            if args.worst:
                worst = predictions.select_worst(args.worst)
                worst_images.append((dataset.name, worst))
                print(f"\n{dataset.name}, largest errors\n\n{format_worst_images(worst)}")
            if args.output and overall.score.gaze_fraction:
                write_plot(
                    args.output / f"{number}-{dataset.name}.png", dataset.name, predictions, group_rows
                )
    if args.output:
        write_scores(args.output / SCORES_FILE, score_rows)
        if args.worst:
            write_worst_images(args.output / WORST_IMAGES_FILE, worst_images)


def _select_subjects(dataset: Dataset, selection: str, seen_hashes: set[str]) -> Dataset:
    if not dataset.select_visible_eyes().samples:
        raise InputError(f"{dataset.name} has no image that is labeled with an open, unoccluded eye")
    if selection != "all":
        dataset = (
            dataset.exclude_subjects(seen_hashes)
            if selection == "unseen"
            else dataset.select_splits(selection)
        )
    if not dataset.select_visible_eyes().samples:
        raise InputError(
            f"{dataset.name} has no {selection} subject with open eyes; --people all scores everyone"
        )
    return dataset
