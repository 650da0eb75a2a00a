"""The data set arguments of `lipe train` and `lipe evaluate`."""

import argparse
from pathlib import Path

from lipe.cli.console import print_message
from lipe.cli.source_arguments import add_source_arguments, build_source_options
from lipe.errors import ConfigurationError, InputError
from lipe.sources.base import SourceOptions
from lipe.training.datasets import Dataset
from lipe.training.label_files import has_labels
from lipe.training.look_tables import read_look_dataset
from lipe.training.unlabeled_directories import read_unlabeled_dataset


def add_dataset_arguments(parser: argparse.ArgumentParser) -> None:
    """Add DATA, and the source options that apply to a table of looks."""
    parser.add_argument(
        "data",
        nargs="+",
        type=Path,
        metavar="DATA",
        help="a directory with a labels.csv, MPIIFaceGaze, or a .csv table of looks as for lipe calibrate; "
        "for training, also a directory of unlabeled images and videos",
    )
    add_source_arguments(parser)


def read_datasets(args: argparse.Namespace, allow_unlabeled: bool = False) -> list[Dataset]:
    """Read each DATA argument. With `allow_unlabeled`, a directory without labels is an unlabeled data set."""
    options = build_source_options(args, threads=0)
    if options != SourceOptions() and all(
        path.is_dir() and (has_labels(path) or not allow_unlabeled) for path in args.data
    ):
        raise ConfigurationError(
            "--fps, --rotate, --mirror, --camera and --fov apply only to a table of looks or unlabeled videos"
        )
    return [_read_dataset(path, options, allow_unlabeled) for path in args.data]


def _read_dataset(path: Path, options: SourceOptions, allow_unlabeled: bool) -> Dataset:
    if path.is_dir() and allow_unlabeled and not has_labels(path):
        dataset = read_unlabeled_dataset(path, options, print_message)
        print_message(f"{path} has no labels.csv: a teacher labels its {len(dataset.samples)} images")
        return dataset
    if path.is_dir():
        return Dataset.read_directory(path)
    if not path.exists():
        raise InputError(f"{path}: no such file or directory")
    if path.suffix.lower() != ".csv":
        raise InputError(f"{path} is neither a directory nor a .csv table of looks")
    return read_look_dataset(path, options, print_message)
