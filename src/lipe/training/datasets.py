"""Data sets of faces, and their split by subject."""

import math
import re
import zlib
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from pathlib import Path

from lipe.training.label_files import read_labeled_directory
from lipe.training.samples import TrainingSample, has_visible_eye

HELD_OUT_DIGITS = {"test": (0, 5), "validation": (1,)}
MAX_HELD_OUT_SUBJECTS = 25  # in each split


@dataclass(frozen=True)
class Dataset:
    """A named list of samples. The selection methods return new data sets."""

    name: str
    samples: list[TrainingSample]

    @classmethod
    def read_directory(cls, directory: Path) -> Dataset:
        """Read `directory`, which has a `labels.csv` or MPIIFaceGaze's layout.

        Raises:
            InputError: The labels are missing or invalid.
        """
        return cls(directory.resolve().name, read_labeled_directory(directory))

    @property
    def is_labeled(self) -> bool:
        """Whether the samples have gaze labels."""
        return not any(math.isnan(sample.gaze[0]) for sample in self.samples)

    @property
    def subjects(self) -> list[str]:
        """The subjects' names, sorted by length and then alphabetically."""
        return sorted({sample.subject for sample in self.samples}, key=lambda name: (len(name), name))

    def assign_splits(self) -> dict[str, str]:
        """Map each subject to "train", "validation" or "test", by name, so that every run agrees."""
        subjects = self.subjects
        splits = dict.fromkeys(subjects, "train")
        for split, digits in HELD_OUT_DIGITS.items():
            held_out = [subject for subject in subjects if _get_split_digit(subject) in digits]
            splits |= dict.fromkeys(held_out[:MAX_HELD_OUT_SUBJECTS], split)
        return splits

    def select_splits(self, *splits: str) -> Dataset:
        """Select the subjects that `assign_splits` puts in any of `splits`."""
        return self._select_subjects(name for name, split in self.assign_splits().items() if split in splits)

    def select_visible_eyes(self) -> Dataset:
        """Select the samples that are labeled with at least one open, unoccluded eye."""
        return Dataset(self.name, [s for s in self.samples if has_visible_eye(s.openness, s.occlusion)])

    def hash_subjects(self) -> dict[str, str]:
        """Map each subject to the hash that a model file stores.

        The hash covers the subject's name and first file name. It is therefore independent of the data set's
        location, and distinguishes equal names in different data sets.
        """
        first_samples: dict[str, TrainingSample] = {}
        for sample in sorted(self.samples, key=lambda sample: sample.image_path.name):
            first_samples.setdefault(sample.subject, sample)
        return {subject: _hash_subject(sample) for subject, sample in first_samples.items()}

    def exclude_subjects(self, subject_hashes: Collection[str]) -> Dataset:
        """Select the subjects whose hash is not in `subject_hashes`."""
        hashes = self.hash_subjects()
        return self._select_subjects(subject for subject in hashes if hashes[subject] not in subject_hashes)

    def _select_subjects(self, subjects: Iterable[str]) -> Dataset:
        selected = set(subjects)
        return Dataset(self.name, [sample for sample in self.samples if sample.subject in selected])


def _hash_subject(first_sample: TrainingSample) -> str:
    key = f"{first_sample.subject}/{first_sample.image_path.name}"
    if first_sample.frame:  # Recordings of different subjects often have the same file name.
        key += f"/{first_sample.image_path.stat().st_size}"
    return f"{_compute_crc(key):08x}"


def _get_split_digit(subject: str) -> int:
    digits = re.findall(r"\d", subject)
    return int(digits[-1]) if digits else _compute_crc(subject) % 10


def _compute_crc(text: str) -> int:
    return zlib.crc32(text.encode(errors="surrogateescape"))  # File names need not be valid UTF-8.
