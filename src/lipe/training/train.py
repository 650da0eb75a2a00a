"""A training run, from data sets to trained networks. Its directory holds what is needed to resume it."""

import functools
import logging
import math
from pathlib import Path
from typing import NamedTuple

import torch

from lipe.errors import ConfigurationError, InputError
from lipe.filesystem.directories import claim_directory
from lipe.gaze.patches import PatchWindows, validate_patch_windows
from lipe.geometry import Array
from lipe.models.backbone_teacher import BackboneTeacher
from lipe.models.error_head import ErrorHead
from lipe.models.quality_net import QualityNet
from lipe.models.student import LIPEV2Student
from lipe.training.datasets import Dataset
from lipe.training.features import extract_features
from lipe.training.fit_error import PRIOR_WEIGHTS, fit_error_head, fit_error_weights
from lipe.training.fit_student import fit_student
from lipe.training.fit_teacher import BACKBONE_STEP_COUNT, fit_teacher, predict_teacher_angles
from lipe.training.model_bundle import ModelBundle
from lipe.training.preprocessing import FLIPPED_COPY, ORIGINAL_COPY, Features
from lipe.training.pseudo_labels import apply_pseudo_labels
from lipe.training.settings import ARCHITECTURES, TRAINING_SPLITS, TrainingSettings
from lipe.training.teachers import Teacher, create_network_teacher, load_teacher, write_teacher_table
from lipe.training.validation import compute_angular_errors, correct_gain

logger = logging.getLogger(__name__)

SETTINGS_FILE = "settings.json"
STUDENT_CHECKPOINT_FILE = "student.pt"
ERROR_CHECKPOINT_FILE = "error_head.pt"
TEACHER_CHECKPOINT_FILE, TEACHER_TABLE_FILE = "teacher.pt", "teacher.csv"
RESULT_FILE = "networks.pt"

TARGET_SAMPLE_COUNT = 16_000  # Augmented copies bring a small data set up to this size.
MAX_COPY_COUNT = 24
MAX_BATCH_SIZE = 4096  # The memory of mixup is quadratic in it.
MIN_ERROR_ROW_COUNT = (
    30_000  # The Student memorizes fewer faces, so fine-tuning then keeps the error network.
)


class _ExtractedSet(NamedTuple):
    dataset: Dataset
    features: Features
    estimates: list[Array]
    """The result of each teacher. It is empty for labeled data."""


def train_model(
    datasets: list[Dataset],
    run_directory: Path,
    settings: TrainingSettings,
    cache_directory: Path,
    worker_count: int,
) -> list[tuple[str, float]]:
    """Train the networks, or resume their training, and write them to `RESULT_FILE` in `run_directory`.

    Args:
        datasets: All samples, including those of the held-out subjects.
        run_directory: Receives the settings, the checkpoints and the result.
        settings: The options of the run.
        cache_directory: The feature cache.
        worker_count: Number of feature extraction processes.

    Returns:
        The name and the Student's mean error in degrees, for each data set that has validation subjects.

    Raises:
        ConfigurationError: A per-data-set list in `settings` has the wrong length.
        InputError: A data set has nothing to train on, or an image, model or checkpoint is corrupt.
        OutputError: `run_directory` holds a run with other settings or data sets.
    """
    _validate_settings(settings)
    partitions = [_partition_dataset(dataset, settings.hold_out) for dataset in datasets]
    training_sets = [training for training, _ in partitions]
    validation_sets = [validation for _, validation in partitions if validation.select_visible_eyes().samples]
    sizes = [len(dataset.samples) for dataset in training_sets]
    weights = settings.dataset_weights or [math.sqrt(size) for size in sizes]
    copy_counts = settings.copy_counts or [
        min(math.ceil(TARGET_SAMPLE_COUNT / size), MAX_COPY_COUNT) for size in sizes
    ]
    for name, values in (("shares", weights), ("copies", copy_counts)):
        if len(values) != len(datasets):
            raise ConfigurationError(
                f"{name} needs one value for each of {len(datasets)} data sets, got {values}"
            )
    logger.debug("training on %s images, with weights %s and copy counts %s", sizes, weights, copy_counts)

    teachers = _load_teachers(datasets, settings)
    torch.manual_seed(settings.seed)
    backbone_teacher = BackboneTeacher(settings.backbone) if settings.backbone else None
    bundle = _create_bundle(settings)
    if settings.patch_windows:
        bundle.student.patch_windows = _parse_patch_windows(settings.patch_windows)
    hashes = {value for pair in partitions for dataset in pair for value in dataset.hash_subjects().values()}
    bundle.profile_weights = {}  # They were measured for the initial model.
    bundle.subject_hashes = sorted(hashes.union(bundle.subject_hashes))
    stored_datasets = [[dataset.name, len(dataset.samples)] for dataset in datasets]
    claim_directory(run_directory, SETTINGS_FILE, settings.to_dict() | {"data": stored_datasets}, "*.pt")

    extracted = []
    for dataset, copy_count in zip(training_sets, copy_counts, strict=True):
        copies = range(ORIGINAL_COPY if dataset.is_labeled else FLIPPED_COPY, copy_count + 1)
        features = extract_features(dataset, cache_directory, copies, worker_count)
        estimates = [] if dataset.is_labeled else [teacher(dataset, features) for teacher in teachers]
        extracted.append(_ExtractedSet(dataset, features, estimates))
    if backbone_teacher:
        _replace_estimates(backbone_teacher, extracted, weights, settings, run_directory)
    training_features = _label_features(extracted, settings)
    del extracted, features
    validation_features = [
        extract_features(dataset, cache_directory, (ORIGINAL_COPY, FLIPPED_COPY), worker_count)
        for dataset in validation_sets
    ]

    fit_student(bundle.student, training_features, weights, settings, run_directory / STUDENT_CHECKPOINT_FILE)
    _fit_error_network(bundle, training_features, weights, settings, run_directory / ERROR_CHECKPOINT_FILE)
    if validation_features:
        correct_gain(bundle.student, validation_features)
        if isinstance(bundle.error_network, ErrorHead):
            error_weights = fit_error_weights(bundle.error_network, bundle.student, validation_features)
            bundle.error_weights = error_weights._asdict()
    bundle.write_checkpoint(run_directory / RESULT_FILE)
    return [
        (dataset.name, math.degrees(compute_angular_errors(bundle.student, features).mean()))
        for dataset, features in zip(validation_sets, validation_features, strict=True)
    ]


def _validate_settings(settings: TrainingSettings) -> None:
    if settings.batch_size and settings.batch_size > MAX_BATCH_SIZE:
        raise ConfigurationError(f"batch-size must be at most {MAX_BATCH_SIZE}, got {settings.batch_size}")
    if settings.backbone_step_count and not settings.backbone:
        raise ConfigurationError("backbone-steps needs a backbone")


def _partition_dataset(dataset: Dataset, hold_out: str) -> tuple[Dataset, Dataset]:
    """Return the training and validation parts of `dataset`. A single subject is never held out."""
    splits = TRAINING_SPLITS["none" if len(dataset.subjects) == 1 else hold_out]
    if not dataset.select_visible_eyes().samples:
        raise InputError(f"{dataset.name} has no image that is labeled with an open, unoccluded eye")
    training = dataset.select_splits(*splits)
    if not training.select_visible_eyes().samples:
        raise InputError(f"{dataset.name} has no training subject with open eyes: set hold-out to none")
    return training, Dataset(dataset.name, []) if "validation" in splits else dataset.select_splits(
        "validation"
    )


def _create_bundle(settings: TrainingSettings) -> ModelBundle:
    if settings.initial_model:
        return ModelBundle.read_model(settings.initial_model)
    architecture = ARCHITECTURES[settings.architecture]
    student = LIPEV2Student(**architecture)
    # `_fit_error_network` replaces the quality network. Its random draws precede the whitening of stored checkpoints.
    return ModelBundle(student, QualityNet(), architecture)


def _parse_patch_windows(sizes: list[int]) -> PatchWindows:
    windows = (sizes[0], sizes[1]), (sizes[2], sizes[3])
    try:
        validate_patch_windows(windows)
    except ValueError as error:
        raise ConfigurationError(str(error)) from None
    return windows


def _load_teachers(datasets: list[Dataset], settings: TrainingSettings) -> list[Teacher]:
    if all(dataset.is_labeled for dataset in datasets):
        if settings.teachers or settings.has_eye_contact or settings.backbone:
            raise ConfigurationError(
                "teachers, a backbone and eye contact apply only to unlabeled data, and all data is labeled"
            )
        return []
    return [load_teacher(name) for name in settings.teachers or [settings.initial_model or "open"]]


def _label_features(extracted: list[_ExtractedSet], settings: TrainingSettings) -> list[Features]:
    return [
        apply_pseudo_labels(dataset, features, estimates, settings.has_eye_contact) if estimates else features
        for dataset, features, estimates in extracted
    ]


def _replace_estimates(
    network: BackboneTeacher,
    extracted: list[_ExtractedSet],
    weights: list[float],
    settings: TrainingSettings,
    run_directory: Path,
) -> None:
    """Train `network` on the current labels, and make it the only teacher of the unlabeled sets."""
    step_count = settings.backbone_step_count or BACKBONE_STEP_COUNT
    checkpoint_path = run_directory / TEACHER_CHECKPOINT_FILE
    fit_teacher(
        network, _label_features(extracted, settings), weights, step_count, settings.seed, checkpoint_path
    )
    teacher = create_network_teacher(functools.partial(predict_teacher_angles, network))
    unlabeled = [part for part in extracted if part.estimates]
    for dataset, features, estimates in unlabeled:
        estimates[:] = [teacher(dataset, features)]
    write_teacher_table(
        run_directory / TEACHER_TABLE_FILE,
        [(part.dataset, part.features, part.estimates[0]) for part in unlabeled],
    )


def _fit_error_network(
    bundle: ModelBundle,
    feature_sets: list[Features],
    weights: list[float],
    settings: TrainingSettings,
    checkpoint_path: Path,
) -> None:
    if (
        settings.initial_model
        and not settings.patch_windows
        and sum(len(features.angles) for features in feature_sets) < MIN_ERROR_ROW_COUNT
    ):
        return
    torch.manual_seed(settings.seed)
    head = ErrorHead(bundle.student.appearance_feature_count)
    fit_error_head(
        head, bundle.student, feature_sets, weights, settings.step_count, settings.seed, checkpoint_path
    )
    bundle.error_network, bundle.error_weights = head, PRIOR_WEIGHTS._asdict()
