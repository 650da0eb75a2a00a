"""The labeled image sets on which accuracy is measured."""

import argparse
from pathlib import Path

from arguments import create_parser

from lipe.training.datasets import Dataset

COLUMBIA, PORTRAITS, CLOSE_UP, RENDERS = "Columbia eye bands", "Studio portraits", "Close-up", "Renders"
POINTING = "Pointing'04"
DIRECTORY_NAMES = {
    COLUMBIA: "columbia",
    PORTRAITS: "london",
    CLOSE_UP: "closeup",
    POINTING: "pointing",
}  # In --data


def create_image_parser(description: str | None, has_renders: bool = True) -> argparse.ArgumentParser:
    """Return a parser with the options that `read_image_sets` uses, and `--model`."""
    parser = create_parser(description, "--data")
    if has_renders:
        parser.add_argument("--renders", type=Path, required=True, help="the test renders (docs/accuracy.md)")
    parser.add_argument("--people", choices=["test", "validation"], default="test", help="the split to score")
    parser.add_argument("--model", default="default")
    return parser


def read_image_sets(args: argparse.Namespace) -> dict[str, Dataset]:
    """Read each set by name. The close-up is one subject and the renders are all held out, so neither is split."""
    datasets = {name: Dataset.read_directory(args.data / path) for name, path in DIRECTORY_NAMES.items()}
    for name in (COLUMBIA, PORTRAITS, POINTING):
        datasets[name] = datasets[name].select_splits(args.people)
    if "renders" in args:
        datasets[RENDERS] = Dataset.read_directory(args.renders)
    return datasets
