from pathlib import Path

import numpy as np
import pytest

from lipe import Camera
from lipe.geometry import vector_from_angles
from lipe.training.samples import TrainingSample
from lipe.training.scoring import Predictions


def build_predictions(subjects, true_deg, predicted_deg):
    ground_truth, predicted = (
        vector_from_angles(*np.radians(angles).T) for angles in (true_deg, predicted_deg)
    )
    samples = [
        TrainingSample(Path(), subject, gaze, Camera(1, 1, 0, 0))
        for subject, gaze in zip(subjects, ground_truth, strict=True)
    ]
    return Predictions(samples, np.isfinite(predicted[:, 0]), predicted)


def test_subject_offsets_appear_as_bias_and_not_in_debiased_error():
    predictions = build_predictions(
        "aabbb", [(0, 0), (10, 0)] * 2 + [(0, 0)], [(2, 0), (12, 0), (6, 0), (16, 0), (np.nan, 0)]
    )
    score = predictions.compute_score()
    assert (score.subject_count, score.image_count, score.face_fraction) == (2, 5, 0.8)
    assert (score.error_low_deg, score.error_deg, score.error_high_deg) == pytest.approx((2, 4, 6))
    assert (score.pitch_bias_deg, score.debiased_error_deg) == pytest.approx((4, 0), abs=1e-9)
    assert score.pitch_gain == pytest.approx(1, abs=1e-9)
    assert np.isnan(score.yaw_gain)
    errors_deg = {
        group.label: group.predictions.compute_score().error_deg
        for group in predictions.iterate_groups()
        if group.criterion == "person"
    }
    assert errors_deg == pytest.approx({"a": 2, "b": 6})


def test_underestimated_angles_appear_as_gain():
    predictions = build_predictions("aaa", [(0, -20), (0, 0), (0, 20)], [(0, -14), (0, 0), (0, 14)])
    assert predictions.compute_score().yaw_gain == pytest.approx(0.7)


def test_score_without_any_gaze_has_counts_and_no_error():
    score = build_predictions("a", [(0, 0)], [(np.nan, 0)]).compute_score()
    assert (score.image_count, score.gaze_fraction) == (1, 0)
    assert np.isnan(score.error_deg)


def test_select_worst_sorts_by_error_and_omits_images_without_gaze():
    predictions = build_predictions("abcd", [(0, 0)] * 4, [(2, 0), (np.nan, 0), (0, 9), (-5, 0)])
    assert predictions.select_worst(2).errors_deg == pytest.approx([9, 5])
    assert [sample.subject for sample in predictions.select_worst(10).samples] == ["c", "d", "a"]
