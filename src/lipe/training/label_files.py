"""Readers for directories of labeled images: `labels.csv`, and MPIIFaceGaze's layout."""

from pathlib import Path

import numpy as np
import scipy.io

from lipe.camera import Camera
from lipe.errors import InputError
from lipe.geometry import Array, normalize_vectors
from lipe.tables.csv_reader import read_table
from lipe.tables.gaze_schema import GAZE_VECTOR_COLUMNS, OPENNESS_COLUMNS
from lipe.training.samples import TrainingSample

MPII_ANNOTATION_PATTERN = "p[0-9][0-9]/p[0-9][0-9].txt"
INTRINSICS_COLUMNS = ("fx", "fy", "cx", "cy")
OCCLUSION_COLUMNS = ("hidden_left", "hidden_right")
CONDITION_COLUMNS = ("eyewear", "light", "skin", "mount", "occluder")


def has_labels(directory: Path) -> bool:
    """Return whether `directory` has labels, or a file that is evidently meant as its labels."""
    patterns = ("labels*", MPII_ANNOTATION_PATTERN)
    return any(any(directory.glob(pattern, case_sensitive=False)) for pattern in patterns)


def read_labeled_directory(directory: Path) -> list[TrainingSample]:
    """Read the samples in `directory`. Raise `InputError` if its labels are missing or invalid."""
    if (directory / "labels.csv").is_file():
        return _read_labels_csv(directory / "labels.csv")
    if annotation_paths := sorted(directory.glob(MPII_ANNOTATION_PATTERN)):
        return [sample for path in annotation_paths for sample in _read_mpii_subject(path)]
    raise InputError(f"{directory} has neither a labels.csv nor MPIIFaceGaze's pNN/pNN.txt")


def _read_labels_csv(path: Path) -> list[TrainingSample]:
    table = read_table(
        path,
        numbers=GAZE_VECTOR_COLUMNS + INTRINSICS_COLUMNS + OPENNESS_COLUMNS + OCCLUSION_COLUMNS,
        text=["image", "person", *CONDITION_COLUMNS],
        optional=OPENNESS_COLUMNS + OCCLUSION_COLUMNS + CONDITION_COLUMNS,
    )

    def stack_columns(names: tuple[str, ...]) -> Array:
        return np.stack([table[name] if name in table else np.full(len(table), np.nan) for name in names], 1)

    gaze, intrinsics = stack_columns(GAZE_VECTOR_COLUMNS), stack_columns(INTRINSICS_COLUMNS).tolist()
    table.validate_column(
        "gaze_z", abs(np.linalg.norm(gaze, axis=1) - 1) < 0.05, "but the gaze must be a unit vector"
    )
    for name in ("fx", "fy"):
        table.validate_column(name, table[name] > 0, "but a focal length must be positive")
    images = [table.resolve_path("image", row) for row in range(len(table))]
    table.validate_column(
        "image", np.array([image.is_file() for image in images]), "but there is no such file"
    )
    gaze, openness = normalize_vectors(gaze), stack_columns(OPENNESS_COLUMNS)
    occlusion = np.nan_to_num(stack_columns(OCCLUSION_COLUMNS))
    return [
        TrainingSample(
            image_path=images[row],
            subject=str(subject),
            gaze=gaze[row],
            camera=Camera(*intrinsics[row]),
            openness=openness[row],
            occlusion=occlusion[row],
            conditions={name: table[name][row].lower() for name in CONDITION_COLUMNS if name in table},
        )
        for row, subject in enumerate(table["person"])
    ]


def _read_mpii_subject(path: Path) -> list[TrainingSample]:
    """Read `pNN.txt`. Column 0 is the image, columns 21-23 the face center and columns 24-26 the target."""
    try:
        calibration = scipy.io.loadmat(str(path.parent / "Calibration/Camera.mat"))
        (fx, _, cx), (_, fy, cy), _ = calibration["cameraMatrix"].tolist()
        camera = Camera(fx, fy, cx, cy, calibration["distCoeffs"])
    except (KeyError, OSError, ValueError, scipy.io.matlab.MatReadError) as error:
        raise InputError(f"{path.parent}: cannot read Calibration/Camera.mat: {error}") from error
    try:
        lines = path.read_text("utf-8-sig").splitlines()
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text: {error}") from error
    samples = []
    for line_number, line in enumerate(lines, 1):
        if values := line.split():
            try:
                face_center, target = np.array(values[21:27], float).reshape(2, 3)
            except ValueError as error:
                raise InputError(f"{path}, line {line_number}: expected MPIIFaceGaze's 28 columns") from error
            gaze = normalize_vectors(target - face_center)
            samples.append(TrainingSample(path.parent / values[0], path.stem, gaze, camera))
    return samples
