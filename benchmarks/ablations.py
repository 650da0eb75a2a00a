"""Train short runs that each change one setting, and score them on the validation subjects.

python benchmarks/ablations.py RENDER_DIRECTORY --cache DIRECTORY --data DIRECTORY
"""

import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from arguments import create_parser
from image_sets import CLOSE_UP, COLUMBIA, DIRECTORY_NAMES, PORTRAITS, RENDERS
from markdown_table import print_table

from lipe.models.student import LIPEV2Student
from lipe.training.datasets import Dataset
from lipe.training.features import Features, extract_features
from lipe.training.fit_student import fit_student
from lipe.training.settings import ARCHITECTURES, TrainingSettings
from lipe.training.validation import compute_angular_errors

DATASET_WEIGHTS = {RENDERS: 6, COLUMBIA: 3.5, PORTRAITS: 0.5}
COPY_COUNTS = 1, 12, 24
MAX_IMAGE_COUNT = 30_000


def create_variants(base: TrainingSettings) -> dict[str, TrainingSettings]:
    return {
        "Baseline": base,
        "Another seed": replace(base, seed=1),
        "No patches": replace(base, use_patches=False),
        "L1 loss": replace(base, loss="l1"),
        "MSE loss": replace(base, loss="mse"),
        "Two layers, concatenated": replace(base, architecture="concat"),
    }


def train_and_score(
    settings: TrainingSettings, training: list[Features], validation: list[Features]
) -> list[float]:
    """Return the mean error in degrees on each of `validation`."""
    torch.manual_seed(settings.seed)
    student = LIPEV2Student(**ARCHITECTURES[settings.architecture])
    with tempfile.TemporaryDirectory() as directory:
        fit_student(student, training, [*DATASET_WEIGHTS.values()], settings, Path(directory, "student.pt"))
    errors = (compute_angular_errors(student, features) for features in validation)
    return [float(np.degrees(np.nanmean(angles))) for angles in errors]


def main() -> None:
    parser = create_parser(__doc__, "--data")
    parser.add_argument("renders", type=Path, help="the training renders")
    parser.add_argument("--cache", type=Path, required=True, help="the feature cache, as for lipe train")
    parser.add_argument("--steps", type=int, default=2500)
    parser.add_argument("--copies", type=int, nargs=3, default=COPY_COUNTS, help="as for lipe train")
    parser.add_argument("--variants", nargs="+", help="the row labels to run (default: all)")
    args = parser.parse_args()
    variants = create_variants(TrainingSettings(args.steps))
    if unknown := set(args.variants or ()) - variants.keys():
        parser.error(f"--variants must be among {list(variants)}, got {sorted(unknown)}")
    datasets = {RENDERS: Dataset.read_directory(args.renders)} | {
        name: Dataset.read_directory(args.data / DIRECTORY_NAMES[name])
        for name in (COLUMBIA, PORTRAITS, CLOSE_UP)
    }
    training = [
        extract_features(
            Dataset(name, datasets[name].select_splits("train").samples[:MAX_IMAGE_COUNT]),
            args.cache,
            range(count + 1),
        )
        for name, count in zip(DATASET_WEIGHTS, args.copies, strict=True)
    ]
    validation = [extract_features(d.select_splits("validation"), args.cache) for d in datasets.values()]
    print_table(
        ["Variant", *datasets],
        (
            [name, *train_and_score(variants[name], training, validation)]
            for name in args.variants or variants
        ),
    )


if __name__ == "__main__":
    main()
