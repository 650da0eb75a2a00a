import hashlib
import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
from face_images import frame_with
from video_helpers import write_image

from lipe import Camera
from lipe.errors import InputError
from lipe.training import features
from lipe.training.datasets import Dataset
from lipe.training.preprocessing import FLIPPED_COPY, ORIGINAL_COPY
from lipe.training.samples import TrainingSample


@pytest.fixture
def dataset(astronaut, tmp_path, monkeypatch):
    """One uncompressed image, so that a replacement has the same size. A thread replaces the slow-starting pool."""
    monkeypatch.setattr(features, "IsolatedProcessPool", lambda *_: ThreadPoolExecutor(1))
    path = write_image(tmp_path / "face.bmp", frame_with(astronaut, (320, 240, 2)))
    return Dataset(
        "set", [TrainingSample(path, "a", np.array([0, 0, -1.0]), Camera(500.0, 501.0, 320.0, 240.5))]
    )


def fill_cache(dataset, cache_directory):
    result = features.extract_features(dataset, cache_directory)
    (path,) = cache_directory.glob("*.npz")
    return result, path


def test_cache_file_has_stored_name_and_arrays(dataset, tmp_path):
    _, path = fill_cache(dataset, tmp_path / "cache")
    camera = b"Camera(fx=500.0, fy=501.0, cx=320.0, cy=240.5, distortion=(), fisheye=False, size=None)"
    labels = np.array([0, 0, -1, np.nan, np.nan, 0, 0]).tobytes()
    key = hashlib.sha256(b"\x02face.bmp921654" + camera + labels).hexdigest()[:16]
    assert path.name == f"{key}-0.npz"
    with np.load(path) as arrays:
        assert {
            "landmarks",
            "eye_crops",
            "rotations",
            "head_angles",
            "angles",
            "sample_indices",
            "copy_indices",
        } <= set(arrays)


def test_cache_file_is_reused_after_image_is_touched(dataset, tmp_path):
    _, path = fill_cache(dataset, tmp_path / "cache")
    os.utime(path, (1, 1))
    fill_cache(dataset, tmp_path / "cache")
    assert path.stat().st_mtime == 1


def test_replaced_image_with_same_size_and_time_is_extracted_again(astronaut, dataset, tmp_path):
    before, _ = fill_cache(dataset, tmp_path / "cache")
    os.utime(write_image(dataset.samples[0].image_path, frame_with(astronaut, (200, 240, 2))), (1, 1))
    after, _ = fill_cache(dataset, tmp_path / "cache")
    assert abs(after.angles[0, 1] - before.angles[0, 1]) == pytest.approx(np.arctan(120 / 500), abs=0.02)


@pytest.mark.parametrize(("image_mtime_s", "is_reused"), [(1, True), (3, False)])
def test_cache_file_without_digest_is_reused_unless_image_is_newer(
    dataset, tmp_path, image_mtime_s, is_reused
):
    _, path = fill_cache(dataset, tmp_path / "cache")
    shapes = {"landmarks": (956,), "eyes": (2, 40, 64), "cues": (5,), "angles": (2,), "hidden": (2,)}
    stored = {name: np.zeros((1, *shape), np.float32) for name, shape in shapes.items()}
    np.savez(path, openness=np.ones((1, 2)), **stored)  # As release 0.1.0 wrote it.
    os.utime(path, (2, 2))
    os.utime(dataset.samples[0].image_path, (image_mtime_s, image_mtime_s))
    result, _ = fill_cache(dataset, tmp_path / "cache")
    assert result.landmarks.any() != is_reused


def test_flipped_copy_has_mirrored_label_and_sample_index(dataset, tmp_path, monkeypatch):
    monkeypatch.setattr(features, "CHUNK_SIZE", 1)
    samples = [replace(dataset.samples[0], gaze=np.array([x, 0.6, -0.64])) for x in (0.48, -0.48)]
    result = features.extract_features(Dataset("set", samples), tmp_path, (ORIGINAL_COPY, FLIPPED_COPY))
    assert result.sample_indices.tolist() == [0, 0, 1, 1]
    angles = result.angles * result.flip_signs
    assert angles[::2] == pytest.approx(angles[1::2], abs=0.03)
    assert abs(angles[0, 1] - angles[2, 1]) > 1


def test_truncated_cache_file_is_extracted_again(dataset, tmp_path):
    expected, path = fill_cache(dataset, tmp_path / "cache")
    os.truncate(path, 1000)
    np.testing.assert_array_equal(fill_cache(dataset, tmp_path / "cache")[0].landmarks, expected.landmarks)


def test_dataset_without_faces_is_rejected(astronaut, dataset, tmp_path):
    write_image(dataset.samples[0].image_path, frame_with(astronaut))
    with pytest.raises(InputError, match="no face"):
        features.extract_features(dataset, tmp_path / "cache")
