"""`lipe train`: train or fine-tune a model on labeled and unlabeled faces."""

import argparse
import math
import os
from pathlib import Path

import torch

from lipe.cli.arguments import parse_positive_int
from lipe.cli.console import print_message
from lipe.cli.dataset_arguments import add_dataset_arguments, read_datasets
from lipe.training.fit_student import BATCH_SIZE, FINE_TUNING_LEARNING_RATE, LEARNING_RATE, LOSSES
from lipe.training.fit_teacher import BACKBONE_STEP_COUNT
from lipe.training.settings import ARCHITECTURES, TRAINING_SPLITS, TrainingSettings
from lipe.training.train import train_model


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the arguments that `run` reads."""
    add_dataset_arguments(parser)
    add = parser.add_argument
    add("-o", "--output", type=Path, required=True, metavar="DIR", help="repeat the command to resume a run")
    add("--from", dest="initial_model", metavar="MODEL", help="fine-tune default, open or a model file")
    add("--steps", type=parse_positive_int, default=5000, metavar="N", help="batch count (default 5000)")
    add("--batch-size", type=parse_positive_int, metavar="N", help=f"faces in a batch (default {BATCH_SIZE})")
    add("--seed", type=int, default=0, metavar="N", help="random seed (default 0)")
    add("--hold-out", choices=TRAINING_SPLITS, default="both", help="splits not to train on (default both)")
    add(
        "--shares",
        type=_parse_positive_float,
        nargs="+",
        metavar="X",
        help="weight of each data set in a batch (default: the square root of its size)",
    )
    add(
        "--copies",
        type=parse_positive_int,
        nargs="+",
        metavar="N",
        help="augmented copies of an image, for each data set (default: 1 to 24, by size)",
    )
    add(
        "--teacher",
        dest="teachers",
        action="append",
        metavar="MODEL",
        help="a model, or a .csv table of estimates, that labels unlabeled data; repeat it for an ensemble "
        "(default: the --from model, or open)",
    )
    add(
        "--backbone",
        metavar="NAME",
        help="fine-tune this pretrained ResNet, a Hugging Face name or a directory, to relabel the unlabeled data",
    )
    add(
        "--backbone-steps",
        type=parse_positive_int,
        metavar="N",
        help=f"batch count for --backbone (default {BACKBONE_STEP_COUNT})",
    )
    add("--eye-contact", action="store_true", help="many of the unlabeled faces look at the lens")
    add(
        "--learning-rate",
        type=_parse_positive_float,
        metavar="X",
        help=f"peak rate (default {LEARNING_RATE}, or {FINE_TUNING_LEARNING_RATE} with --from)",
    )
    add("--form", choices=ARCHITECTURES, default="add", help="architecture of a new Student (default add)")
    add(
        "--patch-windows",
        type=int,
        nargs=4,
        metavar=("W1", "H1", "W2", "H2"),
        help="crop pixels that each patch covers (default: as in the --from model, or 13 13 64 40)",
    )
    add("--loss", choices=LOSSES, default="wing", help="loss function (default wing: Adaptive Wing)")
    add("--no-patches", dest="use_patches", action="store_false", help="train on the landmarks alone")
    add("--cache", type=Path, metavar="DIR", help="feature cache (default: features in the output directory)")
    add(
        "--workers",
        type=parse_positive_int,
        default=os.process_cpu_count(),
        metavar="N",
        help="number of cores to use (default all)",
    )


def run(args: argparse.Namespace) -> None:
    """Train, and print the validation error of each data set."""
    torch.set_num_threads(args.workers)
    settings = TrainingSettings(
        step_count=args.steps,
        seed=args.seed % 2**63,
        dataset_weights=args.shares,
        copy_counts=args.copies,
        hold_out=args.hold_out,
        initial_model=args.initial_model,
        architecture=args.form,
        loss=args.loss,
        use_patches=args.use_patches,
        learning_rate=args.learning_rate,
        teachers=args.teachers,
        has_eye_contact=args.eye_contact,
        batch_size=args.batch_size,
        backbone=args.backbone,
        backbone_step_count=args.backbone_steps,
        patch_windows=args.patch_windows,
    )
    cache_directory = args.cache or args.output / "features"
    datasets = read_datasets(args, allow_unlabeled=True)
    errors = train_model(datasets, args.output, settings, cache_directory, args.workers)
    for dataset_name, error_deg in errors:
        print_message(f"{dataset_name}: mean error of {error_deg:.2f} degrees on the validation subjects")
    print_message(f"training is complete; next: lipe export {args.output} -o model.lipe")


def _parse_positive_float(text: str) -> float:
    try:
        if 0 < float(text) < math.inf:
            return float(text)
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"{text!r} is not a positive number")
