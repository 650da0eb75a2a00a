import numpy as np

from lipe.report.metrics import compute_gaze_histogram


def test_gaze_histogram_matches_numpy_with_clamped_angles():
    rng, edges = np.random.default_rng(0), np.radians(np.arange(-64, 33, 2))
    angles = np.concatenate([rng.uniform(-2, 2, (1000, 2)), np.column_stack([edges, edges[::-1]])])
    seconds = rng.uniform(0.01, 1, len(angles))
    expected, *_ = np.histogram2d(*angles.clip(edges[0], edges[-1]).T, [edges, edges], weights=seconds)
    np.testing.assert_array_equal(compute_gaze_histogram(angles, seconds, edges, edges), expected)
