import numpy as np
import pytest
from formats.helpers import CLIP

from lipe.errors import InputError
from lipe.sources.base import SourceOptions
from lipe.training.pseudo_labels import infer_eye_contact
from lipe.training.unlabeled_directories import read_unlabeled_dataset


def test_eye_contact_inference_removes_teacher_bias_that_depends_on_head_pose():
    rng = np.random.default_rng(0)
    head_angles = rng.normal(0, 0.25, (3000, 2))
    has_contact = rng.random(3000) < 0.6
    truth = np.where(has_contact[:, None], 0, head_angles + rng.normal(0, 0.25, (3000, 2)))
    estimates = truth + np.array([0.08, -0.03]) + 0.15 * head_angles + rng.normal(0, 0.05, (3000, 2))
    errors = infer_eye_contact(estimates, head_angles) - truth
    assert errors.mean(axis=0) == pytest.approx([0, 0], abs=0.01)
    assert np.linalg.norm(errors[has_contact], axis=1).mean() < 0.02
    assert np.linalg.norm(errors[~has_contact], axis=1).mean() < 0.09


def test_unlabeled_video_in_subdirectory_gives_frame_every_half_second(tmp_path):
    (tmp_path / "monday").mkdir()
    CLIP.copy_into(tmp_path / "monday")
    dataset = read_unlabeled_dataset(tmp_path, SourceOptions(), pytest.fail)
    intervals_s = np.diff([sample.frame.time_s for sample in dataset.samples])
    assert not dataset.is_labeled and dataset.subjects == [tmp_path.name]
    assert intervals_s.min() == pytest.approx(0.55, abs=0.06)


def test_unlabeled_directory_without_images_is_rejected(tmp_path):
    (tmp_path / "notes.txt").touch()
    with pytest.raises(InputError, match="no image"):
        read_unlabeled_dataset(tmp_path, SourceOptions(), pytest.fail)
