"""Parallel feature extraction, cached in one `.npz` file for each chunk of samples and each copy."""

import functools
import hashlib
import itertools
import logging
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import fields, replace
from pathlib import Path

import numpy as np

from lipe.camera import Camera
from lipe.errors import InputError
from lipe.executors import IsolatedProcessPool
from lipe.filesystem.atomic import atomic_write
from lipe.geometry import Array
from lipe.process_setup import configure_process
from lipe.progress import create_progress_bar
from lipe.training.datasets import Dataset
from lipe.training.preprocessing import (
    CHUNK_SIZE,
    ORIGINAL_COPY,
    Features,
    compute_features,
    concatenate_features,
)
from lipe.training.samples import TrainingSample, has_visible_eye

logger = logging.getLogger(__name__)

FEATURE_VERSION = 4
"""Increment when the fields, landmarks, normalization or augmentation change."""
READABLE_VERSIONS = (2, FEATURE_VERSION)
"""An interrupted run needs its own features to resume, because they define the whitening of its checkpoint."""


class _Chunk:
    """Up to `CHUNK_SIZE` samples and their cache files. A file's name is also the seed of its augmentation."""

    def __init__(
        self, samples: tuple[TrainingSample, ...], directory: Path, copy_indices: Sequence[int]
    ) -> None:
        key, self._digest = _hash_chunk(samples)
        self._samples = samples
        self._paths = {index: directory / f"{key}-{index}.npz" for index in copy_indices}
        self.pending_copies = [index for index, path in self._paths.items() if not self._is_valid(path)]

    def write_features(self) -> None:
        generators = {
            index: np.random.default_rng(list(self._paths[index].name.encode()))
            for index in self.pending_copies
        }
        rows = [
            row
            for index, sample in enumerate(self._samples)
            for row in compute_features(sample, index, generators)
        ]
        for copy_index in self.pending_copies:
            copy_rows = [row for row in rows if row.copy_indices[0] == copy_index]
            arrays = vars(concatenate_features(copy_rows)) if copy_rows else {}
            with atomic_write(self._paths[copy_index]) as temporary:
                np.savez(temporary, version=FEATURE_VERSION, digest=self._digest, **arrays)

    def read_features(self, first_sample_index: int) -> Iterator[Features]:
        for copy_index, path in self._paths.items():
            with np.load(path) as arrays:
                if "eyes" in arrays:
                    yield _read_version_2(arrays, copy_index)
                elif "landmarks" in arrays:
                    part = Features(**{field.name: arrays[field.name] for field in fields(Features)})
                    yield replace(part, sample_indices=part.sample_indices + first_sample_index)

    def _is_valid(self, path: Path) -> bool:
        """Return whether `path` exists and was computed from the current images by the current code."""
        try:
            with zipfile.ZipFile(path) as archive:
                if archive.testzip():
                    return False
        except FileNotFoundError, zipfile.BadZipFile:
            return False
        with np.load(path) as arrays:
            if arrays.get("version", 2) not in READABLE_VERSIONS:
                return False
            if "digest" in arrays:
                return bool(arrays["digest"] == self._digest)
        # The digest is optional in the format. Without it, compare modification times.
        return all(sample.image_path.stat().st_mtime <= path.stat().st_mtime for sample in self._samples)


def _read_version_2(arrays: Mapping[str, Array], copy_index: int) -> Features:
    """Convert a file of release 0.1.0. It holds labeled samples, whose index and rotation nothing reads."""
    row_count = len(arrays["angles"])
    features = Features(
        landmarks=arrays["landmarks"],
        eye_crops=arrays["eyes"],
        rotations=np.full((row_count, 3, 3), np.nan, np.float32),
        head_angles=-np.arcsin(arrays["cues"][:, [3, 2]] / 2),
        angles=arrays["angles"],
        sample_indices=np.full(row_count, -1),
        copy_indices=np.full(row_count, copy_index),
    )
    return features.select_rows(has_visible_eye(arrays["openness"], arrays["hidden"]))


def extract_features(
    dataset: Dataset,
    cache_directory: Path,
    copy_indices: Sequence[int] = (ORIGINAL_COPY,),
    worker_count: int = 1,
) -> Features:
    """Return the features of every image of `dataset` in which a face is detected.

    Args:
        dataset: The samples.
        cache_directory: Created if necessary. Missing, stale and corrupt files in it are computed again.
        copy_indices: The copies of each image: `ORIGINAL_COPY`, `FLIPPED_COPY`, or augmented ones from 1 up.
        worker_count: Number of processes.

    Raises:
        InputError: An image is corrupt, or no image has a face.
    """
    cache_directory.mkdir(parents=True, exist_ok=True)
    batches = itertools.batched(dataset.samples, CHUNK_SIZE, strict=False)
    chunks = [_Chunk(samples, cache_directory, copy_indices) for samples in batches]
    pending = [chunk for chunk in chunks if chunk.pending_copies]
    logger.debug("%s: computing %d of %d chunks", dataset.name, len(pending), len(chunks))
    with IsolatedProcessPool(worker_count, functools.partial(configure_process, uses_video=False)) as pool:
        results = pool.map(_Chunk.write_features, pending)
        list(create_progress_bar(results, unit="chunks", total=len(pending), description=dataset.name))
    parts = [part for index, chunk in enumerate(chunks) for part in chunk.read_features(index * CHUNK_SIZE)]
    if not parts:
        raise InputError(f"no face was detected in the images of {dataset.name}")
    return concatenate_features(parts)


def _hash_chunk(samples: tuple[TrainingSample, ...]) -> tuple[str, str]:
    """Return the cache key of `samples` and a digest of their images' content.

    The key's input is a stored format: changing it changes the augmentation, and so the trained weights.
    """
    key, digest = hashlib.sha256(b"\x02"), hashlib.sha256()
    for sample in samples:
        content = sample.read_bytes()
        digest.update(content)
        description = f"{sample.image_path.name}{len(content)}{_serialize_camera(sample.camera)}"
        key.update(description.encode(errors="surrogateescape"))
        key.update(np.concatenate([sample.gaze, sample.openness, sample.occlusion]).tobytes())
    return key.hexdigest()[:16], digest.hexdigest()


def _serialize_camera(camera: Camera) -> str:
    return (
        f"Camera(fx={camera.fx}, fy={camera.fy}, cx={camera.cx}, cy={camera.cy}, "
        f"distortion={camera.distortion}, fisheye={camera.fisheye}, size={camera.size})"
    )
